#include "host/io/common/snappy.hpp"

#include <array>
#include <cstring>

#include "kernels/portable/snappy.hpp"

namespace tenon::detail {
namespace {

/// Most elements are one move of this size, whose excess the next overwrites.
constexpr std::size_t snappy_move = 16;

/// What a tag says of a copy of one move whose distance is in the next one or two bytes. Any other
/// element is longer than its distance here.
struct alignas(8) ShortCopy {
  std::uint16_t length = 1;
  std::uint16_t mask = 0;
  std::uint16_t high = 0;
};

constexpr std::array<ShortCopy, 256> short_copies = [] {
  std::array<ShortCopy, 256> copies;
  for (std::uint16_t rest = 0; rest < 64; ++rest) {
    copies[rest << 2 | 1] = {static_cast<std::uint16_t>(4 + rest % 8), 0xFF,
                             static_cast<std::uint16_t>(rest / 8 << 8)};
    if (rest < snappy_move) copies[rest << 2 | 2] = {static_cast<std::uint16_t>(rest + 1), 0xFFFF};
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
    while (in_ < in_end_) {
      short_elements();
      if (in_ < in_end_) any_element();
    }
    if (out_ != out_end_) damaged_snappy();
  }

 private:
  /// Goes on while elements are one move each, and far from both ends. A literal is followed by a
  /// copy, and the two kinds of copy take one path, so few branches are hard to predict.
  void short_elements() {
    constexpr std::ptrdiff_t margin = 2 * snappy_move;
    if (in_end_ - in_ <= margin || out_end_ - out_ <= margin) return;
    // Locals, as a store of bytes might change any member.
    const std::uint8_t* in = in_;
    std::uint8_t* out = out_;
    const std::uint8_t* const start = start_;
    for (const std::uint8_t *in_limit = in_end_ - margin, *out_limit = out_end_ - margin;
         in < in_limit && out < out_limit;) {
      std::size_t tag = *in;
      if ((tag & 3) == 0) {
        const std::size_t length = (tag >> 2) + 1;
        if (length > snappy_move) break;
        std::memcpy(out, in + 1, snappy_move);
        tag = in[1 + length];
        in += 1 + length;
        out += length;
      }
      const ShortCopy copy = short_copies[tag];
      std::uint16_t low = 0;
      std::memcpy(&low, in + 1, sizeof low);
      const std::ptrdiff_t distance = (low & copy.mask) | copy.high;
      if (distance > out - start || copy.length > distance) break;
      std::memmove(out, out - distance, snappy_move);
      in += 1 + (tag & 3);
      out += copy.length;
    }
    in_ = in;
    out_ = out;
  }

  [[gnu::always_inline]] void any_element() {
    kernels::ByteReader in{in_, static_cast<Row>(in_end_ - in_)};
    const kernels::snappy::Element element = kernels::snappy::read_element(in);
    if (in.damaged || !element.fits(out_ - start_, out_end_ - start_)) damaged_snappy();
    in_ = in.at;
    std::uint8_t* const to = std::exchange(out_, out_ + element.length);
    if (element.literal) {
      std::memcpy(to, element.literal, element.length);
    } else if (out_end_ - out_ >= std::ptrdiff_t{snappy_move}) {
      repeat(to, element.length, element.distance);
    } else {
      for (std::uint8_t* byte = to; byte < out_; ++byte) *byte = *(byte - element.distance);
    }
  }

  /// From a short distance, each move doubles the stretch that repeats.
  static void repeat(std::uint8_t* to, std::size_t length, std::size_t distance) {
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
