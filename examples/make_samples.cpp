// Writes orders.parquet and customers.parquet into a folder, for `make demo`.
#include <arrow/builder.h>

#include <array>
#include <iostream>
#include <random>
#include <tenon/tenon.hpp>

namespace {

/// A column whose row `i` is `value(i)`.
template <class Builder, class Value>
std::shared_ptr<arrow::Array> column(int rows, Value value) {
  Builder builder;
  for (int row = 0; row < rows; ++row) {
    if (const arrow::Status status = builder.Append(value(row)); !status.ok()) status.Abort();
  }
  return builder.Finish().ValueOrDie();
}

void save(const std::filesystem::path& path, const std::vector<std::string>& names,
          const arrow::ArrayVector& columns) {
  arrow::FieldVector fields;
  for (std::size_t i = 0; i < names.size(); ++i)
    fields.push_back(arrow::field(names[i], columns[i]->type()));
  tenon::write(*tenon::scan(arrow::Table::Make(arrow::schema(fields), columns)), path);
  std::cout << path.string() << ": " << columns[0]->length() << " rows\n";
}

void make_samples(const std::filesystem::path& folder) {
  constexpr int customers = 100'000;
  constexpr int orders = 1'000'000;
  constexpr int first_day = 19'723;  // 2024-01-01
  constexpr std::array cities = {"Lagos", "Lima", "Oslo", "Osaka", "Pune", "São Paulo"};
  std::mt19937 random(1);
  const auto below = [&](int bound) { return static_cast<int>(random() % bound); };

  std::filesystem::create_directories(folder);
  save(
      folder / "customers.parquet", {"customer_id", "name", "city"},
      {column<arrow::Int64Builder>(customers, [](int row) { return row + 1; }),
       column<arrow::StringBuilder>(
           customers, [](int row) { return std::string("Shop ").append(std::to_string(row + 1)); }),
       column<arrow::StringBuilder>(
           customers, [&](int) { return std::string_view(cities[below(cities.size())]); })});
  // One order in eleven has a customer who is not on file.
  save(folder / "orders.parquet", {"order_id", "customer_id", "day", "total"},
       {column<arrow::Int64Builder>(orders, [](int row) { return row + 1; }),
        column<arrow::Int64Builder>(orders, [&](int) { return below(customers * 11 / 10) + 1; }),
        column<arrow::Date32Builder>(orders, [](int row) { return first_day + row / 3000; }),
        column<arrow::DoubleBuilder>(orders, [&](int) { return below(50'000) / 100.0; })});
}

}  // namespace

int main(int argc, char** argv) {
  try {
    make_samples(argc > 1 ? argv[1] : ".");
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
