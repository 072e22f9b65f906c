#include "engine/peers/switchboard.h"

namespace wireproof {
namespace {

/// For so long a port makes up for a poll that came late.
constexpr Duration switchboard_catch_up = 1ms;

constexpr int most_bursts_read = 4;

}  // namespace

Switchboard::~Switchboard() {
  for (const auto& host : hosts_) {
    for (std::size_t plane = 0; plane < host.ports.size(); ++plane)
      host.ports.port(plane).on_arrival({});
  }
}

std::size_t Switchboard::add(const std::vector<const PortConfig*>& ports, const IpAddress& peer,
                             double load) {
  auto& host = hosts_.emplace_back(Host{PacedPorts(context_, ports, load)});
  host.ports.resolve(peer);

  return hosts_.size() - 1;
}

void Switchboard::connect(std::size_t number, Speaker& speaker) {
  auto& host = hosts_[number];
  host.speaker = &speaker;
  host.ports.reset_losses();
  for (std::size_t plane = 0; plane < host.ports.size(); ++plane) {
    ports_tell_ =
        host.ports.port(plane).on_arrival([this, number] { wake(number); }) && ports_tell_;
  }
  wake(number);
}

void Switchboard::schedule(std::size_t host, Time due) {
  auto& planned = hosts_[host].due;
  if (due >= planned) return;
  agenda_.erase({planned, host});
  agenda_.emplace(planned = due, host);
}

Time Switchboard::serve(Host& host, Time now) {
  // A timer must not run out while its answer is waiting to be read, but the answers to a sender
  // that never pauses must leave too.
  const auto take = [&](std::size_t plane, const RxFrame& frame) {
    host.speaker->take(plane, frame);
  };
  for (int bursts = 0; host.ports.read(take) && ++bursts < most_bursts_read;) behind_since_ = now;
  const auto clear = host.ports.flush();
  const auto due = fill(host, clear, now);
  return host.ports.flush() == host.ports.all_planes()
             ? due
             : std::min(due, (behind_since_ = now) + 10us);
}

Time Switchboard::fill(Host& host, unsigned clear, Time now) {
  const auto catch_up = ports_tell_ ? 0s : switchboard_catch_up;
  for (std::size_t sent = 0; sent < burst_size; ++sent) {
    auto due = never;
    const auto ready = host.ports.ready(clear, now, due);
    auto outgoing = ready != 0 ? host.speaker->next(ready, now) : std::nullopt;
    if (!outgoing)
      return ready != 0 && host.speaker->timer() > now ? std::min(due, host.speaker->timer()) : due;
    host.ports.charge(outgoing->plane, outgoing->frame.size() + outgoing->left_out, now - catch_up);
    host.ports.queue(outgoing->plane, std::move(outgoing->frame));
  }
  return behind_since_ = now;
}

void Switchboard::begin() {
  for (const auto& host : hosts_) {
    for (std::size_t plane = 0; plane < host.ports.size(); ++plane)
      host.ports.port(plane).queue(0).attach_thread();
  }
}

void Switchboard::end() {
  for (const auto& host : hosts_) {
    for (std::size_t plane = 0; plane < host.ports.size(); ++plane)
      host.ports.port(plane).queue(0).detach_thread();
  }
}

Time Switchboard::poll() {
  const auto now = loop_.now();
  if (behind_since_ != never) {
    stalled_ += now - std::exchange(behind_since_, never);
  } else if (!agenda_.empty()) {
    stalled_ += std::max(now - agenda_.begin()->first - switchboard_catch_up, Duration());
  }
  for (std::size_t host = 0; host < hosts_.size() && !ports_tell_; ++host) schedule(host, now);
  for (auto turns = agenda_.size(); turns != 0 && agenda_.begin()->first <= now; --turns) {
    const auto number = agenda_.begin()->second;
    agenda_.erase(agenda_.begin());
    hosts_[number].due = never;
    // One that has more goes to the back.
    schedule(number, std::max(serve(hosts_[number], now), now + 1ns));
  }
  return agenda_.empty() ? never : std::max(agenda_.begin()->first, now + 1ns);
}

std::uint64_t Switchboard::own_losses() const {
  std::uint64_t lost = 0;
  for (const auto& host : hosts_) lost += host.ports.own_losses();
  return lost;
}

}  // namespace wireproof
