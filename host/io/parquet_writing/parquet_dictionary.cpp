#include "host/io/parquet_writing/parquet_dictionary.hpp"

#include <arrow/array/builder_binary.h>

#include <numeric>

#include "host/base/clones.hpp"
#include "host/column/byte_strings.hpp"
#include "host/io/parquet/parquet_bits.hpp"

namespace tenon::detail {
namespace {

/// How many values at the start of `a` are the same in `b`.
template <class Word>
TENON_CLONES std::size_t same_start(const Word* a, const Word* b, std::size_t most) {
  constexpr std::size_t stride = 16;
  std::size_t count = 0;
  for (; count + stride <= most; count += stride) {
    Word differences = 0;
    for (std::size_t i = count; i < count + stride; ++i) differences |= a[i] ^ b[i];
    if (differences != 0) break;
  }
  return std::mismatch(a + count, a + most, b + count).first - a;
}

std::size_t same_start(const std::string_view* a, const std::string_view* b, std::size_t most) {
  return std::mismatch(a, a + most, b, same_text).first - a;
}

/// Numbers values in the order in which they first come. The table is at most a quarter full, and
/// grows with the values, so that a few stay in the nearest cache.
template <class Value>
class Numberer {
 public:
  Vector<Row> number(std::span<const Value> rows) {
    const Vector<Row> numbers(rows.size());
    for (std::size_t row = 0; row < rows.size();) {
      const Row number = numbers[row] = number_of(rows[row]);
      if (++row == rows.size()) break;
      const Value* const next = &rows[row];
      if (same(*next, next[-1])) {
        const std::size_t count = same_start(next, next - 1, rows.size() - row);
        std::fill_n(&numbers[row], count, number);
        row += count;
      } else if (number + 1 < values_.size() && same(*next, values_[number + 1])) {
        const std::size_t count = same_start(
            next, &values_[number + 1], std::min(rows.size() - row, values_.size() - number - 1));
        std::iota(&numbers[row], &numbers[row] + count, number + 1);
        row += count;
        retraced += count;
      }
    }
    return numbers;
  }

  std::vector<Value>& values() { return values_; }

  std::size_t retraced = 0;

 private:
  static bool same(std::uint64_t a, std::uint64_t b) { return a == b; }
  static bool same(std::string_view a, std::string_view b) { return same_text(a, b); }
  static std::uint64_t hash(std::uint64_t word) { return (word ^ word >> 32) * 0x9E3779B97F4A7C15; }
  static std::uint64_t hash(std::string_view text) { return XXH3_64bits(text.data(), text.size()); }

  Row& slot_of(Value value) {
    std::size_t place = hash(value) >> shift_;
    while (slots_[place] != no_row && !same(values_[slots_[place]], value))
      place = (place + 1) & (slots_.size() - 1);
    return slots_[place];
  }

  Row number_of(Value value) {
    Row& slot = slot_of(value);
    if (slot != no_row) return slot;
    slot = values_.size();
    values_.push_back(value);
    if (values_.size() * 4 > slots_.size()) {
      shift_ -= 2;
      slots_.assign(slots_.size() * 4, no_row);
      for (Row number = 0; number < values_.size(); ++number) slot_of(values_[number]) = number;
    }
    return values_.size() - 1;
  }

  std::vector<Value> values_;
  std::vector<Row> slots_ = std::vector<Row>(1 << 12, no_row);
  int shift_ = 64 - 12;
};

template <class Word>
std::vector<Word> number_words(const arrow::ArrayVector& arrays, ColumnDictionary& dictionary) {
  Numberer<Word> numberer;
  for (const ArrayPtr& array : arrays) {
    dictionary.indices.push_back(numberer.number(
        {array->data()->GetValues<Word>(1), static_cast<std::size_t>(array->length())}));
  }
  dictionary.retraced = numberer.retraced;
  return std::move(numberer.values());
}

template <class Word>
void number_numbers(const arrow::ArrayVector& arrays, ColumnDictionary& dictionary) {
  std::vector<Word> words = number_words<Word>(arrays, dictionary);
  const std::int64_t count = std::ssize(words);
  dictionary.page = arrow::Buffer::FromVector(std::move(words));
  dictionary.values = arrow::MakeArray(
      arrow::ArrayData::Make(arrays[0]->type(), count, {nullptr, dictionary.page}));
}

void set_texts(std::span<const std::string_view> texts, ColumnDictionary& dictionary) {
  arrow::LargeBinaryBuilder values;
  std::string page;
  for (const std::string_view text : texts) {
    check(values.Append(text));
    const auto size = static_cast<std::uint32_t>(text.size());
    page.append(reinterpret_cast<const char*>(&size), sizeof size).append(text);
  }
  dictionary.values = unwrap(values.Finish());
  dictionary.page = arrow::Buffer::FromString(std::move(page));
}

/// Only the values that are used go in the page.
void number_indices(const arrow::ArrayVector& arrays, ColumnDictionary& dictionary) {
  const ByteStrings entries(*arrow::MakeArray(arrays[0]->data()->dictionary));
  std::vector<std::string_view> texts;
  for (const Row index : number_words<Row>(arrays, dictionary)) texts.push_back(entries[index]);
  set_texts(texts, dictionary);
}

void number_texts(const arrow::ArrayVector& arrays, ColumnDictionary& dictionary) {
  Numberer<std::string_view> numberer;
  for (const ArrayPtr& array : arrays) {
    const ByteStrings strings(*array);
    const Vector<std::string_view> texts(array->length());
    for (std::size_t row = 0; row < texts.size(); ++row) texts[row] = strings[row];
    dictionary.indices.push_back(numberer.number(texts));
  }
  dictionary.retraced = numberer.retraced;
  set_texts(numberer.values(), dictionary);
}

/// Only a page's last group may be short.
std::uint8_t* put_groups_of_eight(std::uint8_t* out, std::span<const Row> indices, unsigned bits) {
  if (indices.empty()) return out;
  const std::size_t whole = indices.size() / 8 * 8;
  out = put_packed(put_varint(out, (indices.size() + 7) / 8 << 1 | 1), indices.first(whole), bits);
  if (whole == indices.size()) return out;
  std::array<Row, 8> last{};
  std::ranges::copy(indices.subspan(whole), last.begin());
  return put_packed(out, last, bits);
}

}  // namespace

ColumnDictionary::ColumnDictionary(const arrow::ArrayVector& arrays) {
  switch (arrays[0]->type()->byte_width()) {
    case 4:
      arrays[0]->data()->dictionary ? number_indices(arrays, *this)
                                    : number_numbers<std::uint32_t>(arrays, *this);
      break;
    case 8: number_numbers<std::uint64_t>(arrays, *this); break;
    default: number_texts(arrays, *this);
  }
}

std::uint8_t* ColumnDictionary::put_indices(std::uint8_t* out, std::size_t array,
                                            unsigned bits) const {
  const std::span<const Row> all = indices[array];
  *out++ = bits;
  std::size_t written = 0;
  for (std::size_t first = 0; first + 8 <= all.size();) {
    const Row index = all[first];
    std::size_t end = first + 1;
    if (all[first + 7] == index) end += same_start(&all[end], &all[first], all.size() - end);
    if (end - first < 8) {
      first += 8;
      continue;
    }
    out = put_groups_of_eight(out, all.subspan(written, first - written), bits);
    out = put_varint(out, (end - first) << 1);
    std::memcpy(out, &index, sizeof index);
    out += (bits + 7) / 8;
    first = written = end;
  }
  return put_groups_of_eight(out, all.subspan(written), bits);
}

}  // namespace tenon::detail
