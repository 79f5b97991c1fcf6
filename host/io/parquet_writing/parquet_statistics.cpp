#include "host/io/parquet_writing/parquet_statistics.hpp"

#include <parquet/properties.h>

#include <algorithm>
#include <cstring>
#include <span>

namespace tenon::detail {
namespace {

using arrow::ArrayVector;
using arrow::Type;
using parquet::EncodedStatistics;

void store(EncodedStatistics& statistics, std::string_view least, std::string_view most) {
  statistics.set_min(std::string(least)).set_max(std::string(most));
  statistics.is_min_value_exact = statistics.is_max_value_exact = true;
  statistics.ApplyStatSizeLimits(parquet::DEFAULT_MAX_STATISTICS_SIZE);
}

template <class T>
void number_extremes(EncodedStatistics& statistics, const ArrayVector& arrays) {
  T least = arrays[0]->data()->GetValues<T>(1)[0];
  T most = least;
  for (const ArrayPtr& array : arrays) {
    for (const T value : std::span(array->data()->GetValues<T>(1), array->length())) {
      if (value >= least && value <= most) [[likely]]
        continue;
      if (!(value < least || value > most)) return;  // NaN
      (value < least ? least : most) = value;
    }
  }
  if constexpr (std::is_floating_point_v<T>) {
    // The format asks for the wider bound, as the two zeros compare equal.
    if (least == 0) least = -T{0};
    if (most == 0) most = T{0};
  }
  const auto bytes = [](const T& value) {
    return std::string_view(reinterpret_cast<const char*>(&value), sizeof value);
  };
  store(statistics, bytes(least), bytes(most));
}

__extension__ using Prefix = unsigned __int128;

/// The first 16 bytes as a number, padded with zeros. It never orders two texts wrongly.
Prefix prefix_of(std::string_view text, const char* readable_end) {
  std::array<std::uint64_t, 2> words{};
  if (readable_end - text.data() >= 16) {
    std::memcpy(words.data(), text.data(), 16);
  } else {
    text.copy(reinterpret_cast<char*>(words.data()), 16);
  }
  const Prefix all = Prefix{__builtin_bswap64(words[0])} << 64 | __builtin_bswap64(words[1]);
  return text.size() >= 16 ? all : all & ~(~Prefix{0} >> (8 * text.size()));
}

template <class Strings>
void text_extremes(EncodedStatistics& statistics, const ArrayVector& arrays) {
  std::string_view least = static_cast<const Strings&>(*arrays[0]).GetView(0);
  std::string_view most = least;
  Prefix above = ~Prefix{0};
  Prefix below = 0;
  for (const ArrayPtr& array : arrays) {
    const auto& strings = static_cast<const Strings&>(*array);
    const char* end = strings.GetView(strings.length() - 1).end();
    for (std::int64_t row = 0; row < strings.length(); ++row) {
      const std::string_view text = strings.GetView(row);
      const Prefix prefix = prefix_of(text, end);
      if (prefix <= above && text <= least) std::tie(least, above) = std::pair(text, prefix);
      if (prefix >= below && text >= most) std::tie(most, below) = std::pair(text, prefix);
    }
  }
  store(statistics, least, most);
}

}  // namespace

void set_extremes(EncodedStatistics& statistics, ArrayVector values) {
  std::erase_if(values, [](const ArrayPtr& array) { return array->length() == 0; });
  if (values.empty()) return;
  switch (values[0]->type_id()) {
    case Type::STRING:
    case Type::BINARY: return text_extremes<arrow::BinaryArray>(statistics, values);
    case Type::LARGE_STRING:
    case Type::LARGE_BINARY: return text_extremes<arrow::LargeBinaryArray>(statistics, values);
    case Type::FLOAT: return number_extremes<float>(statistics, values);
    case Type::DOUBLE: return number_extremes<double>(statistics, values);
    case Type::UINT32: return number_extremes<std::uint32_t>(statistics, values);
    case Type::UINT64: return number_extremes<std::uint64_t>(statistics, values);
    default:
      return values[0]->type()->byte_width() == 4
                 ? number_extremes<std::int32_t>(statistics, values)
                 : number_extremes<std::int64_t>(statistics, values);
  }
}

}  // namespace tenon::detail
