#include "checkers/capture/capture_checker.h"

#include <fmt/format.h>

#include "checkers/capture/lookalikes.h"
#include "harness/base/count_text.h"
#include "harness/wire/tunnels/tunnels.h"

namespace wireproof {
namespace {

constexpr std::string_view out_of_reach = "RoCE seems to lie inside headers that cannot be opened";
constexpr std::string_view of_unknown_link =
    "the link type is not Ethernet, Linux cooked or raw IP";

/// A hop between two sights of a packet may have damaged it, and the second must then be judged.
bool shows_damage(const NetworkPacket& packet, const IpPacket& ip) {
  if (!header_checksum_ok(ip) && load<std::uint16_t>(ip.bytes, ipv4_checksum_offset) != 0)
    return true;
  const auto view = decode_roce(packet.type, packet.payload);
  return view && view->icrc_known && !view->icrc_ok();
}

template <class Checker>
void add_figures(const Checker& checker, CaseResult& result) {
  for (const auto& [name, figure] : checker.metrics()) {
    const auto [kept, is_new] = result.metrics.emplace(name, figure);
    if (!is_new) kept->second.value += figure.value;
  }
  for (const auto& note : checker.notes()) result.notes.push_back(note);
}

}  // namespace

CaptureChecker::CaptureChecker(const CaptureFacts& facts)
    : switching_(facts.speed),
      roce_(facts.roce),
      mrc_(roce_.trail(), facts.mrc),
      others_(facts.places),
      ifa_protocol_(facts.ifa_protocol) {}

CaptureChecker::Fate CaptureChecker::leave_unjudged(std::string_view reason) {
  ++unjudged_[reason];
  return unjudged;
}

void CaptureChecker::add(const CapturedFrame& frame) {
  ++number_;
  time_ = Time(frame.time);
  end_ = std::max(end_, time_);
  auto packet = open_link(frame.link, frame.bytes, frame.cut());
  auto fate = other;
  if (packet) {
    packet->interface = mix_in(mix_in(1, packet->interface), frame.interface);
    fate = add_packet(*packet);
  } else if (frame.link == LinkType::unknown) {
    fate = leave_unjudged(of_unknown_link);
  } else if (frame.cut() != 0) {
    fate = leave_unjudged(headers_are_cut);
  }
  ++frames_[fate];
}

CaptureChecker::Fate CaptureChecker::add_packet(NetworkPacket& packet) {
  if (!open_tunnels(packet) && packet.is_snapped()) return leave_unjudged(headers_are_cut);
  IpPacket ip;
  const bool is_ip = decode_ip_into(ip, packet.type, packet.payload);
  if (is_ip && is_stray_datagram(packet, ip)) return stray;
  const auto network = Tenants::network_of(packet);
  const bool may_be_copy = is_ip && !packet.is_sample;
  const auto [kind, first_network, was_damaged] = may_be_copy
                                                      ? copies_.classify(packet, ip, network, time_)
                                                      : CopyFilter::Sighting{.network = network};
  if (is_ip) packet.tenant = tenants_.tenant_of(ip, first_network);
  if (kind != CopyFilter::Kind::original && (was_damaged || !shows_damage(packet, ip))) {
    switching_.add(number_, time_, packet, /*is_copy=*/true);
    if (kind == CopyFilter::Kind::marked_copy) roce_.add_mark(packet);
    return copy;
  }
  const auto damaged_before = roce_.damaged_packets() + mrc_.damaged_packets();
  const bool is_switching = switching_.add(number_, time_, packet);
  const bool is_transport = mrc_.add(number_, time_, packet) || roce_.add(number_, time_, packet) ||
                            others_.add(number_, time_, packet) != nullptr;
  const bool is_damaged = roce_.damaged_packets() + mrc_.damaged_packets() != damaged_before;
  if (is_damaged && may_be_copy && kind == CopyFilter::Kind::original) copies_.note_damage();
  if (is_switching || is_transport) {
    ++packets_;
    if (packet.is_sample) ++samples_;
  }
  const auto fate = is_transport ? judged : add_unknown(packet);
  return is_switching ? std::max(fate, judged) : fate;
}

CaptureChecker::Fate CaptureChecker::add_unknown(const NetworkPacket& packet) {
  if (const auto datagram = packet.is_sample ? std::nullopt : decode_sflow(packet))
    return add_samples(*datagram);
  if (const auto ifa = decode_ifa(packet, ifa_protocol_)) return add_ifa(packet, *ifa);
  if (is_cut_before_transport(packet)) return leave_unjudged(headers_are_cut);
  return hides_transport(packet) ? leave_unjudged(out_of_reach) : other;
}

CaptureChecker::Fate CaptureChecker::add_ifa(const NetworkPacket& packet, const IfaPacket& ifa) {
  if (ifa.is_cut) return leave_unjudged(headers_are_cut);
  if (auto inside = ifa_.add(number_, time_, packet, ifa)) return add_packet(*inside);
  ++packets_;
  // The IFA checker has warned of RoCE that it holds back. The other transports are not opened.
  const NetworkPacket original{
      .type = packet.type, .payload = ifa.original, .most_cut = unknown_cut};
  const bool is_roce = decode_roce(original.type, original.payload).has_value();
  return !is_roce && hides_transport(original) ? leave_unjudged(out_of_reach) : judged;
}

CaptureChecker::Fate CaptureChecker::add_samples(const SflowDatagram& datagram) {
  auto fate = other;
  if (datagram.is_cut) fate = leave_unjudged("an sFlow datagram ends within its samples");
  for (const auto& [link, bytes, snapped] : datagram.frames()) {
    auto sample = open_link(link, bytes, snapped || datagram.is_cut ? unknown_cut : 0);
    if (!sample) {
      fate = leave_unjudged(link == LinkType::unknown ? of_unknown_link : headers_are_cut);
      continue;
    }
    sample->is_sample = true;
    fate = std::max(fate, add_packet(*sample));
  }
  return fate;
}

void CaptureChecker::add_findings(CaseResult& result, Evidence& evidence) {
  result.metrics = switching_.metrics();
  std::vector<CitedFinding> findings;
  if (roce_.totals().frames != 0) {
    roce_.skip_unchecked();
    findings = roce_.finish(end_);
    add_figures(roce_, result);
  }
  if (mrc_.totals().frames != 0) {
    for (auto& finding : mrc_.finish(end_)) findings.push_back(std::move(finding));
    add_figures(mrc_, result);
  }
  publish(findings, FrameNumbers::of_capture, result, evidence);
  publish(switching_.findings(), FrameNumbers::of_capture, result, evidence);
  publish(ifa_.findings(), FrameNumbers::of_capture, result, evidence);
  add_figures(ifa_, result);

  auto& connections = roce_.connections();
  connections.merge(mrc_.connections());
  connections.merge(others_.connections);
  connections.publish(result);
}

void CaptureChecker::account_for_frames(CaseResult& result) {
  std::uint64_t taken_and_unjudged = 0;
  for (const auto* of_checker :
       {&roce_.unjudged(), &mrc_.unjudged(), &std::as_const(others_.unjudged)}) {
    for (const auto& [reason, count] : *of_checker) {
      unjudged_[reason] += count;
      taken_and_unjudged += count;
    }
  }
  const auto moved = std::min(taken_and_unjudged, frames_[judged]);
  frames_[judged] -= moved;
  frames_[unjudged] += moved;
  const auto of_vendors = std::min(roce_.packets_of_vendors(), frames_[judged]);
  frames_[judged] -= of_vendors;
  frames_[other] += of_vendors;
  std::vector parts{fmt::format("{} of {} frames were judged", frames_[judged], number_)};
  for (const auto& [fate, words] :
       {std::pair(copy, "second copies from a mirror, a bond or another interface"),
        {stray, "other protocols' datagrams to RoCE's port"},
        {other, "other protocols"},
        {unjudged, "could not be judged"}}) {
    if (frames_[fate] != 0) parts.push_back(fmt::format("{}: {}", words, frames_[fate]));
  }
  result.notes.insert(result.notes.begin(), fmt::format("{}.", fmt::join(parts, "; ")));
  result.metrics["frames"] = {static_cast<double>(packets_), "packets"};
  result.metrics["frames-read"] = {static_cast<double>(number_), "packets"};
  result.metrics["frames-unjudged"] = {static_cast<double>(frames_[unjudged]), "packets"};
  for (const auto& [reason, count] : unjudged_)
    result.conclude(Verdict::inconclusive, unjudged_text(reason, count));
}

Totals CaptureChecker::finish(CaseResult& result, Evidence& evidence) {
  auto totals = others_.finish(result, evidence);
  add_findings(result, evidence);
  totals += roce_.totals();
  totals += mrc_.totals();
  totals.frames = packets_;
  account_for_frames(result);
  result.main_metrics = {"frames", "retransmitted", "naks", "recovery",
                         "srv6",   "pauses",        "ifa",  "ifa-hop-latency"};
  if (samples_ != 0) {
    result.notes.push_back(fmt::format(
        "{}, of which only the framing is judged.",
        count_text(samples_, "packet is an sFlow sample", "packets are sFlow samples")));
  }
  if (samples_ == packets_) {
    totals = {.frames = packets_};
    for (const auto* name : {"retransmitted", "naks", "resends-after-nak", "resends-unasked"})
      result.metrics.erase(name);
  }
  if (result.verdict != Verdict::skip) return totals;
  result.reason = "no rule applies to the capture's packets";
  if (packets_ == 0)
    result.reason = fmt::format("the capture has {}, and none is of a protocol that 'check' knows",
                                count_text(number_, "frame"));
  return totals;
}

}  // namespace wireproof
