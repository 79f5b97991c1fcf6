// How a running stream stands, for a person or for a program.
#pragma once

#include "tenon/stream.hpp"

namespace tenon::cli {

/// A line of text on stderr if `path` is empty, and otherwise a line of JSON added to that file.
std::function<void(const StreamReport&)> stream_reporter(const std::string& path);

}  // namespace tenon::cli
