"""What the tester knows of its own rate and clock."""

from conftest import ROOT


def test_a_sender_that_is_too_slow_is_named_as_the_reason(run):
    done = run("fabric/bandwidth", testbed="model-fabric", settings=["model.sender-speed=50%"])
    assert (done.case["verdict"], done.verdicts("FAB-BW-01")) == ("inconclusive", {"inconclusive"})
    assert "cannot reach the rate on host1" in done.case["reason"]


def test_pacing_is_within_a_thousandth_and_its_jitter_is_recorded(run):
    metrics = run("fabric/latency", testbed="model-fabric").case["metrics"]
    assert metrics["tester-rate-error"]["value"] < 1000 and metrics["tester-jitter"]["unit"] == "ns"


def test_the_clock_is_recorded_and_a_finer_limit_decides_nothing(run):
    done = run("fabric/latency", testbed="linux-fabric",
               settings=["max-latency=1ns", "duration=100ms", "rate=1kpps"])
    assert "in steps of" in done.results["clock"] and done.status == 3
    assert done.verdicts("FAB-LAT-01") == {"inconclusive"}


def test_payloads_that_are_not_read_are_not_called_intact(run, tmp_path):
    testbed = tmp_path / "testbed.yaml"
    testbed.write_text((ROOT / "fixtures/testbeds/model-fabric.yaml").read_text()
                       + "tester: {read-payloads: false}\n")
    done = run("fabric/ordering", testbed=testbed)
    assert done.verdicts("FAB-FWD-03") == {"skip"} and done.verdicts("FAB-FWD-01") == {"pass"}
