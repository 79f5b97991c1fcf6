// Joins two Arrow tables, and prints the result as CSV.
#include <arrow/json/from_string.h>

#include <iostream>
#include <tenon/tenon.hpp>

namespace {

std::shared_ptr<arrow::Table> table(const arrow::FieldVector& fields, const char* json_rows) {
  const auto rows =
      arrow::json::ArrayFromJSONString(arrow::struct_(fields), json_rows).ValueOrDie();
  return arrow::Table::FromChunkedStructArray(std::make_shared<arrow::ChunkedArray>(rows))
      .ValueOrDie();
}

}  // namespace

int main() {
  try {
    const auto id = arrow::field("customer_id", arrow::int64());
    const auto orders =
        table({id, arrow::field("total", arrow::float64())}, "[[7, 19.5], [9, 4.25], [7, 80]]");
    const auto customers =
        table({id, arrow::field("name", arrow::utf8())}, R"([[7, "Ada"], [8, "Bo"]])");

    const auto rows = tenon::join(
        orders, customers, {.on = {"customer_id"}, .how = tenon::How::left, .keep_order = true});
    tenon::write(*rows, "-");
  } catch (const tenon::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
