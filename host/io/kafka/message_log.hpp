// Messages that may have to be sent again. All but the last few wait in a temporary file.
#pragma once

#include <optional>

#include "host/base/ordered_bytes.hpp"
#include "host/base/temp_file.hpp"

namespace tenon::detail {

class MessageLog {
 public:
  /// A key or a value, either of which may be null.
  using Part = std::optional<std::string_view>;

  struct Entry {
    Part key;
    Part value;
    std::int64_t time = 0;  ///< in milliseconds; 0 means when it is sent
  };

  explicit MessageLog(std::filesystem::path folder) : folder_(std::move(folder)) {}

  void append(const Entry& entry) {
    append_sized(latest_, entry.key);
    append_sized(latest_, entry.value);
    append_ordered(latest_, entry.time);
    if (latest_.size() < chunk_bytes) return;
    if (!file_) file_.emplace(folder_);
    chunks_.emplace_back(file_->append(latest_), latest_.size());
    latest_.clear();
  }

  void replay(const std::function<void(const Entry&)>& send) const {
    const auto send_all = [&](std::string_view bytes) {
      while (!bytes.empty())
        send({take_sized(bytes), take_sized(bytes), take_ordered<std::int64_t>(bytes)});
    };
    for (const auto& [offset, size] : chunks_)
      send_all(std::string_view(*file_->read(offset, size)));
    send_all(latest_);
  }

 private:
  static constexpr std::size_t chunk_bytes = 1 << 20;

  std::filesystem::path folder_;
  std::optional<TempFile> file_;
  std::vector<std::pair<std::int64_t, std::int64_t>> chunks_;
  std::string latest_;
};

}  // namespace tenon::detail
