// As-of, band and overlap joins of the files in examples/data. Run it in that folder.
// Usage: time_joins asof|band|overlap
#include <chrono>
#include <iostream>
#include <stdexcept>
#include <string_view>
#include <tenon/tenon.hpp>

namespace {

using namespace std::chrono_literals;

void latest_quotes() {
  auto rows = tenon::asof(tenon::open("trades.csv"), tenon::open("quotes.csv"),
                          {.time = "at", .on = {"symbol"}, .tolerance = 2s});
  tenon::write(*rows, "-");  // CSV on standard output
}

void payments_near_visits() {
  auto rows = tenon::band(
      tenon::open("visits.csv"), tenon::open("payments.csv"),
      {.time = "time", .on = {"user"}, .before = 5min, .after = 2h, .keep_order = true});
  tenon::write(*rows, "-");  // CSV on standard output
}

void promotions_of_orders() {
  auto rows = tenon::overlap(tenon::open("orders.csv"), tenon::open("promotions.csv"),
                             {.left_span = {"day"},
                              .right_span = {"first_day", "last_day"},
                              .closed = true,
                              .keep_order = true,
                              .select = {"order_id", "promotion"}});
  tenon::write(*rows, "-");  // CSV on standard output
}

}  // namespace

int main(int count, char** arguments) try {
  const std::string_view example = count == 2 ? arguments[1] : "";
  if (example == "asof") {
    latest_quotes();
  } else if (example == "band") {
    payments_near_visits();
  } else if (example == "overlap") {
    promotions_of_orders();
  } else {
    throw std::invalid_argument("usage: time_joins asof|band|overlap");
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
