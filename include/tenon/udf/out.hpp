#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <string>
#include <vector>

#include "tenon/udf/values.hpp"

namespace tenon::udf {

/// For `Out::emit`: this side gives no row, so the columns copied from it are null.
inline constexpr std::size_t no_row = ~std::size_t{0};

/// A computed result column, added in `setup`.
template <class T>
struct Output {
  std::int32_t index = -1;
};

/// Takes the result's rows. They are handed on a batch at a time, also in the middle of a group.
class Out {
 public:
  explicit Out(const tenon_host& host) : host_(&host) {
    for (auto& rows : picks_) rows.resize(batch_rows);
  }

  /// Sets a computed column of the next row. One that is not set is null.
  template <class T>
    requires(!std::is_same_v<T, Text>)
  void set(Output<T> column, std::type_identity_t<T> value) {
    Computed& to = computed_.at(column.index);
    std::memcpy(&to.bytes[rows_ * sizeof value], &value, sizeof value);
    to.present[rows_] = 1;
    row_begun_ = true;
  }

  /// Sets it to the pieces, one after another.
  template <class... Pieces>
  void set(Output<Text> column, const Pieces&... pieces) {
    Computed& to = computed_.at(column.index);
    if (!to.present[rows_]) to.row_start = to.used;
    text_bytes_ -= to.used - to.row_start;
    to.used = to.row_start;
    (append(to, pieces), ...);
    to.ends[rows_] = static_cast<std::int64_t>(to.used);
    to.present[rows_] = 1;
    row_begun_ = true;
  }

  /// Ends a row. Its copied columns come from these rows of the two groups.
  void emit(std::size_t left_row = no_row, std::size_t right_row = no_row) {
    picks_[TENON_LEFT][rows_] = pick(left_, left_row);
    picks_[TENON_RIGHT][rows_] = pick(right_, right_row);
    picks_[TENON_KEY][rows_] = group_;
    row_begun_ = false;
    if (++rows_ == batch_rows || text_bytes_ >= batch_bytes) flush();
  }

  // The rest is for the code that calls `join`.

  const tenon_host& host() const { return *host_; }

  void add_column() { computed_.emplace_back(); }

  /// Forgets what was set for a row that was never emitted.
  void discard_row() {
    if (!row_begun_) return;
    row_begun_ = false;
    for (Computed& column : computed_) {
      if (column.present[rows_]) column.used = column.row_start;
      column.present[rows_] = 0;
    }
  }

  void begin_group(std::uint32_t group, Group left, Group right) {
    discard_row();
    group_ = group;
    left_ = left;
    right_ = right;
  }

  void flush() {
    std::vector<tenon_values> columns;
    columns.reserve(computed_.size());
    for (Computed& column : computed_) {
      columns.push_back({column.bytes.data(), column.ends.data(), column.present.data()});
    }
    const tenon_rows rows{static_cast<std::uint32_t>(rows_),
                          {picks_[0].data(), picks_[1].data(), picks_[2].data()},
                          columns.data()};
    const std::int32_t answer = rows_ > 0 ? host_->flush(host_->self, &rows) : 0;
    for (Computed& column : computed_) {
      std::fill_n(column.present.begin(), rows_, 0);
      column.used = 0;
    }
    rows_ = text_bytes_ = 0;
    detail::granted(*host_, answer);
  }

 private:
  static constexpr std::size_t batch_rows = 1 << 14;
  static constexpr std::size_t batch_bytes = 8 << 20;

  struct Computed {
    std::vector<char> bytes = std::vector<char>(batch_rows * 8);
    std::vector<std::int64_t> ends = std::vector<std::int64_t>(batch_rows);
    std::vector<std::uint8_t> present = std::vector<std::uint8_t>(batch_rows);
    std::size_t used = 0;
    std::size_t row_start = 0;
  };

  static std::uint32_t pick(const Group& group, std::size_t row) {
    if (row == no_row) return TENON_NO_ROW;
    if (row >= group.size())
      throw std::out_of_range("emit names a row that its group does not have");
    return static_cast<std::uint32_t>(group.first_ + row);
  }

  void append(Computed& to, Text piece) {
    if (to.used + piece.size() > to.bytes.size()) to.bytes.resize(2 * (to.used + piece.size()));
    to.used += piece.copy(to.bytes.data() + to.used, piece.size());
    text_bytes_ += piece.size();
  }

  const tenon_host* host_;
  std::array<std::vector<std::uint32_t>, TENON_SIDES> picks_;
  std::vector<Computed> computed_;
  std::size_t rows_ = 0;
  std::size_t text_bytes_ = 0;
  bool row_begun_ = false;
  std::uint32_t group_ = 0;
  Group left_;
  Group right_;
};

}  // namespace tenon::udf
