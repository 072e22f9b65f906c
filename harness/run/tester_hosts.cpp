#include "harness/run/tester_hosts.h"

#include <fmt/core.h>
#include <sys/prctl.h>

#include "harness/base/errors.h"
#include "harness/base/signals.h"
#include "harness/run/host_messages.h"

namespace wireproof {

WIREPROOF_SEND_FIELDS(TesterHosts::Envelope, kind, serial, subject, body)

namespace {

constexpr std::size_t leading_process = 0;
/// A worker makes a few round trips in a row this often. The first wakes the leader's thread, and
/// the others are quick.
constexpr Duration ping_period = 100ms;
constexpr int pings_in_a_row = 5;
/// The thread sleeps for one of these times between two looks at the messages.
constexpr Duration idle_pause = 1ms;
constexpr Duration alert_pause = 10us;
constexpr Duration alert_time = idle_pause + 300us;
constexpr Duration blocking_pause = 20us;
/// A worker that lives and takes this much longer than a link may is stuck.
constexpr Duration worker_patience = 2min;

/// The loop's clock is this one, with the offset that the round trips give it.
Time own_clock() { return std::chrono::steady_clock::now(); }

TesterHosts::Envelope reply_to(TesterHosts::Envelope request,
                               const TesterHosts::Handlers& handlers) {
  using Kind = TesterHosts::Kind;
  const auto reply = [&](Kind kind, std::string body) {
    return TesterHosts::Envelope{.kind = kind, .serial = request.serial, .body = std::move(body)};
  };
  try {
    return reply(Kind::reply, handlers.at(request.subject)(std::move(request.body)));
  } catch (const Interrupted&) {
    throw;
  } catch (const Unsupported& error) {
    return reply(Kind::unsupported, error.what());
  } catch (const Inconclusive& error) {
    return reply(Kind::inconclusive, error.what());
  } catch (const std::exception& error) {
    return reply(Kind::error, error.what());
  }
}

}  // namespace

TesterHosts::TesterHosts(std::unique_ptr<Communicator> communicator, const TesterConfig& tester)
    : communicator_(std::move(communicator)),
      is_leader_(communicator_->rank() == leading_process),
      workers_(communicator_->size() - 1),
      longest_silence_(tester.host_timeout),
      longest_request_(worker_patience + tester.link_timeout) {
  for (std::size_t process = 0; process <= workers_; ++process) {
    const bool is_peer = is_leader_ != (process == leading_process);
    if (is_peer) peers_[process].host = fmt::format("of process {}", process);
  }
  thread_ = std::jthread([this](const std::stop_token& stop) { keep_in_touch(stop); });
  if (is_leader_) return;
  block_until([&] { return has_set_clock_ || !peers_.at(leading_process).absence.empty(); });
}

TesterHosts::~TesterHosts() {
  try {
    take_leave();
  } catch (const std::exception&) {
    // The others cannot be counted on to end MPI together with this process.
    const std::lock_guard lock(mutex_);
    communicator_->is_broken = true;
  }
}

void TesterHosts::take_leave() {
  {
    const std::lock_guard lock(mutex_);
    is_leaving_ = true;
    const Envelope farewell{.kind = Kind::farewell, .body = to_message(communicator_->is_broken)};
    for (const auto& [process, peer] : peers_) send(process, farewell);
  }
  // A process that is stuck in a request still pings, and so is never given up for its silence.
  const auto deadline = own_clock() + longest_request_;
  const auto is_gone = [&](auto& entry) {
    auto& peer = entry.second;
    if (is_leader_ && peer.absence.empty() && own_clock() >= deadline) lose_as_stuck(peer);
    return !peer.absence.empty();
  };
  block_until([&] { return std::ranges::all_of(peers_, is_gone); });
}

std::string TesterHosts::host_of(std::size_t worker) {
  const std::lock_guard lock(mutex_);
  return peers_.at(worker).host;
}

void TesterHosts::keep_in_touch(const std::stop_token& stop) {
  // Linux would otherwise lengthen each sleep by 50 µs, and so each round trip.
  prctl(PR_SET_TIMERSLACK, 1UL);
  auto last_turn = own_clock();
  const auto take_turn = [&] {
    const auto now = own_clock();
    // A stall of this host itself says nothing of the others.
    count_silence(std::min(now - std::exchange(last_turn, now), ping_period));
    if (!is_leader_ && now >= next_pings_ && pings_left_ == 0) {
      next_pings_ = now + ping_period;
      pings_left_ = pings_in_a_row;
      send_ping();
    }
    return now < alert_until_;
  };
  while (!stop.stop_requested()) {
    const bool is_alert = poll(take_turn);
    std::this_thread::sleep_for(is_alert ? alert_pause : idle_pause);
  }
}

bool TesterHosts::poll(const std::function<bool()>& condition) {
  const std::lock_guard lock(mutex_);
  for (const auto& [process, peer] : peers_) {
    while (!peer.is_lost) {
      auto message = communicator_->receive(process);
      if (!message) break;
      take(process, from_message<Envelope>(std::move(*message)));
    }
  }
  if (communicator_->has_ended()) note_end_of_messages();
  return condition();
}

void TesterHosts::note_end_of_messages() {
  for (auto& [process, peer] : peers_) {
    if (peer.absence.empty())
      lose(peer, "MPI has ended the run, as it does when a tester host dies");
  }
}

void TesterHosts::block_until(const std::function<bool()>& condition) {
  while (!poll(condition)) std::this_thread::sleep_for(blocking_pause);
}

void TesterHosts::send(std::size_t process, const Envelope& envelope) {
  if (!peers_.at(process).is_lost) communicator_->send(process, to_message(envelope));
}

void TesterHosts::take(std::size_t process, Envelope envelope) {
  auto& peer = peers_.at(process);
  peer.silence = {};
  switch (envelope.kind) {
    case Kind::ping:
      peer.host = envelope.subject;
      alert_until_ = own_clock() + alert_time;
      send(process,
           {.kind = Kind::pong,
            .subject = own_host_,
            .body = to_message(std::pair(from_message<Time>(envelope.body), own_clock()))});
      break;
    case Kind::pong:
      peer.host = envelope.subject;
      take_pong(envelope);
      break;
    case Kind::request:
      requests_.push_back(std::move(envelope));
      break;
    case Kind::farewell:
      peer.has_left = true;
      if (from_message<bool>(envelope.body)) communicator_->is_broken = true;
      peer.absence = "the tester host " + peer.host + " has left the run";
      // When the leader leaves, the run has come to its proper end.
      if (is_leader_ && !is_leaving_) request_stop(peer.absence);
      break;
    default:
      const auto serial = envelope.serial;
      replies_[serial] = std::move(envelope);
  }
}

void TesterHosts::send_ping() {
  const auto now = own_clock();
  alert_until_ = now + alert_time;
  send(leading_process, {.kind = Kind::ping, .subject = own_host_, .body = to_message(now)});
}

void TesterHosts::take_pong(const Envelope& pong) {
  const auto answered = own_clock();
  const auto [asked, theirs] = from_message<std::pair<Time, Time>>(pong.body);
  clock_.add(asked, theirs, answered);
  set_clock_offset(clock_.offset());
  if (--pings_left_ != 0) return send_ping();
  has_set_clock_ = true;
  alert_until_ = answered;
}

Duration TesterHosts::take_clock_error() {
  const std::lock_guard lock(mutex_);
  return clock_.take_error(own_clock());
}

void TesterHosts::count_silence(Duration elapsed) {
  for (auto& [process, peer] : peers_) {
    peer.silence += elapsed;
    if (!peer.absence.empty() || peer.silence <= longest_silence_) continue;
    lose(peer, fmt::format("the tester host {} has not answered for {}", peer.host,
                           format_duration(longest_silence_)));
  }
}

void TesterHosts::lose(Peer& peer, const std::string& why) {
  peer.is_lost = true;
  peer.absence = why;
  communicator_->is_broken = true;
  if (!is_leaving_) request_stop(why);
}

void TesterHosts::lose_as_stuck(Peer& peer) {
  lose(peer, "the process on the tester host " + peer.host + " is stuck");
}

TesterHosts::Ticket TesterHosts::post(std::size_t worker, const std::string& subject,
                                      const std::string& body) {
  const std::lock_guard lock(mutex_);
  send(worker, {.kind = Kind::request, .serial = ++last_serial_, .subject = subject, .body = body});
  return {worker, last_serial_};
}

std::string TesterHosts::await(Ticket ticket, Loop* loop) {
  auto& peer = peers_.at(ticket.worker);
  const auto deadline = own_clock() + longest_request_;
  const auto is_over = [&] {
    if (replies_.contains(ticket.serial) || !peer.absence.empty()) return true;
    if (own_clock() < deadline) return is_stop_requested();
    lose_as_stuck(peer);
    return true;
  };
  if (loop == nullptr) {
    block_until(is_over);
  } else {
    loop->run_until([&] { return poll(is_over); }, never);
    throw_if_interrupted();
  }

  const std::lock_guard lock(mutex_);
  auto found = replies_.extract(ticket.serial);
  if (found.empty()) throw TesterError(peer.absence.empty() ? Interrupted().what() : peer.absence);
  auto& reply = found.mapped();
  if (reply.kind == Kind::reply) return std::move(reply.body);
  const auto message = fmt::format("on {}: {}", peer.host, reply.body);
  if (reply.kind == Kind::unsupported) throw Unsupported(message);
  if (reply.kind == Kind::inconclusive) throw Inconclusive(message);
  throw TesterError(message);
}

void TesterHosts::serve(Loop& loop, const Handlers& handlers) {
  const auto& leader = peers_.at(leading_process);
  const auto has_news = [&] { return !requests_.empty() || leader.has_left; };
  for (;;) {
    loop.run_until([&] { return poll(has_news); }, never);
    std::unique_lock lock(mutex_);
    if (leader.has_left) return;
    auto request = std::move(requests_.front());
    requests_.pop_front();
    lock.unlock();
    const auto reply = reply_to(std::move(request), handlers);
    lock.lock();
    send(leading_process, reply);
  }
}

}  // namespace wireproof
