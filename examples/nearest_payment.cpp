// A plugin that gives each row of a log its user's payment that is nearest in time, the earlier on
// a tie. This form needs `--sort-by time`, and makes one pass over both groups.
#include "nearest_payment.hpp"

namespace payments {

struct OnePass : Annotate {
  void join(Key /*key*/, Group payments, Group log, Out& out) override {
    const auto paid = payments[paid_at];
    const auto logged = log[logged_at];
    std::size_t earlier = no_row;
    std::size_t later = 0;
    for (std::size_t row = 0; row < log.size(); ++row) {
      const auto has_later = [&] { return later < paid.size() && !paid.is_null(later); };
      const Time now = logged[row];
      while (has_later() && paid[later] <= now) earlier = later++;
      const bool take_later =
          has_later() && (earlier == no_row || paid[later] - now < now - paid[earlier]);
      emit(payments, logged.is_null(row) ? no_row : take_later ? later : earlier, log, row, out);
    }
  }
};

}  // namespace payments

TENON_UDJ(nearest_payment, payments::OnePass);
