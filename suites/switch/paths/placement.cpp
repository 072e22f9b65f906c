#include <fmt/format.h>

#include <bit>

#include "engine/probes/link_meter.h"
#include "engine/probes/switch_cases.h"
#include "harness/spec/switching.h"

namespace wireproof {
namespace {

constexpr double pinned_packets_per_second = 2000;

/// Flow N is pinned to link N, with the next link as its backup. The first link fails.
class Pins {
 public:
  explicit Pins(SwitchTrial& t) : t_(t), links_(plan::pinned_links(t.testbed)), meter_(t) {}

  void run() {
    bool planned = true;
    for (std::size_t flow = 0; flow < links_.size(); ++flow)
      planned = expect_on(switching::takes_pin, flow, flow, "at first") && planned;
    if (!planned) return;
    const auto& link = *links_.front().link;
    const auto failure = under_traffic("when its link failed",
                                       [&] { t_.context.faults.apply(LinkFault::down, link); });
    if (!t_.require(switching::takes_backup, failure.has_value(), "the flow is forwarded again",
                    failure ? "it is" : "it never was"))
      return;
    t_.hold_to_limit(switching::takes_backup, "outage", *failure, "s", "max-outage");
    expect_on(switching::takes_backup, 0, 1, "with its link down");
    expect_others_stay("with another link down");

    const auto repair = under_traffic("when another link returned",
                                      [&] { t_.context.faults.undo(LinkFault::down, link); });
    if (!t_.require(switching::returns_to_pin, repair.has_value(),
                    "the flow is forwarded after the repair", repair ? "it is" : "it never was"))
      return;
    t_.measure("restoration-outage", *repair, "s");
    t_.loop.ask_until([&] { return meter_.locate(pinned(0)) == 0U; }, t_.settings.recovery_timeout,
                      100ms);
    expect_on(switching::returns_to_pin, 0, 0, "after the repair");
    expect_others_stay("after another link's repair");
  }

 private:
  FlowPlan pinned(std::size_t flow) const {
    return far_flow(t_, static_cast<std::uint16_t>(plan::first_pinned_port + flow));
  }

  bool expect_on(const Requirement& rule, std::size_t flow, std::size_t link,
                 const std::string& when) {
    const auto found = meter_.locate(pinned(flow));
    const auto text = [&](std::optional<std::size_t> on) {
      return fmt::format("the source port {} on {} {}", plan::first_pinned_port + flow,
                         meter_.name(on), when);
    };
    return t_.require(rule, found == link, text(link), text(found));
  }

  void expect_others_stay(const std::string& when) {
    for (std::size_t flow = 1; flow < links_.size(); ++flow)
      expect_on(switching::leaves_other_pins, flow, flow, when);
  }

  /// Returns the first flow's outage; nothing if it does not end.
  std::optional<Estimate> under_traffic(const std::string& when,
                                        const std::function<void()>& change) {
    std::vector<BenchFlow*> flows;
    for (std::size_t flow = 0; flow < links_.size(); ++flow) {
      auto plan = pinned(flow);
      plan.packets_per_second = pinned_packets_per_second;
      flows.push_back(&t_.bench.start(plan));
    }
    t_.loop.sleep(t_.settings.quiet_time);
    change();
    t_.loop.sleep(t_.settings.reply_timeout);
    const auto sent = flows[0]->sent.size();
    const bool recovered =
        t_.loop.run_for([&] { return flows[0]->passed > sent; }, t_.settings.recovery_timeout);
    for (auto* flow : flows) flow->stop();
    for (std::size_t flow = 1; flow < flows.size(); ++flow) {
      t_.require_no_loss(switching::leaves_other_pins, t_.drain(*flows[flow]),
                         fmt::format("the flow on {} {}", meter_.interface(flow), when));
    }
    const auto outage = longest_outage(t_.drain(*flows[0]));
    meter_.forget();
    return recovered ? std::optional(outage) : std::nullopt;
  }

  SwitchTrial& t_;
  std::vector<plan::Uplink> links_;
  LinkMeter meter_;
};

void fails_first_pin(CaseContext& context, const SwitchSettings& /*settings*/, bool dry_run) {
  const auto& link = *plan::pinned_links(context.rig.testbed).front().link;
  context.faults.require(LinkFault::down, link);
  if (!dry_run) return;
  context.faults.apply(LinkFault::down, link);
  context.faults.undo(LinkFault::down, link);
}

void structure_picks_the_link(SwitchTrial& t) {
  LinkMeter meter(t);
  const auto step = static_cast<std::uint32_t>(std::bit_ceil(meter.size()));
  for (std::uint32_t link = 0; link < meter.size(); ++link) {
    auto plan = far_flow(t, 0);
    plan.packet.kind = TestPacket::Kind::mrc;
    plan.vary = [=](TestPacket& packet, std::uint32_t n) {
      packet.source_port = static_cast<std::uint16_t>(0xc000 | (n * step + link) % 0x1000);
    };
    const auto found = meter.locate(plan);
    t.require(
        switching::structured_paths, found == link,
        fmt::format("the value {} picks {}, whatever the other bits", link, meter.interface(link)),
        fmt::format("the value {} took {}", link, meter.name(found)));
  }
}

}  // namespace

SwitchCases placement_cases() {
  using namespace switching;
  return {{"switch/paths/pinned",
           "Pinned flows take their links, their backups, and their links again",
           {takes_pin, takes_backup, leaves_other_pins, returns_to_pin},
           {"far-host"},
           {"pinned-paths"},
           [](SwitchTrial& t) { Pins(t).run(); },
           fails_first_pin},
          {"switch/paths/structured",
           "A structured entropy value picks the link",
           {structured_paths},
           {"far-host"},
           {"structured-paths"},
           structure_picks_the_link}};
}

}  // namespace wireproof
