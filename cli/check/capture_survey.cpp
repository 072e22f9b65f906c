#include "cli/check/capture_survey.h"

#include <algorithm>

#include "checkers/capture/copy_filter.h"
#include "checkers/rules/flow_key.h"
#include "harness/base/errors.h"
#include "harness/ports/capture_file.h"
#include "harness/wire/mrc/mrc_datagram.h"
#include "harness/wire/neighbours/uet.h"
#include "harness/wire/neighbours/unified_bus.h"
#include "harness/wire/neighbours/veroce.h"
#include "harness/wire/portals/portals.h"
#include "harness/wire/roce/roce_packet.h"
#include "harness/wire/tunnels/tunnels.h"

namespace wireproof {
namespace {

constexpr std::size_t packets_described = 4096;
constexpr std::size_t most_paths = 65536;
constexpr std::size_t fewest_shared_packets = 3;
constexpr std::uint16_t lowest_transport_port = 1024;
/// No fabric takes longer than this to answer the quickest of many requests.
constexpr Duration longest_quickest_answer = 1s;
/// A clock is set so that the quickest response follows its request by this much.
constexpr Duration least_answer_time = 1us;

bool is_multicast(const IpAddress& address) {
  const auto first = address.bytes()[0];
  return address.version() == IpVersion::v4 ? first >= 224 : first == 0xff;
}

/// Says which number a packet asks to have acknowledged, and which it acknowledges.
struct Numbers {
  std::optional<std::uint64_t> sent;
  std::optional<std::uint64_t> answered;
};

Numbers numbers_if(bool sends, bool answers, std::uint64_t number) {
  return {sends ? std::optional(number) : std::nullopt,
          answers ? std::optional(number) : std::nullopt};
}

Numbers numbers_of(const MrcView& mrc) {
  // Probes and endpoint requests have ids of their own, which are kept apart from the PSNs.
  constexpr std::uint64_t of_probes = 1UL << 32;
  constexpr std::uint64_t of_endpoints = 2UL << 32;
  if (mrc.is(MrcOpcode::probe)) return {.sent = of_probes + mrc.probe_id};
  if (mrc.is(MrcOpcode::sack) && mrc.answers_probe)
    return {.answered = of_probes + static_cast<std::uint16_t>(mrc.trigger_offset)};
  if (mrc.is(MrcOpcode::sack)) return {.answered = mrc.trigger().value()};
  if (mrc.is_data() || mrc.is_feedback())
    return numbers_if(mrc.is_data(), mrc.is_feedback(), mrc.psn.value());
  return numbers_if(mrc.is(MrcOpcode::endpoint_request), mrc.is(MrcOpcode::endpoint_response),
                    of_endpoints + mrc.psn.value());
}

Numbers numbers_of(const NetworkPacket& packet, const UdpDatagram& udp) {
  if (const auto mrc = decode_mrc(packet.type, packet.payload)) return numbers_of(*mrc);
  if (const auto roce = decode_roce(packet.type, packet.payload)) {
    const auto& headers = roce->headers;
    // A sequence NAK names a request that may not have come.
    const bool names_gap = headers.is_nak() && headers.aeth.syndrome == psn_sequence_error;
    return numbers_if(headers.kind().is_request(), headers.kind().is_response() && !names_gap,
                      headers.psn().value());
  }
  const auto port = udp.header.destination_port;
  if (port == uet_streams.port) {
    const auto uet = load_uet(udp.payload);
    return numbers_if(uet.is_request(), uet.is_ack(), uet.psn + (uet.is_ack() ? uet.offset : 0));
  }
  if (port == veroce_streams.port) {
    const auto veroce = load_veroce(udp.payload);
    return numbers_if(veroce.is_data(), veroce.is_feedback() && veroce.aeth.is_ack(), veroce.psn);
  }
  if (port == ub_streams.port) {
    const auto ub = load_ub(udp.payload);
    return numbers_if(ub.opcode == UbHeaders::data, ub.is_feedback(), ub.psn - ub.is_feedback());
  }
  const auto portals = decode_portals_packet(udp.payload);
  if (!portals) return {};
  auto numbers = numbers_if(udp.payload.size() > portals_header_size, false, portals->sequence);
  if (portals->flags == 0) numbers.answered = static_cast<std::uint16_t>(portals->expected - 1);
  return numbers;
}

void add_to_survey(CaptureSurvey& survey, const CapturedFrame& frame, std::size_t& described) {
  const Time time(frame.time);
  if (survey.start != never) survey.longest_gap = std::max(survey.longest_gap, time - survey.end);
  survey.start = std::min(survey.start, time);
  survey.end = std::max(survey.end, time);
  const auto packet = unwrap(frame.link, frame.bytes);
  const auto ip = packet ? packet->ip() : std::nullopt;
  const auto udp = ip ? decode_udp(*ip) : std::nullopt;
  if (!udp || udp->header.destination_port < lowest_transport_port ||
      is_multicast(ip->header.destination))
    return;
  const FlowKey path{ip->header.source, ip->header.destination};
  if (survey.paths.size() < most_paths && survey.paths.insert(path.path_hash()).second)
    survey.reversed_paths.insert(path.back_to(0).path_hash());
  if (++described > packets_described) return;
  ++survey.sights[digest_of_packet(*ip)];
  const auto [sent, answered] = numbers_of(packet.value(), *udp);
  if (sent) survey.requests.try_emplace(mix_in(path.path_hash(), *sent), time);
  if (answered) survey.responses.try_emplace(mix_in(path.back_to(0).path_hash(), *answered), time);
}

/// Returns, from the shortest on, the times from the requests of one capture to their responses in
/// the other.
std::vector<Duration> answer_times(const CaptureSurvey& asking, const CaptureSurvey& answering) {
  std::vector<Duration> times;
  for (const auto& [key, time] : answering.responses) {
    const auto request = asking.requests.find(key);
    if (request != asking.requests.end()) times.push_back(time - request->second);
  }
  std::ranges::sort(times);
  return times;
}

/// A faulty responder may answer early now and then. If a quarter are early, a clock is wrong.
bool are_early(const std::vector<Duration>& times) {
  return !times.empty() && times[times.size() / 4] < 0s;
}

}  // namespace

CaptureSurvey CaptureSurvey::of(const std::string& path) {
  CaptureSurvey survey;
  std::size_t described = 0;
  try {
    CaptureReader reader(path);
    while (const auto* frame = reader.next()) add_to_survey(survey, *frame, described);
  } catch (const InputError&) {
    return {};  // The file is then judged alone, which reports the error.
  }
  return survey;
}

void CaptureSurvey::extend(const CaptureSurvey& next) {
  end = std::max(end, next.end);
  longest_gap = std::max(longest_gap, next.longest_gap);
  paths.insert(next.paths.begin(), next.paths.end());
  reversed_paths.insert(next.reversed_paths.begin(), next.reversed_paths.end());
  if (sights.size() >= packets_described) return;
  for (const auto& [digest, count] : next.sights) sights[digest] += count;
  requests.insert(next.requests.begin(), next.requests.end());
  responses.insert(next.responses.begin(), next.responses.end());
}

bool show_same_packets(const CaptureSurvey& one, const CaptureSurvey& other) {
  // A test that is run again another day may send the very same packets.
  if (std::chrono::abs(one.start - other.start) > 1h) return false;
  // A packet that is sent again and again is in the files of a rotation too, but not just once.
  std::size_t shared = 0;
  for (const auto& [digest, count] : one.sights) {
    const auto found = other.sights.find(digest);
    if (count == 1 && found != other.sights.end() && found->second == 1) ++shared;
  }
  return shared >= fewest_shared_packets &&
         4 * shared >= std::min(one.sights.size(), other.sights.size());
}

ClockFit fit_clocks(const CaptureSurvey& first, const CaptureSurvey& second) {
  const auto forth = answer_times(first, second);
  const auto back = answer_times(second, first);
  if (forth.empty() && back.empty()) return {};
  const auto quickest = [](const auto& times) {
    return times.empty() ? Duration::max() : times[0];
  };
  const bool goes_by_back = quickest(back) < quickest(forth);
  const auto& times = goes_by_back ? back : forth;
  if (!are_early(times) && times.front() <= longest_quickest_answer) {
    return {.has_exchanges = true,
            .error = std::max(times.front(), Duration()),
            .is_order_in_doubt = times.front() < 0s};
  }
  const auto shift = least_answer_time - times.front();
  return {.has_exchanges = true, .shift = goes_by_back ? -shift : shift, .is_order_in_doubt = true};
}

}  // namespace wireproof
