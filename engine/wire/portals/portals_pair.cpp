#include "engine/wire/portals/portals_pair.h"

#include <cmath>

namespace wireproof {
namespace {

constexpr std::uint64_t highest_wire_loss = 50;
constexpr std::uint32_t most_random_sequences = 100'000;
constexpr std::uint32_t most_random_calls = 100;
/// A message of 64 KiB takes five windows of Portails4, so a call and its response cross the wire
/// fewer times than this. A delay of this share of the reply timeout cannot use the timeout up.
constexpr int most_crossings_of_a_call = 30;

const DeviceConfig& portals_device(const Testbed& testbed, const char* role) {
  const auto& device = testbed.device(role);
  if (!device.portals) throw Unsupported("the device " + device.name + " has no 'portals' entry");
  return device;
}

std::vector<const DeviceConfig*> devices_of(const PortalsHosts& hosts) {
  std::vector devices{hosts.initiator, hosts.target};
  std::erase(devices, nullptr);
  return devices;
}

/// Throws Unsupported.
PortalsHosts find_hosts(const Testbed& testbed, TesterPlays tester_plays) {
  PortalsHosts hosts;
  if (tester_plays != TesterPlays::initiator)
    hosts.initiator = &portals_device(testbed, "initiator");
  if (tester_plays != TesterPlays::target) hosts.target = &portals_device(testbed, "target");
  const bool has_two_hosts = tester_plays == TesterPlays::neither;
  for (const auto* device : devices_of(hosts)) {
    const auto port = std::ranges::find(testbed.ports, device->name, &PortConfig::cabled_to);
    if (port == testbed.ports.end()) {
      if (has_two_hosts && hosts.ports.empty()) break;
      throw Unsupported("no tester port is 'cabled-to' " + device->name);
    }
    if (!has_two_hosts && !device->portals.value().portails4) {
      throw Unsupported(device->name +
                        " does not declare 'portails4', the one wire format that is public");
    }
    hosts.ports.push_back(&*port);
  }
  return hosts;
}

std::uint64_t read_wire_loss(SettingsTable& table) {
  const auto share = table.share("wire-loss", "0%");
  const auto percent = static_cast<std::uint64_t>(std::llround(100 * share));
  if (percent > highest_wire_loss || (percent == 0 && share != 0))
    table.refuse("wire-loss", "must be 0%, or 1% to 50%");
  return percent;
}

}  // namespace

PtlLines with_preamble(const PtlLines& calls) {
  if (!calls.empty() && calls.front().verb == PtlVerb::open) return calls;
  auto script = parse_portals_lines(
      "I open seed=7\n"
      "T open seed=7\n"
      "T table pt=5 more=1\n"
      "T table pt=4 more=1\n"
      "T append user=9999 pt=4 start=65528 length=8 options=OP_PUT\n"
      "I put user=9999 pt=4 length=8\n",
      "the preamble");
  script.insert(script.end(), calls.begin(), calls.end());
  return script;
}

const Finding* PortalsPair::Outcome::first_failure() const {
  const auto found = std::ranges::find(findings, Verdict::fail, &Finding::verdict);
  return found == findings.end() ? nullptr : &*found;
}

PortalsPair::Settings PortalsPair::read_settings(SettingsTable& table) {
  return {.times = {.reply_timeout = table.time("reply-timeout", "3s", 1ms, 10min),
                    .recovery_timeout = table.time("recovery-timeout", "30s", 1ms, 720h),
                    .quiet_time = table.time("quiet-time", "20ms", 1ms, 10s)},
          .wire_loss = read_wire_loss(table),
          .random_sequences = table.count("random-sequences", "10", 1, most_random_sequences),
          .random_calls = table.count("random-calls", "40", 1, most_random_calls)};
}

CasePlan PortalsPair::plan(const Rig& rig, const Settings& settings, const Needs& needs) {
  const auto hosts = find_hosts(rig.testbed, needs.tester_plays);
  if (hosts.ports.empty() && (needs.impairs || settings.wire_loss != 0))
    throw Unsupported("it impairs the wire, so a tester port must be 'cabled-to' each host");
  CasePlan plan{.traffic = "starts Portals processes through the agents, and makes calls on them"};
  for (const auto* device : devices_of(hosts)) plan.devices.push_back(device->name);
  return plan;
}

PortalsPair::PortalsPair(Attempt& on, const Settings& given, const Needs& needs)
    : attempt(on),
      settings(given),
      hosts_(find_hosts(on.rig.testbed, needs.tester_plays)),
      monitor_(on) {
  attempt.watch.patience = settings.times.reply_timeout / most_crossings_of_a_call;
}

PortalsPair::Outcome PortalsPair::run(const PtlLines& calls) {
  auto script = with_preamble(calls);
  const auto greeting = std::ranges::find(script, PtlVerb::operation, &PtlLine::verb);
  if (settings.wire_loss != 0 && greeting != script.end()) {
    script.insert(greeting + 1,
                  {.side = PtlSide::wire, .verb = PtlVerb::impair, .loss = settings.wire_loss});
  }
  const auto before = attempt.watch.budget();
  Outcome outcome{ScriptRun(attempt, hosts_, settings.times, monitor_).run(script)};
  // The tester can only keep an event from coming in time, and only in the run that it disturbed.
  const auto flaws = attempt.watch.since(before);
  const bool was_flawed = flaws.lost_frames != 0 || flaws.lost_time > attempt.watch.patience;
  if (outcome.timed_out && was_flawed) outcome.basis = Basis::exchange;
  return outcome;
}

void PortalsPair::report(const Outcome& outcome) {
  for (const auto& finding : outcome.findings) {
    // A frame that the tester lost might have made the library break the rule.
    const bool passes = finding.verdict == Verdict::pass;
    attempt.findings.add(finding, passes ? Basis::exchange : outcome.basis);
  }
  if (attempt.findings.verdict() != Verdict::pass)
    attempt.evidence.portals_log = text_of(outcome.log);
}

}  // namespace wireproof
