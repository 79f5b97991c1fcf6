#pragma once

#include "host/python/settings.hpp"

namespace tenon::python {

/// A call whose options have been read, and that needs no Python any more.
using Call = std::function<std::shared_ptr<Rows>(const Context&)>;

/// `name` is that of the module's function.
Call call_for(const std::string& name, const std::vector<Input>& inputs, Settings& settings);

}  // namespace tenon::python
