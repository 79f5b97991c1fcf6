#pragma once

#include <stdexcept>
#include <string>

namespace tenon {

enum class ErrorKind {
  wrong_call,   ///< an unknown column, keys that cannot be compared, options that conflict
  bad_data,     ///< a damaged input, or one that fails validation
  io,           ///< a file that cannot be opened, read or written
  closed_pipe,  ///< the reader of the output went away
  device,       ///< no usable GPU, or a failed CUDA call
  limit,        ///< `max_rows`, memory, or a documented size limit
  cancelled,    ///< `Context::stop` was requested
};

/// What every function here throws. Messages spell options as the command does (`--max-rows`).
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  ErrorKind kind() const noexcept { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace tenon
