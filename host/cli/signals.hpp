#pragma once

#include <stop_token>

namespace tenon::cli {

/// Turns SIGINT, SIGTERM and SIGHUP into a request to stop, so that a run unwinds and cleans up. If
/// it is stuck, as on a pipe, the process ends a second later. Call it once, before any thread
/// starts.
std::stop_token stop_on_signals();

/// Ends the process as the signal that asked it to stop would have; returns if there was none.
void end_if_signalled();

}  // namespace tenon::cli
