#include "host/base/compute.hpp"

#include <arrow/compute/api_scalar.h>
#include <arrow/compute/exec.h>
#include <arrow/compute/initialize.h>
#include <arrow/compute/registry.h>

namespace tenon::detail {

void register_compute_functions() {
  // Held for good: to free their thousands of kernels at exit takes a few milliseconds.
  [[maybe_unused]] static const auto* const functions = [] {
    check(arrow::compute::Initialize());
    const arrow::compute::FunctionRegistry& registry = *arrow::compute::GetFunctionRegistry();
    auto* const held = new std::vector<std::shared_ptr<arrow::compute::Function>>;
    for (const std::string& name : registry.GetFunctionNames())
      held->push_back(unwrap(registry.GetFunction(name)));
    return held;
  }();
}

ArrayPtr computed(const std::string& function, const ArrayPtr& values,
                  const arrow::compute::FunctionOptions* options) {
  register_compute_functions();
  return unwrap(arrow::compute::CallFunction(function, {values}, options)).make_array();
}

// By way of upper case, so that letters with two lower forms, such as sigma, meet.
ArrayPtr folded(const ArrayPtr& texts) {
  const arrow::compute::ReplaceSubstringOptions sharp_s("ß", "ss");
  return computed("replace_substring", computed("utf8_lower", computed("utf8_upper", texts)),
                  &sharp_s);
}

}  // namespace tenon::detail
