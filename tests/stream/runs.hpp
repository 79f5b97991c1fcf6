// Runs a stream with its state in each of its places, whole or in stages from checkpoints.
#pragma once

#include "tests/support/backends.hpp"
#include "tests/support/tables.hpp"

namespace tenon::test {

enum class Kept { in_memory, mirrored, spilled_midway, on_disk };
inline constexpr std::array all_keepings = {Kept::in_memory, Kept::mirrored, Kept::spilled_midway,
                                            Kept::on_disk};

inline detail::Limits limits_for(Kept kept) {
  detail::Limits limits{.batch_rows = 16, .batch_bytes = 4096, .loop_rows = 40};
  if (kept != Kept::in_memory) limits.block_bytes = 4096;
  if (kept == Kept::spilled_midway) limits.partition_bytes = 60'000;
  if (kept == Kept::on_disk) limits.partition_bytes = 300;
  return limits;
}

class StreamRuns : public testing::Test {
 protected:
  using Start =
      std::function<std::shared_ptr<Rows>(const Delivery&, const Context&, const detail::Limits&)>;

  /// The rows of `start`, which is stopped after each `stage_records`, and goes on from its
  /// checkpoint with other threads, and at the end with other limits.
  static Table in_stages(const Start& start, Kept kept, std::uint64_t stage_records) {
    const Folder folder;
    const Delivery delivery{.output = folder / "out/",
                            .write = {.format = Format::arrow},
                            .checkpoint = folder / "state"};
    for (int stage = 0;; ++stage) {
      std::stop_source stop;
      const auto progress = [&](const Progress& so_far) {
        if (so_far.rows_read >= stage_records) stop.request_stop();
      };
      try {
        start(delivery, {.threads = 1 + stage % 4, .progress = progress, .stop = stop.get_token()},
              limits_for(stage == 3 ? Kept::in_memory : kept))
            ->count();
        EXPECT_GE(stage, 4);
        return scan(open(folder / "out"))->to_table();
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::cancelled || stage > 20) throw;
      }
    }
  }

  /// Returns the rows, which must be the same, in the same order, however it runs.
  static Table expect_one_result(const Start& start, std::uint64_t records) {
    Table wanted = start({}, {.threads = 1}, {})->to_table();
    EXPECT_GT(wanted->num_rows(), 20);
    for (const Kept kept : all_keepings) {
      SCOPED_TRACE(static_cast<int>(kept));
      const auto rows = start({}, {.threads = 3}, limits_for(kept));
      EXPECT_TRUE(rows->to_table()->Equals(*wanted));
      if (kept == Kept::on_disk) {
        EXPECT_THAT(rows->stats().notes, testing::Contains(testing::HasSubstr("on disk")));
      }
      // A folder's columns may all hold nulls.
      EXPECT_TRUE(
          arrow::Table::Make(wanted->schema(), in_stages(start, kept, records / 8)->columns())
              ->Equals(*wanted));
    }
    return wanted;
  }

 private:
  tbb::global_control allow_threads_{tbb::global_control::max_allowed_parallelism, 4};
};

}  // namespace tenon::test
