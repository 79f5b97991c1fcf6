#include "host/column/filters.hpp"

#include <bit>
#include <limits>

namespace tenon::detail {
namespace {

/// Calls `visit` with the values of an array of 32-bit or 64-bit integers.
template <class Visit>
void with_integers(const arrow::Array& array, Visit visit) {
  if (array.type()->byte_width() == 4)
    return visit(array.data()->GetSpan<std::int32_t>(1, array.length()));
  visit(array.data()->GetSpan<std::int64_t>(1, array.length()));
}

}  // namespace

// What a null's slot holds counts as a key, which only lets a few more rows pass.
std::shared_ptr<const KeyFilter> KeyFilter::of(const arrow::Array& keys) {
  constexpr std::int64_t most_keys = 1 << 20;  // for 2 MiB of bits, which stay in cache
  if (keys.length() > most_keys || keys.type()->byte_width() < 4) return nullptr;
  const auto filter = std::make_shared<KeyFilter>();
  const std::uint64_t hashed_bits = std::bit_ceil<std::uint64_t>(16 * keys.length() + 64);
  with_integers(keys, [&](auto values) {
    if (values.empty()) return filter->bits_.resize(1);
    const auto [least, most] = std::ranges::minmax(values);
    filter->least_ = least;
    const std::uint64_t spread = static_cast<std::uint64_t>(most) - filter->least_;
    filter->size_ = spread + 1;
    if (spread >= std::max<std::uint64_t>(hashed_bits, 1 << 23)) {
      filter->factor_ = 0x9E3779B97F4A7C15;
      filter->shift_ = 64 - std::countr_zero(filter->size_ = hashed_bits);
    }
    filter->bits_.resize(filter->size_ / 64 + 1);
    for (const std::int64_t value : values) {
      const std::uint64_t bit = filter->bit_of(value);
      filter->bits_[bit / 64] |= std::uint64_t{1} << bit % 64;
    }
  });
  filter->density_ = static_cast<double>(keys.length()) / static_cast<double>(filter->size_ + 1);
  return filter;
}

std::vector<Row> KeyFilter::passing(const arrow::Array& values) const {
  const Vector<Row> rows(values.length());
  std::size_t count = 0;
  with_integers(values, [&, bits = bits_.data(), to = rows.data()](auto typed) {
    std::size_t end = 0;
    for (std::size_t row = 0; row < typed.size(); ++row) {
      const std::uint64_t bit = bit_of(typed[row]);
      to[end] = static_cast<Row>(row);
      end += bits[bit / 64] >> bit % 64 & 1;
    }
    count = end;
  });
  tested_ += rows.size();
  passed_ += count;
  return {rows.data(), rows.data() + count};
}

}  // namespace tenon::detail
