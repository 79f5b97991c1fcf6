#pragma once

#include "kernels/portable/timeline.hpp"
#include "kernels/runtime.hpp"

namespace tenon::kernels {

/// Key groups: codes in ascending order, and the row that each came from.
template <class Code>
struct Sorted {
  DeviceArray<Code> codes;
  DeviceArray<Row> rows;
};

/// A stable radix sort over bits [first_bit, end_bit). `Code` has 32, 64 or 128 bits.
template <class Code>
Sorted<Code> sort_bits(DeviceArray<Code> codes, int first_bit, int end_bit, Queue queue);

/// The lowest bit that sorting must look at: `bits` where the points are in order, `time_bits`
/// where their times are, and otherwise 0. Waits for the queue.
template <class Point>
int first_unsorted_bit(std::span<const Point> points, int time_bits, int bits, Queue queue);

/// Sorts over the significant bits only. The code of a row that matches nothing is the greatest, so
/// the sort also partitions those rows off at the end.
template <class Code>
Sorted<Code> sort_for(const EqualRule<Code>& rule, DeviceArray<Code> codes, Queue queue) {
  return sort_bits(std::move(codes), 0, bits_of(rule.domain), queue);
}

template <class Point>
Sorted<Point> sort_for(const TimeRule<Point>& rule, DeviceArray<Point> points, Queue queue) {
  const int first_bit = first_unsorted_bit<Point>(points.span(), rule.time_bits, rule.bits, queue);
  return sort_bits(std::move(points), first_bit, rule.bits, queue);
}

}  // namespace tenon::kernels
