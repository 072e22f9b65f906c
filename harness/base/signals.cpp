#include "harness/base/signals.h"

#include <atomic>
#include <csignal>

#include "harness/base/errors.h"

namespace wireproof {
namespace {

std::atomic<bool> requested;
std::atomic<bool> delivered;

}  // namespace

void catch_stop_signals() {
  struct sigaction action {};
  action.sa_handler = [](int) { requested = true; };
  action.sa_flags = SA_RESTART;
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) sigaction(number, &action, nullptr);
  // A reader of the progress lines that goes away must not end the run during a fault.
  action.sa_handler = [](int) {};
  sigaction(SIGPIPE, &action, nullptr);
}

void interrupt_again() { delivered = false; }

void throw_if_interrupted() {
  if (requested && !delivered.exchange(true)) throw Interrupted();
}

}  // namespace wireproof
