// What both forms of the nearest-payment join share: payments (user_id, time, pay_info) on the
// left, a log (user_id, time, content) on the right, and a result row for each row of the log.
#pragma once

#include <tenon/udf.hpp>

namespace payments {

using namespace tenon::udf;

struct Annotate : Join {
  Column<Time> paid_at, logged_at;
  Column<Text> info, content;
  Output<Text> merged;

  void setup(Setup& s) override {
    paid_at = s.left.value(0).as<Time>();
    info = s.left.value(1).as<Text>();
    logged_at = s.right.value(0).as<Time>();
    content = s.right.value(1).as<Text>();
    s.copy(s.right.key(0));
    s.copy(s.right.value(0));
    merged = s.add<Text>(s.right.value(1).name(), s.right.value(1));
  }

  void emit(Group payments, std::size_t payment, Group log, std::size_t row, Out& out) const {
    if (const auto text = log[content].get(row)) {
      const auto paid = payment == no_row ? std::nullopt : payments[info].get(payment);
      paid ? out.set(merged, *text, ", pay ", *paid) : out.set(merged, *text);
    }
    out.emit(no_row, row);
  }
};

}  // namespace payments
