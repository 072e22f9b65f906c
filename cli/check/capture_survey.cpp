#include "cli/check/capture_survey.h"

#include <algorithm>

#include "checkers/capture/tap_filter.h"
#include "checkers/rules/flow_key.h"
#include "harness/base/errors.h"
#include "harness/ports/capture_file.h"
#include "harness/wire/mrc/mrc_datagram.h"
#include "harness/wire/roce/roce_packet.h"
#include "harness/wire/tunnels/tunnels.h"

namespace wireproof {
namespace {

constexpr std::size_t packets_described = 4096;
constexpr std::size_t most_paths = 65536;
constexpr std::size_t fewest_shared_packets = 3;
constexpr std::uint16_t lowest_transport_port = 1024;
/// No fabric takes longer than this to answer the quickest of many requests.
constexpr Duration longest_quickest_answer = 10ms;
/// A clock is set so that the quickest response follows its request by this much.
constexpr Duration least_answer_time = 1us;

bool is_multicast(const IpAddress& address) {
  const auto first = address.bytes()[0];
  return address.version() == IpVersion::v4 ? first >= 224 : first == 0xff;
}

/// Notes the time of a RoCE or MRC packet's PSN.
void add_psn(CaptureSurvey& survey, const NetworkPacket& packet, const FlowKey& path, Time time) {
  const auto add = [&](bool is_request, bool is_response, Psn psn) {
    if (is_request) survey.requests.try_emplace(mix_in(path.path_hash(), psn.value()), time);
    if (is_response)
      survey.responses.try_emplace(mix_in(path.back_to(0).path_hash(), psn.value()), time);
  };
  if (const auto mrc = decode_mrc(packet.type, packet.payload)) {
    add(mrc->is_data(), mrc->is(MrcOpcode::sack) || mrc->is(MrcOpcode::ack), mrc->psn);
  } else if (const auto roce = decode_roce(packet.type, packet.payload)) {
    const auto& headers = roce->headers;
    add(headers.kind().is_request(), headers.kind().is_response() && !headers.is_nak(),
        headers.psn());
  }
}

void add_to_survey(CaptureSurvey& survey, const CapturedFrame& frame, std::size_t& described) {
  const Time time(frame.time);
  if (survey.start != never) survey.longest_gap = std::max(survey.longest_gap, time - survey.end);
  survey.start = std::min(survey.start, time);
  survey.end = std::max(survey.end, time);
  const auto packet = unwrap(frame.link, frame.bytes);
  const auto ip =
      packet ? decode_ip({.type = packet->type, .payload = packet->payload}) : std::nullopt;
  const auto udp = ip ? decode_udp(*ip) : std::nullopt;
  if (!udp || udp->header.destination_port < lowest_transport_port ||
      is_multicast(ip->header.destination))
    return;
  const FlowKey path{ip->header.source, ip->header.destination};
  if (survey.paths.size() < most_paths && survey.paths.insert(path.path_hash()).second)
    survey.reversed_paths.insert(path.back_to(0).path_hash());
  if (++described > packets_described) return;
  ++survey.sights[digest_of_packet(*ip)];
  add_psn(survey, packet.value(), path, time);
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

/// A few early responses are the responder's doing. So many are the clocks'.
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
  const bool goes_by_back = forth.empty() || (are_early(back) && !are_early(forth));
  const auto& times = goes_by_back ? back : forth;
  if (!are_early(times) && times.front() <= longest_quickest_answer)
    return {.has_exchanges = true, .error = std::max(times.front(), Duration())};
  const auto shift = least_answer_time - times.front();
  return {.has_exchanges = true, .shift = goes_by_back ? -shift : shift};
}

}  // namespace wireproof
