// A stream join. A round goes through four steps:
//
//   sequence   one thread numbers the arrivals, keeps stream time, and deals them out by key
//   run        each shard takes its own in order, beside the others          (shard.hpp)
//   merge      their rows, which are only places, go back in arrival order   (sequence.hpp)
//   assemble   workers gather the columns, a batch each
//
// So the rows do not depend on the number of shards. A shard pauses when it has many rows waiting,
// which bounds memory whatever a round gives. On disk there is one shard.
//
// A long run of stream records between two changes of a table skips all but the last step
// (lookup_index.hpp).
#pragma once

#include "host/stream/join/disk_state.hpp"
#include "host/stream/join/lookup_index.hpp"
#include "host/stream/join/shard.hpp"

namespace tenon::detail {

class Joiner final : public Processor {
 public:
  Joiner(const StreamPlan& stream_plan, Layout layout, OnJoined on_joined,
         StreamContext& stream_context);

  void finish() override;
  void restore(const ScanEntries& scan, bool are_stored) override;
  /// `columns` are the side's kept ones. The spans have an item for each row.
  void restore(int side, const arrow::ArrayVector& columns, std::span<const std::uint64_t> arrivals,
               const std::vector<bool>& matched, bool are_stored);

  std::int64_t bytes_in_memory() const override;
  Residence residence() const override {
    return on_disk_ ? Residence::disk : is_taking ? Residence::in_use : Residence::memory;
  }
  void spill() override;
  void save_changes(const TakeChanges& take) override;
  void save_whole(const TakeChanges& take) const override;

 private:
  void process(const Round& round) override;
  void for_each_place(int side, const VisitPlace& visit) override;

  std::size_t shard_of(Row hash) const {
    return on_disk_ ? 0 : std::uint64_t{hash} * in_memory_.size() >> 32;
  }
  /// Stops at a late record that may be neither kept nor dropped, and returns it.
  std::optional<Arrival> sequence(const Round& round, std::vector<Match>& late);
  void run();
  template <class State>
  void run(std::span<Shard<State>> shards);
  /// Makes, keeps or drops the table's index, and returns whether it can serve the round.
  bool can_use_index(const Round& round);
  void look_up(const Round& round);

  /// Assembles `part(0)` ... `part(count - 1)` side by side, and delivers them in order. A part may
  /// be made in the vector that it is given.
  using Part = std::function<std::span<const Match>(std::size_t, std::vector<Match>&)>;
  void deliver_parts(const Layout& layout, std::size_t count, const Part& part,
                     const Workers& workers, const OnJoined& to) const;
  /// Removes what it delivers. A short last batch stays, unless `flushes`.
  void hand_on(const Layout& layout, std::vector<Match>& matches, bool flushes,
               const OnJoined& to) const;

  JoinEntries entries_{plan, prefix};
  std::vector<Shard<MemoryState>> in_memory_;
  std::optional<Shard<DiskState>> on_disk_;
  Sequence sequence_;
  std::vector<Match> merged_;
  std::optional<LookupIndex> index_;
  std::size_t run_length_ = 0;  // in stream records, since the table last changed
};

}  // namespace tenon::detail
