#include "suites/neighbours/watch.h"

#include "checkers/transports.h"
#include "engine/core/old_port_group.h"
#include "harness/config/settings_reader.h"

namespace wireproof {
namespace {

class TapReader final : public Task {
 public:
  TapReader(CaseContext& context, const PortConfig& tap) : ports_(context, {&tap}, false) {}

  TransportCheckers checkers;

  Time poll() override {
    const auto take = [&](std::size_t /*plane*/, const RxFrame& frame) {
      if (const auto packet = unwrap_link(LinkType::ethernet, frame.bytes))
        checkers.add(++frames_, frame.time, *packet, false);
    };
    return ports_.read(take) ? Time::min() : never;
  }

 private:
  OldPortGroup ports_;
  std::size_t frames_ = 0;
};

void watch_tap(CaseContext& context, const Transport& transport, Duration time) {
  const auto& tap = context.rig.testbed.port("tap");
  if (tap.queues != 1)
    throw Unsupported("the tap must have one queue, to keep the order of its frames");
  context.rig.await_link(tap);
  const auto lost = context.rig.port(tap).settle().unread;
  TapReader reader(context, tap);
  {
    const auto running = context.rig.loop->attend(reader);
    context.rig.loop->sleep(time);
  }
  if (context.rig.port(tap).settle().unread != lost)
    throw Inconclusive("the tester port " + tap.name + " lost frames itself");
  const auto totals = reader.checkers.finish(context.result, context.evidence, transport.name);
  if (totals.frames == 0) throw Inconclusive(std::string("the tap showed no ") + transport.name);
  context.totals += totals;
}

}  // namespace

Settings watch_settings() { return Settings::from_options({"watch-time=5s"}); }

std::vector<Case> watch_cases(const Settings& overrides) {
  const auto settings = watch_settings().overridden_by(overrides);
  const auto time = SettingsReader(settings).time("watch-time", 1ms, 24h);
  std::vector<Case> cases;
  for (const auto& transport : transports()) {
    if (transport.streams == nullptr) continue;
    const auto id = std::string("neighbours/watch/") + transport.streams->name;
    auto& made = cases.emplace_back(
        Case{id, std::string("What a tap shows of ") + transport.name, id, {}, settings.texts()});
    for (const auto& rule : requirements()) {
      if (rule.id.starts_with(transport.requirements) && !rule.id.starts_with("UB-MESH"))
        made.requirements.emplace_back(rule.id);
    }
    made.run = [&transport, time](CaseContext& context) { watch_tap(context, transport, time); };
  }
  return cases;
}

}  // namespace wireproof
