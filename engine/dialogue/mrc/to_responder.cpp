#include "engine/dialogue/mrc/to_responder.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace wireproof {
namespace {

/// Each small WRITE has a place of this size.
constexpr std::size_t write_spacing = 64;

}  // namespace

const MrcHeard* Replies::last(MrcOpcode opcode) const {
  const MrcHeard* found = nullptr;
  for (const auto& reply : *this) {
    if (reply.is(opcode) && (found == nullptr || reply.received_bytes >= found->received_bytes))
      found = &reply;
  }
  return found;
}

const MrcHeard* Replies::nak() const {
  const auto found = std::ranges::find_if(*this, &MrcHeaders::is_nak);
  return found == end() ? nullptr : &*found;
}

bool Replies::acknowledge(Psn psn, const MrcReadings& readings) const {
  return std::ranges::any_of(*this, [&](const MrcHeard& reply) {
    if (reply.is(MrcOpcode::ack)) return !reply.is_nak() && reply.psn - psn >= 0;
    if (!reply.is(MrcOpcode::sack)) return false;
    const auto bit = psn - reply.bitmap_base();
    const bool is_set = bit >= 0 && bit < static_cast<int>(sack_bits) &&
                        (readings.bitmap(reply.bitmap) >> bit & 1) != 0;
    return reply.cack - psn >= 0 || is_set || (!reply.answers_probe && reply.trigger() == psn);
  });
}

std::string Replies::text() const {
  std::vector<std::string> parts;
  for (auto i = size() - std::min<std::size_t>(size(), 3); i < size(); ++i)
    parts.push_back(describe((*this)[i]));
  return empty() ? "no reply"
                 : fmt::format("{}{}", size() > 3 ? "...; " : "", fmt::join(parts, "; "));
}

MrcDatagram ToResponder::on_path(const MrcHeaders& headers, std::int64_t index,
                                 std::uint8_t dscp) const {
  const auto path = static_cast<std::uint16_t>(index & 0xff);
  return own().addressed(
      headers,
      {path % t.link.ports.size(), static_cast<std::uint16_t>(0xd000 + path), 0xa0100U + path},
      dscp);
}

MrcDatagram ToResponder::write(std::int64_t index, std::size_t size) const {
  const auto first_msn = t.settings.readings.other(Disputed::first_msn) ? 0 : 1;
  auto packet = on_path({.opcode = MrcOpcode::write_only,
                         .ack_request = true,
                         .psn = psn(index),
                         .msn = static_cast<std::uint16_t>(first_msn + index),
                         .reth = {handle.address + index * write_spacing % shape.memory,
                                  handle.r_key, static_cast<std::uint32_t>(size)}},
                        index, t.link.peer.profile.data_dscp);
  packet.payload = memory_pattern(static_cast<std::uint32_t>(1000 + index), size);
  return packet;
}

MrcDatagram ToResponder::write_immediate(std::int64_t index, std::uint16_t number) const {
  auto packet = write(index);
  packet.opcode = MrcOpcode::write_only_immediate;
  packet.rqmsn = write(number).msn;
  packet.immediate = 100U + number;
  return packet;
}

std::vector<MrcDatagram> ToResponder::message(std::int64_t first, std::size_t packets,
                                              std::uint16_t number) const {
  std::vector<MrcDatagram> all;
  for (std::size_t i = 0; i < packets; ++i) {
    const auto index = first + static_cast<std::int64_t>(i);
    auto& packet = all.emplace_back(without_ar(write(index, settings.pmtu)));
    packet.opcode = write_opcode(i == 0, i + 1 == packets, false);
    packet.msn = write(number).msn;
    packet.reth = {handle.address + index * settings.pmtu, handle.r_key,
                   static_cast<std::uint32_t>(packets * settings.pmtu)};
  }
  return all;
}

MrcDatagram ToResponder::probe(std::uint16_t id) const {
  return on_path({.opcode = MrcOpcode::probe,
                  .source_id = static_cast<std::uint16_t>(own_qp),
                  .destination_id = static_cast<std::uint16_t>(handle.number),
                  .probe_id = id},
                 id, t.link.peer.profile.data_dscp);
}

MrcDatagram ToResponder::endpoint_request(EndpointOp op, std::uint16_t id) const {
  const auto& profile = t.link.peer.profile;
  const bool is_status = op == EndpointOp::port_status;
  auto request = on_path({.opcode = MrcOpcode::endpoint_request,
                          .psn = Psn(id),
                          .op = op,
                          .port_mask = is_status ? ~0U : 0},
                         id, is_status ? profile.control_dscp : profile.data_dscp);
  request.qp = endpoint_qp;
  return request;
}

Replies ToResponder::collect(bool expects_reply) {
  if (expects_reply) t.await([&] { return !box.feedback.empty(); });
  // A NIC that never falls quiet cannot hold the case up.
  for (std::size_t heard = SIZE_MAX, turn = 0; heard != box.feedback.size() && turn < 10; ++turn) {
    heard = box.feedback.size();
    t.pause();
  }
  Replies replies{{box.feedback.begin(), box.feedback.end()}};
  box.feedback.clear();
  return replies;
}

Replies ToResponder::exchange(const std::vector<MrcDatagram>& packets, std::optional<Trim> trim) {
  for (const auto& packet : packets) t.link.send(packet, trim);
  return collect(true);
}

Replies ToResponder::offer(const std::vector<MrcDatagram>& packets, std::optional<Trim> trim) {
  for (const auto& packet : packets) t.link.send(packet, trim);
  return collect(false);
}

MrcHeard ToResponder::sack_for(const std::vector<MrcDatagram>& packets) {
  const auto replies = exchange(packets);
  const auto* sack = replies.last(MrcOpcode::sack);
  if (sack == nullptr)
    throw Inconclusive(
        fmt::format("a SACK is needed, and {} drew {}", describe(packets.back()), replies.text()));
  return *sack;
}

MrcHeard ToResponder::state() { return sack_for({probe(++probes_)}); }

void ToResponder::expect_accepted(const Requirement& rule,
                                  const std::vector<MrcDatagram>& packets) {
  auto replies = exchange(packets);
  const auto is_acknowledged = [&](const MrcDatagram& packet) {
    return replies.acknowledge(packet.psn, t.readings());
  };
  const bool accepted = replies.nak() == nullptr && std::ranges::all_of(packets, is_acknowledged);
  require(rule, accepted,
          packets.size() == 1 ? describe(packets[0]) + " to be acknowledged"
                              : "every packet to be acknowledged",
          replies.text());
}

void ToResponder::expect_nak(const Requirement& rule, const std::vector<MrcDatagram>& packets,
                             std::uint8_t syndrome) {
  const auto replies = exchange(packets);
  const auto* nak = replies.nak();
  require(rule, nak != nullptr && nak->aeth.syndrome == syndrome,
          fmt::format("NAK {:#04x}", syndrome), nak != nullptr ? describe(*nak) : replies.text(),
          nak);
}

void ToResponder::expect_ended(const Requirement& rule, std::int64_t next_index) {
  const auto replies = offer({write(next_index)});
  const auto is_ack = [&](const MrcHeard& reply) {
    return reply.is(MrcOpcode::ack) && !reply.is_nak() && reply.psn - psn(next_index) >= 0;
  };
  require(rule, std::ranges::none_of(replies, is_ack), "no ACK after the NAK", replies.text());
}

void ToResponder::expect_placed(const Requirement& rule, const std::vector<MrcDatagram>& packets) {
  if (!t.has_host()) return;
  const auto is_placed = [&](const MrcDatagram& packet) {
    const auto offset = static_cast<std::uint32_t>(packet.reth.virtual_address - handle.address);
    return memory(offset, static_cast<std::uint32_t>(packet.payload.size())) == packet.payload;
  };
  const auto wrong = std::ranges::find_if_not(packets, is_placed);
  require(rule, wrong == packets.end(), "each payload at its address",
          wrong == packets.end() ? "so it is" : "the memory lacks that of " + describe(*wrong));
}

void ToResponder::expect_untouched(const Requirement& rule) {
  if (!t.has_host()) return;
  const auto same = t.site.host.compare({handle.number, 0, shape.memory}, shape.seed);
  require(
      rule, same == shape.memory, "untouched memory",
      same == shape.memory ? "so it is" : fmt::format("byte {} of the memory has changed", same));
}

}  // namespace wireproof
