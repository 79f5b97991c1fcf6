#pragma once

#include "kernels/join/matched.hpp"
#include "kernels/sort/sort.hpp"

namespace tenon::kernels {

/// Finds partners in time: both sides' points are sorted, and merged in tiles.
template <class Point>
class Merger {
 public:
  /// Waits for the queue.
  Merger(DeviceArray<Point> points, const TimeRule<Point>& rule, Queue queue);

  /// A merge always passes over the whole index.
  bool sweeps(Matching /*matching*/, Gatherer /*gatherer*/) const { return true; }
  Matched match(DeviceArray<Point> points, Matching matching, Gatherer gatherer, Row* reach,
                Queue queue) const;

  /// Each point's range as `record_match` gives it, and unless they are in order, whose each is.
  struct Found {
    DeviceArray<Range> ranges;
    DeviceArray<Row> rows;
  };
  Found find(DeviceArray<Point> points, Matching matching, Row* reach, Queue queue) const;

  DeviceArray<Row> order;  ///< each build position's row

 private:
  TimeRule<Point> rule_;
  DeviceArray<Point> points_;
};

}  // namespace tenon::kernels
