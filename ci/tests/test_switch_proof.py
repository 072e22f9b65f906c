"""The switch and SRv6 cases pass only with proof, and blame the switch only for its own faults."""

import pytest
from conftest import ROOT, listed

MODEL = (ROOT / "fixtures/testbeds/model-switch.yaml").read_text()
SWITCH_CASES = [case for case in listed("cases") if case["id"].startswith(("srv6/", "switch/"))]
PFC_DEFECTS = [defect for defect in listed("defects")
               if defect["requirements"][0].startswith("ROCE-PFC")]


def model_with(folder, old, new):
    assert old in MODEL
    testbed = folder / "testbed.yaml"
    testbed.write_text(MODEL.replace(old, new))
    return testbed


def test_a_stalled_tester_fails_no_pfc_or_srv6_case(run):
    done = run("srv6", "switch/pfc", testbed="model-switch",
               settings=["model.receiver-stall=300ms"])
    verdicts = {finding["verdict"] for case in done.cases for finding in case["findings"]}
    assert verdicts <= {"pass", "inconclusive"} and done.status in (0, 3)


@pytest.mark.parametrize("flaw", ["model.sender-speed=99%", "model.receiver-stall=2ms"])
@pytest.mark.parametrize("defect", PFC_DEFECTS, ids=lambda defect: defect["id"])
def test_a_mild_flaw_of_the_tester_hides_no_pfc_defect(run, defect, flaw):
    [rule] = defect["requirements"]
    cases = [case["id"] for case in SWITCH_CASES if rule in case["requirements"]]
    done = run(*cases, "--defect", defect["id"], testbed="model-switch", settings=[flaw])
    assert done.verdicts(rule) & {"warn", "fail"}


@pytest.mark.parametrize("flaw", ["model.sender-speed=1%", "model.receiver-stall=950ms"])
@pytest.mark.parametrize("case, defect, rule", [
    ("srv6/end", "end-keeps-hop-limit", "SRV6-END-01"),
    ("srv6/end-errors", "end-ignores-expiry", "SRV6-END-04"),
    ("srv6/usd", "usd-drops-ipv4", "SRV6-FLV-03")])
def test_no_delay_of_the_tester_excuses_a_wrong_packet(run, case, defect, rule, flaw):
    done = run(case, "--defect", defect, testbed="model-switch", settings=[flaw])
    assert "fail" in done.verdicts(rule) and done.status == 1


@pytest.mark.parametrize("case", [
    "switch/ecn/buffer-depth", "switch/ecn/incast", "switch/ecn/bystanders", "switch/pfc/lossless",
    "switch/trim/overflow"])
@pytest.mark.parametrize("shaper, drain", [("", "1 Gb/s"), ("100Mb/s", "100 Mb/s")])
def test_a_flood_that_is_too_slow_to_fill_a_queue_decides_nothing(run, case, shaper, drain):
    done = run(case, testbed="model-switch",
               settings=["model.sender-speed=4%", f"bottleneck-rate={shaper}"])
    assert done.case["verdict"] == "inconclusive"
    assert f"cannot fill a queue that drains at {drain}" in done.case["reason"]


@pytest.mark.parametrize("shaper", ["", "100Mb/s"])
def test_a_queue_in_the_testers_own_port_is_not_taken_for_the_switchs(run, shaper):
    done = run("switch/ecn/marking-curve", testbed="model-switch",
               settings=["model.sender-speed=5%", "marking-low=8KiB", "marking-high=9KiB",
                         f"bottleneck-rate={shaper}"])
    assert done.case["verdict"] == "inconclusive" and not done.case["findings"]


@pytest.mark.parametrize("flaw", ["model.sender-speed=20%", "model.receiver-stall=20ms"])
@pytest.mark.parametrize("case, name, truth", [
    ("switch/ecn/buffer-depth", "buffer-depth", 256 * 1024),
    ("switch/pfc/headroom", "headroom", 128 * 1024)])
def test_a_figure_has_the_testers_share_in_its_bounds(run, case, name, truth, flaw):
    done = run(case, testbed="model-switch", settings=[flaw, "bottleneck-rate=100Mb/s"])
    figure = done.case["metrics"][name]
    assert abs(figure["value"] - truth) <= figure["uncertainty"]


@pytest.mark.parametrize("defect", ["short-pauses", "slow-pause-reaction"])
@pytest.mark.parametrize("error", ["1ms", "3ms", "20ms"])
def test_no_uncertainty_turns_a_wrong_pause_into_a_pass(run, tmp_path, defect, error):
    testbed = model_with(tmp_path, "timestamp-error: 10us", f"timestamp-error: {error}")
    done = run("switch/pfc/pause-time", "--defect", defect, testbed=testbed)
    assert done.case["verdict"] in ("fail", "inconclusive")


@pytest.mark.parametrize("shaper", ["", "100Mb/s"])
def test_a_trim_that_waits_in_the_data_queue_does_not_pass(run, shaper):
    room_for_a_trim = "model.queue-size=128KiB"
    done = run("switch/trim/overflow", "--defect", "one-queue", testbed="model-switch",
               settings=[room_for_a_trim, f"bottleneck-rate={shaper}"])
    assert "pass" not in done.verdicts("MRC-SW-02")
    assert any("overtook 0 queued packets" in each["observed"] for each in done.case["findings"])


@pytest.mark.parametrize("declared", ["", ", capabilities: [trimming]"])
def test_trims_that_the_tester_may_have_lost_are_not_called_missing(run, tmp_path, declared):
    testbed = model_with(tmp_path, "{name: switch}", f"{{name: switch{declared}}}")
    done = run("switch/trim/overflow", "--defect", "never-trims", testbed=testbed,
               settings=["model.receiver-stall=990ms"])
    assert done.case["verdict"] == "inconclusive"
