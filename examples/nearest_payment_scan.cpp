// The nearest-payment join in a form that needs no order: it looks at every payment for each row.
#include "nearest_payment.hpp"

namespace payments {

struct Scan : Annotate {
  void join(Key /*key*/, Group payments, Group log, Out& out) override {
    const auto paid = payments[paid_at];
    const auto logged = log[logged_at];
    for (std::size_t row = 0; row < log.size(); ++row) {
      std::size_t best = no_row;
      Time least = 0;
      for (std::size_t i = 0; i < paid.size() && !logged.is_null(row); ++i) {
        const Time gap = paid[i] - logged[row];
        const Time cost = gap > 0 ? 2 * gap + 1 : -2 * gap;  // a later payment loses a tie
        const bool better = best == no_row || cost < least || (cost == least && gap <= 0);
        if (paid.is_null(i) || !better) continue;
        best = i;
        least = cost;
      }
      emit(payments, best, log, row, out);
    }
  }
};

}  // namespace payments

TENON_UDJ(nearest_payment_scan, payments::Scan);
