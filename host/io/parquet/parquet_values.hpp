// A flat column chunk's values, page by page, in the type that Parquet stores them in.
#pragma once

#include <arrow/util/bitmap_ops.h>
#include <parquet/encoding.h>

#include <numeric>

#include "host/io/common/snappy.hpp"
#include "host/io/parquet/parquet_file.hpp"
#include "host/io/parquet/parquet_indices.hpp"

namespace tenon::detail {

/// Moves the first `present` values to the rows that have one; the others get any of them. With no
/// branch on a row, it is several times as fast as Arrow's DecodeSpaced.
template <class Value>
void spread(std::span<Value> values, int present, const std::uint8_t* valid,
            std::int64_t first_bit) {
  values[present] = {};  // for the null rows at the end
  Value* to = values.data() + values.size();
  const Value* from = values.data() + present;
  const auto place = [&](unsigned is_valid) { *--to = *(from -= is_valid); };
  std::int64_t bit = first_bit + std::ssize(values);
  while (bit % 8 != 0 && bit > first_bit) place(arrow::bit_util::GetBit(valid, --bit));
  for (; bit - first_bit >= 8; bit -= 8) {
    const unsigned eight = valid[bit / 8 - 1];
#pragma GCC unroll 8
    for (int i = 7; i >= 0; --i) place(eight >> i & 1);
  }
  while (bit > first_bit) place(arrow::bit_util::GetBit(valid, --bit));
}

template <class Physical>
class PageValues {
 public:
  using Value = typename Physical::c_type;

  /// With `take_dictionary`, the values are the indices into the page that it gets.
  using TakeDictionary = std::function<void(int count, PageBytes page)>;
  explicit PageValues(StoredPages pages, TakeDictionary take_dictionary = nullptr)
      : pages_(std::move(pages)), take_dictionary_(std::move(take_dictionary)) {}

  /// Decodes some rows of one page, and returns their number. Text lasts until the next call.
  int decode(std::span<Value> values, std::uint8_t* valid, std::int64_t first_bit,
             NeededRows* needed = nullptr) {
    while (unread_ == 0) next_page();
    const auto count = static_cast<int>(std::min<std::size_t>(values.size(), unread_));
    unread_ -= count;
    const int present = next_validity(count, valid, first_bit);
    nulls += count - present;
    if (present == 0) {
      std::fill_n(values.data(), count, Value{});
      return count;
    }
    if (needed) needed->first = static_cast<Row>(first_bit);
    if (indices_) {
      indices_->look_up<Value>(*dictionary_, values.first(present),
                               present == count ? needed : nullptr);
    } else {
      require_sound_page(present == decoder_->Decode(values.data(), present));
    }
    if (present < count) spread(values.first(count), present, valid, first_bit);
    return count;
  }

  std::int64_t nulls = 0;  ///< so far

 private:
  /// Returns how many are set.
  int next_validity(int count, std::uint8_t* valid, std::int64_t first_bit) {
    if (validity_.empty()) {
      arrow::bit_util::SetBitsTo(valid, first_bit, count, true);
      return count;
    }
    arrow::internal::CopyBitmap(validity_.data(), page_rows_ - unread_ - count, count, valid,
                                first_bit);
    return static_cast<int>(arrow::internal::CountSetBits(valid, first_bit, count));
  }

  PageBytes plain(PageBytes stored, bool compressed = true) {
    if (!pages_.snappy || !compressed || stored.empty()) return stored;
    return plain_ = from_snappy(stored);
  }

  void next_page() {
    page_ = pages_.reader->NextPage();
    require_sound_page(page_ != nullptr);
    PageBytes bytes(page_->data(), page_->size());
    if (page_->type() == parquet::PageType::DICTIONARY_PAGE)
      return read_dictionary(static_cast<const parquet::DictionaryPage&>(*page_).num_values(),
                             plain(bytes));

    const auto& page = static_cast<const parquet::DataPage&>(*page_);
    unread_ = page_rows_ = page.num_values();
    const bool has_levels = pages_.leaf->max_definition_level() > 0;
    if (page.type() == parquet::PageType::DATA_PAGE_V2) {
      const auto& second = static_cast<const parquet::DataPageV2&>(page);
      const auto [levels, values] = parts_of(second);
      if (has_levels) validity_ = validity_of(levels, unread_);
      bytes = plain(values, second.is_compressed());
    } else {
      bytes = plain(bytes);
      require_sound_page(std::ssize(bytes) == page.uncompressed_size());
      if (has_levels) bytes = after_levels(static_cast<const parquet::DataPageV1&>(page), bytes);
    }
    start_values(page.encoding(), bytes);
  }

  PageBytes after_levels(const parquet::DataPageV1& page, PageBytes bytes) {
    const auto encoding = page.definition_level_encoding();
    parquet::LevelDecoder decoder;
    const int size =
        decoder.SetData(encoding, 1, unread_, bytes.data(), static_cast<int>(bytes.size()));
    require_sound_page(size >= 0 && size <= std::ssize(bytes));
    if (encoding == parquet::Encoding::RLE) {
      validity_ = validity_of(bytes.first(size).subspan(4), unread_);
    } else {
      std::vector<std::int16_t> levels(unread_);
      require_sound_page(decoder.Decode(unread_, levels.data()) == unread_);
      validity_ = cleared_bits(unread_);
      for (int row = 0; row < unread_; ++row)
        arrow::bit_util::SetBitTo(validity_.data(), row, levels[row]);
    }
    return bytes.subspan(size);
  }

  void read_dictionary(int count, PageBytes bytes) {
    require_sound_page(!dictionary_ && count >= 0 && count <= std::ssize(bytes));
    if constexpr (std::is_integral_v<Value>) {
      if (take_dictionary_) {
        take_dictionary_(count, bytes);
        dictionary_.emplace(count);
        return std::iota(dictionary_->begin(), dictionary_->end(), 0);
      }
    }
    // The reader reuses a page's memory.
    dictionary_page_ = plain_;
    if (bytes.data() != plain_.data() || bytes.empty())
      std::ranges::copy(bytes, (dictionary_page_ = Vector<std::uint8_t>(bytes.size())).begin());
    if constexpr (std::is_arithmetic_v<Value>) {
      require_sound_page(count * sizeof(Value) <= bytes.size());
      dictionary_.emplace(dictionary_page_.buffer(), count);
    } else {
      const auto values =
          parquet::MakeTypedDecoder<Physical>(parquet::Encoding::PLAIN, pages_.leaf);
      values->SetData(count, dictionary_page_.data(), static_cast<int>(bytes.size()));
      require_sound_page(values->Decode(dictionary_.emplace(count).data(), count) == count);
    }
  }

  void start_values(parquet::Encoding::type encoding, PageBytes bytes) {
    require_sound_page(holds_indices(encoding) ? dictionary_.has_value() : !take_dictionary_);
    indices_.reset();
    if (holds_indices(encoding)) {
      indices_.emplace(bytes, unread_);
      return;
    }
    // A decoder outlives its page: some old writers let a prefix run on into the next.
    if (!decoder_ || decoder_->encoding() != encoding)
      decoder_ = parquet::MakeTypedDecoder<Physical>(encoding, pages_.leaf);
    require_sound_page(decoder_ != nullptr);
    decoder_->SetData(unread_, bytes.data(), static_cast<int>(bytes.size()));
  }

  StoredPages pages_;
  TakeDictionary take_dictionary_;
  std::shared_ptr<parquet::Page> page_;
  Vector<std::uint8_t> plain_;
  int unread_ = 0;
  int page_rows_ = 0;
  Vector<std::uint8_t> validity_;  // of the page; empty if it has no null
  Vector<std::uint8_t> dictionary_page_;
  std::optional<Vector<Value>> dictionary_;
  std::optional<PageIndices> indices_;  // where the page has them
  std::unique_ptr<parquet::TypedDecoder<Physical>> decoder_;
};

}  // namespace tenon::detail
