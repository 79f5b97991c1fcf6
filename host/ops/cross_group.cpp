// The input is loaded and grouped, and the space of its pairs is cut into shares that the workers
// expand. Memory is the input, 8 bytes a row, and a few batches a worker.
#include "host/ops/cross_group.hpp"

#include <numeric>
#include <sstream>

#include "host/engine/result.hpp"
#include "host/ops/assembler.hpp"
#include "host/ops/callbacks.hpp"
#include "host/ops/calls.hpp"
#include "host/ops/grouping.hpp"
#include "host/ops/names.hpp"
#include "host/ops/ordering.hpp"

namespace tenon::detail {
namespace {

/// Loaded rows with their groups' sizes: enough to count pairs.
struct Census {
  Columns rows;
  Numbering keys;
  Vector<Row> sizes;
  PairSpace space;
  Vector<Row> labels = {};  // empty if no pair has equal ones
  std::uint64_t pairs = space.pairs();
};

Pairs without_equal_labels(const Pairs& pairs, std::span<const Row> labels) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const Row a = pairs.probe[kept] = pairs.probe[i];
    const Row b = pairs.build[kept] = pairs.build[i];
    kept += labels[a] != labels[b];
  }
  return pairs.slice(0, kept);
}

Chunk one_group_a_pair(const Pairs& pairs) {
  const Vector<Row> starts(pairs.size() + 1);
  std::iota(starts.begin(), starts.end(), 0);
  return {{starts, starts}, {pairs.probe, pairs.build}};
}

class CrossGroup final : public Operator {
 public:
  CrossGroup(Sides sides, const CrossShape& shape, const CrossGroupOptions& options, Run& run)
      : options_(options), sides_(std::move(sides)), label_(shape.label), inspect_(shape.inspect) {
    for (const std::string& name : options.sort_by) sort_by_.push_back(sort_column(side(), name));
    if (shape.function) {
      callbacks_.emplace(*shape.function, sides_, Bindings::Attributes{}, options.select,
                         options.keys_as_text, run);
    } else {
      layout_.emplace(shape.columns, options.select);
    }
  }

  SchemaPtr schema() const override { return layout_ ? layout_->schema() : callbacks_->schema(); }
  bool ordered() const override { return false; }
  std::string explain(Run& run) override;

  Task start(Run& run, bool count_only) override {
    const bool sizes_suffice = count_only && !callbacks_;
    if (callbacks_) callbacks_->start(run, count_only);
    side().hold();
    run.expect_to_read(side().source->extent({}).rows);
    backend_ = backend_for(run);
    run.name_device(backend_->name());
    census_.emplace(take_census(read(sizes_suffice), run));
    if (!callbacks_) run.foresee_rows(census_->pairs);
    if (sizes_suffice) return {[pairs = census_->pairs] { return Step{counted_rows(pairs)}; }};

    run.timed("group", census_->rows.rows, [&] {
      const Order order = order_rows(census_->keys.groups, census_->keys.count,
                                     census_->rows.pick(sort_by_), *backend_, run.workers());
      census_->keys = {};
      ranges_ = backend_->cross(order.whole(run.workers()), census_->space);
    });
    share_ = backend_->appetite(0).pairs;
    const std::uint64_t shares = kernels::tiles_for(census_->space.pairs(), share_);
    if (callbacks_) {
      return callbacks_->call(
          {{census_->rows, census_->rows}, shares, [this, &run](std::uint64_t i) {
             return one_group_a_pair(expand(i, run));
           }});
    }
    assembler_.emplace(*layout_, false, census_->rows, run);
    return in_pieces(shares,
                     [this, &run, firsts = assembler_->prepare(census_->rows)](std::uint64_t i) {
                       return assembler_->assemble(firsts, expand(i, run));
                     });
  }

  std::optional<Task> next_phase(Run& /*run*/) override {
    if (callbacks_) callbacks_->finish();
    return {};
  }

 private:
  const Side& side() const { return sides_.left; }
  KeyRules rules() const { return {options_.nulls_equal, options_.keys_as_text}; }

  ColumnList read(bool keys_only) const {
    ColumnList columns = label_ == no_column ? ColumnList{} : ColumnList{label_};
    if (keys_only) return side().with_keys(columns);
    for (const ColumnList& more :
         {sort_by_, layout_ ? layout_->sources(&ResultColumn::left) : callbacks_->used(TENON_LEFT),
          layout_ ? layout_->sources(&ResultColumn::right) : callbacks_->used(TENON_RIGHT)}) {
      columns.insert(columns.end(), more.begin(), more.end());
    }
    return side().with_keys(columns);
  }

  /// A pair costs the CPU less than its trip over the bus, so only the sort can repay a GPU.
  std::unique_ptr<Backend> backend_for(const Run& run) const {
    return choose_backend(run.device(), {side().source->extent({}).rows, 0, run.workers().count()},
                          run.limits());
  }

  Census take_census(const ColumnList& columns, Run& run) const {
    Columns rows = side().load(columns, run, "read");
    if (inspect_) inspect_(rows);
    const auto timer = run.time("encode", rows.rows);
    const auto number = [&](const std::vector<int>& keys) {
      std::optional<KeyEncoder> encoder;
      const Numbering numbers = Numbering::of(rows.pick(keys), rules(), run.workers(), encoder);
      const Vector<Row> sizes = numbers.sizes();
      const auto size_of = [&](std::size_t group) { return sizes[group]; };
      return Census{
          rows, numbers, sizes, {numbers.count - 1, size_of, options_.pairs, options_.hint}};
    };
    Census census = number(side().keys);
    if (label_ == no_column) return census;
    const Census alike = number(side().with_keys({label_}));
    census.pairs -= alike.pairs;
    if (alike.pairs > 0) census.labels = alike.keys.groups;
    return census;
  }

  Pairs expand(std::uint64_t share, Run& run) const {
    const std::uint64_t first = census_->space.cut(share, share_);
    const std::uint64_t count = census_->space.cut(share + 1, share_) - first;
    const auto timer = run.time("expand", count);
    const Pairs pairs = ranges_->expand(first, count);
    return census_->labels.empty() ? pairs : without_equal_labels(pairs, census_->labels);
  }

  CrossGroupOptions options_;
  Sides sides_;
  int label_;
  std::function<void(const Columns&)> inspect_;
  std::vector<int> sort_by_;
  std::optional<Layout> layout_;

  std::unique_ptr<Backend> backend_;
  std::optional<Census> census_;
  std::unique_ptr<Ranges> ranges_;
  std::uint32_t share_ = 0;
  std::optional<Assembler> assembler_;
  std::optional<Callbacks> callbacks_;
};

std::string describe_heaviest(const Census& census, const Side& side) {
  constexpr std::size_t most_shown = 5;
  std::vector<Row> groups(census.keys.count - 1);
  std::iota(groups.begin(), groups.end(), 0);
  const std::size_t shown = std::min<std::size_t>(most_shown, census.space.census().groups);
  std::ranges::partial_sort(groups, groups.begin() + shown, std::greater{},
                            [&](Row group) { return census.sizes[group]; });
  std::ostringstream lines;
  for (const Row group : std::span(groups).first(shown)) {
    const auto row = std::ranges::find(census.keys.groups, group) - census.keys.groups.begin();
    lines << "  heaviest " << side.describe_key(census.rows, row) << ": " << census.sizes[group]
          << " rows, " << kernels::pairs_in(census.sizes[group], census.space.table().pairing)
          << " pairs\n";
  }
  return std::move(lines).str();
}

std::string CrossGroup::explain(Run& run) {
  side().hold();
  const Census census = take_census(read(true), run);
  std::ostringstream plan;
  plan << "cross-group, " << name_of(options_.pairs) << " pairs\n";
  for (const int key : side().keys) plan << "  on       " << side().field(key).ToString() << '\n';
  plan << "  group    " << side().describe(read(false)) << '\n';
  for (const std::string& name : options_.sort_by) plan << "  sort by  " << name << '\n';
  plan << "  pairs    " << census.pairs << ", in " << census.space.census().groups << " groups\n"
       << describe_heaviest(census, side()) << "  strategy " << name_of(census.space.hint())
       << (options_.hint == Hint::automatic ? ", chosen from the group sizes\n" : ", as hinted\n")
       << "  device   " << backend_for(run)->name()
       << (callbacks_ ? "; the function runs on the CPU\n" : "\n") << "  threads  "
       << run.workers().count() << '\n';
  return std::move(plan).str();
}

}  // namespace

std::vector<ResultColumn> on_both_members(const Side& side, const ColumnList& columns) {
  std::vector<ResultColumn> both;
  const SchemaPtr schema = side.source->schema();
  for (const int i : columns)
    both.push_back({.field = schema->field(i)->WithName(side.field(i).name() + "_a"), .left = i});
  for (const int i : columns)
    both.push_back({.field = schema->field(i)->WithName(side.field(i).name() + "_b"), .right = i});
  return both;
}

std::shared_ptr<Rows> cross_pairs(const Limits& limits, const Sides& sides, const CrossShape& shape,
                                  const CrossGroupOptions& options, const Context& context) {
  return result_of<CrossGroup>(limits, context, options, sides, shape);
}

std::shared_ptr<Rows> cross_group_within(const Limits& limits, const Input& input,
                                         const std::optional<CrossFunction>& function,
                                         const CrossGroupOptions& options, const Context& context) {
  if (options.on.empty())
    throw Error(ErrorKind::wrong_call, "cross-group needs a key. Name it with --on");
  const Sides sides(input, options.on, options.keys_as_text);
  if (function)
    return cross_pairs(limits, sides, {.function = function->function}, options, context);

  const SchemaPtr schema = sides.left.source->schema();
  CrossShape shape;
  ColumnList others = all_columns(*schema);
  for (const int key : sides.left.keys) {
    if (std::erase(others, key) > 0)
      shape.columns.push_back({.field = schema->field(key), .left = key});
  }
  std::ranges::copy(on_both_members(sides.left, others), std::back_inserter(shape.columns));
  return cross_pairs(limits, sides, shape, options, context);
}

}  // namespace tenon::detail
