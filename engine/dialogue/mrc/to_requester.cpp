#include "engine/dialogue/mrc/to_requester.h"

#include <fmt/core.h>

namespace wireproof {

std::vector<const MrcHeard*> ToRequester::copies(std::int64_t index) const {
  std::vector<const MrcHeard*> found;
  for (const auto& packet : box.data) {
    if (index_of(packet) == index) found.push_back(&packet);
  }
  return found;
}

const MrcHeard* ToRequester::await_copy(std::int64_t index, std::size_t count,
                                        Duration patience) const {
  std::size_t looked_at = 0;
  const MrcHeard* found = nullptr;
  auto left = count;
  t.await(
      [&] {
        for (; found == nullptr && looked_at < box.data.size(); ++looked_at) {
          if (index_of(box.data[looked_at]) == index && --left == 0) found = &box.data[looked_at];
        }
        return found != nullptr;
      },
      patience);
  if (left == count)
    throw Inconclusive(fmt::format("the NIC did not send packet {} of what was posted", index));
  return found;
}

std::int64_t ToRequester::highest_index() const {
  std::int64_t highest = -1;
  for (const auto& packet : box.data) highest = std::max(highest, index_of(packet));
  return highest;
}

void ToRequester::await_standstill() const {
  await_copy(0, 1);
  for (std::int64_t before = -1; before != highest_index(); t.pause()) before = highest_index();
}

void ToRequester::post_work(const Work& work) {
  open_work_ += work.count;
  extent_ = std::max(extent_, work.offset + work.size * work.count);
  bytes_ += std::uint64_t{work.size} * work.count;
  post(work);
}

void ToRequester::post_packets(std::uint32_t packets) {
  post_work({.size = std::min(packets * settings.pmtu, shape.memory)});
}

/// What is wrong with the transfer, or "".
std::string ToRequester::shortfall(Duration patience) {
  // A long transfer may take any time, as long as it goes on.
  for (auto placed = UINT64_MAX; placed != own().events.placed_bytes;) {
    placed = own().events.placed_bytes;
    if (t.await([&] { return own().events.placed_bytes >= bytes_; }, patience)) break;
  }
  if (own().events.placed_bytes < bytes_)
    return fmt::format("only {} of {} bytes arrived", own().events.placed_bytes, bytes_);
  if (!t.has_host()) return "";
  t.loop.ask_until([&] { return completions().size() >= open_work_; },
                   t.settings.reply_timeout + patience, 1ms);
  const auto done = take_completions();
  for (const auto& one : done) {
    if (one.status != Status::success)
      return fmt::format("a work request ended with: {}", name(one.status));
  }
  if (done.size() != std::exchange(open_work_, 0))
    return fmt::format("all the data arrived, and {} work requests completed", done.size());
  const auto same = agreeing_bytes(Bytes(own().memory).first(extent_), shape.seed);
  return same == extent_ ? "" : fmt::format("byte {} of what arrived is wrong", same);
}

void ToRequester::expect_done(const Requirement& rule, Duration patience) {
  const auto fault = shortfall(patience);
  require(rule, fault.empty(), "a transfer that completes with the right data",
          fault.empty() ? "it did" : fault);
}

void ToRequester::finish(Duration patience) {
  if (const auto fault = shortfall(patience); !fault.empty())
    throw Inconclusive("a transfer that the case needs went wrong: " + fault);
}

void ToRequester::send_nack(const MrcDatagram& packet, NackReason reason) const {
  MrcHeaders nack{.opcode = MrcOpcode::nack,
                  .retransmit = packet.retransmit,
                  .psn = packet.psn,
                  .entropy = t.readings().entropy(packet.source_port, packet.ip.flow_label),
                  .cc_type = 2,
                  .reason = reason,
                  .nack_psn = packet.psn};
  t.readings().set_ids(nack, handle.number, own_qp);
  auto datagram = own().addressed(nack, own().way_back(packet), t.link.peer.profile.control_dscp);
  if (nack.is_trim_nack()) datagram.udp_length = packet.udp_length;
  t.link.send(datagram);
}

void ToRequester::send_nak(const MrcDatagram& packet, std::uint8_t syndrome) const {
  t.link.send(own().addressed({.opcode = MrcOpcode::ack, .psn = packet.psn, .aeth = {syndrome}},
                              own().way_back(packet), t.link.peer.profile.control_dscp));
}

void ToRequester::feign_trim(MrcDatagram& packet, bool last_hop) const {
  const auto& profile = t.link.peer.profile;
  packet.outer().dscp = (last_hop ? profile.last_hop_dscp : profile.trimmed_dscp).value();
}

}  // namespace wireproof
