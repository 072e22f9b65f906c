#include "cli/capture_check.h"

#include <fmt/format.h>

#include "checkers/mrc/mrc_checker.h"
#include "checkers/portals/log_checker.h"
#include "checkers/roce/roce_checker.h"
#include "checkers/srv6/hop_checker.h"
#include "checkers/switch/switch_frames.h"
#include "harness/base/files.h"
#include "harness/base/nearest.h"
#include "harness/base/units.h"
#include "harness/ports/capture_file.h"
#include "harness/spec/roce.h"

namespace wireproof {
namespace {

using Rules = std::initializer_list<const Requirement*>;

/// Each rule that a capture can show gets a finding, if only to say why it was not judged.
void add_unexercised(std::vector<CitedFinding>& findings, bool both_directions) {
  using namespace roce;
  const auto add = [&](Rules rules, const char* why) {
    for (const auto* rule : rules) {
      const auto is_for_rule = [&](auto& cited) { return cited.finding.requirement == rule->id; };
      if (std::ranges::any_of(findings, is_for_rule)) continue;
      findings.push_back({{std::string(rule->id), Verdict::skip, std::string(rule->text), why}});
    }
  };
  const char* absent = "nothing in the capture exercises it";
  add({&ip_header, &lengths, &valid_icrc, &udp_header, &read_psns, &segmentation, &go_back_n,
       &timeout, &retry_limit, &read_retry, &read_responses, &sends_cnps},
      absent);
  add({&rnr_waits, &rnr_limit, &acknowledges, &msn, &gap_nak, &one_nak, &duplicate_write,
       &duplicate_atomic},
      both_directions ? absent : "no connection was seen in both directions");
  std::ranges::sort(findings, {}, [](const auto& cited) { return cited.finding.requirement; });
}

/// The packets of a capture file, whatever their link layer.
class PacketFile {
 public:
  explicit PacketFile(const std::string& path) : reader_(path), link_(reader_.link_type()) {}

  /// Valid until the next call. Nothing at the end.
  std::optional<NetworkPacket> next() {
    while (const auto frame = reader_.next()) {
      ++number;
      time = Time(frame->time);
      snapped = frame->bytes.size() < frame->length;
      if (const auto packet = unwrap_link(link_, frame->bytes)) return packet;
    }
    return std::nullopt;
  }
  std::optional<CapturedPacket> next_ip(const char* side) {
    while (const auto packet = next()) {
      if (decode_ip({.type = packet->type, .payload = packet->payload}))
        return CapturedPacket(number, time, *packet, side);
    }
    return std::nullopt;
  }
  void note_end(CaseResult& result, const char* name) const {
    if (reader_.cut_off())
      result.notes.push_back(fmt::format("{} ends inside frame {}.", name, number + 1));
  }

  std::size_t number = 0;
  Time time;
  bool snapped = false;

 private:
  CaptureReader reader_;
  LinkType link_;
};

using SettingReader = std::function<void(const Node&, CaptureFacts&)>;

std::uint32_t count_in(const Node& value, std::uint32_t most) {
  return value.as([&](std::string_view text) { return parse_count(text, most); });
}

void read_pmtu(const Node& value, CaptureFacts& facts) {
  facts.roce.pmtu = count_in(value, largest_pmtu);
  if (!is_pmtu(*facts.roce.pmtu)) value.refuse("a PMTU is 256, 512, 1024, 2048 or 4096");
}

const std::map<std::string, SettingReader> fixed_capture_settings{
    {"collective",
     [](auto& value, auto& facts) {
       if (!bus_factor(facts.benchmark.collective = value.text, 1))
         value.refuse("expected a name of nccl-tests, such as all_reduce or alltoall");
     }},
    {"ranks", [](auto& value, auto& facts) { facts.benchmark.ranks = count_in(value, 1 << 24); }},
    {"line-rate",
     [](auto& value, auto& facts) { facts.benchmark.line_rate = value.as(parse_bit_rate); }},
    {"min-busbw",
     [](auto& value, auto& facts) { facts.benchmark.min_busbw = value.as(BandwidthLimit::parse); }},
    {"min-bandwidth",
     [](auto& value, auto& facts) {
       facts.benchmark.min_bandwidth = value.as(BandwidthLimit::parse);
     }},
    {"max-latency",
     [](auto& value, auto& facts) { facts.benchmark.max_latency = value.as(parse_duration); }},
    {"uet-protocol",
     [](auto& value, auto& facts) {
       facts.places.uet_protocol = static_cast<std::uint8_t>(count_in(value, 255));
     }},
    {"pmtu", read_pmtu},
    {"timeout", [](auto& value, auto& facts) { facts.roce.timeout = count_in(value, 31); }},
    {"retry-count", [](auto& value, auto& facts) { facts.roce.retry_count = count_in(value, 7); }},
    {"rnr-retry", [](auto& value, auto& facts) { facts.roce.rnr_retry = count_in(value, 7); }},
    {"adaptive-retransmission",
     [](auto& value, auto& facts) {
       facts.roce.adaptive_retransmission = value.as(parse_boolean);
     }},
    {"selective-repeat",
     [](auto& value, auto& facts) { facts.roce.selective_repeat = value.as(parse_boolean); }},
    {"mpr", [](auto& value, auto& facts) { facts.mrc.mpr = count_in(value, 255); }},
    {"mrc-timeout", [](auto& value, auto& facts) { facts.mrc.timeout = count_in(value, 24); }},
    {"mrc-port",
     [](auto& value, auto& facts) {
       facts.mrc.port = static_cast<std::uint16_t>(count_in(value, 65535));
     }},
    {"service-time",
     [](auto& value, auto& facts) { facts.mrc.service_time = value.as(parse_boolean); }},
    {"speed", [](auto& value, auto& facts) { facts.speed = value.as(parse_bit_rate); }}};

template <class Checker>
void add_figures(const Checker& checker, CaseResult& result) {
  for (const auto& [name, figure] : checker.metrics()) {
    const auto [kept, is_new] = result.metrics.emplace(name, figure);
    if (!is_new) kept->second.value += figure.value;
  }
  for (const auto& note : checker.notes()) result.notes.push_back(note);
}

void publish_transports(RoceChecker& roce, MrcChecker& mrc, CaseResult& result,
                        Evidence& evidence) {
  std::vector<CitedFinding> findings;
  if (roce.totals().frames != 0) {
    add_figures(roce, result);
    findings = roce.finish();
    add_unexercised(findings, result.metrics["connections"].value > 0);
  }
  if (mrc.totals().frames != 0) {
    for (auto& finding : mrc.finish()) findings.push_back(std::move(finding));
    add_figures(mrc, result);
  }
  publish(findings, FrameNumbers::of_capture, result, evidence);
}

}  // namespace

CaptureFacts read_capture_settings(const Settings& settings) {
  auto capture_settings = fixed_capture_settings;
  for (const auto& transport : transports()) {
    if (transport.streams == nullptr) continue;
    const std::string name = transport.streams->name;
    capture_settings[name + "-port"] = [name](const Node& value, CaptureFacts& facts) {
      facts.places.ports[name] = static_cast<std::uint16_t>(count_in(value, 65535));
    };
  }
  CaptureFacts facts;
  std::vector<std::string> names;
  names.reserve(capture_settings.size());
  for (const auto& entry : capture_settings) names.push_back(entry.first);
  for (const auto& [name, value] : settings.values()) {
    if (!capture_settings.contains(name))
      value.refuse("check has no such setting" + nearest_hint(name, names));
    capture_settings.at(name)(value, facts);
  }
  return facts;
}

void check_capture(const std::string& path, const CaptureFacts& facts, CaseResult& result,
                   Evidence& evidence, Totals& totals) {
  PacketFile file(path);
  SwitchFrameChecker switching(facts.speed);
  RoceChecker roce(facts.roce);
  MrcChecker mrc(roce.trail(), facts.mrc);
  TransportCheckers others(facts.places);
  const auto counted = [&] {
    return switching.frames() + roce.totals().frames + mrc.totals().frames;
  };
  std::uint64_t frames = 0;
  while (const auto packet = file.next()) {
    const auto before = counted();
    const auto known = roce.totals().frames + mrc.totals().frames;
    const auto inner = switching.add(file.number, file.time, *packet);
    if (!mrc.add(file.number, file.time, *packet, file.snapped))
      roce.add(file.number, file.time, inner);
    const bool is_other = roce.totals().frames + mrc.totals().frames == known &&
                          others.add(file.number, file.time, inner, file.snapped) != nullptr;
    frames += is_other || counted() != before ? 1 : 0;
  }

  auto own = roce.totals();
  own += mrc.totals();
  own += others.finish(result, evidence);
  own.frames = frames;
  totals += own;
  result.metrics = switching.metrics();
  result.main_metrics = {"frames", "retransmitted", "naks", "recovery", "srv6", "pauses"};
  publish_transports(roce, mrc, result, evidence);
  result.metrics["frames"] = {static_cast<double>(frames), "packets"};
  switching.book().publish(result, evidence);
  file.note_end(result, "The file");
  if (own.frames == 0) {
    result.conclude(
        Verdict::skip,
        fmt::format("none of its {} frames is of a protocol that check knows", file.number));
  } else if (result.verdict == Verdict::skip) {
    result.reason = "no rule applies to its packets";
  }
}

void check_portals_log(const std::string& path, CaseResult& result) {
  PortalsLogChecker checker;
  const auto lines = parse_portals_lines(read_file(path, 64 << 20), path);
  if (std::ranges::all_of(lines, &PtlLine::is_call))
    throw InputError(path + ": it is a script, with calls alone: give it to run");
  for (const auto& line : lines) {
    Node{.where = path + ": '" + line.text() + "'"}.as([&](auto) { checker.add(line); });
  }
  try {
    for (const auto& finding : checker.finish()) result.add(finding);
  } catch (const Inconclusive& doubt) {
    result.conclude(Verdict::inconclusive, doubt.what());
  }
}

void check_hop(const std::string& before, const std::string& after, CaseResult& result,
               Evidence& evidence, Totals& totals) {
  PacketFile entered(before);
  PacketFile left(after);
  HopChecker checker([&] { return entered.next_ip("before"); });
  while (const auto packet = left.next_ip("after")) checker.add_after(*packet);
  checker.finish(result, evidence);
  totals.frames += static_cast<std::uint64_t>(result.metrics["paired"].value);
  entered.note_end(result, "The first file");
  left.note_end(result, "The second file");
  if (result.verdict == Verdict::skip) result.reason = "no SRv6 packet is whole in both files";
}

}  // namespace wireproof
