#include "harness/base/signals.h"

#include <pthread.h>

#include <atomic>
#include <csignal>

#include "harness/base/errors.h"

namespace wireproof {
namespace {

std::atomic<bool> requested;
std::atomic<bool> delivered;
std::atomic<int> relayed_as;
std::atomic<pthread_t> relayed_to;

}  // namespace

void catch_stop_signals() {
  struct sigaction action {};
  action.sa_handler = [](int) {
    requested = true;
    if (const int number = relayed_as) pthread_kill(relayed_to, number);
  };
  action.sa_flags = SA_RESTART;
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) sigaction(number, &action, nullptr);
  // A reader of the progress lines that goes away must not end the run during a fault.
  action.sa_handler = [](int) {};
  sigaction(SIGPIPE, &action, nullptr);
}

StopRelay::StopRelay(int number) {
  relayed_to = pthread_self();
  relayed_as = number;
}

StopRelay::~StopRelay() { relayed_as = 0; }

void interrupt_again() { delivered = false; }

void throw_if_interrupted() {
  if (requested && !delivered.exchange(true)) throw Interrupted();
}

}  // namespace wireproof
