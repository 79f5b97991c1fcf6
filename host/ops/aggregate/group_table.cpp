#include "host/ops/aggregate/group_table.hpp"

#include <bit>

#include "host/column/byte_strings.hpp"
#include "host/ops/expr/decimals.hpp"

namespace tenon::detail::expr {
namespace {

template <class Stored>
Vector<std::uint64_t> words_at(const arrow::Array& key, std::size_t first, std::size_t step) {
  const Vector<std::uint64_t> words(key.length());
  const std::uint8_t* const values = fixed_values(*key.data());
  std::uint64_t* const to = words.data();
  for (std::size_t row = 0, rows = words.size(); row < rows; ++row)
    to[row] = value_at<Stored>(values, first + row * step);
  return words;
}

/// From the last word to the first. Words of 0 at the end add nothing, so rows can be widened.
std::uint64_t mixed_in(std::uint64_t hash, std::uint64_t word) {
  hash = (hash ^ word) * 0x9E3779B97F4A7C15;
  return (hash ^ hash >> 32) * 0xD6E8FEB86659FD93;
}

}  // namespace

Row HashSlots::add(std::uint64_t& slot, std::uint64_t hash) {
  slot = hash >> 32 << 32 | size_;
  if (size_ == no_row - 1) throw Error(ErrorKind::limit, "there are too many groups");
  // A small table is kept sparse, so that few lookups meet another key.
  if (++size_ * (mask_ < 1 << 14 ? 8UL : 2UL) > mask_) {
    mask_ = mask_ < 1 << 16 ? 4 * mask_ + 3 : 2 * mask_ + 1;
    for (const std::uint64_t old :
         std::exchange(slots_, Growing<std::uint64_t>(mask_ + 1, empty))) {
      if (old == empty) continue;
      std::uint64_t place = old >> 32;
      while (slots_[place & mask_] != empty) ++place;
      slots_[place & mask_] = old;
    }
  }
  return size_ - 1;
}

std::int64_t GroupTable::bytes() const {
  return slots_.bytes() + text_slots_.bytes() +
         static_cast<std::int64_t>(texts_.capacity() +
                                   8 * (words_.capacity() + text_ends_.capacity()));
}

GroupTable::Numbered GroupTable::number(const arrow::ArrayVector& keys, std::int64_t rows) {
  const auto zeros = [&] {
    const Vector<std::uint64_t> words(rows);
    std::ranges::fill(words, 0);
    return words;
  };
  Words words;
  std::vector<std::size_t> starts = {0};
  for (const ArrayPtr& key : keys) {
    add_words(key, words);
    starts.push_back(words.size());
  }
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (keys[i]->null_count() == 0) continue;
    while (words.size() <= starts.back() + i / 64) words.push_back(zeros());
    for (std::int64_t row = 0; row < rows; ++row) {
      if (keys[i]->IsValid(row)) continue;
      for (std::size_t own = starts[i]; own < starts[i + 1]; ++own) words[own][row] = 0;
      words[starts.back() + i / 64][row] |= std::uint64_t{1} << i % 64;
    }
  }
  while (words.size() < std::max<std::size_t>(width_, 1)) words.push_back(zeros());
  widen_rows(words.size());

  Numbered result{Vector<Row>(rows), {}};
  switch (width_) {
    case 1: look_up(words, std::integral_constant<std::size_t, 1>{}, result); break;
    case 2: look_up(words, std::integral_constant<std::size_t, 2>{}, result); break;
    default: look_up(words, width_, result);
  }
  return result;
}

void GroupTable::add_words(const ArrayPtr& key, Words& words) {
  if (key->type_id() == arrow::Type::NA) return;
  if (key->type_id() == arrow::Type::BOOL) return add_words(cast(key, arrow::int8()), words);
  switch (const int width = key->type()->byte_width()) {
    case 1: return words.push_back(words_at<std::uint8_t>(*key, 0, 1));
    case 2: return words.push_back(words_at<std::uint16_t>(*key, 0, 1));
    case 4: return words.push_back(words_at<std::uint32_t>(*key, 0, 1));
    case 8:
    case 16:
      for (int i = 0; i < width / 8; ++i)
        words.push_back(words_at<std::uint64_t>(*key, i, width / 8));
      return;
    default: words.push_back(text_words(*key));
  }
}

/// The top byte is the length of short text, and 8 for a number.
Vector<std::uint64_t> GroupTable::text_words(const arrow::Array& key) {
  const Vector<std::uint64_t> words(key.length());
  const ByteStrings texts(key);
  const char* const end = words.empty() ? nullptr : texts[words.size() - 1].end();
  for (std::size_t row = 0; row < words.size(); ++row) {
    const std::string_view text = texts[row];
    std::uint64_t word = 0;
    if (text.size() >= 8) {
      // A join often gives a key's rows together.
      word = row > 0 && same_text(texts[row - 1], text) ? words[row - 1] : text_number(text);
    } else if (end - text.data() >= 8) {
      std::memcpy(&word, text.data(), 8);
      word &= (std::uint64_t{1} << 8 * text.size()) - 1;
    } else {
      std::ranges::copy(text, reinterpret_cast<char*>(&word));
    }
    words[row] = word | std::min<std::uint64_t>(text.size(), 8) << 56;
  }
  return words;
}

std::uint64_t GroupTable::text_number(std::string_view text) {
  const Row number = text_slots_.find_or_add(XXH3_64bits(text.data(), text.size()), [&](Row known) {
    return same_text({&texts_[text_ends_[known]], text_ends_[known + 1] - text_ends_[known]}, text);
  });
  if (number + 1 < text_ends_.size()) return number;
  texts_.insert(texts_.end(), text.begin(), text.end());
  text_ends_.push_back(texts_.size());
  return number;
}

void GroupTable::widen_rows(std::size_t width) {
  if (width == width_) return;
  Growing<std::uint64_t> wider(size() * width);
  for (std::size_t group = 0; group < size(); ++group)
    std::copy_n(&words_[group * width_], width_, &wider[group * width]);
  words_ = std::move(wider);
  width_ = width;
}

template <class Width>
void GroupTable::look_up(const Words& words, Width width, Numbered& result) {
  const std::size_t rows = result.groups.size();
  const Vector<std::uint64_t> hashes(rows + prefetch_distance);
  std::ranges::fill(hashes, 0);
  std::vector<const std::uint64_t*> columns(width);
  for (std::size_t i = width; i-- > 0;) {
    const std::uint64_t* const column = columns[i] = words[i].data();
    std::transform(hashes.data(), hashes.data() + rows, column, hashes.data(), mixed_in);
  }
  for (std::size_t row = 0; row < rows; ++row) {
    slots_.expect(hashes[row + prefetch_distance]);
    const Row before = size();
    result.groups[row] = slots_.find_or_add(hashes[row], [&](Row group) {
      std::uint64_t difference = 0;
      for (std::size_t i = 0; i < width; ++i)
        difference |= words_[group * width + i] ^ columns[i][row];
      return difference == 0;
    });
    if (size() == before) continue;
    for (std::size_t i = 0; i < width; ++i) words_.push_back(columns[i][row]);
    result.firsts.push_back(static_cast<Row>(row));
  }
}

}  // namespace tenon::detail::expr
