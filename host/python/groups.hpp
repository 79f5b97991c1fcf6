// The groups of a user-defined join, on their way to a Python function.
#pragma once

#include <nanobind/nanobind.h>

#include "tenon/tenon.hpp"

namespace tenon::python {

/// Gives a key's groups side by side. Each row has their two sizes, a left row and a right row, and
/// the shorter side is padded. `GroupCutter` takes such rows apart.
UdjFunction side_by_side(const Input& left, const Input& right);

void define_groups(nanobind::module_& module);

}  // namespace tenon::python
