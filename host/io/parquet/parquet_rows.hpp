// Puts a row group's columns together as batches. Filters run in turn, each on the rows that passed
// the ones before. A column is decoded only where some row is left, and is spelt out only for
// those.
#pragma once

#include <deque>
#include <map>

#include "host/base/limits.hpp"
#include "host/column/batch.hpp"

namespace tenon::detail {

/// A decoder of some of a row group's columns. It may give text as indices, and decimals as the
/// integers that they are stored as.
struct Feed {
  ColumnList columns;
  /// At least one row. See `NextValues`.
  std::function<arrow::ArrayVector(BlockSize most, const std::vector<Row>* needed)> next;
};

Error wrong_row_count();

class RowGroupReader {
 public:
  struct Job {
    SchemaPtr file_schema;
    ColumnList columns;
    std::vector<RowFilter> filters;
  };

  /// `feeds` have every column that the job names.
  RowGroupReader(Job job, std::vector<Feed> feeds, std::int64_t rows, BlockSize batch);

  /// Null at the end.
  BatchPtr next();

 private:
  /// Consecutive rows, of which some may have been filtered out.
  struct Stretch {
    std::int64_t first;
    std::int64_t length;
    std::optional<std::vector<Row>> picks = {};  ///< counted from `first`; none while all are left
    std::map<int, ArrayPtr> columns = {};        ///< for the rows that are left
    std::size_t filters_done = 0;

    std::int64_t rows() const { return picks ? std::ssize(*picks) : length; }
  };

  struct Decoder {
    Feed feed;
    std::int64_t first = 0;  ///< of `decoded`
    arrow::ArrayVector decoded = {};
    std::optional<std::int64_t> longest_text = {};  ///< in its dictionary

    std::int64_t end() const { return first + (decoded.empty() ? 0 : decoded[0]->length()); }
  };

  void load(Stretch& stretch, const std::vector<int>& columns);
  std::int64_t decode(Decoder& decoder, const Stretch& stretch) const;
  /// Leaves the rest for later.
  void shorten(Stretch& stretch, std::int64_t length);
  void filter(Stretch& stretch);

  Job job_;
  SchemaPtr schema_;
  std::vector<Decoder> decoders_;
  std::map<int, std::size_t> decoder_of_;
  std::map<int, std::size_t> last_use_;  // by a filter, or after them all by the result
  std::int64_t rows_;
  BlockSize batch_;
  bool has_decimals_ = false;
  std::int64_t next_row_ = 0;
  std::deque<Stretch> waiting_;
};

}  // namespace tenon::detail
