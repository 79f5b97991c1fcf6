// Build once, probe in batches: one side is loaded, coded and indexed, and the other streams past.
// Memory is that side and its index, and a few batches a worker.
#include "host/ops/pair_join.hpp"

#include <sstream>

#include "host/engine/result.hpp"
#include "host/engine/scan.hpp"
#include "host/ops/assembler.hpp"
#include "host/ops/matcher.hpp"
#include "host/ops/names.hpp"
#include "host/ops/residual.hpp"
#include "host/ops/validate.hpp"
#include "kernels/portable/search.hpp"

namespace tenon::detail {
namespace {

/// A side in its role, with the columns that are read from it.
struct Role {
  const Side* side = nullptr;
  ColumnList read;
  bool must_be_unique = false;

  Extent extent() const { return side->source->extent(read); }
};

struct Roles {
  bool build_left = false;
  Role build;
  Role probe;
};

class PairJoin final : public Operator {
 public:
  PairJoin(const Input& left, const Input& right, const std::optional<TimeColumns>& time,
           const JoinOptions& options, Run& run)
      : options_(options),
        time_(time),
        sides_(left, right, options.on, options.keys_as_text),
        layout_(sides_, {options.how, options.keys_as_text, options.suffix, options.select}, run) {
    if (time) {
      sides_.find_times(time->names);
      const TypePtr& a = sides_.left.field(sides_.left.time).type();
      const TypePtr& b = sides_.right.field(sides_.right.time).type();
      unit_ = unit_of(a, b);
      // With no time on either side nothing matches, whatever the distances are measured in.
      if (a->id() == arrow::Type::NA && b->id() == a->id() && time->options.after) {
        unit_.nanoseconds = time->options.after->has_unit || time->options.before->has_unit;
      }
      time->options.match(unit_, false);  // refuses a distance of the wrong kind
    }
    if (options.where) residual_.emplace(sides_, options.where);
  }

  SchemaPtr schema() const override { return layout_.schema(); }
  bool ordered() const override { return options_.keep_order; }
  std::string explain(Run& run) override;

  Task start(Run& run, bool count_only) override {
    roles_ = choose_roles(count_only);
    backend_ = choose_backend(run.device(), job_size(roles_, run), run.limits());
    run.name_device(backend_->name());
    expect_rows(run);
    if (roles_.probe.must_be_unique) {
      const Side& side = *roles_.probe.side;
      side.hold();
      require_unique_keys(side, side.load(side.with_keys(), run, "read keys"),
                          options_.keys_as_text, run);
    }

    Matching matching =
        kernels::matching_for(options_.how, roles_.build_left, options_.keep_order && !count_only);
    matching.count_only = count_only;
    build(matching, run);

    const Scan scan{roles_.probe.read, appetite_.probe_least, appetite_.probe_rows_most,
                    "read " + roles_.probe.side->role};
    Step all{.next = {scan_task(*roles_.probe.side->source, scan, run,
                                [this, &run](const Batches& group) { return probe(group, run); })}};
    if (matching.last_pass != LastPass::none) {
      all.next.push_back({.run = [this, &run] { return last_pass(run); }, .after_earlier = true});
    }
    return {[all = std::move(all)] { return all; }};
  }

 private:
  Roles choose_roles(bool count_only) const {
    const auto role = [&](tenon_side index, int ResultColumn::* source, Validate only_this_side) {
      const Side& side = index == TENON_LEFT ? sides_.left : sides_.right;
      ColumnList read = count_only ? ColumnList{} : layout_.sources(source);
      if (residual_) std::ranges::copy(residual_->used(index), std::back_inserter(read));
      return Role{&side, side.with_keys(read),
                  options_.validate == Validate::one_to_one || options_.validate == only_this_side};
    };
    const Role left = role(TENON_LEFT, &ResultColumn::left, Validate::one_to_many);
    const Role right = role(TENON_RIGHT, &ResultColumn::right, Validate::many_to_one);
    if (sides_.left.source == sides_.right.source) sides_.left.hold();
    if (kernels::may_build_left(options_.how, options_.keep_order && !count_only) &&
        (!time_ || time_->options.reversible(unit_)) &&
        sides_.left_is_lighter(left.read, right.read)) {
      return {true, left, right};
    }
    return {false, right, left};
  }

  KeyRules rules() const { return {options_.nulls_equal, options_.keys_as_text}; }

  static JobSize job_size(const Roles& roles, const Run& run) {
    return {roles.build.extent().rows, roles.probe.extent().rows, run.workers().count()};
  }

  void expect_rows(Run& run) const {
    const Extent build = roles_.build.extent();
    const Extent probe = roles_.probe.extent();
    if (!build.whole || !probe.whole) return;
    run.expect_to_read(build.rows + probe.rows * (roles_.probe.must_be_unique ? 2 : 1));
  }

  void build(Matching matching, Run& run) {
    const Side& side = *roles_.build.side;
    Columns rows = side.load(roles_.build.read, run, "read " + side.role);
    if (roles_.build.must_be_unique) require_unique_keys(side, rows, options_.keys_as_text, run);
    std::optional<TimeCondition> time;
    if (time_) time = {unit_, time_->options.match(unit_, roles_.build_left)};
    matcher_.emplace(side, rows, rules(), time,
                     residual_ ? residual_->start(matching, roles_.build_left, rows) : matching,
                     *backend_, run);
    appetite_ = backend_->appetite(rows.rows);
    if (!matching.count_only) assembler_.emplace(layout_, roles_.build_left, std::move(rows), run);
  }

  Step probe(const Batches& group, Run& run) {
    const Side& side = *roles_.probe.side;
    Columns rows = side.flatten(group, roles_.probe.read, run.limits());
    const std::shared_ptr<const Ranges> ranges = matcher_->probe(side, rows, run);
    if (residual_) {
      return filter(assembler_
                        ? assembler_->prepare(std::move(rows))
                        : std::make_shared<Assembler::Probe>(Assembler::Probe{std::move(rows)}),
                    ranges, 0, {}, run);
    }
    run.foresee_rows(ranges->pairs());
    if (!assembler_) return {.rows = counted_rows(ranges->pairs())};

    // From here on, work is cut by output position, so a hot key spreads over all workers.
    const std::uint64_t window = appetite_.pairs;
    const auto batch = assembler_->prepare(std::move(rows));
    const auto expand = [=, this, &run](std::uint64_t piece) {
      const std::uint64_t count = std::min(window, ranges->pairs() - piece * window);
      return assembler_->assemble(
          batch, run.timed("expand", count, [&] { return ranges->expand(piece * window, count); }));
    };
    return {.next = {in_pieces(kernels::tiles_for(ranges->pairs(), window), expand)}};
  }

  /// A batch's candidates go window after window, as a row is unmatched only once all have failed.
  Step filter(const std::shared_ptr<const Assembler::Probe>& batch,
              const std::shared_ptr<const Ranges>& ranges, std::uint64_t first,
              Residual::Cursor cursor, Run& run) {
    const std::uint64_t count = std::min<std::uint64_t>(appetite_.pairs, ranges->pairs() - first);
    const bool last = first + count == ranges->pairs();
    const Pairs candidates =
        run.timed("expand", count, [&] { return ranges->expand(first, count); });
    const Pairs pairs = run.timed("filter", count, [&] {
      return residual_->filter(batch->columns, candidates, last, cursor);
    });
    Step step{.next = {{[=, this, &run] { return rows_of(batch, pairs, run); }}}};
    if (!last)
      step.next.push_back(
          {[=, this, &run] { return filter(batch, ranges, first + count, cursor, run); }});
    return step;
  }

  Step last_pass(Run& run) const {
    const Vector<Row> rows = run.timed(
        "match", 0, [&] { return residual_ ? residual_->last_pass() : matcher_->last_pass(); });
    return rows_of(nullptr, {.probe = {}, .build = rows}, run);
  }

  Step rows_of(const std::shared_ptr<const Assembler::Probe>& batch, const Pairs& pairs,
               Run& run) const {
    run.foresee_rows(pairs.size());
    return assembler_ ? assembler_->assemble(batch, pairs)
                      : Step{.rows = counted_rows(pairs.size())};
  }

  JoinOptions options_;
  std::optional<TimeColumns> time_;
  Sides sides_;
  Layout layout_;
  kernels::TimeUnit unit_;
  std::optional<Residual> residual_;

  Roles roles_;
  std::unique_ptr<Backend> backend_;
  Appetite appetite_{};
  std::optional<Matcher> matcher_;
  std::optional<Assembler> assembler_;  // none when only counting
};

std::string describe(const kernels::TimeOptions& time) {
  const auto spelt = [](const Distance& distance) {
    std::ostringstream text;
    text.precision(15);
    text << distance.amount / (distance.has_unit ? 1e9 : 1) << (distance.has_unit ? "s" : "");
    return std::move(text).str();
  };
  if (time.pick == kernels::Pick::all)
    return "from " + spelt(*time.before) + " before to " + spelt(*time.after) + " after";
  constexpr std::array picks = {"", "backward", "forward", "nearest"};
  return std::string(picks.at(static_cast<std::size_t>(time.pick))) +
         (time.strict ? ", strict" : "") + (time.after ? ", within " + spelt(*time.after) : "");
}

std::string PairJoin::explain(Run& run) {
  const Roles roles = roles_.build.side ? roles_ : choose_roles(false);
  const auto backend = choose_backend(run.device(), job_size(roles, run), run.limits());
  const char* kind = !time_ ? "" : time_->options.pick == kernels::Pick::all ? " band" : " as-of";
  std::ostringstream plan;
  plan << name_of(options_.how) << kind << " join\n" << sides_.describe_keys(rules());
  if (time_) {
    plan << "  time     " << sides_.left.field(sides_.left.time).ToString() << " = "
         << sides_.right.field(sides_.right.time).ToString() << "; " << describe(time_->options)
         << '\n';
  }
  if (residual_) plan << "  where    a predicate, on the CPU\n";
  plan << "  index    " << roles.build.side->describe(roles.build.read) << '\n'
       << "  stream   " << roles.probe.side->describe(roles.probe.read) << '\n';
  if (options_.validate != Validate::none) {
    plan << "  validate " << name_of(options_.validate) << '\n';
  }
  plan << "  device   " << backend->name() << " (" << backend->method(time_.has_value()) << ")\n"
       << "  threads  " << run.workers().count() << '\n'
       << "  order    " << (options_.keep_order ? "the left input's" : "unspecified") << '\n';
  return std::move(plan).str();
}

}  // namespace

std::shared_ptr<Rows> pair_join(const Limits& limits, const Input& left, const Input& right,
                                const JoinOptions& options, const std::optional<TimeColumns>& time,
                                const Context& context) {
  return result_of<PairJoin>(limits, context, options, left, right, time);
}

}  // namespace tenon::detail
