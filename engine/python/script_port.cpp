#include "engine/python/script_port.h"

#include <fmt/format.h>

namespace wireproof {
namespace {

constexpr std::size_t most_unread = 20'000;
constexpr std::size_t trail_length = 32;

}  // namespace

ScriptPort::ScriptPort(CaseContext& context, const PortConfig& port,
                       std::deque<EvidenceFrame>& trail)
    : rig_(context.rig), group_(context, {&port}, true), trail_(trail) {
  rig_.await_link(port);
  before_ = group_.port(0).settle();
}

Buffer ScriptPort::bare_frame(const IpAddress& destination) {
  if (!links_.contains(destination)) {
    group_.resolve(destination);
    links_[destination] = group_.link(0);
  }
  const auto version = destination.version();
  const IpHeader ip{config().ip.at(version).address.address, destination};
  return encode_ethernet(links_[destination], ether_type(version), encode_ip(ip, {}));
}

Time ScriptPort::send(Buffer frame) {
  frame.resize(std::max(frame.size(), shortest_frame));
  const auto sent = rig_.loop->now();
  remember({config().name, sent, frame, frame.size(), "sent"});
  group_.send(0, std::move(frame));
  if (!rig_.loop->run_for([&] { return group_.flush() != 0; }, 10s))
    throw Inconclusive("the port " + config().name + " takes no frames");
  return sent;
}

std::optional<EvidenceFrame> ScriptPort::receive(Time deadline) {
  if (!rig_.loop->run_until([&] { return !inbox_.empty(); }, deadline)) return std::nullopt;
  if (inbox_.front().time > deadline) return std::nullopt;
  auto frame = std::move(inbox_.front());
  inbox_.pop_front();
  return frame;
}

void ScriptPort::remember(EvidenceFrame frame) {
  trail_.push_back(std::move(frame));
  if (trail_.size() > trail_length) trail_.pop_front();
}

Time ScriptPort::poll() {
  const bool more = group_.read([&](std::size_t /*plane*/, const RxFrame& frame) {
    const EvidenceFrame kept{
        config().name, frame.time, {frame.bytes.begin(), frame.bytes.end()}, frame.bytes.size()};
    remember(kept);
    inbox_.size() < most_unread ? inbox_.push_back(kept) : void(++overflow_);
  });
  return more || group_.flush() == 0 ? Time::min() : never;
}

std::string ScriptPort::shortfall() {
  const auto after = group_.port(0).settle();
  const auto lost = overflow_ + after.unread - before_.unread + after.unsent - before_.unsent;
  return lost == 0 ? "" : fmt::format("the tester port {} lost {} frames", config().name, lost);
}

}  // namespace wireproof
