// What a checkpoint holds, as sections of its file. docs/checkpoints.md has the formats.
#pragma once

#include "host/io/files/checkpoint_file.hpp"
#include "host/stream/state/processor.hpp"

namespace tenon::detail {

/// Where a run stands, apart from its entries.
struct Bookmark {
  /// Lines like those of `StreamPlan::identity`.
  std::string query = {};
  std::uint64_t epoch = 0;
  std::uint64_t run_id = 0;
  std::uint64_t dead_letters = 0;
  std::string note = {};
  // For each input, from the left.
  std::vector<Positions> positions = {};
  std::vector<SchemaPtr> schemas = {};
  /// For each join, from the first to be made.
  std::vector<StreamTally> tallies = {};
};

/// The state is in the database snapshot that has `listing`, or else what `entries` gives.
void write_snapshot(const std::filesystem::path& path, const Bookmark& bookmark,
                    std::string_view listing,
                    const std::function<void(const TakeChanges&)>& entries);

class Snapshot {
 public:
  explicit Snapshot(const std::filesystem::path& path);

  Bookmark bookmark;

  /// Refuses another query's.
  void require_same(const std::string& query) const;
  /// Before any of them has a record.
  void restore(std::span<Processor* const> joins, StateStore& store) const;

 private:
  void read_format_2();

  Message subject_;
  CheckpointFile file_;
  std::string_view listing_;
  std::span<const BufferPtr> state_;
};

}  // namespace tenon::detail
