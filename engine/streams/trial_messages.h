#pragma once

#include "engine/streams/host_streams.h"
#include "harness/run/host_messages.h"

// These say how a trial's plan travels to the other tester hosts, and how their logs come back.
namespace wireproof {

/// A stream's protocol by value. The name tells a built-in one, and the rest describes a template.
struct ProtocolDescription {
  std::string name;
  std::uint16_t port = 0;
  std::size_t header_size = 0;
  bool has_icrc = false;
  Buffer fixed;
  std::vector<VaryingField> fields;
};
ProtocolDescription describe_protocol(const StreamProtocol& protocol);

// What these two return lasts as long as the process, and is the same for the same argument.
const StreamProtocol* lasting_protocol(const ProtocolDescription& description);
const char* lasting_text(const std::string& text);

WIREPROOF_SEND_FIELDS(VaryingField, first_bit, bits, first, step, count, per_flow, is_psn)
WIREPROOF_SEND_FIELDS(ProtocolDescription, name, port, header_size, has_icrc, fixed, fields)

template <class Archive>
void serialize(Archive& archive, StreamFormat& format) {
  auto& [protocol, ip, tagged, payload_size, outer_size] = format;
  auto description = describe_protocol(*protocol);
  archive(description, ip, tagged, payload_size, outer_size);
  if constexpr (Archive::is_loading::value) protocol = lasting_protocol(description);
}

WIREPROOF_SEND_BYTES(EthernetHeader)
WIREPROOF_SEND_BYTES(IpAddress)
WIREPROOF_SEND_BYTES(IpHeader)
WIREPROOF_SEND_FIELDS(Srh, segments_left, last_entry, flags, tag, segments, tlvs)
WIREPROOF_SEND_FIELDS(SegmentPacket, ip, srh, payload)
WIREPROOF_SEND_BYTES(DutyCycle)

template <class Archive>
void serialize(Archive& archive, StreamPlan& plan) {
  auto& [id, format, link, ip, tunnel, flows, burst, packets_per_second, seed, phases, start, sizes,
         sharers, turn, share_of_limit, thrift, duty] = plan;
  auto payloads = sizes.varies() ? sizes.payloads() : std::vector<std::size_t>();
  archive(id, format, link, ip, tunnel, flows, burst, packets_per_second, seed, phases, start,
          payloads, sharers, turn, share_of_limit, thrift, duty);
  if (Archive::is_loading::value && !payloads.empty()) sizes = SizeCycle(format, payloads);
}

WIREPROOF_SEND_BYTES(ExpectedHeaders)
WIREPROOF_SEND_FIELDS(PlacedStream, from, to, plan, expected)
WIREPROOF_SEND_FIELDS(TallyRules, delay_threshold, steady, reads_payloads)
WIREPROOF_SEND_FIELDS(TrialPlan, streams, rules)
WIREPROOF_SEND_BYTES(TrialStep)
WIREPROOF_SEND_BYTES(TrialProgress)

WIREPROOF_SEND_FIELDS(SentPhase, first_sequence, packets, lateness, hand_over, backed_up, catch_up)
WIREPROOF_SEND_FIELDS(SendLog, phases, unsent, bunching, queues, offered, jitter, rate_error)

WIREPROOF_SEND_BYTES(Tag)

template <class Archive>
void serialize(Archive& archive, AnomalyNote& note) {
  auto& [kind, tag, expected, damage] = note;
  std::string text = damage;
  archive(kind, tag, expected, text);
  if constexpr (Archive::is_loading::value) damage = lasting_text(text);
}

WIREPROOF_SEND_FIELDS(EvidenceFrame, interface, time, bytes, length, comment, in_capture)
WIREPROOF_SEND_FIELDS(Excerpt, note, frames, culprit)
WIREPROOF_SEND_BYTES(FrameSample)
WIREPROOF_SEND_BYTES(PerHeaderField<FrameSample>)
WIREPROOF_SEND_BYTES(PerHeaderField<std::uint64_t>)
WIREPROOF_SEND_BYTES(FlowTally)
WIREPROOF_SEND_FIELDS(ReceivedPhase, flows, late, unreadable, misaddressed, changed, marked,
                      first_arrival, last_arrival, last_anomaly, longest_delay, slack)
WIREPROOF_SEND_FIELDS(ReceiveLog, phases, latency_at_most, latency_at_least, arrived_by_size,
                      delivered, excerpts, latest, first_changed, first_marked, frames, split_flow)

WIREPROOF_SEND_BYTES(ReturnedError)
WIREPROOF_SEND_BYTES(Strays)
WIREPROOF_SEND_FIELDS(PortLog, errors, strays, first_stray)
WIREPROOF_SEND_FIELDS(PortReport::Sent, stream_id, log)
WIREPROOF_SEND_FIELDS(PortReport::Received, stream_id, log)
WIREPROOF_SEND_FIELDS(PortReport, sent, received, queues, lost_link)

}  // namespace wireproof
