// Looks up a page's dictionary indices. Arrow's decoder cannot pass over values that no row needs.
#pragma once

#include <cstring>

#include "host/io/parquet/parquet_levels.hpp"
#include "kernels/portable/parquet_runs.hpp"

namespace tenon::detail {

/// The ascending places of the only values that are needed, counted from `first`.
struct NeededRows {
  std::span<const Row> places;
  Row first = 0;
};

class PageIndices {
 public:
  PageIndices() = default;
  /// Of a page with so many rows, nulls included.
  PageIndices(PageBytes page, Row rows)
      : in_{page.data(), static_cast<Row>(page.size())}, left_(rows) {
    width_ = page.empty() ? 0 : in_.number(1);
  }

  /// With `needed`, the other values are left as they are.
  template <class Value>
  void look_up(std::span<const Value> dictionary, std::span<Value> values, NeededRows* needed) {
    require_sound_page(!dictionary.empty() && width_ <= 32);
    for (Row done = 0; done < values.size();) {
      if (used_ == run_.length) next_run();
      const Row count = std::min<Row>(run_.length - used_, values.size() - done);
      const std::span<Value> part = values.subspan(done, count);
      if (!run_.packed) {
        require_sound_page(run_.value < dictionary.size());
        std::ranges::fill(part, dictionary[run_.value]);
      } else if (needed) {
        unpack_needed(dictionary, part, needed->first + done, needed->places);
      } else {
        unpack(dictionary, part, count, [](Row i) { return i; });
      }
      used_ += count;
      done += count;
    }
  }

 private:
  void next_run() {
    run_ = kernels::read_run(in_, width_, left_);
    require_sound_page(!in_.damaged && run_.length > 0);
    left_ -= run_.length;
    used_ = 0;
    if (!run_.packed || in_.left >= sizeof(std::uint64_t)) return;
    padded_.assign(run_.packed, in_.at);  // a value is read as a whole word
    padded_.resize(padded_.size() + sizeof(std::uint64_t));
    run_.packed = padded_.data();
  }

  template <class Value>
  void unpack_needed(std::span<const Value> dictionary, std::span<Value> part, Row first,
                     std::span<const Row>& places) const {
    while (!places.empty() && places.front() < first) places = places.subspan(1);
    Row count = 0;
    while (count < places.size() && places[count] - first < part.size()) ++count;
    unpack(dictionary, part, count, [own = places.data(), first](Row i) { return own[i] - first; });
    places = places.subspan(count);
  }

  template <class Value, class Place>
  void unpack(std::span<const Value> dictionary, std::span<Value> part, Row count,
              Place place) const {
    const std::uint8_t* const packed = run_.packed;
    const std::uint64_t width = width_;
    const std::uint64_t start = used_ * width;
    const std::uint64_t mask = (std::uint64_t{1} << width) - 1;
#pragma GCC unroll 4
    for (Row i = 0; i < count; ++i) {
      const std::uint64_t bit = start + place(i) * width;
      std::uint64_t index = 0;
      std::memcpy(&index, packed + bit / 8, sizeof index);
      index = index >> bit % 8 & mask;
      require_sound_page(index < dictionary.size());
      part[place(i)] = dictionary[index];
    }
  }

  kernels::ByteReader in_;
  Row left_ = 0;
  Row width_ = 0;
  kernels::HybridRun run_;
  Row used_ = 0;  // of the run
  std::vector<std::uint8_t> padded_;
};

}  // namespace tenon::detail
