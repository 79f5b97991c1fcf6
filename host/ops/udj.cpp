// A user-defined join: both sides are loaded and grouped, and then each worker's instance of the
// function takes chunks of groups. Its rows are written while later groups are gathered and joined.
#include <sstream>

#include "host/engine/key_types.hpp"
#include "host/engine/result.hpp"
#include "host/engine/sizes.hpp"
#include "host/ops/calls.hpp"
#include "host/ops/layout.hpp"
#include "host/ops/udj_worker.hpp"
#include "kernels/portable/search.hpp"

namespace tenon::detail {
namespace {

int sort_column(const Side& side, const std::string& name) {
  const int column = side.column(name);
  const Family family = family_of(side.field(column).type());
  if (family != Family::nested && family != Family::interval) return column;
  throw Error(ErrorKind::wrong_call, "cannot sort by column " + quote(name) + " of " +
                                         side.label() + ": " +
                                         side.field(column).type()->ToString() + " has no order");
}

class Udj final : public Operator {
 public:
  Udj(const Input& left, const Input& right, const UdjFunction& function, const UdjOptions& options,
      Run& run)
      : job_{function, options, Sides(left, right, options.on, options.keys_as_text)} {
    const Sides& sides = job_.sides;
    for (const ColumnPair& column : options.sort_by) {
      job_.grouped[0].sort_by.push_back(sort_column(sides.left, column.left));
      job_.grouped[1].sort_by.push_back(sort_column(sides.right, column.right));
    }
    for (std::size_t key = 0; key < options.on.size(); ++key) {
      job_.key_types.push_back(merged_type(sides, sides.left.keys[key], sides.right.keys[key],
                                           options.keys_as_text, run));
    }
    workers_.push_back(std::make_unique<UdjWorker>(job_));
    arrow::FieldVector fields;
    for (const Declared& column : declared())
      fields.push_back(arrow::field(column.name, column.type));
    if (fields.empty())
      throw Error(ErrorKind::wrong_call, function.name + " declares no result column");
    job_.selected = select_fields(fields, options.select);
    job_.schema = arrow::schema(std::move(fields));
  }

  SchemaPtr schema() const override { return job_.schema; }
  bool ordered() const override { return false; }

  std::string explain(const Run& run) override {
    std::ostringstream plan;
    plan << "user-defined join: " << job_.function.name << '\n'
         << job_.sides.describe_keys(rules());
    for (const tenon_side index : {TENON_LEFT, TENON_RIGHT})
      plan << "  group    " << side(index).describe(read(index)) << '\n';
    for (const ColumnPair& column : job_.options.sort_by)
      plan << "  sort by  " << column.left << " = " << column.right << '\n';
    plan << "  device   " << backend_for(run)->name()
         << " (radix sort); the function runs on the CPU\n"
         << "  threads  " << run.workers().count() << '\n';
    return std::move(plan).str();
  }

  Task start(Run& run, bool count_only) override {
    job_.run = &run;
    job_.count_only = count_only;
    while (std::ssize(workers_) < run.workers().count()) {
      const Bindings& other = workers_.emplace_back(std::make_unique<UdjWorker>(job_))->bindings();
      if (other.declared() != declared() || other.bound() != workers_[0]->bindings().bound()) {
        throw Error(ErrorKind::wrong_call,
                    job_.function.name + " must declare the same columns in every setup");
      }
    }
    group(run);
    Step all;
    for (const auto& worker : workers_) all.next.push_back(resume(*worker));
    return {[all = std::move(all)] { return all; }};
  }

 private:
  static Task resume(UdjWorker& worker) {
    return {[&worker] {
      const BatchPtr rows = worker.next();
      return rows ? Step{rows, {resume(worker)}} : Step{};
    }};
  }

  const std::vector<Declared>& declared() const { return workers_[0]->bindings().declared(); }
  const Side& side(int index) const {
    return index == TENON_LEFT ? job_.sides.left : job_.sides.right;
  }
  KeyRules rules() const { return {job_.options.nulls_equal, job_.options.keys_as_text}; }

  ColumnList read(tenon_side index) const {
    ColumnList columns = workers_[0]->bindings().used(index);
    std::ranges::copy(job_.grouped[index].sort_by, std::back_inserter(columns));
    return side(index).with_keys(std::move(columns));
  }

  std::unique_ptr<Backend> backend_for(const Run& run) const {
    const auto [fewer, more] =
        std::minmax({side(0).source->extent({}).rows, side(1).source->extent({}).rows});
    return choose_backend(run.device(), {more, fewer, run.workers().count()}, run.limits());
  }

  void group(Run& run) {
    for (const int index : {0, 1}) side(index).hold();
    run.expect_to_read(side(0).source->extent({}).rows + side(1).source->extent({}).rows);
    const auto backend = backend_for(run);
    run.name_device(backend->name());
    for (const tenon_side index : {TENON_LEFT, TENON_RIGHT}) {
      job_.grouped[index].rows = side(index).load(read(index), run, "read " + side(index).role);
    }
    group_sides(job_.sides, job_.grouped, rules(), *backend, run);

    for (const Declared& column : declared()) {
      for (const int index : {0, 1}) {
        if (!column.origin || column.origin->side == 1 - index) continue;
        const int source = column.origin->side == TENON_KEY
                               ? side(index).keys[column.origin->column]
                               : column.origin->column;
        job_.widest_row += widest_row(*job_.grouped[index].rows.arrays[source]->data());
      }
    }
    // Chunks of about a batch of input rows, or one larger group.
    const auto rows_before = [&](Row group) {
      return std::int64_t{job_.grouped[0].starts[group]} + job_.grouped[1].starts[group];
    };
    const Row groups = job_.grouped[0].starts.size() - 1;
    for (job_.cuts = {0}; job_.cuts.back() < groups;) {
      const std::int64_t goal = rows_before(job_.cuts.back()) + run.limits().batch_rows;
      job_.cuts.push_back(kernels::partition_point(
          job_.cuts.back() + 1, groups, [&](Row group) { return rows_before(group) < goal; }));
    }
  }

  UdjJob job_;
  std::vector<std::unique_ptr<UdjWorker>> workers_;
};

}  // namespace

std::shared_ptr<Rows> udj_within(const Limits& limits, const Input& left, const Input& right,
                                 const UdjFunction& function, const UdjOptions& options,
                                 const Context& context) {
  if (options.on.empty())
    throw Error(ErrorKind::wrong_call, "a user-defined join needs a key. Name it with --on");
  Run planning({.threads = context.threads, .stop = context.stop}, limits);
  return std::make_shared<Result>(std::make_unique<Udj>(left, right, function, options, planning),
                                  context, limits, RowBounds{options.limit, options.max_rows});
}

}  // namespace tenon::detail
