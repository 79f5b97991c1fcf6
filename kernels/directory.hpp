#pragma once

#include "kernels/matched.hpp"
#include "kernels/partition.hpp"

namespace tenon::kernels {

/// Finds equal codes: sorted keys, and where each slot's start. A dense code is its own slot, and
/// so is found by address. A sparse one is hashed, and searched for among its slot's few keys.
template <class Code>
class Directory {
 public:
  /// May wait for the queue.
  Directory(DeviceArray<Code> codes, const EqualRule<Code>& rule, Queue queue);

  Matched match(DeviceArray<Code> codes, Matching matching, Row* reach, Queue queue) const;

  DeviceArray<Row> order;  ///< each build position's row

 private:
  Slots<Code> slots_;
  DeviceArray<Row> starts_;
  DeviceArray<Code> keys_;  // empty where a slot has one key
};

}  // namespace tenon::kernels
