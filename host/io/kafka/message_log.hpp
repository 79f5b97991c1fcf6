// Messages that may have to be sent again. All but the last few wait in a temporary file.
#pragma once

#include <optional>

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
    for (const Part part : {entry.key, entry.value}) {
      put_word(part ? std::ssize(*part) : -1);
      latest_.append(part.value_or(""));
    }
    put_word(entry.time);
    if (latest_.size() < chunk_bytes) return;
    if (!file_) file_.emplace(folder_);
    chunks_.emplace_back(file_->append(latest_), latest_.size());
    latest_.clear();
  }

  void replay(const std::function<void(const Entry&)>& send) const {
    const auto send_all = [&](std::string_view bytes) {
      while (!bytes.empty()) send({take(bytes), take(bytes), take_word(bytes)});
    };
    for (const auto& [offset, size] : chunks_)
      send_all(std::string_view(*file_->read(offset, size)));
    send_all(latest_);
  }

 private:
  static constexpr std::size_t chunk_bytes = 1 << 20;

  void put_word(std::int64_t word) {
    latest_.append(reinterpret_cast<const char*>(&word), sizeof word);
  }

  static std::int64_t take_word(std::string_view& bytes) {
    std::int64_t word = 0;
    bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&word), sizeof word));
    return word;
  }

  static Part take(std::string_view& bytes) {
    const std::int64_t size = take_word(bytes);
    return size < 0 ? Part() : std::exchange(bytes, bytes.substr(size)).substr(0, size);
  }

  std::filesystem::path folder_;
  std::optional<TempFile> file_;
  std::vector<std::pair<std::int64_t, std::int64_t>> chunks_;
  std::string latest_;
};

}  // namespace tenon::detail
