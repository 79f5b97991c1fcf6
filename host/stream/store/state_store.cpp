#include "host/stream/store/state_store.hpp"

#include <arrow/memory_pool.h>
#include <malloc.h>

namespace tenon::detail {

StateStore::StateStore(ExecutionContext& exec, std::filesystem::path checkpoints)
    : exec_(exec), checkpoints_(std::move(checkpoints)) {}

std::string StateStore::add(Stateful& part) {
  parts_.push_back(&part);
  return prefix_of(parts_.size() - 1);
}

std::int64_t StateStore::bytes_in_memory() const {
  std::int64_t bytes = 0;
  for (const Stateful* part : parts_) bytes += part->bytes_in_memory();
  return bytes;
}

// Until a part has spilled, the database only writes, and has no use for its cache.
void StateStore::spill_what_is_over() {
  const auto spillable = [](const Stateful* part) {
    return part->residence() == Stateful::Residence::memory ? part->bytes_in_memory() : 0;
  };
  while (bytes_in_memory() > (has_spilled_ ? room_ / 2 : room_ / 3 * 2)) {
    Stateful* const largest = std::ranges::max(parts_, {}, spillable);
    if (spillable(largest) == 0 || !has_rocksdb()) break;
    if (!std::exchange(has_spilled_, true))
      exec_.profile().note(
          "the stream's state has outgrown its memory, and goes on more slowly on disk");
    exec_.timed("spill", 0, [&] { largest->spill(); });
    arrow::default_memory_pool()->ReleaseUnused();
    malloc_trim(0);
  }
}

void StateStore::make_room() {
  spill_what_is_over();
  const std::int64_t bytes = bytes_in_memory() + (has_spilled_ ? room_ / 2 : 0);
  reservation_.grow(std::min(bytes, room_) - reservation_.bytes());
  const auto is_stuck = [](const Stateful* part) {
    return part->residence() == Stateful::Residence::only_memory || !has_rocksdb();
  };
  if (bytes <= room_ || std::ranges::none_of(parts_, is_stuck)) return;
  throw Error(ErrorKind::limit,
              "the stream's state has grown to " + std::to_string(bytes >> 20) +
                  " MB, three quarters of " + option("memory_limit") +
                  (has_rocksdb() ? ", and a function's own types cannot go to disk"
                                 : ", and there is no RocksDB to take it") +
                  advice("Raise that, or keep less: a shorter window, or fewer columns with ") +
                  option("select"));
}

Database& StateStore::database() {
  if (snapshot_taken_.valid()) snapshot_taken_.get();
  if (database_) return *database_;
  const std::filesystem::path& temporary = exec_.spill_area()->folder();
  if (!folder_)
    folder_.emplace(!checkpoints_.empty() ? checkpoints_
                    : temporary.empty()   ? std::filesystem::temp_directory_path()
                                          : temporary);
  database_ = open_rocksdb(folder_->path(), room_ / 2);
  return *database_;
}

void StateStore::mirror(Stateful& part) {
  part.save_changes([&disk = database()](const Changes& changes) { disk.apply(changes); });
}

void StateStore::save_whole(const TakeChanges& take) {
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    if (parts_[i]->residence() != Stateful::Residence::disk) {
      parts_[i]->save_whole(take);
      continue;
    }
    Changes entries;
    database().scan(prefix_of(i), prefix_of(i + 1), [&](auto key, auto value) {
      entries.put(key, value);
      if (std::ssize(entries.bytes()) > exec_.limits().batch_bytes)
        take(std::exchange(entries, {}));
      return true;
    });
    take(std::move(entries));
  }
}

std::function<std::string()> StateStore::prepare_snapshot(std::uint64_t epoch) {
  Database& disk = database();
  const auto waiting = std::make_shared<std::vector<Changes>>();
  const auto write = [&disk, waiting] {
    for (Changes& changes : std::exchange(*waiting, {})) disk.apply(std::exchange(changes, {}));
  };
  std::mutex mutex;
  std::int64_t bytes = 0;
  for (Stateful* part : parts_) {
    part->save_changes([&](Changes changes) {
      const std::scoped_lock lock(mutex);
      bytes += std::ssize(waiting->emplace_back(std::move(changes)).bytes());
      if (bytes <= room_ / 8) return;
      write();  // they have no room to wait in
      bytes = 0;
    });
  }
  const auto taken = std::make_shared<std::promise<void>>();
  snapshot_taken_ = taken->get_future();
  return [&disk, write, taken, folder = snapshot_folder(checkpoints_, epoch)] {
    try {
      write();
      disk.snapshot(folder);
    } catch (...) {
      taken->set_exception(std::current_exception());
      throw;
    }
    taken->set_value();
    return list_snapshot(folder);
  };
}

void StateStore::open_snapshot(std::uint64_t epoch, std::string_view listing) {
  folder_.emplace(checkpoints_).fill_from(snapshot_folder(checkpoints_, epoch), listing);
  database();
}

}  // namespace tenon::detail
