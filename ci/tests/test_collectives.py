"""Collectives on the model, on Linux routers, and under MPI."""

import json
import os
import re

import pytest
from conftest import MPIRUN, Run, in_lab

RING = "collectives/all-reduce/ring"
# A 4 KiB payload in RoCEv2 over IPv4 takes 82 bytes more of the wire.
EFFICIENCY = 100 * 4096 / (4096 + 82)


def share(done, name="share-of-line-rate"):
    return done.case["metrics"][name]["value"]


@pytest.mark.parametrize("settings", [[], ["payloads=false"], ["ranks=5"]])
def test_an_idle_ring_reaches_what_the_headers_leave_of_the_line_rate(run, settings):
    done = run(RING, testbed="model-cluster", settings=settings)
    assert 0.97 * EFFICIENCY < share(done) <= EFFICIENCY


@pytest.mark.parametrize("protocol", ["mrc", "portals"])
def test_the_other_protocols_carry_collectives(run, protocol):
    done = run(RING, "collectives/all-to-all", testbed="model-cluster",
               settings=[f"collective-protocol={protocol}", "sizes=[1MiB]", "min-busbw=85%"])
    assert done.status == 0 and done.verdicts("COL-01") == {"pass"}


@pytest.mark.parametrize("bad, named, shape", [
    ("e5", "the cable of e5, towards e5", []),
    ("leaf2-spine1", "the link leaf2-spine1, towards ", ["lab.spines=1"])])
def test_one_slow_link_halves_a_ring_and_is_named(run, bad, named, shape):
    done = run(RING, "--defect", "slow-link", testbed="model-cluster",
               settings=[f"model.bad-link={bad}", *shape])
    assert share(done) == pytest.approx(EFFICIENCY / 2, rel=0.03)
    assert f"The slowest link is {named}" in done.output and ", or " not in done.output


@pytest.mark.parametrize("flaw", [["model.sender-speed=50%"], ["collective-load=50%"],
                                  ["lab.speed=400Gb/s", "lab.link-speed=800Gb/s",
                                   "collective-window=32KiB"]])
def test_a_tester_that_is_the_bottleneck_blames_no_fabric(run, flaw):
    assert run(RING, testbed="model-cluster", settings=flaw).case["verdict"] == "inconclusive"


def test_hash_collisions_cost_what_pinning_and_spraying_save(run):
    done = run("collectives/placement", testbed="model-cluster")
    assert share(done, "hashed") < 85 < min(share(done, "pinned"), share(done, "sprayed"))
    assert "pinned paths" in (done.folder / "report.html").read_text()


@pytest.mark.parametrize("kind, ranks, switches", [
    ("multi-plane", 8, 16), ("fat-tree", 16, 24), ("dragonfly", 24, 12), ("mesh", 8, 4)])
def test_each_topology_carries_a_job(run, kind, ranks, switches):
    done = run("collectives/all-to-all", testbed="model-cluster", settings=[
        f"lab.kind={kind}", f"lab.planes={2 if kind == 'multi-plane' else 1}",
        "lab.endpoints-per-leaf=2", "sizes=[64KiB]", "min-dense-busbw=1%"])
    assert (done.status, share(done, "ranks")) == (0, ranks)
    assert len(done.results["devices"]) == switches


def test_a_rack_of_ub_mesh_has_448_links(run):
    assert "448 links" in json.dumps(run("mesh/cabling", testbed="model-mesh",
                                         settings=["lab.dimensions=[8, 8]"]).case)


def test_doctor_holds_the_declared_links_to_the_topology(tmp_path):
    output = in_lab("linux-fabric", """
        { cat $WIREPROOF_TESTBED; echo 'topology: {leaves: 2, spines: 2}'; } >mine.yaml
        ! wireproof doctor --testbed mine.yaml""", tmp_path)
    assert re.findall(r"error +topology: (.*)", output) == [
        "the link spine1-spine2 joins spine1 and spine2, which a leaf-spine does not"]


def test_the_suite_measures_the_limit_of_linux_links(run):
    done = run(RING, "collectives/flap", testbed="linux-fabric", settings=["lab.link-rate=20mbit"])
    assert done.verdicts("COL-01") == done.verdicts("COL-02") == {"pass"}
    # A busy machine can only lower it. tbf counts the Ethernet header, and no gap or FCS.
    assert 0.5 < share(done, "busbw") * 8e9 / (20e6 * 4096 / 4154) < 1.03


def test_three_hosts_under_mpi_give_the_verdicts_of_one_process(run, tmp_path):
    suites = [RING, "collectives/all-to-all", "collectives/two-jobs", "collectives/flap"]
    wide = ["min-busbw=5%", "min-dense-busbw=5%", "min-shared-busbw=5%", "max-added-time=1min"]
    alone = run(*suites, testbed="linux-cluster", settings=wide)
    command = f"{MPIRUN} run {' '.join(suites)} --set {' --set '.join(wide)} --out spread"
    output = in_lab("linux-cluster", command, tmp_path, "--set", "lab.apart=true")
    spread = Run(0, output, tmp_path / "spread")

    def verdicts(done):
        return [[(f["requirement"], f["verdict"]) for f in case["findings"]] for case in done.cases]
    assert verdicts(spread) == verdicts(alone) and alone.status == 0
    assert output.count("PASS:") == 1 and "clocks are matched" in json.dumps(spread.case)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two CPUs")
@pytest.mark.parametrize("protocol", ["roce", "mrc"])
def test_ranks_on_two_threads_get_the_right_results(tmp_path, protocol):
    output = in_lab("linux-fabric", f"""
        sed 's/threads: 1/threads: 2/' $WIREPROOF_TESTBED >mine.yaml
        grep -q 'threads: 2' mine.yaml
        wireproof run {RING} --testbed mine.yaml --out out --set collective-protocol={protocol} \\
            --set 'sizes=[256KiB]' --set iterations=3 --set min-busbw=0.001% || true""", tmp_path)
    done = Run(0, output, tmp_path / "out")
    assert done.verdicts("COL-01") == done.verdicts("COL-02") == {"pass"}
