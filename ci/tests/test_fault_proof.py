"""A fault proves something only if the traffic used its target, and then left it."""

import pytest
import yaml
from conftest import ROOT

PRETEND_LINK = {
    "link-down": "touch /run/wireproof/down",
    "link-up": "rm -f /run/wireproof/down",
    "link-state": "if [ -e /run/wireproof/down ]; then echo down; else echo up; fi",
}
PRETEND_RESTART = {
    "restart": "rm /run/wireproof/$device.boot-id; "
               "(sleep 1; date +%N >/run/wireproof/$device.boot-id) >/dev/null 2>&1 &",
}


@pytest.mark.parametrize("step, commands, reason", [
    ("{link-down: uplink, hold: 100ms}", PRETEND_LINK, "counters still rose"),
    ("{flap: uplink, for: 500ms, hold: 100ms}", PRETEND_LINK, "counters still rose"),
    ("{restart: spine, hold: 100ms}", PRETEND_RESTART, "may have kept forwarding")])
def test_a_fault_that_moves_no_traffic_is_inconclusive(run, tmp_path, step, commands, reason):
    testbed = yaml.safe_load((ROOT / "fixtures/testbeds/linux-fabric.yaml").read_text())
    testbed.pop("lab", None)
    for device in testbed["devices"]:
        device["commands"] = {**device.get("commands", {}), **commands}
    (tmp_path / "pretend.yaml").write_text(yaml.safe_dump(testbed))
    (tmp_path / "case.yaml").write_text(
        "id: site/fault\nattempts: 1\nduration: 100ms\n"
        "streams:\n  - {from: host1, to: host2, rate: 2kpps, flows: 16, payload: 64}\n"
        f"timeline:\n  - {step}\n")
    done = run(tmp_path / "case.yaml", testbed=tmp_path / "pretend.yaml", lab="")
    assert (done.status, done.case["verdict"]) == (3, "inconclusive")
    assert reason in done.output or "the tester" in done.case["reason"]


@pytest.mark.parametrize("flaw", ["model.receiver-stall=300ms", "model.sender-speed=99%"])
def test_a_flaw_of_the_tester_does_not_excuse_a_long_outage(run, flaw):
    done = run("fabric/link-failover", "--defect", "no-failover", testbed="model-fabric",
               settings=[flaw])
    assert (done.status, "fail" in done.verdicts("FAB-FAIL-02")) == (1, True)


def test_frames_that_the_tester_dropped_excuse_no_more_than_their_number(run, scenario):
    case = scenario("duration: 3s", stream="rate: 95%, flows: 16, payload: 1024")
    stall = ["model.receiver-stall=120ms"]
    sound = run(case, testbed="model-fabric", settings=stall)
    assert (sound.status, sound.verdicts("FAB-FWD-01")) == (3, {"inconclusive"})
    slow = run(case, "--defect", "slow-forwarding", testbed="model-fabric", settings=stall)
    assert "had no room for" in sound.output
    assert (slow.status, slow.verdicts("FAB-FWD-01")) == (1, {"fail"})


def test_loss_that_goes_on_all_the_time_does_not_prove_a_fault(run, scenario):
    case = scenario("limits: {max-loss: 1%}\n"
                    "timeline:\n  - {link-down: spine1-spine2, hold: 500ms}",
                    stream="rate: 10%, flows: 16")
    done = run(case, "--defect", "silent-loss", testbed="model-fabric")
    assert done.status == 3 and "no test traffic went that way" in done.output


@pytest.mark.parametrize("case, defect, speed", [
    ("bandwidth", "slow-forwarding", "97%"), ("forwarding/ipv4", "corruption", "30%")])
def test_a_slow_sender_hides_no_failure_that_it_could_not_cause(run, case, defect, speed):
    slow = [f"model.sender-speed={speed}"]
    assert run(f"fabric/{case}", testbed="model-fabric", settings=slow).status == 3
    done = run(f"fabric/{case}", "--defect", defect, testbed="model-fabric", settings=slow)
    assert done.status == 1
