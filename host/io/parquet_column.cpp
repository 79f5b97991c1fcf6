#include "host/io/parquet_column.hpp"

#include <arrow/buffer_builder.h>
#include <arrow/util/bitmap_generate.h>
#include <arrow/util/bitmap_ops.h>
#include <arrow/util/config.h>
#include <parquet/column_page.h>
#include <parquet/column_reader.h>
#include <parquet/encoding.h>

#include "host/engine/byte_strings.hpp"
#include "host/io/parquet_bits.hpp"
#include "host/io/parquet_pages.hpp"
#include "host/io/snappy.hpp"

namespace tenon::detail {
namespace {

using PageBytes = std::span<const std::uint8_t>;

void require_sound_page(bool holds) {
  if (!holds) throw Error(ErrorKind::bad_data, "one of its pages is damaged or missing");
}

/// A column chunk's pages, still compressed.
struct StoredPages {
  std::unique_ptr<parquet::PageReader> reader;
  const parquet::ColumnDescriptor* leaf;
  bool snappy;
};

template <class Physical>
class PageValues {
 public:
  using Value = typename Physical::c_type;

  explicit PageValues(StoredPages pages) : pages_(std::move(pages)) {}

  /// Decodes some rows of one page, and returns their number. Text lasts until the next call.
  int decode(std::span<Value> values, std::uint8_t* valid, std::int64_t first_bit) {
    while (unread_ == 0) next_page();
    const auto count = static_cast<int>(std::min<std::size_t>(values.size(), unread_));
    unread_ -= count;
    const int missing = decode_levels(count, valid, first_bit);
    nulls += missing;
    if (missing == count) {
      std::fill_n(values.data(), count, Value{});
    } else {
      require_sound_page(count == (missing ? decoder_->DecodeSpaced(values.data(), count, missing,
                                                                    valid, first_bit)
                                           : decoder_->Decode(values.data(), count)));
    }
    return count;
  }

  std::int64_t nulls = 0;  ///< so far

 private:
  int decode_levels(int count, std::uint8_t* valid, std::int64_t first_bit) {
    if (all_valid_) {
      arrow::bit_util::SetBitsTo(valid, first_bit, count, true);
      return 0;
    }
    const Vector<std::int16_t> levels(count);
    require_sound_page(levels_.Decode(count, levels.data()) == count);
    arrow::internal::GenerateBitsUnrolled(
        valid, first_bit, count, [level = levels.data()]() mutable { return *level++ != 0; });
    return static_cast<int>(std::count(levels.begin(), levels.end(), 0));
  }

  PageBytes plain(PageBytes stored, bool compressed = true) {
    if (!pages_.snappy || !compressed || stored.empty()) return stored;
    return plain_ = from_snappy(stored);
  }

  /// Levels that are one run of ones need no decoding.
  bool is_one_run(PageBytes levels) const {
    std::array<std::uint8_t, 16> run{};
    std::uint8_t* const end = put_varint(run.data(), std::uint64_t{2} * unread_);
    *end = 1;
    return std::ranges::equal(levels, std::span(run.data(), end + 1));
  }

  void next_page() {
    page_ = pages_.reader->NextPage();
    require_sound_page(page_ != nullptr);
    PageBytes bytes(page_->data(), page_->size());
    if (page_->type() == parquet::PageType::DICTIONARY_PAGE)
      return read_dictionary(static_cast<const parquet::DictionaryPage&>(*page_).num_values(),
                             plain(bytes));

    const auto& page = static_cast<const parquet::DataPage&>(*page_);
    unread_ = page.num_values();
    all_valid_ = pages_.leaf->max_definition_level() == 0;
    if (page.type() == parquet::PageType::DATA_PAGE_V2) {
      const auto& second = static_cast<const parquet::DataPageV2&>(page);
      const std::int64_t skipped = second.repetition_levels_byte_length();
      const std::int32_t size = second.definition_levels_byte_length();
      require_sound_page(skipped >= 0 && size >= 0 && skipped + size <= std::ssize(bytes));
      all_valid_ |= is_one_run(bytes.subspan(skipped, size));
      if (!all_valid_) levels_.SetDataV2(size, 1, unread_, bytes.data() + skipped);
      bytes = plain(bytes.subspan(skipped + size), second.is_compressed());
    } else {
      bytes = plain(bytes);
      require_sound_page(std::ssize(bytes) == page.uncompressed_size());
      if (!all_valid_) bytes = after_levels(static_cast<const parquet::DataPageV1&>(page), bytes);
    }
    choose_decoder(page.encoding());
    decoder_->SetData(unread_, bytes.data(), static_cast<int>(bytes.size()));
  }

  PageBytes after_levels(const parquet::DataPageV1& page, PageBytes bytes) {
    const auto encoding = page.definition_level_encoding();
    const int size =
        levels_.SetData(encoding, 1, unread_, bytes.data(), static_cast<int>(bytes.size()));
    require_sound_page(size >= 0 && size <= std::ssize(bytes));
    all_valid_ = encoding == parquet::Encoding::RLE && is_one_run(bytes.first(size).subspan(4));
    return bytes.subspan(size);
  }

  void read_dictionary(int count, PageBytes bytes) {
    require_sound_page(!dictionary_ && count <= std::ssize(bytes));
    const auto values = parquet::MakeTypedDecoder<Physical>(parquet::Encoding::PLAIN, pages_.leaf);
    values->SetData(count, bytes.data(), static_cast<int>(bytes.size()));
    dictionary_ = parquet::MakeDictDecoder<Physical>(pages_.leaf);
    dictionary_->SetDict(values.get());
  }

  void choose_decoder(parquet::Encoding::type encoding) {
    if (encoding == parquet::Encoding::RLE_DICTIONARY ||
        encoding == parquet::Encoding::PLAIN_DICTIONARY) {
      decoder_ = dictionary_.get();
    } else {
      // A decoder outlives its page: some old writers let a prefix run on into the next.
      if (!other_ || other_->encoding() != encoding)
        other_ = parquet::MakeTypedDecoder<Physical>(encoding, pages_.leaf);
      decoder_ = other_.get();
    }
    require_sound_page(decoder_ != nullptr);
  }

  StoredPages pages_;
  std::shared_ptr<parquet::Page> page_;
  Vector<std::uint8_t> plain_;
  int unread_ = 0;
  bool all_valid_ = true;
  parquet::LevelDecoder levels_;
  std::unique_ptr<parquet::DictDecoder<Physical>> dictionary_;
  std::unique_ptr<parquet::TypedDecoder<Physical>> other_;
  parquet::TypedDecoder<Physical>* decoder_ = nullptr;
};

Vector<std::uint8_t> cleared_bits(std::int64_t count) {
  const Vector<std::uint8_t> bits(arrow::bit_util::BytesForBits(count));
  std::ranges::fill(bits, 0);
  return bits;
}

template <class Physical>
class NumberPages {
 public:
  explicit NumberPages(StoredPages pages) : pages_(std::move(pages)) {}

  ArrayPtr next(const TypePtr& type, BlockSize most) {
    const Vector<typename Physical::c_type> values(most.rows);
    const Vector<std::uint8_t> valid = cleared_bits(most.rows);
    pages_.nulls = 0;
    for (std::int64_t done = 0; done < most.rows;)
      done += pages_.decode(values.subspan(done), valid.data(), done);
    return arrow::MakeArray(arrow::ArrayData::Make(
        type, most.rows, {pages_.nulls ? valid.buffer() : nullptr, values.buffer()}, pages_.nulls));
  }

 private:
  PageValues<Physical> pages_;
};

template <class Offset>
class TextPages {
 public:
  explicit TextPages(StoredPages pages) : pages_(std::move(pages)) {}

  ArrayPtr next(const TypePtr& type, BlockSize most) {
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
  return [type, pages = std::make_shared<Pages>(std::move(pages))](BlockSize most) {
    return pages->next(type, most);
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

NextValues read_flat_column(const FilePtr& file, const parquet::FileMetaData& footer, int group,
                            int leaf, const TypePtr& type,
                            const parquet::ReaderProperties& properties) {
  const auto row_group = footer.RowGroup(group);
  const auto chunk = row_group->ColumnChunk(leaf);
  const parquet::ColumnDescriptor& column = *footer.schema()->Column(leaf);
  const bool snappy = chunk->compression() == arrow::Compression::SNAPPY;
  if (!is_stored_as(*type, column) ||
      (!snappy && chunk->compression() != arrow::Compression::UNCOMPRESSED) ||
      chunk->crypto_metadata() || chunk->num_values() != row_group->num_rows()) {
    return nullptr;
  }
  std::int64_t start = chunk->data_page_offset();
  if (chunk->has_dictionary_page() && chunk->dictionary_page_offset() > 0)
    start = std::min(start, chunk->dictionary_page_offset());
  // Old writers understate a chunk's size, and mark compressed pages as plain.
  const std::int64_t rest = unwrap(file->GetSize()) - start;
  require_sound_page(start >= 0 && rest >= 0 && chunk->total_compressed_size() >= 0);
  const std::int64_t size = std::min(rest, std::min(rest, chunk->total_compressed_size()) + 100);
  const bool always_compressed = footer.writer_version().VersionLt(
      parquet::ApplicationVersion::PARQUET_CPP_10353_FIXED_VERSION());

  StoredPages pages{
      parquet::PageReader::Open(parquet::ReaderProperties(properties).GetStream(file, start, size),
                                chunk->num_values(), arrow::Compression::UNCOMPRESSED, properties,
#if ARROW_VERSION_MAJOR >= 25
                                column,
#endif
                                always_compressed),
      &column, snappy};
  switch (column.physical_type()) {
    case parquet::Type::INT32:
      return values_of<NumberPages<parquet::Int32Type>>(std::move(pages), type);
    case parquet::Type::INT64:
      return values_of<NumberPages<parquet::Int64Type>>(std::move(pages), type);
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
