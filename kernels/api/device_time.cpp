// tenon::cuda::asof and band.
#include "kernels/api/columns.hpp"
#include "kernels/api/device_matches.hpp"
#include "kernels/column/points.hpp"
#include "kernels/portable/time_options.hpp"
#include "tenon/cuda/time.cuh"

namespace tenon::kernels {
namespace {

std::vector<KeyColumn> keys_of(const cuda::Timed& side) {
  if (!side.keys) return {};
  return {key_column(*side.keys)};
}

cuda::Matches join_on_time(const cuda::Timed& left, const cuda::Timed& right,
                           const TimeOptions& options, How how, bool keep_order,
                           cudaStream_t stream) {
  const auto types = [](const cuda::Timed& side) {
    if (side.keys && size_of(*side.keys) != size_of(side.times)) {
      throw Error(ErrorKind::wrong_call, "a side's keys and times must be equally long");
    }
    return std::pair(side.times.values.index(),
                     side.keys ? side.keys->values.index() : std::variant_npos);
  };
  if (types(left) != types(right)) {
    throw Error(ErrorKind::wrong_call, "left and right must have the same types of time and key");
  }
  const TimeUnit unit{.floating = key_column(left.times).type == KeyType::floating};
  const DeviceJoin join(how, keep_order, options.reversible(unit), size_of(left.times),
                        size_of(right.times), stream);
  const TimeMatch match = options.match(unit, join.build_left);
  const cuda::Timed& build = join.build_left ? left : right;
  const cuda::Timed& probe = join.build_left ? right : left;

  const auto times_of = [](const cuda::Timed& side) {
    const KeyColumn times = key_column(side.times);
    return TimeColumns{times.size(), 1, {times}};
  };
  const PointEncoder encoder(keys_of(build), false, times_of(build), match, join.queue);
  return with_point_type(encoder.line(), [&]<class Point>(Point) {
    const auto points = [&](const cuda::Timed& side) {
      return encoder.encode<Point>(keys_of(side), times_of(side), join.queue);
    };
    return join.run(TimeRule<Point>(encoder.line()), points(build), points(probe));
  });
}

}  // namespace
}  // namespace tenon::kernels

namespace tenon::cuda {

Matches asof(const Timed& left, const Timed& right, const AsofOptions& options,
             cudaStream_t stream) {
  const auto time =
      kernels::TimeOptions::asof(options.direction, options.tolerance, options.strict, options.how);
  return kernels::join_on_time(left, right, time, options.how, true, stream);
}

Matches band(const Timed& left, const Timed& right, const BandOptions& options,
             cudaStream_t stream) {
  const auto time = kernels::TimeOptions::band(options.before, options.after);
  return kernels::join_on_time(left, right, time, options.how, options.keep_order, stream);
}

}  // namespace tenon::cuda
