#include "harness/base/signals.h"

#include <pthread.h>

#include <atomic>
#include <csignal>
#include <mutex>

#include "harness/base/errors.h"

namespace wireproof {
namespace {

std::atomic<bool> requested;
std::atomic<bool> delivered;
std::atomic<int> relayed_as;
std::atomic<pthread_t> relayed_to;
std::mutex reason_mutex;
std::string stop_reason;

void note_stop() {
  requested = true;
  if (const int number = relayed_as) pthread_kill(relayed_to, number);
}

std::string reason_for_stop() {
  const std::lock_guard lock(reason_mutex);
  return stop_reason.empty() ? "the run was interrupted" : stop_reason;
}

}  // namespace

Interrupted::Interrupted() : runtime_error(reason_for_stop()) {}

void request_stop(const std::string& reason) {
  const std::lock_guard lock(reason_mutex);
  if (!requested) stop_reason = reason;
  note_stop();
}

bool is_stop_requested() { return requested; }

void catch_stop_signals() {
  struct sigaction action {};
  action.sa_handler = [](int) { note_stop(); };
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
