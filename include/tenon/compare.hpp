// What changed between two tables, and why a join gives the rows that it does.
#pragma once

#include "tenon/asof.hpp"
#include "tenon/band.hpp"
#include "tenon/overlap.hpp"

namespace tenon {

/// The options are those of `JoinOptions`.
struct DiffOptions {
  std::vector<ColumnPair> on = {};
  bool keys_as_text = false;
  std::string suffix = "_right";
  std::vector<Selection> select = {};
  std::optional<std::uint64_t> limit = {};
  std::optional<std::uint64_t> max_rows = {};
  Normalize normalize = {};
};

/// The rows of a full join that differ: `_change` (added, removed or changed), `_columns` (the
/// names of those that changed), the old row and the new. Nulls equal each other, as NaNs do. A
/// repeated key is an error. Notes sum up the changes, and name the columns that only one side has.
std::shared_ptr<Rows> diff(const Input& old_rows, const Input& new_rows, const DiffOptions& options,
                           const Context& context = {});

struct Diagnosis {
  /// A key, spelt as in `id = 7, name = "Ann "`, and how many rows of each side have it.
  struct Key {
    std::string text;
    std::uint64_t left_rows = 0;
    std::uint64_t right_rows = 0;
  };

  struct Side {
    std::string name;
    /// The key columns, with their types.
    std::vector<std::string> keys;
    std::uint64_t rows = 0;
    /// Rows that have a null in the key.
    std::uint64_t null_keys = 0;
    std::uint64_t distinct_keys = 0;
    /// Distinct keys that the other side lacks.
    std::uint64_t unmatched_keys = 0;
    /// Rows with no partner, for any reason. Unknown where one key was joined in blocks.
    std::optional<std::uint64_t> unmatched_rows;
    /// A few of the unmatched keys: those with the most rows.
    std::vector<Key> misses;
    /// The least time and the greatest. Both are empty if there is none.
    std::string first_time;
    std::string last_time;
  };

  /// An option that would make the keys of more left rows match.
  struct Remedy {
    Message option;
    std::uint64_t more_rows = 0;
  };

  /// Such as "left band join".
  std::string join;
  Side left;
  Side right;
  std::uint64_t result_rows = 0;
  /// A few of the keys that give more pairs than one: those that give the most. None for semi, anti
  /// and as-of.
  std::vector<Key> heaviest;
  std::vector<Remedy> remedies;
  /// Set if the keys' types cannot be compared. The rest is then of their text.
  Message refusal;

  /// For a person, and for a program.
  std::string text(const Message::Spelling& spelling = {}) const;
  std::string json(const Message::Spelling& spelling = {}) const;
};

/// Counts what that join would give, and looks at its keys. It reads each input several times.
Diagnosis diagnose(const Input& left, const Input& right, const JoinOptions& options,
                   const Context& context = {});
Diagnosis diagnose(const Input& left, const Input& right, const AsofOptions& options,
                   const Context& context = {});
Diagnosis diagnose(const Input& left, const Input& right, const BandOptions& options,
                   const Context& context = {});
Diagnosis diagnose(const Input& left, const Input& right, const OverlapOptions& options,
                   const Context& context = {});

}  // namespace tenon
