#include "host/stream/checkpoint/checkpointer.hpp"

namespace tenon::detail {

void Checkpointer::begin(Bookmark bookmark) {
  epoch_ = bookmark.epoch;
  for (RowSink* sink : sinks_) sink->seal(epoch_);
  std::vector<Changes> whole;
  std::function<std::string()> take_snapshot;
  if (store_.fits_checkpoint()) {
    store_.save_whole([&](Changes entries) { whole.push_back(std::move(entries)); });
  } else {
    take_snapshot = store_.prepare_snapshot(epoch_);
  }
  const auto write = [this](const Bookmark& at, std::vector<Changes> entries,
                            const std::function<std::string()>& snapshot) {
    const std::string listing = snapshot ? snapshot() : "";
    for (const RowSink* sink : sinks_) sink->sync(at.epoch);
    write_snapshot(folder_.next(), at, listing, [&](const TakeChanges& take) {
      for (Changes& some : entries) take(std::move(some));
    });
  };
  written_ = std::async(std::launch::async, write, std::move(bookmark), std::move(whole),
                        std::move(take_snapshot));
}

bool Checkpointer::is_idle() {
  if (written_.valid() && written_.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
    return false;
  complete();
  return true;
}

void Checkpointer::complete() {
  if (!written_.valid()) return;
  written_.get();
  sinks_.front()->commit(epoch_);
  folder_.advance();
  for (RowSink* sink : sinks_) sink->publish(epoch_);
  remove_other_snapshots(folder_.path(), epoch_);
}

}  // namespace tenon::detail
