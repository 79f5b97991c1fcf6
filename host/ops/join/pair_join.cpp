// Checks and plans a call. partitioned_join.hpp runs it.
#include "host/ops/join/pair_join.hpp"

#include <sstream>

#include "host/exec/plan/device_scan.hpp"
#include "host/exec/plan/result.hpp"
#include "host/ops/common/option_names.hpp"
#include "host/ops/join/partitioned_join.hpp"
#include "host/ops/join/validate.hpp"

namespace tenon::detail {
namespace {

Sides sides_of(const Input& left, const Input& right, const std::optional<TimeColumns>& time,
               const JoinOptions& options) {
  Sides sides(left, right, options.on, {options.keys_as_text, options.normalize});
  if (time) sides.find_times(time->names);
  return sides;
}

class PairJoin final : public Operator {
 public:
  PairJoin(const Input& left, const Input& right, const std::optional<TimeColumns>& time,
           std::optional<Predicate> predicate, const JoinOptions& options, ExecutionContext& exec)
      : options_(options),
        time_(time),
        sides_(sides_of(left, right, time, options)),
        layout_(sides_, {options.how, options.keys_as_text, options.suffix, options.select}, exec),
        predicate_(std::move(predicate)) {
    if (time) {
      const auto& [pick, strict, before, after] = time->options;
      unit_ = sides_.time_unit(after && (after->has_unit || before->has_unit));
      time->options.match(unit_, false);  // refuses a distance of the wrong kind
    }
    if (options.where) predicate_ = Predicate::of(sides_, options.where);
  }

  std::string name() const override { return title() + sides_.name_keys(); }
  std::vector<SourcePtr> inputs() const override {
    return {sides_.left.source, sides_.right.source};
  }
  /// As if the shorter side's keys were unique.
  std::int64_t estimated_rows() const override {
    const bool at_most_left = is_asof() || !kernels::has_right_columns(options_.how);
    return at_most_left ? sides_.left.source->extent({}).rows : Operator::estimated_rows();
  }
  SchemaPtr schema() const override { return layout_.schema(); }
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
    if (predicate_ || held > exec.room() / 2) return;
    join_.reset();
    layout_.keep_indices(sides_.left, &ResultColumn::left);
    layout_.keep_indices(sides_.right, &ResultColumn::right);
  }

  // A padded row has nulls, which lie outside every range. So a side's rows may be left out, unless
  // that would change which row is the closest, or what is counted or checked.
  void skip_outside(const std::vector<ValueRange>& wanted) override {
    if (options_.validate != Validate::none || options_.max_rows) return;
    for (const ValueRange& range : wanted) {
      const ResultColumn& column = layout_.columns()[range.column];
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
    sides_.note_spellings(exec);
    if (exec.counts_unmatched()) wanted_ = {};
    for (const int side : {0, 1}) inputs()[side]->skip_outside(wanted_[side]);
    const Validate validate = options_.validate;
    if (validate == Validate::one_to_one || validate == Validate::one_to_many)
      require_unique_keys(sides_.left, options_.keys_as_text, exec);
    if (validate == Validate::one_to_one || validate == Validate::many_to_one)
      require_unique_keys(sides_.right, options_.keys_as_text, exec);
    return plan_join(count_only, true, exec).pipelines();
  }

 private:
  bool is_asof() const { return time_ && time_->options.pick != kernels::Pick::all; }
  std::string title() const {
    return name_of(options_.how) + (is_asof() ? " as-of" : time_ ? " band" : "") + " join";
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
    return {{rules(), time_ ? std::optional(time_->options) : std::nullopt, unit_,
             predicate_ ? &*predicate_ : nullptr},
            options_.how,
            options_.keep_order && !count_only,
            count_only ? nullptr : &layout_};
  }

  PartitionedJoin& plan_join(bool count_only, bool reads_ahead, ExecutionContext& exec) {
    const auto side_read = [&](tenon_side index, int ResultColumn::* source) {
      const Side& side = index == TENON_LEFT ? sides_.left : sides_.right;
      ColumnList read = count_only ? ColumnList{} : layout_.sources(source);
      for (const Origin origin : predicate_ ? predicate_->columns : std::vector<Origin>{}) {
        if (origin.side == index) read.push_back(origin.column);
      }
      return SideRead{side, side.with_keys(read), wanted_[index == TENON_LEFT ? 0 : 1]};
    };
    const SideRead left = side_read(TENON_LEFT, &ResultColumn::left);
    const SideRead right = side_read(TENON_RIGHT, &ResultColumn::right);
    const JoinJob own = job(count_only);
    return join_.emplace(own,
                         reads_ahead ? BuildProbe::settled(own, left, right, exec)
                                     : BuildProbe::by_size(own, left, right),
                         exec);
  }

  JoinOptions options_;
  std::optional<TimeColumns> time_;
  Sides sides_;
  Layout layout_;
  kernels::TimeUnit unit_;
  std::optional<Predicate> predicate_;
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
  if (time_) {
    plan << "  time     " << sides_.left.field(sides_.left.time).ToString() << " = "
         << sides_.right.field(sides_.right.time).ToString() << "; " << spelt(time_->options)
         << '\n';
  }
  const bool on_tables = join_->tries_device_tables();
  if (predicate_) plan << "  where    a predicate, on the " << (on_tables ? "GPU" : "CPU") << '\n';
  plan << "  index    " << roles.build.side.describe(roles.build.read) << '\n'
       << "  stream   " << roles.probe.side.describe(roles.probe.read) << '\n';
  for (const SideRead* side : {&roles.build, &roles.probe}) {
    if (on_tables) plan << decoding_line(*side->side.source, side->read, exec);
  }
  if (options_.validate != Validate::none) {
    plan << "  validate " << name_of(options_.validate) << '\n';
  }
  plan << (on_tables ? DeviceAssembler::describe(layout_, roles.build_left, sides_)
                     : placement.describe_memory(roles.build.extent()))
       << "  device   " << backend.name() << " (" << backend.method(time_.has_value()) << ")\n"
       << "  threads  " << exec.workers().count() << '\n'
       << "  order    " << (options_.keep_order ? "the left input's" : "unspecified") << '\n';
  return std::move(plan).str();
}

}  // namespace

std::shared_ptr<Rows> pair_join(const Limits& limits, const Input& left, const Input& right,
                                const JoinOptions& options, const std::optional<TimeColumns>& time,
                                const Context& context, const std::optional<Predicate>& predicate) {
  return result_of<PairJoin>(limits, context, options, left, right, time, predicate);
}

}  // namespace tenon::detail
