#include "tests/support/backends.hpp"
#include "tests/support/tables.hpp"

namespace tenon::test {
namespace {

/// Pairs an order with its payment, or gives it alone if none comes within 10.
class PaidInTime final : public co::Process<co::Record> {
 public:
  void open(co::Setup& setup) override {
    due_ = setup.left<double>("due");
    paid_ = setup.right<double>("paid");
    setup.add<double>("owed");
  }
  void left(const co::Record& order, co::Record& waiting, co::Keyed& key) override {
    waiting = order;
    key.set_timer(*key.time() + 10);
  }
  void right(const co::Record& payment, co::Record& waiting, co::Keyed& key) override {
    if (waiting) key.collect(waiting, payment, {*waiting[due_] - payment[paid_].value_or(0)});
    key.forget();
  }
  void timer(co::Record& waiting, co::Keyed& key) override {
    if (waiting) key.collect(waiting, {}, {*waiting[due_]});
    key.forget();
  }

 private:
  co::Column<double> due_;
  co::Column<double> paid_;
};

class CoProcess : public testing::Test {
 protected:
  Table orders = table({{"k", ints("[1, 2, null, 3, 4]")},
                        {"t", ints("[0, 1, 2, 5, 40]")},
                        {"due", ints("[10, 20, 5, 30, 40]")}});
  Table payments = table({{"k", ints("[null, 2, 1, 3]")},
                          {"t", ints("[3, 11, 11, 14]")},
                          {"paid", ints("[5, 15, 10, null]")}});
  StreamOptions options{.on = {"k"},
                        .how = How::left,
                        .time = "t",
                        .function = std::make_shared<PaidInTime>(),
                        .select = {"k", "paid", "owed"}};
};

TEST_F(CoProcess, StateAndTimersFollowEventTime) {
  for (const std::int64_t batch_rows : {1, 100}) {
    options.batch_rows = batch_rows;
    EXPECT_EQ(shown(stream(orders, payments, options)->to_table()),
              "k=1 paid=null owed=10; k=2 paid=15 owed=5; k=null paid=null owed=5; k=3 paid=null "
              "owed=30; k=4 paid=null owed=40");
  }
  options.grace = 1;
  EXPECT_THAT(shown(stream(orders, payments, options)->to_table()),
              testing::StartsWith("k=2 paid=15 owed=5; k=1 paid=10 owed=0;"));
}

TEST_F(CoProcess, PushingGivesTheSameRows) {
  detail::Batches rows;
  StreamJoin live(orders->schema(), payments->schema(), options,
                  [&](const auto& batch) { rows.push_back(batch); });
  const auto lefts = unwrap(orders->CombineChunksToBatch());
  const auto rights = unwrap(payments->CombineChunksToBatch());
  live.push_left(lefts->Slice(0, 3));
  live.push_right(rights->Slice(0, 1));
  live.push_left(lefts->Slice(3, 1));
  live.push_right(rights->Slice(1));
  live.push_left(lefts->Slice(4));
  live.finish();
  EXPECT_EQ(shown(unwrap(arrow::Table::FromRecordBatches(rows))),
            shown(stream(orders, payments, options)->to_table()));
}

TEST_F(CoProcess, WrongUsesAreNamed) {
  EXPECT_THAT([&] { stream(payments, payments, options); },
              fails(ErrorKind::wrong_call, "no column 'due'"));
  EXPECT_THAT(
      [&] {
        stream(table({{"k", ints("[]")}, {"t", ints("[]")}, {"due", strings("[]")}}), payments,
               options);
      },
      fails(ErrorKind::wrong_call, "'due'", "cannot be read as double"));
  options.how = How::inner;
  EXPECT_THAT([&] { stream(orders, payments, options)->count(); },
              fails(ErrorKind::wrong_call, "only where `how` pads"));
}

}  // namespace
}  // namespace tenon::test
