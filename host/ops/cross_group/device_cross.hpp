// A crossGroup whose columns are on a GPU, and stay there.
#pragma once

#include "host/ops/cross_group/cross_group.hpp"

namespace tenon::detail {

/// See `CrossShape`.
struct DeviceCross {
  Side side;
  ColumnList read;
  const Layout* layout;  ///< null where pairs are only counted, and then there is no label
  std::vector<int> sort_by;
  int label;
  decltype(CrossShape::inspect) inspect;
  const Predicate* predicate;  ///< may be null; a device can test it
};

/// Groups the rows, and gives the work of making their pairs. None if they do not fit the device.
std::optional<Pipelines> cross_on_device(const DeviceCross& cross, const CrossGroupOptions& options,
                                         ExecutionContext& exec);

}  // namespace tenon::detail
