#include "host/io/common/snappy.hpp"

#include <array>
#include <cstring>

#include "kernels/portable/snappy.hpp"

namespace tenon::detail {
namespace {

/// Most elements are one move of this size, whose excess the next overwrites.
constexpr std::size_t snappy_move = 16;

/// What a tag says of a copy whose distance is in the next one or two bytes. Others have no length.
struct alignas(8) ShortCopy {
  std::uint16_t length = 0;
  std::uint16_t mask = 0;
  std::uint16_t high = 0;
};

constexpr std::array<ShortCopy, 256> short_copies = [] {
  std::array<ShortCopy, 256> copies;
  for (std::uint16_t rest = 0; rest < 64; ++rest) {
    copies[rest << 2 | 1] = {static_cast<std::uint16_t>(4 + rest % 8), 0xFF,
                             static_cast<std::uint16_t>(rest / 8 << 8)};
    copies[rest << 2 | 2] = {static_cast<std::uint16_t>(rest + 1), 0xFFFF};
  }
  return copies;
}();

[[noreturn]] void damaged_snappy() {
  throw Error(ErrorKind::bad_data, "its Snappy data is damaged");
}

class SnappyElements {
 public:
  SnappyElements(std::span<const std::uint8_t> packed, std::span<std::uint8_t> plain)
      : in_(packed.data()),
        in_end_(in_ + packed.size()),
        start_(plain.data()),
        out_(start_),
        out_end_(out_ + plain.size()) {}

  void decode() {
    while (in_end_ - in_ > 2 * std::ptrdiff_t{snappy_move} &&
           out_end_ - out_ >= std::ptrdiff_t{kernels::snappy::longest_copy + 2 * snappy_move})
      quick_elements();
    while (in_ < in_end_) any_element();
    if (out_ != out_end_) damaged_snappy();
  }

 private:
  /// Far from both ends, where few checks are needed. A literal is followed by a copy, and the two
  /// kinds of copy take one path, so few branches are hard to predict.
  [[gnu::always_inline]] void quick_elements() {
    if ((*in_ & 3) == 0) {
      const std::size_t length = (*in_ >> 2) + 1;
      if (length > snappy_move) return any_element();
      std::memcpy(out_, in_ + 1, snappy_move);
      in_ += 1 + length;
      out_ += length;
    }
    const unsigned tag = *in_;
    const ShortCopy copy = short_copies[tag];
    if (copy.length == 0) return any_element();
    std::uint16_t low = 0;
    std::memcpy(&low, in_ + 1, sizeof low);
    in_ += 1 + (tag & 3);
    repeat(copy.length, (low & copy.mask) | copy.high);
  }

  [[gnu::always_inline]] void any_element() {
    kernels::ByteReader in{in_, static_cast<Row>(in_end_ - in_)};
    const kernels::snappy::Element element = kernels::snappy::read_element(in);
    if (in.damaged || !element.fits(out_ - start_, out_end_ - start_)) damaged_snappy();
    in_ = in.at;
    std::uint8_t* const to = std::exchange(out_, out_ + element.length);
    if (element.literal) std::memcpy(to, element.literal, element.length);
    for (std::uint8_t* byte = to; !element.literal && byte < out_; ++byte)
      *byte = *(byte - element.distance);
  }

  [[gnu::always_inline]] void repeat(std::size_t length, std::size_t distance) {
    if (distance - 1 >= static_cast<std::size_t>(out_ - start_)) damaged_snappy();
    std::uint8_t* const to = std::exchange(out_, out_ + length);
    if (length <= std::min(distance, snappy_move)) {
      std::memmove(to, to - distance, snappy_move);
      return;
    }
    // Each move doubles the stretch that repeats.
    const std::uint8_t* const from = to - distance;
    for (std::size_t done = 0; done < length;) {
      if (distance >= snappy_move) {
        std::memcpy(to + done, to + done - distance, snappy_move);
        done += snappy_move;
      } else {
        std::memmove(to + done, from, snappy_move);
        done += std::exchange(distance, 2 * distance);
      }
    }
  }

  const std::uint8_t* in_;
  const std::uint8_t* in_end_;
  std::uint8_t* start_;
  std::uint8_t* out_;
  std::uint8_t* out_end_;
};

}  // namespace

Vector<std::uint8_t> from_snappy(std::span<const std::uint8_t> packed) {
  kernels::ByteReader in{packed.data(), static_cast<Row>(packed.size())};
  const Row length = kernels::snappy::plain_length(in);
  if (in.damaged || packed.size() >> 32) damaged_snappy();
  const Vector<std::uint8_t> plain(length);
  SnappyElements({in.at, in.left}, plain).decode();
  return plain;
}

}  // namespace tenon::detail
