#include "engine/streams/stream_case.h"

#include "fixtures/model/model_rig.h"
#include "fixtures/testbeds.h"
#include "harness/base/test_support.h"
#include "harness/config/yaml.h"
#include "harness/run/runner.h"

namespace wireproof {
namespace {

/// Takes over some commands of a model switch: it accepts them, does nothing, and claims that its
/// black hole does as told.
class Idle final : public Driver {
 public:
  explicit Idle(std::set<std::string> commands) : commands_(std::move(commands)) {}

  bool has(const Call& call) const override { return commands_.contains(call.command); }
  std::string describe(const Call& /*call*/) const override { return ""; }
  std::unique_ptr<Reply> start(const Call& call) override {
    if (call.command == "black-hole-on" || call.command == "black-hole-off") {
      claimed_ = call.command.substr(call.command.rfind('-') + 1);
    }
    return std::make_unique<KnownReply>(claimed_);
  }

 private:
  std::set<std::string> commands_;
  std::string claimed_ = "off";
};

class OnAModel : public testing::Test {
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

  void spoil(const std::string& name, const std::set<std::string>& commands) {
    rig.devices.at(name).add(std::make_unique<Idle>(commands));
  }

  /// Runs the step in `count` cases, under 8 flows of which each sends every 5 ms.
  CaseResult play(const std::string& step, std::size_t count = 1) {
    const auto text =
        "id: t\nduration: 100ms\nrecovery-timeout: 1s\ndelay-threshold: 100ms\nstreams:\n"
        "  - {from: host1, to: host2, rate: 1600pps, flows: 8, payload: 20}\ntimeline:\n  - " +
        step;
    const auto test = stream_case(parse_yaml(text, "t.yaml"), {}, nullptr);
    RunObserver silent;
    run_cases(std::vector(count, test), rig, {}, silent, run);
    return run.cases.front();
  }

  Rig rig;
  RunResult run;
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
  EXPECT_EQ(rig.devices.at("leaf1").link_up("spine1"), true);
}

TEST_F(OnAModel, ALinkThatWasDownBeforeIsNeitherUsedNorRaised) {
  connect();
  rig.devices.at("leaf1").run({"link-down", {"spine1"}});
  EXPECT_THAT(play("{flap: uplink, for: 1s}").reason, HasSubstr("not healthy before"));
  EXPECT_EQ(rig.devices.at("leaf1").link_up("spine1"), false);
}

TEST_F(OnAModel, AFaultOnALinkWithoutTrafficIsInconclusive) {
  connect();
  EXPECT_EQ(play("{link-down: spine1-spine2, hold: 50ms}").verdict, Verdict::inconclusive);
}

TEST_F(OnAModel, FaultsThatDoNotTakeEffectAreInconclusive) {
  connect();
  spoil("leaf1", {"link-down", "restart", "black-hole-on", "black-hole-off", "black-hole-state"});
  for (const auto* step :
       {"{link-down: uplink}", "{restart: leaf1}", "{black-hole: uplink, for: 50ms, hold: 50ms}"}) {
    EXPECT_EQ(play(step).verdict, Verdict::inconclusive) << step;
  }
}

TEST_F(OnAModel, AFailedUndoStopsTheRun) {
  connect();
  spoil("leaf1", {"link-up"});
  EXPECT_THAT(play("{flap: uplink, for: 50ms}", 2).reason, HasSubstr("could not be restored"));
  EXPECT_THAT(run.cases.at(1).reason, HasSubstr("not run"));
  EXPECT_EQ(run.exit_status(), 3);
}

TEST_F(OnAModel, AVerdictIsKeptWhenTheLabCannotBeRestored) {
  connect();
  spoil("leaf1", {"link-up"});
  EXPECT_EQ(play("{link-down: uplink, hold: 50ms}").verdict, Verdict::pass);
  EXPECT_EQ(run.checks.back().id, "lab/restored");
  EXPECT_EQ(run.exit_status(), 3);
  EXPECT_EQ(rig.journal.entries().at(0).text(), "link-down on leaf1 spine1");
}

TEST_F(OnAModel, ARestartThatIsDeclinedFailsOnlyIfItWasDeclared) {
  connect({}, {"restart-declined"});
  EXPECT_EQ(play("{restart: spine2}").verdict, Verdict::skip);
  EXPECT_EQ(play("{restart: spine1}").verdict_on("DEV-CAP-01"), Verdict::fail);
  EXPECT_THAT(rig.journal.entries(), IsEmpty());
}

TEST_F(OnAModel, AWarmUpgradeCostsNothingAndIsRolledBack) {
  connect();
  const auto result = play("{upgrade: spine, image: x, version: '2.0', kind: warm, hold: 50ms}");
  EXPECT_EQ(result.verdict_on("FAB-UPG-01"), Verdict::pass);
  EXPECT_EQ(result.metrics.at("outage").value, 0);
  EXPECT_EQ(rig.devices.at("spine1").tell("version"), "1.0");
}

TEST_F(OnAModel, ASilentFailureLastsUntilTheFabricNotices) {
  connect();
  EXPECT_DOUBLE_EQ(play("{black-hole: uplink, hold: 50ms}").metrics.at("outage").value, 0.5);
}

TEST_F(OnAModel, TheTimeToComeUpIsWithinItsUncertainty) {
  connect({}, {"slow-link-up"});
  rig.testbed.devices.front().link_timeout = 30s;
  const auto time = play("{flap: uplink, for: 50ms, hold: 50ms}").metrics.at("link-up-time");
  EXPECT_NEAR(time.value, 25, time.uncertainty);
  EXPECT_LT(time.uncertainty, 0.03);
}

TEST_F(OnAModel, AMissingCapabilityOrRoleSkipsAndIsNamed) {
  connect();
  EXPECT_EQ(play("{restart: leaf1, kind: fast}").reason,
            "the device leaf1 lacks a 'fast-restart' command");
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
