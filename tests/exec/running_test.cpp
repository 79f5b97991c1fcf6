// How a join runs: its bounds, validation, streaming, failures and reports.
#include <arrow/util/iterator.h>

#include <atomic>

#include "tests/support/backends.hpp"
#include "tests/support/tables.hpp"

namespace tenon::test {
namespace {

using testing::HasSubstr;

TENON_ON_EACH_BACKEND(Running, OnEachBackend);

Table same_key(std::size_t rows, const std::string& name) {
  return numbered(name, {{"k", array_of(Keys(rows, 1))}});
}

/// A stream of 64-row batches that counts them, and fails at batch `fails_at`.
struct Endless {
  std::atomic<int> batches = 0;
  int fails_at = -1;

  std::shared_ptr<arrow::RecordBatchReader> reader() {
    auto batch = unwrap(same_key(64, "s")->CombineChunksToBatch());
    const auto next = [this, batch]() -> arrow::Result<detail::BatchPtr> {
      if (batches++ == fails_at) return arrow::Status::IOError("the tape broke");
      return batch;
    };
    return unwrap(arrow::RecordBatchReader::MakeFromIterator(arrow::MakeFunctionIterator(next),
                                                             batch->schema()));
  }
};

TEST_P(Running, LimitStopsEarly) {
  const Table left = same_key(3000, "l");
  const Table right = same_key(3000, "r");
  EXPECT_EQ(
      pairs_in(joined(left, right, {.on = {"k"}, .keep_order = true, .limit = 3}, tiny_limits())),
      (Pairs{{0, 0}, {0, 1}, {0, 2}}));
  EXPECT_EQ(joined(left, right, {.on = {"k"}, .limit = 777}, tiny_limits())->num_rows(), 777);
  EXPECT_EQ(joined(left, right, {.on = {"k"}, .limit = 0})->num_rows(), 0);
  EXPECT_EQ(rows(left, right, {.on = {"k"}, .limit = 5})->count(), 5);
}

TEST_P(Running, MaxRowsFailsOnlyPastIt) {
  const Table left = table({{"k", ints("[1, 1]")}});
  const Table right = table({{"k", ints("[1, 2]")}});
  EXPECT_EQ(joined(left, right, {.on = {"k"}, .how = How::full, .max_rows = 3})->num_rows(), 3);
  EXPECT_EQ(
      joined(left, right, {.on = {"k"}, .how = How::full, .limit = 1, .max_rows = 1})->num_rows(),
      1);
  EXPECT_THAT([&] { joined(left, right, {.on = {"k"}, .how = How::full, .max_rows = 2}); },
              fails(ErrorKind::limit, "`max_rows = 2`"));
}

TEST_P(Running, ValidateShowsTheRepeatedKey) {
  const Table unique = table({{"k", array(arrow::int8(), "[1, null, null, 2]")}});
  for (const Table& repeating : {table({{"k", ints("[4100, 4100]")}}),
                                 table({{"k", ints("[1, 2, 3, 4100, 5, 6, 4100]")}})}) {
    const auto call = [](const Table& left, const Table& right, Validate validate) {
      return [=] {
        joined(reader_of(left, 2), right, {.on = {"k"}, .validate = validate, .nulls_equal = true});
      };
    };
    EXPECT_NO_THROW(call(repeating, unique, Validate::many_to_one)());
    EXPECT_NO_THROW(call(unique, repeating, Validate::one_to_many)());
    EXPECT_THAT(call(repeating, unique, Validate::one_to_many),
                fails(ErrorKind::bad_data, "left", "k = 4100"));
    EXPECT_THAT(call(unique, repeating, Validate::many_to_one),
                fails(ErrorKind::bad_data, "right", "k = 4100"));
    EXPECT_THAT(call(unique, repeating, Validate::one_to_one),
                fails(ErrorKind::bad_data, "right", "k = 4100"));
  }
}

TEST_P(Running, TheLargerSideIsReadOnlyAsRowsAreTaken) {
  for (const bool stream_left : {false, true}) {
    Endless endless;
    const Input small = reader_of(same_key(3, "t"), 1);
    const Input large = endless.reader();
    const auto result = rows(stream_left ? large : small, stream_left ? small : large,
                             {.on = {"k"}}, tiny_limits());
    for (int i = 0; i < 10; ++i)
      EXPECT_LE(unwrap(result->Next())->num_rows(), tiny_limits().batch_rows);
    EXPECT_LT(endless.batches, 200);
  }
}

TEST_P(Running, AFailedInputFailsEveryLaterRead) {
  Endless endless{.fails_at = 20};
  const auto result = rows(endless.reader(), same_key(1, "r"), {.on = {"k"}}, tiny_limits());
  EXPECT_THAT([&] { result->to_table(); }, fails(ErrorKind::io, "the tape broke"));
  EXPECT_TRUE(result->Next().status().IsIOError());
  EXPECT_THAT([&] { result->count(); }, fails(ErrorKind::io, "the tape broke"));
}

TEST_P(Running, StopsOnRequest) {
  Endless endless;
  const std::stop_source stop;
  Context stoppable = context();
  stoppable.stop = stop.get_token();
  stoppable.progress = [&](const Progress& progress) {
    if (progress.rows_read > 1000) stop.request_stop();
  };
  const auto result = join(endless.reader(), same_key(1, "r"), {.on = {"k"}}, stoppable);
  EXPECT_THAT([&] { result->count(); }, fails(ErrorKind::cancelled, "stopped"));
}

TEST_P(Running, WhatWasReadIsNotGivenAgain) {
  const auto result = rows(same_key(50, "l"), same_key(40, "r"), {.on = {"k"}}, tiny_limits());
  const std::int64_t first = unwrap(result->Next())->num_rows();
  EXPECT_EQ(first + result->count(), 2000);
  EXPECT_EQ(unwrap(result->Next()), nullptr);
  EXPECT_EQ(result->stats().result_rows, 2000);
}

TEST_P(Running, AReaderServesOneCall) {
  const Input once = reader_of(same_key(100, "l"), 10);
  EXPECT_EQ(rows(once, same_key(1, "r"), {.on = {"k"}})->count(), 100);
  EXPECT_THAT([&] { rows(once, same_key(1, "r"), {.on = {"k"}})->count(); },
              fails(ErrorKind::wrong_call, "again"));
}

TEST_P(Running, ReportsItsPlanAndItsSteps) {
  const std::string device = GetParam() == Device::cpu ? "cpu" : "gpu";
  const auto result = rows(same_key(2, "l"), same_key(30, "r"), {.on = {"k"}, .select = {"l"}});
  EXPECT_THAT(result->explain(),
              testing::AllOf(HasSubstr("index    left: a table, 2 rows; reads k, l\n"),
                             HasSubstr("stream   right: a table, 30 rows; reads k\n"),
                             HasSubstr("device   " + device)));
  EXPECT_TRUE(result->stats().steps.empty());
  result->to_table();
  EXPECT_THAT(result->stats().device, testing::StartsWith(device));
  EXPECT_THAT(result->stats().steps,
              testing::Contains(testing::FieldsAre("gather", 60, testing::Gt(0))));
}

}  // namespace
}  // namespace tenon::test
