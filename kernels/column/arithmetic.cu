#include "kernels/column/arithmetic.hpp"

#include "kernels/column/key_reader.cuh"
#include "kernels/runtime/for_each.cuh"

namespace tenon::kernels {
namespace {

struct Calculate {
  Calculation job;
  std::uint64_t* values;
  std::uint8_t* is_valid;
  Row* has_failed;

  __device__ void operator()(Row row) const {
    const bool takes_first = job.operation != Operation::choose || job.marks[row] == Truth::yes;
    const NumberOperand& a = takes_first ? job.a : job.b;
    const NumberOperand& b = job.operation < Operation::convert ? job.b : a;
    const Row first = a.values.is_literal ? 0 : row;
    const Row second = b.values.is_literal ? 0 : row;
    const bool is_known =
        place_of(a.values.column, first) != no_row && place_of(b.values.column, second) != no_row;
    is_valid[row] = is_known;
    Int128 result = 0;
    if (is_known && job.is_real) {
      result = __double_as_longlong(combined(real(a, first), real(b, second)));
    } else if (is_known) {
      // Products of words are below 2^126.
      const std::int64_t x = digits(a, first);
      const std::int64_t y = digits(b, second);
      result = job.operation == Operation::multiply ? Int128{x} * y : Int128{x} * a.scale;
      if (job.operation == Operation::add) result += Int128{y} * b.scale;
      if (job.operation == Operation::subtract) result -= Int128{y} * b.scale;
      if (result >= job.bound || result <= -job.bound) *has_failed = 1;
    }
    std::uint64_t* const to = values + std::uint64_t{row} * (job.width / 8);
    to[0] = static_cast<std::uint64_t>(result);
    if (job.width == 16) to[1] = static_cast<std::uint64_t>(result >> 64);
  }

  __device__ std::int64_t digits(const NumberOperand& operand, Row row) const {
    const KeyWord read = read_word(operand.values.column, row);
    if (read.state != KeyState::value) *has_failed = 1;
    return static_cast<std::int64_t>(read.word ^ sign_bit);
  }

  __device__ double real(const NumberOperand& operand, Row row) const {
    const KeyColumn& column = operand.values.column;
    if (column.type == KeyType::floating) return real_at(column.values, place_of(column, row));
    const auto whole = static_cast<double>(digits(operand, row));
    if (column.type == KeyType::decimal && fabs(whole) >= 0x1p53) *has_failed = 1;
    return whole / static_cast<double>(operand.scale);
  }

  __device__ double combined(double x, double y) const {
    switch (job.operation) {
      case Operation::add: return x + y;
      case Operation::subtract: return x - y;
      case Operation::multiply: return x * y;
      case Operation::divide: return x / y;
      default: return x;
    }
  }
};

}  // namespace

bool calculate(const Calculation& calculation, Row rows, void* values, std::uint8_t* is_valid,
               Queue queue) {
  DeviceArray<Row> has_failed(1, queue);
  has_failed.fill_bytes(0);
  for_each("calculating", rows,
           Calculate{calculation, static_cast<std::uint64_t*>(values), is_valid, has_failed.data()},
           queue);
  return read_back(has_failed.data(), queue) == 0;
}

}  // namespace tenon::kernels
