#include "host/io/parquet/parquet_column.hpp"

#include <arrow/array/builder_binary.h>
#include <arrow/buffer_builder.h>
#include <arrow/util/bitmap_ops.h>
#include <arrow/util/decimal.h>

#include "host/column/byte_strings.hpp"
#include "host/io/parquet/parquet_chunk.hpp"
#include "host/io/parquet/parquet_values.hpp"
#include "kernels/portable/byte_reader.hpp"
#include "kernels/portable/timeline.hpp"

namespace tenon::detail {
namespace {

template <class Physical>
class NumberPages {
 public:
  explicit NumberPages(StoredPages pages,
                       typename PageValues<Physical>::TakeDictionary take = nullptr)
      : are_indices_(take != nullptr), pages_(std::move(pages), std::move(take)) {}

  ArrayPtr next(const TypePtr& type, BlockSize most, const std::vector<Row>* needed) {
    const Vector<typename Physical::c_type> values(most.rows);
    std::optional<NeededRows> few;
    if (needed && std::ssize(*needed) < most.rows / 2) few = {*needed};
    if (few && are_indices_) std::ranges::fill(values, 0);
    const Vector<std::uint8_t> valid = cleared_bits(most.rows);
    pages_.nulls = 0;
    for (std::int64_t done = 0; done < most.rows;)
      done += pages_.decode(values.subspan(done), valid.data(), done, few ? &*few : nullptr);
    return arrow::MakeArray(arrow::ArrayData::Make(
        type, most.rows, {pages_.nulls ? valid.buffer() : nullptr, values.buffer()}, pages_.nulls));
  }

 private:
  bool are_indices_;
  PageValues<Physical> pages_;
};

/// Text stays indices into the chunk's dictionary.
class IndexPages {
 public:
  explicit IndexPages(StoredPages pages)
      : indices_(std::move(pages),
                 [this](int count, PageBytes page) { read_dictionary(count, page); }) {}

  ArrayPtr next(const TypePtr& type, BlockSize most, const std::vector<Row>* needed) {
    const ArrayPtr indices = indices_.next(arrow::int32(), most, needed);
    require_sound_page(dictionary_ != nullptr);
    const TypePtr& text = static_cast<const arrow::DictionaryType&>(*type).value_type();
    if (!dictionary_->type()->Equals(text)) {
      const bool is_large = arrow::is_large_binary_like(text->id());
      dictionary_ =
          unwrap((is_large ? cast(dictionary_, arrow::large_binary()) : dictionary_)->View(text));
    }
    return std::make_shared<arrow::DictionaryArray>(type, indices, dictionary_);
  }

 private:
  void read_dictionary(int count, PageBytes page) {
    kernels::ByteReader in{page.data(), static_cast<Row>(page.size())};
    arrow::BinaryBuilder values;
    for (int i = 0; i < count; ++i) {
      const Row size = in.number(4);
      const std::uint8_t* const text = in.take(size);
      require_sound_page(!in.damaged);
      check(values.Append(text, static_cast<std::int32_t>(size)));
    }
    dictionary_ = unwrap(values.Finish());
  }

  NumberPages<parquet::Int32Type> indices_;
  ArrayPtr dictionary_;
};

/// Decimals that are stored as big-endian bytes.
class DecimalPages {
 public:
  explicit DecimalPages(StoredPages pages)
      : width_(pages.leaf->type_length()), pages_(std::move(pages)) {}

  ArrayPtr next(const TypePtr& type, BlockSize most, const std::vector<Row>* /*needed*/) {
    const Vector<arrow::BasicDecimal128> values(most.rows);
    const Vector<std::uint8_t> valid = cleared_bits(most.rows);
    pages_.nulls = 0;
    for (std::int64_t done = 0; done < most.rows;) {
      const auto room =
          std::span(stored_).first(std::min<std::size_t>(stored_.size(), most.rows - done));
      const auto some = room.first(pages_.decode(room, valid.data(), done));
      for (const auto& value : some) values[done++] = widened(value);
    }
    return arrow::MakeArray(arrow::ArrayData::Make(
        type, most.rows, {pages_.nulls ? valid.buffer() : nullptr, values.buffer()}, pages_.nulls));
  }

 private:
  arrow::BasicDecimal128 widened(parquet::FLBA value) const {
    if (!value.ptr) return {};
    kernels::Int128 wide =
        static_cast<std::int8_t>(value.ptr[0]);  // NOLINT(bugprone-signed-char-misuse)
    for (int i = 1; i < width_; ++i) wide = wide << 8 | value.ptr[i];
    return {static_cast<std::int64_t>(wide >> 64), static_cast<std::uint64_t>(wide)};
  }

  int width_;
  PageValues<parquet::FLBAType> pages_;
  std::array<parquet::FLBA, 4096> stored_;
};

bool is_flat_decimal(const arrow::DataType& type, const parquet::ColumnDescriptor& leaf) {
  return type.id() == arrow::Type::DECIMAL128 &&
         leaf.physical_type() == parquet::Type::FIXED_LEN_BYTE_ARRAY && leaf.type_length() >= 1 &&
         leaf.type_length() <= 16;
}

template <class Offset>
class TextPages {
 public:
  explicit TextPages(StoredPages pages) : pages_(std::move(pages)) {}

  ArrayPtr next(const TypePtr& type, BlockSize most, const std::vector<Row>* /*needed*/) {
    const Vector<Offset> offsets(most.rows + 1);
    const Vector<std::uint8_t> valid = cleared_bits(most.rows);
    arrow::BufferBuilder text;
    check(text.Reserve(std::min(last_bytes_ + last_bytes_ / 8, most.bytes)));
    offsets[0] = 0;
    std::int64_t rows = 0;
    while (rows < most.rows) {
      if (waiting_.empty()) decode_more();
      const std::size_t wanted = std::min<std::size_t>(waiting_.size(), most.rows - rows);
      std::int64_t bytes = text.length();
      std::size_t count = 0;
      for (; count < wanted && (bytes + waiting_[count].len <= most.bytes || rows + count == 0);
           ++count)
        offsets[rows + count + 1] = static_cast<Offset>(bytes += waiting_[count].len);

      check(text.Reserve(bytes - text.length()));
      std::uint8_t* to = text.mutable_data() + text.length();
      for (const parquet::ByteArray& value : waiting_.first(count))
        to = copy_text(value.ptr, value.len, to);
      text.UnsafeAdvance(bytes - text.length());
      arrow::internal::CopyBitmap(valid_.data(), waiting_.data() - views_.data(), count,
                                  valid.data(), rows);
      waiting_ = waiting_.subspan(count);
      rows += count;
      if (count < wanted) break;
    }
    last_bytes_ = text.length();
    return arrow::MakeArray(arrow::ArrayData::Make(
        type, rows,
        {pages_.nulls ? valid.buffer() : nullptr, offsets.buffer(), unwrap(text.Finish(false))}));
  }

 private:
  void decode_more() {
    waiting_ = std::span(views_).first(pages_.decode(views_, valid_.data(), 0));
    for (std::size_t i = 0; pages_.nulls > 0 && i < waiting_.size(); ++i)
      waiting_[i].len *= arrow::bit_util::GetBit(valid_.data(), i);
  }

  static constexpr std::size_t step = 1024;
  PageValues<parquet::ByteArrayType> pages_;
  std::array<parquet::ByteArray, step> views_;
  std::array<std::uint8_t, step / 8> valid_{};
  std::span<parquet::ByteArray> waiting_;
  std::int64_t last_bytes_ = 0;
};

template <class Pages>
NextValues values_of(StoredPages pages, const TypePtr& type) {
  return [type, pages = std::make_shared<Pages>(std::move(pages))](BlockSize most,
                                                                   const std::vector<Row>* needed) {
    return pages->next(type, most, needed);
  };
}

}  // namespace

bool is_stored_as(const arrow::DataType& type, const parquet::ColumnDescriptor& leaf) {
  if (!has_own_pages(type) || leaf.max_repetition_level() > 0 || leaf.max_definition_level() > 1)
    return false;
  const auto stored = leaf.physical_type();
  if (arrow::is_base_binary_like(type.id())) return stored == parquet::Type::BYTE_ARRAY;
  return stored != parquet::Type::BYTE_ARRAY && stored != parquet::Type::FIXED_LEN_BYTE_ARRAY &&
         parquet::GetTypeByteSize(stored) == type.byte_width();
}

NextValues read_flat_column(const ParquetFile& file, int group, int leaf, const TypePtr& type) {
  const parquet::ColumnDescriptor& column = file.column(leaf);
  const bool is_decimal = is_flat_decimal(*type, column);
  const bool as_indices = is_text_as_indices(*type) &&
                          column.physical_type() == parquet::Type::BYTE_ARRAY &&
                          file.has_only_indices(group, leaf);
  if (!(is_stored_as(*type, column) || is_decimal || as_indices) || !file.is_flat(group, leaf))
    return nullptr;
  StoredPages pages = file.pages(group, leaf);
  if (as_indices) return values_of<IndexPages>(std::move(pages), type);
  switch (column.physical_type()) {
    case parquet::Type::INT32:
      return values_of<NumberPages<parquet::Int32Type>>(std::move(pages), type);
    case parquet::Type::INT64:
      return values_of<NumberPages<parquet::Int64Type>>(std::move(pages), type);
    case parquet::Type::FIXED_LEN_BYTE_ARRAY:
      return values_of<DecimalPages>(std::move(pages), type);
    case parquet::Type::FLOAT:
      return values_of<NumberPages<parquet::FloatType>>(std::move(pages), type);
    case parquet::Type::DOUBLE:
      return values_of<NumberPages<parquet::DoubleType>>(std::move(pages), type);
    default:
      return arrow::is_binary_like(type->id())
                 ? values_of<TextPages<std::int32_t>>(std::move(pages), type)
                 : values_of<TextPages<std::int64_t>>(std::move(pages), type);
  }
}

}  // namespace tenon::detail
