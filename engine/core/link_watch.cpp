#include "engine/core/link_watch.h"

#include "checkers/switch/loss_location.h"
#include "engine/core/counter_poller.h"
#include "harness/spec/fabric.h"

namespace wireproof {
namespace {

struct Reading {
  Time time;
  std::map<LinkEnd, LinkCounters> interfaces;
  std::map<LinkEnd, WireCounts> wires;
  double missing = 0;  ///< The tester's ports have sent this many more frames than they got.
};

/// Waits until even stale counters show all that came before.
Reading take_reading(CaseContext& context) {
  auto& rig = context.rig;
  Reading reading{rig.loop->now()};
  for (const auto& config : rig.testbed.ports) {
    auto& port = rig.port(config);
    const auto losses = port.settle();
    const WireCounts wire{port.counts().sent - losses.unsent,
                          port.counts().read + losses.unread + losses.damaged};
    reading.missing += static_cast<double>(wire.sent) - static_cast<double>(wire.received);
    if (config.interface.empty() || !port.link_up()) continue;
    reading.wires[{config.cabled_to, config.interface}] = wire;
  }
  for (const auto& [name, interfaces] : rig.counted_interfaces()) {
    auto& device = rig.devices.at(name);
    // The margin is for the device's own poll, which is not always on time.
    rig.loop->sleep_until(reading.time + device.config().counter_age * 3 / 2);
    const auto of_device = device.link_counters(interfaces);
    context.counted(name, of_device);
    for (const auto& [interface, counters] : of_device)
      reading.interfaces[{name, interface}] = counters;
  }
  return reading;
}

bool faces_tester(const LinkEnd& end, const Testbed& testbed) {
  return std::ranges::any_of(testbed.ports, [&](const PortConfig& port) {
    return port.cabled_to == end.device && port.interface == end.interface;
  });
}

std::vector<InterfaceRecord> records_of(const CaseContext& context, const Reading& before,
                                        Reading after) {
  std::vector<InterfaceRecord> records;
  for (const auto& [end, counters] : before.interfaces) {
    auto& record =
        records.emplace_back(InterfaceRecord{end.device + " " + end.interface, counters,
                                             after.interfaces[end], context.faults.disturbed(end)});
    if (before.wires.contains(end) && after.wires.contains(end)) {
      record.wire = {after.wires[end].sent - before.wires.at(end).sent,
                     after.wires[end].received - before.wires.at(end).received};
    } else if (faces_tester(end, context.rig.testbed)) {
      record.disturbed = true;  // a port that has just been opened is still training its link
    }
  }
  return records;
}

/// `records` must be in the order of the reading's interfaces.
std::vector<CountedInterface> with_cabling(const std::vector<InterfaceRecord>& records,
                                           const Reading& reading, const Testbed& testbed) {
  std::map<LinkEnd, std::string> ports;
  std::map<LinkEnd, std::string> links;
  for (const auto& port : testbed.ports) ports[{port.cabled_to, port.interface}] = port.name;
  for (const auto& link : testbed.links) {
    for (const auto& end : link.ends) links[end] = link.name;
  }
  std::vector<CountedInterface> interfaces;
  auto record = records.begin();
  for (const auto& [end, counters] : reading.interfaces)
    interfaces.push_back({end.device, end.interface, *record++, ports[end], links[end]});
  return interfaces;
}

/// Returns the first failure that is explained by lost packets, or null. What a fault cost is in
/// the counters too, and would mislead, so a case with faults has none.
Finding* failure_by_loss(CaseResult& result) {
  if (!result.faults.empty()) return nullptr;
  const auto found = std::ranges::find_if(result.findings, [](const Finding& finding) {
    const std::array about_loss{fabric::no_loss.id, fabric::every_pair.id, fabric::bandwidth.id,
                                fabric::throughput.id};
    return finding.verdict == Verdict::fail && !finding.cause.empty() &&
           std::ranges::count(about_loss, finding.requirement) != 0;
  });
  return found == result.findings.end() ? nullptr : &*found;
}

void run_polled(const std::function<void()>& body, CaseContext& context) {
  CounterPoller poller(context);
  const auto attended = context.rig.loop->attend(poller);
  body();
  poller.finish();
  if (const auto chart = poller.chart()) context.result.charts.push_back(*chart);
}

}  // namespace

void watch_links(CaseContext& context, LinkWatch watch, const std::function<void()>& body) {
  if (watch == LinkWatch::none || context.rig.counted_interfaces().empty()) return body();
  const auto before = take_reading(context);
  if (watch == LinkWatch::throughout) {
    run_polled(body, context);
  } else {
    body();
  }
  auto& result = context.result;
  // A case that judged nothing must not pass on its counters alone.
  if (result.verdict == Verdict::skip) return;
  const auto after = take_reading(context);
  const auto records = records_of(context, before, after);
  const auto interfaces = with_cabling(records, before, context.rig.testbed);
  if (auto* failure = failure_by_loss(result)) {
    auto where = locate_loss(interfaces, after.missing - before.missing);
    if (!where.text.empty()) where.text += " The counters include the warm-up.";
    where.add_to(*failure);
  }
  const auto seconds = to_seconds(context.rig.loop->now() - before.time);
  for (const auto& finding : judge_link_health(interfaces, seconds)) {
    // Devices differ in how they count pause frames and crafted packets.
    const bool objects =
        finding.verdict > Verdict::pass && finding.requirement != fabric::true_counters.id;
    if (watch == LinkWatch::throughout || objects) result.add(finding);
  }
  result.metrics.merge(link_health_metrics(records));
}

}  // namespace wireproof
