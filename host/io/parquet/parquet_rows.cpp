#include "host/io/parquet/parquet_rows.hpp"

#include "host/base/clones.hpp"
#include "host/column/convert.hpp"
#include "host/column/gather.hpp"
#include "host/column/merged_dictionary.hpp"
#include "host/column/sizes.hpp"

namespace tenon::detail {
namespace {

template <class Integer>
[[gnu::always_inline]] inline void widen(const Integer* from, std::span<std::int64_t> halves) {
  for (std::size_t i = 0; i < halves.size() / 2; ++i) {
    halves[2 * i] = from[i];
    halves[2 * i + 1] = std::int64_t{from[i]} >> 63;
  }
}

TENON_CLONES void widen_integers(const arrow::ArrayData& stored, std::span<std::int64_t> halves) {
  if (stored.type->byte_width() == 4) return widen(stored.GetValues<std::int32_t>(1), halves);
  widen(stored.GetValues<std::int64_t>(1), halves);
}

/// From the form that a feed gives.
ArrayPtr spelt_out(const ArrayPtr& values, const TypePtr& type) {
  if (values->type()->Equals(type) || type->id() != arrow::Type::DECIMAL128)
    return as_type(values, type);
  const Vector<std::int64_t> halves(2 * values->length());
  widen_integers(*values->data(), halves);
  return arrow::MakeArray(
      arrow::ArrayData::Make(type, values->length(), {aligned_validity(*values), halves.buffer()}));
}

/// How many of the first rows have at most so much text. At least one.
std::int64_t rows_within(const arrow::DictionaryArray& text, std::int64_t bytes) {
  for (std::int64_t row = 0; row < text.length(); ++row) {
    if (text.IsValid(row)) bytes -= byte_size(*text.data()->dictionary, text.GetValueIndex(row), 1);
    if (bytes < 0) return std::max<std::int64_t>(row, 1);
  }
  return text.length();
}

}  // namespace

Error wrong_row_count() {
  return {ErrorKind::bad_data, "a row group does not hold the rows that the footer gives it"};
}

RowGroupReader::RowGroupReader(Job job, std::vector<Feed> feeds, std::int64_t rows, BlockSize batch)
    : job_(std::move(job)),
      schema_(schema_of_columns(*job_.file_schema, job_.columns)),
      rows_(rows),
      batch_(batch) {
  for (Feed& feed : feeds) {
    for (const int column : feed.columns) decoder_of_[column] = decoders_.size();
    decoders_.push_back({std::move(feed)});
  }
  for (std::size_t i = 0; i < job_.filters.size(); ++i) {
    for (const int column : job_.filters[i].columns) last_use_[column] = i;
  }
  for (const int column : job_.columns) {
    last_use_[column] = job_.filters.size();
    has_decimals_ |=
        !job_.filters.empty() && is_decimal(job_.file_schema->field(column)->type()->id());
  }
}

BatchPtr RowGroupReader::next() {
  while (!waiting_.empty() || next_row_ < rows_) {
    if (waiting_.empty()) {
      waiting_.push_back({next_row_, std::min(batch_.rows, rows_ - next_row_)});
      next_row_ += waiting_.back().length;
    }
    Stretch stretch = std::move(waiting_.front());
    waiting_.pop_front();
    while (stretch.filters_done < job_.filters.size() && stretch.rows() > 0) filter(stretch);
    load(stretch, job_.columns);
    if (stretch.rows() == 0) continue;
    // Decimals are wide, and expressions follow filters. Shorter batches of them stay in cache.
    if (constexpr std::int64_t most = 1 << 13; has_decimals_ && stretch.rows() > most)
      shorten(stretch, stretch.picks ? (*stretch.picks)[most] : most);
    arrow::ArrayVector arrays;
    for (const int column : job_.columns)
      arrays.push_back(spelt_out(stretch.columns[column], job_.file_schema->field(column)->type()));
    return arrow::RecordBatch::Make(schema_, stretch.rows(), std::move(arrays));
  }
  return nullptr;
}

void RowGroupReader::filter(Stretch& stretch) {
  const RowFilter& filter = job_.filters[stretch.filters_done];
  load(stretch, filter.columns);
  if (stretch.rows() == 0) return;
  arrow::ArrayVector operands;
  for (const int column : filter.columns) {
    ArrayPtr& values = stretch.columns[column];
    if (!is_text_as_indices(*values->type()))
      values = spelt_out(values, job_.file_schema->field(column)->type());
    operands.push_back(values);
  }
  std::vector<Row> passed = filter.passing(operands);
  std::erase_if(stretch.columns,
                [&](const auto& held) { return last_use_[held.first] <= stretch.filters_done; });
  ++stretch.filters_done;
  if (std::ssize(passed) == stretch.rows()) return;
  for (auto& [column, values] : stretch.columns) values = gather(values, {.rows = passed});
  if (stretch.picks) {
    for (Row& row : passed) row = (*stretch.picks)[row];
  }
  stretch.picks = std::move(passed);
}

void RowGroupReader::load(Stretch& stretch, const std::vector<int>& columns) {
  for (const int column : columns) {
    if (stretch.rows() == 0 || stretch.columns.contains(column)) continue;
    Decoder& decoder = decoders_[decoder_of_[column]];
    shorten(stretch, decode(decoder, stretch));
    const ColumnList& own = decoder.feed.columns;
    ArrayPtr values = decoder.decoded[std::ranges::lower_bound(own, column) - own.begin()];
    if (values->length() > stretch.length)
      values = values->Slice(stretch.first - decoder.first, stretch.length);
    stretch.columns[column] = stretch.picks ? gather(values, {.rows = *stretch.picks}) : values;
  }
}

/// Returns how many of the stretch's rows it then has, within a batch's bytes.
std::int64_t RowGroupReader::decode(Decoder& decoder, const Stretch& stretch) const {
  while (decoder.end() <= stretch.first) {
    decoder.first = decoder.end();
    const std::int64_t skipped = stretch.first - decoder.first;
    decoder.decoded.clear();
    const std::vector<Row> none;
    decoder.decoded = skipped > 0
                          ? decoder.feed.next({std::min(skipped, batch_.rows), batch_.bytes}, &none)
                          : decoder.feed.next({stretch.length, batch_.bytes},
                                              stretch.picks ? &*stretch.picks : nullptr);
    if (decoder.end() > rows_) throw wrong_row_count();
  }
  const std::int64_t rows = std::min(decoder.end() - stretch.first, stretch.length);
  const ArrayPtr& values = decoder.decoded[0];
  if (!is_text_as_indices(*values->type()) ||
      values->type()->Equals(job_.file_schema->field(decoder.feed.columns[0])->type()))
    return rows;
  if (!decoder.longest_text) decoder.longest_text = widest_row(*values->data()->dictionary);
  if (*decoder.longest_text * rows <= batch_.bytes) return rows;
  return rows_within(
      arrow::DictionaryArray(values->data()->Slice(stretch.first - decoder.first, rows)),
      batch_.bytes);
}

void RowGroupReader::shorten(Stretch& stretch, std::int64_t length) {
  if (length == stretch.length) return;
  Stretch rest{stretch.first + length, stretch.length - length, {}, {}, stretch.filters_done};
  stretch.length = length;
  if (stretch.picks) {
    const auto cut = std::ranges::lower_bound(*stretch.picks, length);
    for (Row& row : rest.picks.emplace(cut, stretch.picks->end())) row -= length;
    stretch.picks->erase(cut, stretch.picks->end());
  }
  for (auto& [column, values] : stretch.columns) {
    rest.columns[column] = values->Slice(stretch.rows());
    values = values->Slice(0, stretch.rows());
  }
  waiting_.push_front(std::move(rest));
}

}  // namespace tenon::detail
