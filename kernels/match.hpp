#pragma once

#include "kernels/matched.hpp"
#include "kernels/sort.hpp"

namespace tenon::kernels {

/// Finds partners in time: both sides' points are sorted, and merged in tiles. Both calls wait for
/// the queue.
template <class Point>
class Merger {
 public:
  Merger(DeviceArray<Point> points, const TimeRule<Point>& rule, Queue queue);

  Matched match(DeviceArray<Point> points, Matching matching, Row* reach, Queue queue) const;

  DeviceArray<Row> order;  ///< each build position's row

 private:
  TimeRule<Point> rule_;
  DeviceArray<Point> points_;
};

}  // namespace tenon::kernels
