// All the state of one run. Each part of it starts in memory. When they outgrow their share of the
// budget, the largest moves to one RocksDB database, and works there from then on.
//
// A small state goes in each checkpoint whole. A large one is mirrored in the database: a
// checkpoint writes what has changed since the last, and takes a snapshot.
#pragma once

#include <future>

#include "host/exec/runtime/context.hpp"
#include "host/stream/rocksdb/database.hpp"
#include "host/stream/store/state_folder.hpp"

namespace tenon::detail {

/// It may be called on any worker.
using TakeChanges = std::function<void(Changes)>;
/// Visits the entries that start with a prefix, in any order.
using ScanEntries = std::function<void(const std::string& prefix, const VisitEntry&)>;

/// One operator's state.
class Stateful {
 public:
  enum class Residence : std::uint8_t {
    memory,
    only_memory,  ///< it cannot be written out
    in_use,       ///< in memory, and in the middle of a round
    disk,         ///< in memory it has just the batches in flight
  };

  virtual ~Stateful() = default;

  virtual std::int64_t bytes_in_memory() const = 0;
  virtual Residence residence() const = 0;
  virtual void spill() = 0;
  /// Gives what the database lacks, and takes it as written.
  virtual void save_changes(const TakeChanges& take) = 0;
  /// While it is in memory: gives the entries that it can be restored from.
  virtual void save_whole(const TakeChanges& take) const = 0;
};

class StateStore {
 public:
  /// `checkpoints` may be empty. The context must outlive the store.
  StateStore(ExecutionContext& exec, std::filesystem::path checkpoints);

  /// Returns the start of its entries' keys. `part` must outlive the last call on the store.
  std::string add(Stateful& part);
  /// Until the state is within its share of memory, as far as it can be.
  void spill_what_is_over();
  /// Likewise, and throws if what must stay in memory is too much.
  void make_room();
  std::int64_t bytes_in_memory() const;
  std::int64_t bytes_on_disk() const { return database_ ? database_->bytes_on_disk() : 0; }

  /// Opens it if need be, and waits for a snapshot that is being taken. So ask again after each
  /// checkpoint.
  Database& database();
  /// Writes what `part` has changed, now.
  void mirror(Stateful& part);

  /// Whether so much state is better written whole than mirrored, or has to be.
  bool is_small(std::int64_t bytes) const {
    return bytes <= exec_.limits().block_bytes / 8 || !has_rocksdb();
  }
  /// Whether a checkpoint holds all the entries itself, and has no snapshot.
  bool fits_checkpoint() const { return !database_ && is_small(bytes_in_memory()); }
  void save_whole(const TakeChanges& take);
  /// Collects the changes. The result writes them and takes the snapshot, on any thread, and gives
  /// its listing. The store must outlive that.
  std::function<std::string()> prepare_snapshot(std::uint64_t epoch);
  /// Before any other use.
  void open_snapshot(std::uint64_t epoch, std::string_view listing);

 private:
  static std::string prefix_of(std::size_t part) {
    return with_ordered({}, static_cast<std::uint16_t>(part));
  }

  ExecutionContext& exec_;
  std::filesystem::path checkpoints_;
  std::int64_t room_ = exec_.room();
  MemoryReservation reservation_ = exec_.reservation_within(room_);
  std::vector<Stateful*> parts_;
  std::optional<StateFolder> folder_;
  std::unique_ptr<Database> database_;
  std::future<void> snapshot_taken_;
  bool has_spilled_ = false;
};

}  // namespace tenon::detail
