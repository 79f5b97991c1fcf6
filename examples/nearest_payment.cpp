// A plugin. It gives each row of a log (user_id, time, content) the payment (user_id, time,
// pay_info) of the same user that is nearest in time; the earlier on a tie. Payments are the left
// input.
#include <tenon/udf.hpp>

namespace {

using namespace tenon::udf;

class PaymentJoin : public Join {
 public:
  void setup(Setup& s) override {
    paid_at = s.left.value(0).as<Time>();
    info = s.left.value(1).as<Text>();
    logged_at = s.right.value(0).as<Time>();
    content = s.right.value(1).as<Text>();
    s.copy(s.right.key(0));
    s.copy(s.right.value(0));
    merged = s.add<Text>(s.right.value(1).name(), s.right.value(1));
  }

 protected:
  void emit(Group payments, std::size_t payment, Group log, std::size_t row, Out& out) const {
    if (const auto text = log[content].get(row)) {
      const auto paid = payment == no_row ? std::nullopt : payments[info].get(payment);
      paid ? out.set(merged, *text, ", pay ", *paid) : out.set(merged, *text);
    }
    out.emit(no_row, row);
  }

  Column<Time> paid_at, logged_at;
  Column<Text> info, content;
  Output<Text> merged;
};

/// Needs `--sort-by time`, and makes one pass over both groups.
struct OnePass : PaymentJoin {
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

/// Needs no order, and looks at every payment for each row of the log.
struct Scan : PaymentJoin {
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

}  // namespace

TENON_UDJ(nearest_payment, OnePass);
TENON_UDJ(nearest_payment_scan, Scan);
