#pragma once

#include "tenon/pairing.hpp"
#include "tenon/udj.hpp"

namespace tenon {

/// The options from `nulls_equal` on are those of `JoinOptions`.
struct CrossGroupOptions {
  std::vector<std::string> on = {};
  /// Each group is in this order, stably and with nulls last; otherwise in input order.
  std::vector<std::string> sort_by = {};
  Pairing pairs = Pairing::distinct;
  Hint hint = Hint::automatic;
  bool nulls_equal = false;
  bool keys_as_text = false;
  std::vector<Selection> select = {};
  std::optional<std::uint64_t> limit = {};
  std::optional<std::uint64_t> max_rows = {};
  Normalize normalize = {};
  /// Over the result's columns, or for a function those that there would be without it.
  std::string condition = {};
};

namespace udf {

/// The result row of one pair. Its copied columns come from that pair.
class PairRow {
 public:
  explicit PairRow(Out& out) : out_(&out) {}
  /// As `Out::set`.
  template <class T, class... Value>
  void set(Output<T> column, const Value&... value) {
    out_->set(column, value...);
  }

 protected:
  Out* out_;
};

/// Any number of them.
class PairRows : public PairRow {
 public:
  using PairRow::PairRow;
  /// Ends a row.
  void emit() { out_->emit(0, 0); }
};

}  // namespace udf

/// A callback for each pair, made from a lambda that takes a `udf::Setup&`, as `UdjFunction` is.
/// There `left` is the pair's first row and `right` its second.
struct CrossFunction {
  /// `make` returns a lambda that takes a `udf::Pair` and a `udf::PairRow&`. Each pair gives a row.
  template <std::invocable<udf::Setup&> Make>
  static CrossFunction map(Make make) {
    return flat_map([make = std::move(make)](udf::Setup& setup) mutable {
      return [call = make(setup)](udf::Pair pair, udf::PairRows& rows) mutable {
        call(pair, static_cast<udf::PairRow&>(rows));
        rows.emit();
      };
    });
  }

  /// `make` returns a lambda that takes a `udf::Pair` and a `udf::PairRows&`.
  template <std::invocable<udf::Setup&> Make>
  static CrossFunction flat_map(Make make) {
    return {UdjFunction::of([make = std::move(make)](udf::Setup& setup) mutable {
      return [call = make(setup)](udf::Key, udf::Group a, udf::Group, udf::Out& out) mutable {
        udf::PairRows rows(out);
        call(udf::Pair(a), rows);
      };
    })};
  }

  /// It is called with one row a side.
  UdjFunction function;
};

/// The pairs of rows within each key group: the keys, every other column as NAME_a, and again as
/// NAME_b. Rows with a null key are left out, unless nulls are equal.
std::shared_ptr<Rows> cross_group(const Input& input, const CrossGroupOptions& options,
                                  const Context& context = {});

/// Makes the pairs on the context's device, and calls the function for each on CPU threads.
std::shared_ptr<Rows> cross_group(const Input& input, const CrossFunction& function,
                                  const CrossGroupOptions& options, const Context& context = {});

}  // namespace tenon
