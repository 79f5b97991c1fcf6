// Stream joins: of inputs that are replayed or followed, and of records that Python pushes.
#pragma once

#include "host/python/operators.hpp"

namespace tenon::python {

/// `inputs` are the sides that the settings give no topic for.
Call stream_call(const std::vector<Input>& inputs, Settings& settings);

void define_streams(nanobind::module_& module);

}  // namespace tenon::python
