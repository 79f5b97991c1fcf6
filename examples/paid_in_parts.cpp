// A co-process function whose state outlives a crash. It gives an order with each of its payments
// once they cover it, or alone if they do not within 100.
// Usage: paid_in_parts ORDERS PAYMENTS OUTPUT/ CHECKPOINT [BATCH_ROWS]
// Orders have id, at and due; payments have id, at and amount.
#include <iostream>
#include <tenon/tenon.hpp>

namespace {

using namespace tenon::co;

class PaidInParts final : public KeyedProcess {
 public:
  void open(Setup& setup) override {
    due_ = setup.left<double>("due");
    amount_ = setup.right<double>("amount");
  }
  void declare(States& states) override {
    order_ = states.value<Record>("order");
    parts_ = states.list<Record>("parts");
    paid_ = states.value<double>("paid");
  }

  void left(const Record& order, KeyedState& key) override {
    key.set(order_, order);
    key.set_timer(key.time().value() + 100);
  }

  void right(const Record& payment, KeyedState& key) override {
    const std::optional<Record> order = key.get(order_);
    if (!order) return;
    const double paid = key.get(paid_).value_or(0) + payment[amount_].value_or(0);
    key.set(paid_, paid);
    key.add(parts_, payment);
    if (paid < (*order)[due_]) return;
    for (const Record& part : key.get(parts_)) key.collect(*order, part);
    key.forget();
  }

  void timer(KeyedState& key) override {
    if (const std::optional<Record> order = key.get(order_)) key.collect(*order, {});
    key.forget();
  }

 private:
  Column<double> due_;
  Column<double> amount_;
  ValueState<Record> order_;
  ListState<Record> parts_;
  ValueState<double> paid_;
};

}  // namespace

int main(int count, char** arguments) try {
  if (count != 5 && count != 6)
    throw std::invalid_argument(
        "usage: paid_in_parts ORDERS PAYMENTS OUTPUT/ CHECKPOINT [BATCH_ROWS]");
  tenon::stream_to(tenon::open(arguments[1]), tenon::open(arguments[2]),
                   {.on = {"id"},
                    .how = tenon::How::left,
                    .time = "at",
                    .function = std::make_shared<PaidInParts>(),
                    .batch_rows = count == 6 ? std::stoll(arguments[5]) : 4096},
                   {.output = arguments[3],
                    .checkpoint = arguments[4],
                    .checkpoint_every = std::chrono::milliseconds(10)});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
