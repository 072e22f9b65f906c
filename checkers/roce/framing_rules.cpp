#include "checkers/roce/framing_rules.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/spec/roce.h"

namespace wireproof {
namespace {

/// `check_shape` judges every RoCEv2 packet by these.
constexpr std::array rules_of_shape{&roce::ip_header, &roce::lengths, &roce::udp_header};
constexpr std::size_t most_damaged = 64;
/// A sequence NAK within this time of a damaged request is taken to be about it.
constexpr Duration time_to_nak = 100ms;
/// An IPv4 header without options starts with this byte.
constexpr std::uint8_t version_4_ihl_5 = 0x45;
// These tell the work of a packet slicer from a wrong length.
constexpr std::size_t largest_slice = 1518;
constexpr std::size_t slice_variation = 8;
constexpr std::size_t least_sliced_off = 128;
constexpr std::string_view short_or_sliced =
    "the longest frames end before their IP length, which a packet broker or the sender may have "
    "caused; capture whole frames";

}  // namespace

[[gnu::flatten]] bool FramingRules::check_shape(const ObservedRocePacket& packet) {
  const auto& view = packet.view;
  if (!view.udp) return false;
  // The headers of a packet with a bad iCRC need not be those that were sent. But a wrong length,
  // an IP option or a fragment gives one too.
  const bool is_damaged = packet.icrc == IcrcState::bad;
  if (!is_damaged || view.ip_fault != nullptr) {
    packet.check(roce::ip_header, view.ip_fault == nullptr, [&] {
      return RoceFault{.what = view.ip_fault,
                       .certain = !is_damaged || view.ip.bytes[0] != version_4_ihl_5};
    });
  }
  const bool lengths_hold = check_lengths(packet);
  if (is_damaged) return false;
  const bool udp_holds = check_udp(packet, *view.udp);
  if (packet.headers().bth.opcode == Opcode::cnp) {
    check_cnp(packet);
    return false;
  }
  return packet.judged && view.ip_fault == nullptr && lengths_hold && udp_holds;
}

bool FramingRules::check_lengths(const ObservedRocePacket& packet) {
  const auto& view = packet.view;
  if (packet.overruns() && view.length_fault == nullptr) {
    note_overrun(packet);
    return false;
  }
  const bool was_whole =
      view.ip.missing == 0 || (packet.most_cut != unknown_cut && !packet.overruns());
  if (was_whole) largest_whole_ = std::max(largest_whole_, view.ip.bytes.size() + view.ip.missing);
  packet.check(roce::lengths, view.length_fault == nullptr, [&] {
    return RoceFault{.what = view.length_fault, .certain = packet.icrc != IcrcState::bad};
  });
  return view.length_fault == nullptr;
}

void FramingRules::note_overrun(const ObservedRocePacket& packet) {
  if (!packet.judged) return;
  const auto& view = packet.view;
  const auto size = view.ip.bytes.size() + packet.most_cut;
  const auto missing = view.ip.missing - packet.most_cut;
  if (overruns_.count++ == 0) {
    overruns_.size = size;
    overruns_.ends_with_icrc = view.ip.payload.size() >= udp_header_size + bth_size + icrc_size &&
                               stored_icrc(view.ip.bytes) == compute_icrc(view.ip.bytes);
    overruns_.first = packet.breach(
        {fmt::format("has an IP length that runs {} bytes past the end of its frame", missing)});
  }
  overruns_.most_missing = std::max(overruns_.most_missing, missing);
  // A VLAN tag takes its four bytes from the slice.
  if (std::max(size, overruns_.size) - std::min(size, overruns_.size) > slice_variation)
    overruns_.sizes_differ = true;
}

/// A slicer cuts all longer packets to one size, and leaves only shorter ones whole.
bool FramingRules::may_be_sliced() const {
  return !live_ && overruns_.count != 0 && !overruns_.sizes_differ &&
         overruns_.size <= largest_slice && largest_whole_ <= overruns_.size &&
         !overruns_.ends_with_icrc;
}

/// A slicer is certain only if it has cut off more than a sender's wrong length would claim.
std::optional<std::size_t> FramingRules::slice_size() const {
  const bool is_sliced =
      may_be_sliced() && overruns_.count > 1 && overruns_.most_missing >= least_sliced_off;
  return is_sliced ? std::optional(overruns_.size) : std::nullopt;
}

void FramingRules::check_icrc(const ObservedRocePacket& packet) {
  const bool intact = packet.icrc == IcrcState::valid;
  if (!packet.view.udp) {
    packet.check(roce::valid_icrc, intact,
                 [] { return RoceFault{.what = "is RoCEv1 with a bad iCRC", .certain = false}; });
    return;
  }
  if (intact) {
    packet.met(roce::valid_icrc);
    if (!damaged_.empty()) note_recovery(packet);
  } else if (packet.judged) {
    note_damage(packet);
  }
}

void FramingRules::note_damage(const ObservedRocePacket& packet) {
  const auto& bth = packet.headers().bth;
  const auto is_same = [&](const Damaged& earlier) {
    return earlier.key == packet.flow.key && earlier.bth.psn == bth.psn;
  };
  const auto earlier = std::ranges::find_if(damaged_, is_same);
  // Unless a mirror copied it, a packet that is bad twice was sent so.
  if (earlier != damaged_.end() && packet.time - earlier->time > mirror_window)
    earlier->twice = true;
  if (damaged_.size() == most_damaged) record_oldest();
  damaged_.push_back({.key = packet.flow.key,
                      .bth = bth,
                      .time = packet.time,
                      .size = packet.view.ip.bytes.size(),
                      .breach = packet.breach({"has a bad iCRC"})});
}

/// A good copy shows that a packet was taken for lost, and so does a sequence NAK for it. After a
/// NAK for an earlier PSN it is due again. A NAK for a later PSN shows that it was accepted.
void FramingRules::note_recovery(const ObservedRocePacket& packet) {
  const auto& headers = packet.headers();
  const auto& key = packet.flow.key;
  const auto* peer = packet.flow.peer;
  for (auto& earlier : damaged_) {
    const bool was_response = info(earlier.bth.opcode).is_response();
    const auto past = earlier.bth.psn - headers.psn();
    if (earlier.key == key && past == 0 && was_response == headers.kind().is_response())
      earlier.recovered = true;
    // Without a known peer, only the very PSN ties a response to the packet.
    const bool is_of_its_connection = peer != nullptr
                                          ? peer->key == earlier.key
                                          : key.back_to(earlier.key.qp) == earlier.key && past == 0;
    if (was_response || !headers.kind().is_response() || !is_of_its_connection) continue;
    const bool is_sequence_nak = headers.is_nak() && headers.aeth.syndrome == psn_sequence_error;
    const bool asks = is_sequence_nak && packet.time - earlier.time < time_to_nak;
    if (asks && past == 0) earlier.recovered = true;
    if (asks || past <= 0) earlier.awaits_resend = past > 0;
  }
}

void FramingRules::record_oldest() {
  auto oldest = std::move(damaged_.front());
  damaged_.pop_front();
  // A slicer that adds a new FCS puts it in the place of an iCRC that it has only just cut off.
  const auto slice = slice_size();
  if (slice && oldest.size + fcs_size > *slice) return;
  const bool on_its_way = (oldest.recovered || oldest.awaits_resend) && !oldest.twice;
  if (on_its_way)
    oldest.breach.text += ", and was recovered as a loss: it was probably damaged on its way";
  book_.broken(roce::valid_icrc, on_its_way ? Verdict::warn : Verdict::fail, oldest.breach);
}

void FramingRules::finish(Unjudged& unjudged) {
  for (const auto* rule : rules_of_shape) {
    if (lawful_repeats_ != 0) book_.met(*rule, lawful_repeats_);
  }
  if (has_cut_frames_) book_.skip(roce::valid_icrc, "the frames are cut short");
  while (!damaged_.empty()) record_oldest();
  if (slice_size()) return;
  if (may_be_sliced()) {
    unjudged[short_or_sliced] = overruns_.count;
    return;
  }
  for (std::uint64_t i = 0; i < overruns_.count; ++i)
    book_.broken(roce::lengths, Verdict::fail, i == 0 ? overruns_.first : Breach());
}

/// IBTA A17.3.2.1, A17.3.2.4: a connection keeps one source port, and its checksum is 0 or right.
/// Returns whether that holds, whatever the payload is.
bool FramingRules::check_udp(const ObservedRocePacket& packet, const UdpHeader& udp) {
  const auto& ip = packet.view.ip;
  auto& port = packet.flow.source_port;
  const auto service = service_of(packet.headers().bth.opcode);
  const bool connected = service == Service::rc || service == Service::uc;
  const bool same_port = !connected || !port || port == udp.source_port;
  const bool has_sum = udp.checksum != 0 && packet.view.icrc_known;
  const bool summed = !has_sum || transport_sum(ip.header, ip.payload) == 0xffff;
  packet.check(roce::udp_header, same_port && summed, [&] {
    return RoceFault{summed
                         ? fmt::format("has the source port {}, where its queue pair had used {}",
                                       udp.source_port, *port)
                         : fmt::format("has a wrong UDP checksum, {:#06x}", udp.checksum)};
  });
  if (connected) port = udp.source_port;
  return same_port && !has_sum;
}

/// IBTA CA17-44 gives the form of a CNP.
void FramingRules::check_cnp(const ObservedRocePacket& packet) {
  const auto& bth = packet.headers().bth;
  const bool formed = packet.view.payload_size == cnp_body_size && bth.psn == Psn(0) &&
                      !bth.solicited && !bth.mig_req;
  const bool blank = std::ranges::all_of(packet.view.payload, [](auto byte) { return byte == 0; });
  packet.check(roce::sends_cnps, formed && blank, [&] {
    // Vendors' own congestion control uses the reserved bytes.
    return formed ? RoceFault{.what = "has reserved bytes that are not 0", .certain = false}
                  : RoceFault{"should have PSN, SE and MigReq 0, and 16 reserved bytes"};
  });
}

}  // namespace wireproof
