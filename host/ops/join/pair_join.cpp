// Checks and plans a call. partitioned_join.hpp runs it.
#include "host/ops/join/pair_join.hpp"

#include <sstream>

#include "host/exec/plan/device_scan.hpp"
#include "host/exec/plan/result.hpp"
#include "host/exec/plan/scan.hpp"
#include "host/ops/common/option_names.hpp"
#include "host/ops/join/join_columns.hpp"
#include "host/ops/join/offsets.hpp"
#include "host/ops/join/partitioned_join.hpp"
#include "host/ops/join/validate.hpp"

namespace tenon::detail {
namespace {

Predicate both_of(const Predicate& first, const Predicate& second) {
  Predicate both = first;
  std::ranges::copy(second.columns, std::back_inserter(both.columns));
  both.on_device.reset();
  both.test = [first, second](const arrow::ArrayVector& values, Row pairs) {
    const auto middle = values.begin() + std::ssize(first.columns);
    std::vector<bool> passes = first.test({values.begin(), middle}, pairs);
    const std::vector<bool> more = second.test({middle, values.end()}, pairs);
    for (Row i = 0; i < pairs; ++i) passes[i] = passes[i] && more[i];
    return passes;
  };
  return both;
}

/// Refuses a distance of the wrong kind.
kernels::TimeUnit unit_for(const PairJoinPlan& plan) {
  if (!plan.time) return {};
  const kernels::TimeOptions& time = *plan.time;
  const kernels::TimeUnit unit =
      plan.sides.time_unit((time.after && (time.after->has_unit || time.before->has_unit)) ||
                           std::ranges::any_of(plan.offsets, &Distance::has_unit));
  time.match(unit, false);
  return unit;
}

class PairJoin final : public Operator {
 public:
  PairJoin(const PairJoinPlan& plan, const JoinOptions& options, ExecutionContext& exec)
      : options_(options),
        time_(plan.time),
        given_(plan.sides),
        sides_(plan.sides),
        unit_(unit_for(plan)),
        offsets_(plan.offsets.empty() ? nullptr : offsets_in(plan.offsets, unit_)),
        columns_(plan, options, offsets_ ? offsets_->type() : nullptr, exec) {
    const std::vector<ResultColumn> inner =
        Layout::inner_columns(sides_, options.suffix, is_asof());
    if (!plan.conditions.empty()) predicate_ = Predicate::of(plan.conditions, inner);
    if (options.where) {
      const Predicate own = Predicate::of(sides_, options.where);
      predicate_ = predicate_ ? both_of(*predicate_, own) : own;
    }
    if (predicate_ && is_asof()) time_->closest = std::max<Row>(time_->closest, 1);
    if (plan.aggregates) measures_.emplace(plan.aggregates->measures, inner);
    if (!offsets_) return;
    ColumnList read = columns_read(TENON_LEFT, false);
    std::erase(read, sides_.left.source->schema()->num_fields());
    sides_.left = at_offsets(sides_.left, read, offsets_, exec);
    unit_ = sides_.time_unit(true);
  }

  std::string name() const override { return title() + sides_.name_keys(); }
  std::vector<SourcePtr> inputs() const override {
    return {sides_.left.source, sides_.right.source};
  }
  /// As if the shorter side's keys were unique.
  std::int64_t estimated_rows() const override {
    const bool at_most_left = is_asof() || measures_ || !kernels::has_right_columns(options_.how);
    const std::int64_t each = time_ ? std::clamp<std::int64_t>(time_->closest, 1, 1 << 10) : 1;
    return at_most_left ? sides_.left.source->extent({}).rows * each : Operator::estimated_rows();
  }
  SchemaPtr schema() const override { return columns_.schema(); }
  bool ordered() const override { return options_.keep_order; }
  bool gives_device_rows() const override { return !predicate_ || predicate_->on_device; }
  std::string explain(ExecutionContext& exec) override;

  void keep_indices(ExecutionContext& exec) override {
    // Each chunk of a partition would carry a dictionary, and they would take long to merge.
    const auto peak = [](const Side& side) {
      return peak_bytes(side.source->extent(all_columns(*side.source->schema())));
    };
    const std::int64_t held = is_asof() || options_.keep_order
                                  ? peak(sides_.right)
                                  : std::min(peak(sides_.left), peak(sides_.right));
    if (predicate_ || measures_ || offsets_ || held > exec.room() / 2) return;
    join_.reset();
    columns_.layout.keep_indices(sides_.left, &ResultColumn::left);
    columns_.layout.keep_indices(sides_.right, &ResultColumn::right);
  }

  // A padded row has nulls, which lie outside every range. So a side's rows may be left out, unless
  // that would change which row is the closest, or what is counted or checked.
  void skip_outside(const std::vector<ValueRange>& wanted) override {
    if (options_.validate != Validate::none || options_.max_rows || measures_) return;
    for (const ValueRange& range : wanted) {
      const ResultColumn& column = columns_.layout.columns()[range.column];
      const bool is_merged = column.left != no_column && column.right != no_column;
      if (is_merged && options_.how != How::inner) continue;
      for (const int side : {0, 1}) {
        const int place = side == 0 ? column.left : column.right;
        if (place != no_column && (side == 0 || !is_asof()))
          narrow(side, range.for_column(place), column.field->type());
      }
    }
  }

  Pipelines start(ExecutionContext& exec, bool count_only) override {
    given_.note_spellings(exec);
    if (exec.counts_unmatched()) wanted_ = {};
    for (const int side : {0, 1}) inputs()[side]->skip_outside(wanted_[side]);
    const auto require_unique = [&](const Side& side) {
      require_unique_keys(side, {.as_text = options_.keys_as_text}, option("validate") + " failed",
                          exec);
    };
    const Validate validate = options_.validate;
    if (validate == Validate::one_to_one || validate == Validate::one_to_many)
      require_unique(sides_.left);
    if (validate == Validate::one_to_one || validate == Validate::many_to_one)
      require_unique(sides_.right);
    if (measures_ && count_only) return count_rows(*sides_.left.source, exec);
    return columns_.finish(plan_join(count_only, true, exec).pipelines(), exec);
  }

 private:
  bool is_asof() const { return time_ && time_->is_asof(); }
  std::string title() const {
    return join_title(measures_ ? "aggregating" : name_of(options_.how), time_);
  }

  /// A range of a key also holds for the other side's, since only equal keys meet.
  void narrow(int side, const ValueRange& range, const TypePtr& type) {
    const std::array both = {&sides_.left, &sides_.right};
    const auto add = [&](int to, int column) {
      if (both[to]->field(column).type()->Equals(type))
        wanted_[to].push_back(range.for_column(column));
    };
    if (!both[side]->field(range.column).type()->Equals(type)) return;
    add(side, range.column);
    for (std::size_t key = 0; key < both[side]->keys.size(); ++key) {
      if (both[side]->keys[key] == range.column) add(1 - side, both[1 - side]->keys[key]);
    }
  }

  KeyRules rules() const { return {options_.nulls_equal, options_.keys_as_text}; }

  JoinJob job(bool count_only) const {
    return {{rules(), time_, unit_, predicate_ ? &*predicate_ : nullptr},
            options_.how,
            options_.keep_order && !count_only,
            count_only ? nullptr : &columns_.layout,
            measures_ ? &*measures_ : nullptr};
  }

  ColumnList columns_read(tenon_side side, bool count_only) const {
    const bool is_left = side == TENON_LEFT;
    ColumnList read = predicate_ ? predicate_->columns_of(side) : ColumnList{};
    if (!count_only && (is_left || !measures_))
      std::ranges::copy(
          columns_.layout.sources(is_left ? &ResultColumn::left : &ResultColumn::right),
          std::back_inserter(read));
    for (const Origin origin : measures_ ? measures_->columns.origins : std::vector<Origin>{}) {
      if (origin.side == side) read.push_back(origin.column);
    }
    return (is_left ? sides_.left : sides_.right).with_keys(read);
  }

  PartitionedJoin& plan_join(bool count_only, bool reads_ahead, ExecutionContext& exec) {
    const SideRead left{sides_.left, columns_read(TENON_LEFT, count_only), wanted_[0]};
    const SideRead right{sides_.right, columns_read(TENON_RIGHT, count_only), wanted_[1]};
    const JoinJob own = job(count_only);
    return join_.emplace(own,
                         reads_ahead ? BuildProbe::settled(own, left, right, exec)
                                     : BuildProbe::by_size(own, left, right),
                         exec);
  }

  JoinOptions options_;
  std::optional<kernels::TimeOptions> time_;
  Sides given_;  // before any offsets
  Sides sides_;
  kernels::TimeUnit unit_;
  ArrayPtr offsets_;  // may be null
  JoinColumns columns_;
  std::optional<Predicate> predicate_;
  std::optional<PartnerMeasures> measures_;
  std::array<std::vector<ValueRange>, 2> wanted_;
  std::optional<PartitionedJoin> join_;
};

std::string PairJoin::explain(ExecutionContext& exec) {
  // Explaining runs no other operator, so it goes by their estimates.
  if (!join_) plan_join(false, std::ranges::none_of(inputs(), &Source::producer), exec);
  const BuildProbe& roles = join_->sides();
  Placement& placement = join_->placement();
  const Backend& backend = placement.started_backend();
  std::ostringstream plan;
  plan << title() << '\n' << sides_.describe_keys(rules());
  const auto times = [](const Side& side) {
    std::string text;
    for (const int time : side.times())
      text.append(text.empty() ? "" : " to ").append(side.field(time).ToString());
    return text;
  };
  if (time_) {
    plan << (time_->pick == kernels::Pick::overlap ? "  spans    " : "  time     ")
         << times(given_.left) << " = " << times(given_.right) << "; " << spelt(*time_) << '\n';
  }
  const bool on_tables = join_->tries_device_tables();
  if (predicate_) plan << "  where    a predicate, on the " << (on_tables ? "GPU" : "CPU") << '\n';
  if (measures_) {
    plan << "  measure  "
         << (measures_->go_by_ranges(job(false).condition) ? "ranges, from summaries"
                                                           : "every pair")
         << ", on the " << (on_tables ? "GPU" : "CPU") << '\n';
  }
  plan << "  index    " << roles.build.side.describe(roles.build.read) << '\n'
       << "  stream   " << roles.probe.side.describe(roles.probe.read) << '\n';
  for (const SideRead* side : {&roles.build, &roles.probe}) {
    if (on_tables) plan << decoding_line(*side->side.source, side->read, exec);
  }
  if (options_.validate != Validate::none) {
    plan << "  validate " << name_of(options_.validate) << '\n';
  }
  if (!on_tables) plan << placement.describe_memory(roles.build.extent());
  if (on_tables && !measures_)
    plan << DeviceAssembler::describe(columns_.layout, roles.build_left, sides_);
  plan << "  device   " << backend.name() << " ("
       << backend.method(measures_ && !time_ && measures_->go_by_ranges(job(false).condition)
                             ? kernels::TimeOptions::band(0, 0)
                             : time_)
       << ")\n"
       << "  threads  " << exec.workers().count() << '\n'
       << "  order    " << (options_.keep_order ? "the left input's" : "unspecified") << '\n';
  return std::move(plan).str();
}

}  // namespace

std::shared_ptr<Rows> pair_join(const Limits& limits, const PairJoinPlan& plan,
                                const JoinOptions& options, const Context& context) {
  return result_of<PairJoin>(limits, context, options, plan);
}

}  // namespace tenon::detail
