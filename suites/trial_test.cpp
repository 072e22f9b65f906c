#include "suites/trial.h"

#include "fixtures/model/model_rig.h"
#include "fixtures/testbeds.h"
#include "harness/base/test_support.h"
#include "harness/config/yaml.h"
#include "harness/run/runner.h"

namespace wireproof {
namespace {

/// Passes everything on to a model switch, but for the commands that a test takes over.
class Unreliable : public Device {
 public:
  explicit Unreliable(std::unique_ptr<Device> device) : real_(std::move(device)) {}

  std::optional<std::string> lacks(Capability /*capability*/) const override { return missing; }
  void set_link(const std::string& interface, bool up) override {
    if (ignored_state != up) real_->set_link(interface, up);
  }
  bool link_up(const std::string& interface) override { return real_->link_up(interface); }
  std::uint64_t link_packets(const std::string& name) override { return real_->link_packets(name); }
  void set_black_hole(const std::string& /*interface*/, bool on) override { claimed_ = on; }
  bool black_holed(const std::string& /*interface*/) override { return claimed_; }
  void restart() override {}
  std::string boot_id() override { return real_->boot_id(); }

  std::optional<std::string> missing;
  std::optional<bool> ignored_state;

 private:
  std::unique_ptr<Device> real_;
  bool claimed_ = false;
};

class OnAModel : public testing::Test, RunObserver {
 protected:
  void connect(const std::vector<std::string>& settings = {},
               const std::vector<std::string>& defects = {}) {
    rig.testbed = load_testbed("model-fabric", Settings::from_options(settings));
    for (auto& device : rig.testbed.devices) {
      device.counter_age = 100ms;
      device.link_timeout = 1s;
      device.restart_timeout = 3s;
    }
    connect_model(rig, defects);
  }

  Unreliable& spoil(const std::string& name) {
    auto& device = rig.devices.at(name);
    device = std::make_unique<Unreliable>(std::move(device));
    return static_cast<Unreliable&>(*device);
  }

  /// Runs the step in `count` cases, under 8 flows of which each sends every 5 ms.
  CaseResult play(const std::string& step, std::size_t count = 1) {
    const auto text =
        "id: t\nduration: 100ms\nrecovery-timeout: 1s\ndelay-threshold: 100ms\nstreams:\n"
        "  - {from: host1, to: host2, rate: 1600pps, flows: 8, payload: 20}\ntimeline:\n  - " +
        step;
    const auto scenario = read_scenario(parse_yaml(text, "t.yaml"), {});
    const Case test{.id = "t", .run = [&](CaseContext& context) { run_trials(scenario, context); }};
    run_cases(std::vector(count, test), rig, {}, *this, run);
    return run.cases.front();
  }

  Rig rig;
  RunResult run;

 private:
  void case_started(const CaseResult& /*result*/) override {}
  void progress(const std::string& /*text*/) override {}
  void case_finished(const CaseResult& /*result*/) override {}
};

TEST_F(OnAModel, ABlackHoleIsMeasuredExactly) {
  connect();
  const auto result = play("{black-hole: uplink, for: 250ms, hold: 50ms}");
  EXPECT_EQ(result.verdict, Verdict::pass);
  EXPECT_DOUBLE_EQ(result.metrics.at("outage").value, 0.25);
  EXPECT_DOUBLE_EQ(result.metrics.at("outage-median").value, 0.25);
}

TEST_F(OnAModel, SlowCommandsDoNotCountAsOutage) {
  connect({"model.command-time=500ms"}, {"slow-failover"});
  EXPECT_DOUBLE_EQ(play("{link-down: uplink, hold: 50ms}").metrics.at("outage").value, 0.8);
}

TEST_F(OnAModel, ALinkThatACaseLeavesDownIsRestored) {
  connect();
  EXPECT_EQ(play("{link-down: uplink, hold: 50ms}").verdict, Verdict::pass);
  EXPECT_TRUE(rig.devices.at("leaf1")->link_up("spine1"));
}

TEST_F(OnAModel, ALinkThatWasDownBeforeIsNeitherUsedNorRaised) {
  connect();
  rig.devices.at("leaf1")->set_link("spine1", false);
  EXPECT_THAT(play("{flap: uplink, for: 1s}").reason, HasSubstr("not healthy before"));
  EXPECT_FALSE(rig.devices.at("leaf1")->link_up("spine1"));
}

TEST_F(OnAModel, AFaultOnALinkWithoutTrafficIsInconclusive) {
  connect();
  EXPECT_EQ(play("{link-down: spine1-spine2, hold: 50ms}").verdict, Verdict::inconclusive);
}

TEST_F(OnAModel, FaultsThatDoNotTakeEffectAreInconclusive) {
  connect();
  spoil("leaf1").ignored_state = false;
  for (const auto* step :
       {"{link-down: uplink}", "{restart: leaf1}", "{black-hole: uplink, for: 50ms, hold: 50ms}"}) {
    EXPECT_EQ(play(step).verdict, Verdict::inconclusive) << step;
  }
}

TEST_F(OnAModel, AFailedUndoStopsTheRun) {
  connect();
  spoil("leaf1").ignored_state = true;
  EXPECT_THAT(play("{flap: uplink, for: 50ms}", 2).reason, HasSubstr("could not be restored"));
  EXPECT_THAT(run.cases.at(1).reason, HasSubstr("not run"));
  EXPECT_EQ(run.exit_status(), 3);
}

TEST_F(OnAModel, AMissingCapabilityOrRoleSkipsAndIsNamed) {
  connect();
  spoil("leaf1").missing = "a command";
  EXPECT_EQ(play("{link-down: uplink}").reason, "the device leaf1 lacks a command");
  EXPECT_THAT(play("{restart: core}").reason, HasSubstr("no device with the name or role 'core'"));
  EXPECT_EQ(run.verdict(), Verdict::skip);
}

TEST_F(OnAModel, ALeafRestartIsMeasuredThoughTheTesterLosesItsLink) {
  connect();
  const auto result = play("{restart: leaf1, hold: 50ms, max-outage: 3s}");
  EXPECT_EQ(result.verdict, Verdict::pass);
  EXPECT_NEAR(result.metrics.at("outage").value, 2.02, 0.006);
}

TEST_F(OnAModel, SeveralQueuesGiveTheSameCounts) {
  connect({"lab.queues=3"}, {"silent-loss"});
  const auto result = play("{wait: 2s}");
  EXPECT_EQ(result.verdict, Verdict::fail);
  EXPECT_EQ(result.metrics.at("lost").value, 3);
}

}  // namespace
}  // namespace wireproof
