#include "host/ops/join/validate.hpp"

#include "host/exec/plan/placement.hpp"
#include "host/ops/common/device_side.hpp"

namespace tenon::detail {
namespace {

/// The side is coded on its own terms: a repeated key counts even if the other side cannot hold it.
class UniqueCheck final : PartitionedOperator {
 public:
  UniqueCheck(const Side& side, KeyRules rules, Message failure)
      : side_(side), rules_(rules), failure_(std::move(failure)) {}

  void run(ExecutionContext& exec) {
    const KeyedInput keys{side_.source, Side{nullptr, "", side_.keys}.with_keys(), side_.keys,
                          true};
    if (exec.works_on_device_tables() && side_.source->gives_device_rows() && !rules_.nulls_equal &&
        is_unique_on_device(keys, exec))
      return;
    run_partitioned({{keys}}, rules_, false, exec).next();  // it yields no task
  }

 private:
  std::int64_t partitions_for(Extent held, ExecutionContext& exec) override {
    return 1 + std::max(peak_bytes(held) / exec.room(), (held.rows - 1) / exec.limits().build_rows);
  }

  std::optional<Pipelines> in_memory(const Partition& partition, ExecutionContext& exec) override {
    return fits_and_is_unique(partition.inputs[0], exec) ? std::optional(Pipelines())
                                                         : std::nullopt;
  }

  /// A key that fills a partition soon repeats in its first rows.
  std::optional<Pipelines> one_key(const Partition& partition, ExecutionContext& exec) override {
    KeyedInput head = partition.inputs[0];
    do {
      head.source = partition.store(0).part(0, head.extent().rows / 2);
    } while (!fits_and_is_unique(head, exec));
    return {};
  }

  Error repeated(const Columns& rows, std::int64_t row, std::int64_t number) const {
    return {ErrorKind::bad_data, failure_ + ": " + side_.label() + " repeats the key " +
                                     side_.describe_key(rows, row) + " in row " +
                                     std::to_string(number + 1)};
  }

  /// Both throw if a key repeats, and give false if the keys do not fit.
  bool is_unique_on_device(const KeyedInput& input, ExecutionContext& exec) const {
    const auto tables = table_backend(exec.limits(), *exec.gpu());
    return attempt_on_device(input.extent().rows, exec, [&](MemoryReservation reservation) {
      const Columns rows = load_on_device(side_, input.read, reservation, *tables, exec);
      const auto timer = exec.time("validate", rows.rows);
      const auto row = tables->first_repeat(device_keys(rows.pick(side_.keys), rules_, *tables));
      if (!row) return true;
      Columns one = rows.slice(*row, 1);
      for (const int key : input.read) one.arrays[key] = to_host(one.arrays[key]);
      throw repeated(one, 0, *row);
    });
  }

  bool fits_and_is_unique(const KeyedInput& input, ExecutionContext& exec) try {
    const bool few = input.extent().rows <= Placement::least_partition_rows;
    if (!few && partitions_for(input.extent(), exec) > 1) return false;
    MemoryReservation reservation =
        few ? MemoryReservation() : exec.reservation_within(exec.room());
    const Columns rows = side_.with_rows(input.source).load(input.read, reservation, exec);
    const std::int64_t row = first_repeat(rows.pick(side_.keys), exec);
    if (row == rows.rows) return true;
    const std::int64_t number =
        input.number_rows ? row : rows.arrays.back()->data()->GetValues<std::int64_t>(1)[row];
    throw repeated(rows, row, number);
  } catch (const MemoryReservation::Exceeded&) {
    return false;
  }

  std::int64_t first_repeat(const arrow::ArrayVector& keys, ExecutionContext& exec) const {
    const std::int64_t rows = keys[0]->length();
    const auto timer = exec.time("validate", rows);
    Codes codes;
    const KeyEncoder encoder(keys, rules_, exec.workers(), codes);
    const Vector<std::uint64_t> holders(rows);
    const Dictionary distinct(codes.array, holders, exec.workers());
    std::vector<bool> seen(rows);
    for (std::int64_t row = 0; row < rows; ++row) {
      if (codes.values[row] == no_code) continue;
      if (seen[holders[row]]) return row;
      seen[holders[row]] = true;
    }
    return rows;
  }

  const Side& side_;
  KeyRules rules_;
  Message failure_;
};

}  // namespace

void require_unique_keys(const Side& side, KeyRules rules, const Message& failure,
                         ExecutionContext& exec) {
  side.hold(exec);
  exec.profile().expect_to_read(side.source->extent({}).rows);
  UniqueCheck(side, rules, failure).run(exec);
}

}  // namespace tenon::detail
