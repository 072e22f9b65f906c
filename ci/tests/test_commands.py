"""The commands, their exit statuses and their files."""

import json
import os
import re
import shlex
import subprocess
import sys

import pytest
from conftest import ROOT, WIREPROOF, tshark, wireproof
from junitparser import Error, Failure, JUnitXml, Skipped

MODEL = ["--testbed", "model-fabric"]
TOO_LARGE = "rate: 1%, protocol: udp, frame-size: 9000"


@pytest.mark.parametrize("arguments, message", [
    (["run", "fabrik", *MODEL], "nearest is 'fabric'"),
    (["run", "fabric/orderin", *MODEL], "nearest is 'fabric/ordering'"),
    (["run", "fabric", "missing.yaml", *MODEL], "missing.yaml: No such file"),
    (["run", "fabric", "--testbed", "linux-fabrik"], "nearest is 'linux-fabric'"),
    (["run", "fabric", *MODEL, "--set", "max-outgae=1ms"], "nearest is 'max-outage'"),
    (["run", "fabric", *MODEL, "--set", "max-outage=50"], "--set max-outage: '50'"),
    (["run", "fabric", *MODEL, "--set", "mtu"], "--set mtu: the value is missing"),
    (["run", "fabric", *MODEL, "--set", "mtu="], "among the testbed's 'settings'\n"),
    (["run", "fabric", *MODEL, "--set", "=1"], "--set: the key is missing"),
    (["run", "fabric", *MODEL, "--defect", "reorder"], "nearest is 'reordering'"),
    (["run", "fabric", "--testbed", "linux-fabric", "--defect", "reordering"], "needs a model"),
    (["run", "fabric"], "--testbed is required"),
    (["lab", "model-fabric", "--", "true"], "the labs are: frr-fabric, linux-cluster, "),
    (["report", "missing"], "No such file"),
])
def test_bad_usage_gives_2_and_writes_nothing(tmp_path, arguments, message):
    done = wireproof(*arguments, cwd=tmp_path)
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert message in done.stderr


def test_a_misspelt_link_in_a_scenario_is_refused(scenario):
    done = wireproof("run", "fabric", scenario("timeline:\n  - link-down: uplnk"), *MODEL)
    assert done.returncode == 2
    assert "scenario.yaml:8:" in done.stderr and "nearest is 'uplink'" in done.stderr


def test_a_run_that_only_skips_is_not_green(run, scenario):
    done = run(scenario(stream=TOO_LARGE), testbed="model-fabric")
    assert (done.case["verdict"], done.status) == ("skip", 3)


def test_junit_has_each_verdict_as_ci_systems_read_it(run, scenario):
    done = run("fabric/ordering", "fabric/link-failover", "fabric/bandwidth",
               scenario(stream=TOO_LARGE), "--defect", "slow-failover",
               testbed="model-fabric", settings=["min-bandwidth=100%"])
    [suite] = JUnitXml.fromfile(str(done.folder / "junit.xml"))
    # The last entry is the check that objects to the skipped case, which was named in full.
    assert [[type(r) for r in case.result] for case in suite] == [
        [], [Failure], [Error], [Skipped], [Error]]
    assert (suite.tests, suite.failures, suite.errors, suite.skipped) == (5, 1, 2, 1)
    assert "FAB-FAIL-02" in list(suite)[1].result[0].message
    assert done.status == 1


def test_a_failure_is_a_bug_report_that_can_be_run_again(run):
    done = run("fabric/ordering", "--defect", "corruption", "--seed", 5, testbed="model-fabric")
    [finding] = [f for f in done.case["findings"] if f["verdict"] == "fail"]
    comments = dict(tshark(done.folder / done.case["evidence_file"], "frame.number",
                           "frame.comment"))
    assert "corrupted" in comments[str(finding["frames"][0])]
    again = run(*shlex.split(done.case["rerun"])[2:])
    assert again.case["findings"] == done.case["findings"]


def test_report_renders_a_stored_run_as_it_was(run, tmp_path):
    done = run("fabric/link-failover", "--defect", "slow-failover", testbed="model-fabric")
    assert wireproof("report", done.folder, "--out", tmp_path / "again").returncode == 0
    for name in "report.html", "junit.xml", done.case["evidence_file"]:
        assert (tmp_path / "again" / name).read_bytes() == (done.folder / name).read_bytes()
    html = (done.folder / "report.html").read_text()
    assert html.count('<svg class="plot"') == 3  # The loss stands twice, beside the counters.
    assert not re.search(r"https?:|src=", html)


def test_results_of_format_1_still_open(tmp_path):
    done = wireproof("report", ROOT / "ci/tests/data/format-1.json", "--out", tmp_path)
    assert done.returncode == 0
    assert "FAB-FAIL-02" in (tmp_path / "report.html").read_text()


def test_runs_without_out_never_share_a_folder(tmp_path):
    for _ in range(2):
        assert wireproof("run", "fabric/ordering", *MODEL, cwd=tmp_path).returncode == 0
    assert len(list(tmp_path.glob("results/*/report.html"))) == 2


def test_short_trials_are_labelled(run):
    done = run("fabric/throughput", "fabric/latency", testbed="model-fabric")
    assert all(case["title"].endswith("(shortened)") for case in done.cases)


def test_the_throughput_search_finds_the_devices_rate(run):
    done = run("fabric/throughput", "--defect", "slow-forwarding", testbed="model-fabric",
               settings=["frame-sizes=[1518]", "duration=5s", "min-throughput="])
    assert done.case["metrics"]["throughput-1518"]["value"] == pytest.approx(70e6, rel=0.015)
    assert done.verdicts("FAB-BW-02") == {"skip"}


def test_memory_does_not_grow_with_the_length_of_a_run(tmp_path):
    def peak(duration):
        child = subprocess.Popen([WIREPROOF, "run", "fabric/latency", *MODEL, "--out", tmp_path,
                                  "--set", f"duration={duration}"], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        assert status == 0
        return usage.ru_maxrss

    assert peak("100s") < peak("1s") + 2048


def test_bench_reports_each_measurement():
    done = wireproof("bench", "--duration", "5ms", "--json")
    figures = json.loads(done.stdout)
    assert done.returncode == 0
    assert all(figure["value"] > 0 and figure["unit"] == "packets/s" for figure in figures)
    streams = {f"{work}.{kind}.4096" for work in ("generate", "receive", "verify")
               for kind in ("roce", "mrc", "udp", "uet", "veroce", "ub", "mrc-srv6", "template")}
    others = {"memcmp.4096", "crc-copy.4096", "memif.mrc-transport.4096"}
    assert streams | others <= {figure["name"] for figure in figures}


def test_bench_takes_a_core_for_each_queue_and_no_more_than_there_are():
    cores = len(os.sched_getaffinity(0))
    done = wireproof("bench", "--duration", "5ms", "--only", "verify.template", "--json",
                     "--cores", min(cores, 2), "--payload", 21, "--flows", 3)
    assert [figure["name"] for figure in json.loads(done.stdout)] == ["verify.template.21"]
    assert wireproof("bench", "--cores", cores + 1).returncode == 2


@pytest.mark.parametrize("path", ["wire", "peer"])
def test_bench_times_the_wire_and_the_peers(path):
    done = wireproof("bench", "--only", f"{path}.", "--duration", "20ms", "--json")
    rates = {figure["name"]: figure["value"] for figure in json.loads(done.stdout)}
    assert set(rates) == {f"{path}.roce.4096", f"{path}.mrc.4096"} and min(rates.values()) > 0


def test_init_writes_a_testbed_that_works_and_overwrites_nothing(tmp_path):
    path = tmp_path / "my lab.yaml"
    assert wireproof("init", path).returncode == 0
    done = wireproof("run", "fabric", "convergence", "--testbed", path, "--dry-run")
    assert done.returncode == 0 and "would end early" not in done.stdout
    path.write_text("mine")
    assert wireproof("init", path, "--for", "nic-pair").returncode == 2
    assert path.read_text() == "mine"


def test_the_folder_check_bites(tmp_path):
    (tmp_path / "checkers").mkdir()
    (tmp_path / "checkers/x.h").write_text('#include "generators/streams/pacer.h"\n')
    command = [sys.executable, ROOT / "ci/check_layers.py", tmp_path]
    assert subprocess.run(command, capture_output=True).returncode == 1


@pytest.mark.parametrize("testbed, suite", [("sonic-rack", "convergence"), ("nic-pair", "roce"),
                                            ("mrc-nic", "mrc/responder")])
def test_the_examples_can_be_rehearsed(testbed, suite):
    done = wireproof("run", suite, "--testbed", ROOT / f"examples/{testbed}.yaml", "--dry-run",
                     "--gate", ROOT / "examples/gate.yaml")
    assert done.returncode == 0 and "would end early" not in done.stdout


def test_line_ends_that_would_hide_a_limit_in_a_comment_are_refused(scenario):
    path = scenario("# mine\rlimits: {max-latency: 1ns}")
    done = wireproof("run", path, *MODEL, "--dry-run")
    assert done.returncode == 2 and "scenario.yaml:7: it has a carriage return" in done.stderr


def test_a_prefix_ends_at_a_slash_and_no_case_runs_twice(run):
    done = run("fabric/forwarding", "fabric/forwarding/ipv4", testbed="model-fabric")
    assert len(done.cases) == 2
