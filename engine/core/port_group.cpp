#include "engine/core/port_group.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/wire/ip/ip.h"
#include "harness/wire/roce/hollow.h"

namespace wireproof {
namespace {

/// An endpoint has at most eight planes, and a case on a switch uses fewer ports than that.
constexpr std::size_t most_ports = 8;
constexpr std::size_t most_waiting_frames = 16384;
/// A port that refuses frames twice within this time is taken to have been full in between.
constexpr Duration longest_gap_between_refusals = 1ms;
/// A port that withholds a frame for longer than this is not waited for.
constexpr Duration longest_withholding = 2s;
/// RFC 4443 §2.1: the ICMPv6 types below this one are errors.
constexpr std::uint8_t first_informational_type = 128;

}  // namespace

PortGroup::PortGroup(Attempt& attempt, const std::vector<const PortConfig*>& ports, Role role,
                     Reach reach, const QueueShare& share)
    : attempt_(attempt), role_(role), thread_(share.thread) {
  const auto& rig = attempt.rig;
  if (ports.size() > most_ports) throw Unsupported("an endpoint has more than 8 ports");
  for (const auto* config : ports) {
    if (reach == Reach::own_host && !config->is_on_this_host()) throw lack_of_own_port(*config);
  }
  for (const auto* config : ports) rig.await_link(*config);
  for (const auto* config : ports) {
    auto neighbour = rig.neighbour(*config);
    if (role == Role::one_host) {
      for (const auto& [version, addressing] : ports.front()->ip)
        neighbour.addresses.push_back(addressing.address.address);
    }
    Member member{.config = config,
                  .port = &rig.port(*config),
                  .sending_queue = &rig.port(*config).probe_queue(share.index),
                  .log = attempt.recorder.log(*config, share.index),
                  .link = {.source = neighbour.mac, .vlan = neighbour.vlan}};
    const auto answers = role == Role::transparent ? std::nullopt : std::optional(neighbour);
    for (auto index = share.index; index < config->queues; index += share.count) {
      auto& queue = member.port->probe_queue(index);
      queues_read_.push_back({size(), &queue, QueueReader(queue, answers, member.log)});
    }
    attempt.watch.cover(*config);
    members_.push_back(std::move(member));
  }
  listening_since_ = attempt.loop.now();
}

PortGroup::~PortGroup() {
  for (auto& member : members_) {
    report_dead_link(member);
    const bool is_stuck = member.stuck_since < attempt_.loop.now() - attempt_.watch.patience;
    if (is_stuck && !member.outbox.empty()) {
      attempt_.watch.note_dropped(
          member.outbox.size(), "had frames that the port " + member.config->name + " never took");
    }
    try {
      attempt_.watch.release(*member.config);
    } catch (const TesterError& error) {
      attempt_.watch.note_dropped(1, std::string("may have lost frames unseen: ") + error.what());
    }
  }
}

void PortGroup::attach_thread() {
  for (const auto& each : queues_read_) each.queue->attach_thread();
}

void PortGroup::detach_thread() {
  for (const auto& each : queues_read_) each.queue->detach_thread();
}

void PortGroup::resolve(const IpAddress& destination) {
  for (auto& member : members_) {
    const auto& config = *member.config;
    if (!config.ip.contains(destination.version()))
      throw Unsupported("the port " + config.name + " has no address to reach " +
                        destination.text());
    member.link.destination = attempt_.rig.next_hop(config, destination);
    member.has_next_hop = true;
  }
}

void PortGroup::resolve_paths(IpVersion version, const std::vector<IpAddress>& peers) {
  for (auto& member : members_) {
    const auto& config = *member.config;
    if (!config.ip.contains(version)) {
      throw Unsupported(fmt::format("the port {} has no IPv{} address", config.name,
                                    static_cast<unsigned>(version)));
    }
    if (config.is_routed(version)) {
      if (!member.has_next_hop)
        member.link.destination = attempt_.rig.next_hop(config, beyond_any_subnet(version));
      member.has_next_hop = true;
      continue;
    }
    for (const auto& peer : peers) {
      const auto own = config.ip.find(peer.version());
      if (own == config.ip.end() || !own->second.address.contains(peer)) continue;
      if (own->second.address.address == peer || member.bridged_peers.contains(peer)) continue;
      auto link = member.link;
      link.destination = attempt_.rig.next_hop(config, peer);
      member.bridged_peers[peer] = link;
    }
  }
}

const EthernetHeader& PortGroup::link_to(std::size_t port, const IpAddress& destination) const {
  const auto& member = members_.at(port);
  if (member.has_next_hop) return member.link;
  const auto peer = member.bridged_peers.find(destination);
  if (peer != member.bridged_peers.end()) return peer->second;
  throw Unsupported(fmt::format("it needs routing, and the port {} has no gateway to reach {}",
                                member.config->name, destination.text()));
}

bool PortGroup::read_bursts(const std::function<void(const Burst&)>& take) {
  auto& delays = attempt_.watch.account_of(thread_);
  bool more = false;
  for (auto& [port, queue, reader] : queues_read_) {
    const auto frames = reader.read();
    if (frames.empty()) continue;
    more = more || frames.size() == burst_size;
    const auto& oldest = frames.front();
    delays.note_delay(std::max(oldest.time - oldest.slack, listening_since_), oldest.time);
    take({.port = port, .queue = *queue, .frames = frames});
  }
  return more;
}

/// The group deals with ARP, and with ICMPv6 other than errors. An error is for the case to see.
bool PortGroup::has_answered(Bytes frame) const {
  if (role_ == Role::transparent) return false;
  const auto link = decode_ethernet(frame);
  const auto packet = link ? decode_ip(*link) : std::nullopt;
  return !packet || packet->payload.empty() || packet->payload[0] >= first_informational_type;
}

bool PortGroup::run_until(const std::function<bool()>& condition, Time deadline) const {
  if (attempt_.loop.run_until(condition, deadline)) return true;
  const auto withholds = [&](const Member& member) {
    return member.port->withholds_since() <= deadline;
  };
  const auto has_caught_up = [&] { return std::ranges::none_of(members_, withholds); };
  if (has_caught_up()) return false;
  attempt_.loop.run_for([&] { return condition() || has_caught_up(); }, longest_withholding);
  return condition();
}

void PortGroup::refuse_oversize(std::size_t port) const {
  throw Unsupported("a frame is larger than the MTU of the port " + config(port).name);
}

Buffer* PortGroup::next_in_outbox(Member& member) const {
  if (member.outbox.size() < most_waiting_frames) return &member.outbox.reuse_back();
  attempt_.watch.note_dropped(
      1, "had more frames for the port " + member.config->name + " than it would take");
  return nullptr;
}

void PortGroup::queue(std::size_t port, Bytes frame) {
  auto& member = members_.at(port);
  require_fit(port, frame.size());
  if (auto* kept = next_in_outbox(member)) kept->assign(frame.begin(), frame.end());
}

void PortGroup::send(std::size_t port, Bytes frame) {
  queue(port, frame);
  flush(members_[port]);
}

void PortGroup::send(std::size_t port, std::span<const FrameParts* const> frames) {
  auto& member = members_.at(port);
  for (const auto* frame : frames) require_fit(port, frame->size());
  std::size_t taken = 0;
  if (flush(member)) {
    const auto slots = member.sending_queue->reserve(frames.size());
    for (std::size_t i = 0; i < slots.size(); ++i) {
      slots[i].size = frames[i]->size();
      *slots[i].mark = 0;
      frames[i]->write(slots[i].buffer);
    }
    taken = member.sending_queue->transmit();
    // Only this thread reuses the buffers, so they still hold what was sent.
    for (auto i = first_to_note(member, taken); i < taken; ++i)
      note_sent(member, slots[i].buffer.first(slots[i].size));
  }
  for (const auto* frame : frames.subspan(taken)) {
    auto* kept = next_in_outbox(member);
    if (kept == nullptr) continue;
    kept->resize(frame->size());
    frame->write(*kept);
  }
}

void PortGroup::forward(std::size_t port, PortQueue& from, std::span<const RxFrame> frames) {
  auto& member = members_.at(port);
  const auto taken = flush(member) ? member.sending_queue->forward(from, frames) : 0;
  for (auto i = first_to_note(member, taken); i < taken; ++i) note_sent(member, frames[i].bytes);
  for (const auto& frame : frames.subspan(taken)) queue(port, frame.bytes);
}

bool PortGroup::try_send(std::size_t port, Bytes frame) {
  auto& member = members_.at(port);
  if (!flush(member)) return false;
  if (member.sending_queue->send(frame)) {
    note_sent(member, frame);
    return true;
  }
  if (member.port->link_up()) note_refusal(member);
  return false;
}

/// Unless frames are logged or their bits counted, to note the last is to note them all.
std::size_t PortGroup::first_to_note(const Member& member, std::size_t count) {
  const bool each_counts = member.log != nullptr || member.last_refusal != never;
  return each_counts || count == 0 ? 0 : count - 1;
}

void PortGroup::note_sent(Member& member, Bytes frame) const {
  member.stuck_since = never;
  if (member.log != nullptr) member.log->add(frame, attempt_.loop.now());
  if (member.last_refusal != never)
    member.bits_since_refusal += wire_bits(full_frame_size(frame) + fcs_size);
}

/// Between two refusals a full port takes as much as it sends, which shows its true rate.
void PortGroup::note_refusal(Member& member) const {
  const auto now = attempt_.loop.now();
  const auto line_rate = member.port->speed().bps;
  const bool stayed_full =
      member.last_refusal != never && now - member.last_refusal < longest_gap_between_refusals;
  if (!stayed_full || line_rate <= 0) {
    member.bits_since_refusal = 0;
  } else {
    const auto capacity = to_seconds(now - member.last_refusal) * line_rate;
    const auto unused = capacity - member.bits_since_refusal;
    // A port takes whole frames, so what it took ahead of time is carried over.
    const auto frame_bits = wire_bits(member.config->mtu + link_header_room + fcs_size);
    const auto lost = std::max(unused - frame_bits, 0.0);
    if (lost > 0) attempt_.watch.note_slow_sending(*member.config, from_seconds(lost / line_rate));
    const auto taken_ahead = lost - unused;
    member.bits_since_refusal = std::min(taken_ahead, frame_bits);
  }
  member.last_refusal = now;
}

bool PortGroup::flush(Member& member) {
  auto& outbox = member.outbox;
  auto& queue = *member.sending_queue;
  while (!outbox.empty()) {
    const auto slots = queue.reserve(outbox.size());
    for (std::size_t i = 0; i < slots.size(); ++i) slots[i].hold(outbox[i]);
    const auto taken = queue.transmit();
    for (std::size_t i = 0; i < taken; ++i) {
      note_sent(member, outbox.front());
      outbox.pop_front();
    }
    if (taken != 0) continue;
    if (member.port->link_up()) {
      member.stuck_since = std::min(member.stuck_since, attempt_.loop.now());
      note_refusal(member);
      return false;
    }
    member.lost_without_link += outbox.size();
    outbox.clear();
    // Only the case's thread may ask about the faults, so a packet thread leaves that to the end.
    if (thread_ == nullptr) report_dead_link(member);
  }
  return true;
}

/// A dead link loses what is sent on it. That is the tester's loss unless a fault killed it.
void PortGroup::report_dead_link(Member& member) const {
  const auto lost = std::exchange(member.lost_without_link, 0);
  const auto& config = *member.config;
  if (lost != 0 && !attempt_.faults.disturbed({config.cabled_to, config.interface}))
    attempt_.watch.note_dropped(lost, "port " + config.name + " lost its link");
}

unsigned PortGroup::flush() {
  unsigned clear = 0;
  for (std::size_t number = 0; number < size(); ++number) {
    if (flush(members_[number])) clear |= 1U << number;
  }
  return clear;
}

}  // namespace wireproof
