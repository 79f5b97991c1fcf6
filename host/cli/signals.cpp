#include "host/cli/signals.hpp"

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <thread>

namespace tenon::cli {
namespace {

std::atomic<int> received = 0;

}  // namespace

std::stop_token stop_on_signals() {
  // These two come back as a failed write, which is handled like any other.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  sigset_t watched;
  sigemptyset(&watched);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction inherited{};
    sigaction(number, nullptr, &inherited);
    if (inherited.sa_handler != SIG_IGN) sigaddset(&watched, number);  // as under nohup
  }
  pthread_sigmask(SIG_BLOCK, &watched, nullptr);

  std::stop_source stop;
  std::thread([watched, stop] {
    int number = 0;
    if (sigwait(&watched, &number) != 0) return;
    received = number;
    stop.request_stop();
    std::this_thread::sleep_for(std::chrono::seconds(1));
    end_if_signalled();
  }).detach();
  return stop.get_token();
}

// Dying of the signal, unlike exiting with its status, also stops the shell script that called us.
void end_if_signalled() {
  const int number = received;
  if (number == 0) return;
  sigset_t own;
  sigemptyset(&own);
  sigaddset(&own, number);
  pthread_sigmask(SIG_UNBLOCK, &own, nullptr);
  std::raise(number);
  std::_Exit(128 + number);  // process 1 of a container is immune to its own signals
}

}  // namespace tenon::cli
