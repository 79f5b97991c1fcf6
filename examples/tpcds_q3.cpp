// The joins of TPC-DS query 3, as keyed co-process functions: November's sales of one maker's
// items. Usage: tpcds_q3 DATE_DIM STORE_SALES ITEM. Each is a file, such as Avro, or
// kafka://HOST:PORT/TOPIC.
#include <iostream>
#include <tenon/tenon.hpp>

namespace {

using tenon::co::Keyed;
using tenon::co::Record;

/// Either side may come first, and more than once, so all of both are kept.
struct Seen {
  std::vector<Record> facts;
  std::vector<Record> dimensions;
};

/// Joins facts, on the left, with the rows of a dimension that have `value` in `column`.
class JoinWhere final : public tenon::co::Process<Seen> {
 public:
  JoinWhere(std::string column, std::int64_t value) : name_(std::move(column)), value_(value) {}

  void open(tenon::co::Setup& setup) override { column_ = setup.right<std::int64_t>(name_); }

  void left(const Record& fact, Seen& seen, Keyed& key) override {
    for (const Record& dimension : seen.dimensions) key.collect(fact, dimension);
    seen.facts.push_back(fact);
  }

  void right(const Record& dimension, Seen& seen, Keyed& key) override {
    if (dimension[column_] != value_) return;
    for (const Record& fact : seen.facts) key.collect(fact, dimension);
    seen.dimensions.push_back(dimension);
  }

 private:
  std::string name_;
  std::int64_t value_;
  tenon::co::Column<std::int64_t> column_;
};

tenon::StreamInput input(const std::string& name) {
  if (name.starts_with("kafka://")) return tenon::Topic{.address = name, .stop_at_end = true};
  return tenon::open(name);
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 4) throw std::invalid_argument("usage: tpcds_q3 DATE_DIM STORE_SALES ITEM");
  const auto in_november =
      tenon::stream(input(arguments[2]), input(arguments[1]),
                    {.on = {{"ss_sold_date_sk", "d_date_sk"}},
                     .function = std::make_shared<JoinWhere>("d_moy", 11),
                     .select = {"d_year", "ss_item_sk", "ss_ext_sales_price"}});
  const auto of_one_maker =
      tenon::stream(tenon::Input(in_november), input(arguments[3]),
                    {.on = {{"ss_item_sk", "i_item_sk"}},
                     .function = std::make_shared<JoinWhere>("i_manufact_id", 128),
                     .select = {"d_year", "i_brand_id", "i_brand", "ss_ext_sales_price"}});
  tenon::write(*of_one_maker, "-");
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
