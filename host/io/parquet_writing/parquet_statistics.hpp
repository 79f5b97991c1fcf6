#pragma once

#include <parquet/statistics.h>

#include "host/base/common.hpp"

namespace tenon::detail {

/// The least and greatest value of arrays that have no nulls, of a type that `has_own_pages`.
/// There are none where a NaN or a very long text would make them misleading or large.
void set_extremes(parquet::EncodedStatistics& statistics, arrow::ArrayVector values);

}  // namespace tenon::detail
