// tenon::cuda::join: the index and one probe, for keys that are already on the device.
#include <algorithm>

#include "kernels/encode.hpp"
#include "kernels/sorted_index.hpp"
#include "tenon/cuda/join.cuh"

namespace tenon::cuda {

using kernels::Row;
static_assert(no_row == kernels::no_row);

/// The result is `runs`, expanded, and then `last_pass`.
struct Matches::State {
  kernels::Queue queue;
  bool build_left = false;
  bool has_right = false;
  kernels::Runs runs;
  kernels::RowList last_pass;
  kernels::DeviceArray<Row> build_order;
};

std::uint64_t Matches::size() const { return state_->runs.pairs + state_->last_pass.count; }

void Matches::write(std::uint64_t first, std::span<Row> left_rows,
                    std::span<Row> right_rows) const {
  const State& state = *state_;
  const std::uint64_t count = left_rows.size();
  if (first > size() || count > size() - first) {
    throw Error(ErrorKind::wrong_call, "cannot write " + std::to_string(count) + " rows from row " +
                                           std::to_string(first) + " of a result of " +
                                           std::to_string(size()));
  }
  if (right_rows.size() != (state.has_right ? count : 0)) {
    throw Error(ErrorKind::wrong_call,
                "right_rows must be as long as left_rows, or empty for semi and anti");
  }
  Row* const right = state.has_right ? right_rows.data() : nullptr;
  Row* const probe = state.build_left ? right : left_rows.data();
  Row* const build = state.build_left ? left_rows.data() : right;

  const std::uint64_t pairs = std::min(count, state.runs.pairs - std::min(first, state.runs.pairs));
  expand_runs(state.runs, state.build_order.data(), first, pairs, probe, build, state.queue);
  if (pairs == count) return;

  const Row* const lone = state.last_pass.rows.data() + (first + pairs - state.runs.pairs);
  const std::size_t bytes = (count - pairs) * sizeof(Row);
  kernels::check(
      cudaMemcpyAsync(build + pairs, lone, bytes, cudaMemcpyDeviceToDevice, state.queue.stream),
      "copying outer rows");
  if (probe) {
    kernels::check(cudaMemsetAsync(probe + pairs, 0xFF, bytes, state.queue.stream), "padding rows");
  }
}

Matches join(const Keys& left, const Keys& right, const JoinOptions& options, cudaStream_t stream) {
  if (left.values.index() != right.values.index()) {
    throw Error(ErrorKind::wrong_call, "left and right keys must have the same type");
  }
  if (std::max(kernels::size_of(left), kernels::size_of(right)) >= no_row) {
    throw Error(ErrorKind::limit, "a key column must have fewer than 2^32 - 1 rows");
  }
  auto state = std::make_shared<Matches::State>();
  const kernels::Queue queue = state->queue = {.stream = stream};
  state->has_right = kernels::has_right_columns(options.how);
  state->build_left = kernels::may_build_left(options.how, options.keep_order) &&
                      kernels::size_of(left) < kernels::size_of(right);
  const Keys& build = state->build_left ? left : right;
  const Keys& probe = state->build_left ? right : left;
  const auto matching = kernels::matching_for(options.how, state->build_left, options.keep_order);

  const kernels::KeyRange range = kernels::find_key_range(build, queue);
  kernels::with_code_type(range.domain, [&]<class Code>(Code) {
    kernels::SortedIndex<Code> index(kernels::encode_keys<Code>(build, range, queue),
                                     static_cast<Code>(range.domain), matching, queue);
    state->runs = index.probe(kernels::encode_keys<Code>(probe, range, queue), queue);
    state->last_pass = index.last_pass(queue);
    state->build_order = std::move(index).release_build_order();
  });
  return Matches(std::move(state));
}

}  // namespace tenon::cuda
