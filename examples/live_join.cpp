// The C++ examples of docs/streams.md and docs/sql.md. Run it in a copy of examples/data.
// Usage: live_join replay|push|function|sql
#include <iostream>
#include <map>
#include <tenon/tenon.hpp>

namespace {

void replay() {
  const auto rows = tenon::stream(tenon::open("visits.csv"), tenon::open("payments.csv"),
                                  {.on = {"user"}, .right_as = tenon::As::table, .time = "time"});
  tenon::write(*rows, "-");
}

std::shared_ptr<arrow::RecordBatch> read_batch(const std::string& path) {
  return tenon::scan(tenon::open(path))->to_table()->CombineChunksToBatch().ValueOrDie();
}

void push() {
  const auto orders = read_batch("orders.csv");
  const auto customers = read_batch("customers.csv");
  const tenon::StreamOptions options{.on = {"customer_id"}, .right_as = tenon::As::table};
  const auto on_rows = [](const std::shared_ptr<arrow::RecordBatch>& rows) {
    std::cout << rows->num_rows() << " rows\n";
  };

  tenon::StreamJoin join(orders->schema(), customers->schema(), options, on_rows);
  join.push_right(customers);
  join.save("join.state", "customers read");

  tenon::StreamJoin resumed(orders->schema(), customers->schema(), options, on_rows);
  std::cout << resumed.restore("join.state") << '\n';
  resumed.push_left(orders);
  resumed.finish();
}

using namespace tenon::co;

struct PaidInTime : KeyedProcess {
  static constexpr std::int64_t two_hours = 7'200'000'000;  // the time columns count microseconds
  ValueState<Record> waiting;                               // each key has its own

  void declare(States& states) override { waiting = states.value<Record>("waiting"); }
  void left(const Record& visit, KeyedState& key) override {
    key.set(waiting, visit);
    key.set_timer(*key.time() + two_hours);
  }
  void right(const Record& payment, KeyedState& key) override {
    if (const auto visit = key.get(waiting)) key.collect(*visit, payment);
    key.forget();
  }
  void timer(KeyedState& key) override { right({}, key); }  // an empty Record gives nulls
};

void function() {
  const auto rows = tenon::stream(tenon::open("visits.csv"), tenon::open("payments.csv"),
                                  {.on = {"user"},
                                   .how = tenon::How::left,
                                   .time = "time",
                                   .function = std::make_shared<PaidInTime>(),
                                   .select = {"user", "page", "card"}});
  tenon::write(*rows, "-");
}

void sql() {
  const auto rows = tenon::sql("SELECT count(*) AS large FROM orders WHERE total > 20",
                               {.tables = {{"orders", tenon::open("orders.csv")}}});
  tenon::write(*rows, "-");
}

}  // namespace

int main(int count, char** arguments) try {
  const std::map<std::string, void (*)()> examples = {
      {"replay", replay}, {"push", push}, {"function", function}, {"sql", sql}};
  if (count != 2 || !examples.contains(arguments[1]))
    throw std::invalid_argument("usage: live_join replay|push|function|sql");
  examples.at(arguments[1])();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
