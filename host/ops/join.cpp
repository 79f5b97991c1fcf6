// Build once, probe in batches: one side is loaded, coded and indexed, and the other streams past.
// Memory is that side and its index, and a few batches a worker.
#include "host/ops/join.hpp"

#include <sstream>

#include "host/engine/result.hpp"
#include "host/engine/scan.hpp"
#include "host/ops/assembler.hpp"
#include "host/ops/names.hpp"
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

class Join final : public Operator {
 public:
  Join(const Input& left, const Input& right, const JoinOptions& options, Run& run)
      : options_(options),
        sides_(left, right, options.on, options.keys_as_text),
        layout_(sides_, {options.how, options.keys_as_text, options.suffix, options.select}, run) {}

  SchemaPtr schema() const override { return layout_.schema(); }
  bool ordered() const override { return options_.keep_order; }
  std::string explain(const Run& run) override;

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
    const auto role = [&](const Side& side, int ResultColumn::* source, Validate only_this_side) {
      return Role{&side, side.with_keys(count_only ? ColumnList{} : layout_.sources(source)),
                  options_.validate == Validate::one_to_one || options_.validate == only_this_side};
    };
    const Role left = role(sides_.left, &ResultColumn::left, Validate::one_to_many);
    const Role right = role(sides_.right, &ResultColumn::right, Validate::many_to_one);
    if (sides_.left.source == sides_.right.source) sides_.left.hold();
    if (kernels::may_build_left(options_.how, options_.keep_order && !count_only) &&
        sides_.left_is_lighter(left.read, right.read)) {
      return {true, left, right};
    }
    return {false, right, left};
  }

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
    Codes codes;
    {
      const auto timer = run.time("encode", rows.rows);
      encoder_.emplace(rows.pick(side.keys), KeyRules{options_.nulls_equal, options_.keys_as_text},
                       run.workers(), codes);
    }
    const auto timer = run.time("index", rows.rows);
    index_ = backend_->build(codes, matching, run.workers());
    appetite_ = backend_->appetite(rows.rows);
    if (!matching.count_only) assembler_.emplace(layout_, roles_.build_left, std::move(rows), run);
  }

  Step probe(const Batches& group, Run& run) const {
    const Side& side = *roles_.probe.side;
    Columns rows = side.flatten(group, roles_.probe.read, run.limits());
    const auto codes =
        run.timed("encode", rows.rows, [&] { return encoder_->encode(rows.pick(side.keys)); });
    const std::shared_ptr<const Ranges> ranges =
        run.timed("match", rows.rows, [&] { return index_->probe(codes); });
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

  Step last_pass(Run& run) const {
    const Vector<Row> rows = run.timed("match", 0, [&] { return index_->last_pass(); });
    run.foresee_rows(rows.size());
    if (!assembler_) return {.rows = counted_rows(rows.size())};
    return assembler_->assemble(nullptr, {.probe = {}, .build = rows});
  }

  JoinOptions options_;
  Sides sides_;
  Layout layout_;

  Roles roles_;
  std::unique_ptr<Backend> backend_;
  Appetite appetite_{};
  std::optional<KeyEncoder> encoder_;
  std::unique_ptr<Index> index_;
  std::optional<Assembler> assembler_;  // none when only counting
};

std::string describe(const Role& role) {
  const Extent extent = role.extent();
  std::string text = role.side->role + ": " + role.side->source->name() + ", " +
                     (extent.whole ? std::to_string(extent.rows) + " rows" : "streamed") +
                     "; reads";
  for (const int column : role.read) {
    text.append(column == role.read.front() ? " " : ", ").append(role.side->field(column).name());
  }
  return text;
}

std::string Join::explain(const Run& run) {
  const Roles roles = roles_.build.side ? roles_ : choose_roles(false);
  const auto backend = choose_backend(run.device(), job_size(roles, run), run.limits());
  std::ostringstream plan;
  plan << name_of(options_.how) << " join\n";
  for (std::size_t key = 0; key < options_.on.size(); ++key) {
    plan << "  on       " << sides_.left.field(sides_.left.keys[key]).ToString() << " = "
         << sides_.right.field(sides_.right.keys[key]).ToString()
         << (options_.keys_as_text ? ", as text" : "")
         << (options_.nulls_equal ? ", nulls equal" : "") << '\n';
  }
  plan << "  index    " << describe(roles.build) << "\n  stream   " << describe(roles.probe)
       << '\n';
  if (options_.validate != Validate::none)
    plan << "  validate " << name_of(options_.validate) << '\n';
  plan << "  device   " << backend->name() << " (" << backend->method() << ")\n"
       << "  threads  " << run.workers().count() << '\n'
       << "  order    " << (options_.keep_order ? "the left input's" : "unspecified") << '\n';
  for (const ResultColumn& column : layout_.columns()) {
    plan << "  column   " << column.field->ToString() << '\n';
  }
  return std::move(plan).str();
}

}  // namespace

std::shared_ptr<Rows> join_within(const Limits& limits, const Input& left, const Input& right,
                                  const JoinOptions& options, const Context& context) {
  if (options.on.empty())
    throw Error(ErrorKind::wrong_call, "a join needs a key. Name it with --on");
  Run planning({.threads = context.threads, .stop = context.stop}, limits);
  return std::make_shared<Result>(std::make_unique<Join>(left, right, options, planning), context,
                                  limits, RowBounds{options.limit, options.max_rows});
}

}  // namespace tenon::detail

std::shared_ptr<tenon::Rows> tenon::join(const Input& left, const Input& right,
                                         const JoinOptions& options, const Context& context) {
  return detail::join_within({}, left, right, options, context);
}
