"""The transports that the tester plays blame the right party, and pass only with proof."""

import os
import signal
import subprocess
import time

import pytest
from conftest import ROOT, WIREPROOF, Run, listed, wireproof

RING = "collectives/all-reduce/ring"
CASES = listed("cases")
DEFECTS = {defect["id"]: defect for defect in listed("defects")}


def verdicts(done):
    return {case["verdict"] for case in done.cases}


def assert_blames_nobody(done):
    findings = {finding["verdict"] for case in done.cases for finding in case["findings"]}
    assert done.status == 3 and not findings & {"warn", "fail"}, done
    assert verdicts(done) <= {"pass", "inconclusive"}, done


def edited_testbed(folder, name, *replacements):
    text = (ROOT / "fixtures" / "testbeds" / f"{name}.yaml").read_text()
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new)
    path = folder / "edited.yaml"
    path.write_text(text)
    return path


@pytest.mark.parametrize("suite, testbed, settings", [
    ("mrc/resilience", "model-planes", ["model.sender-speed=50%"]),
    ("mrc/resilience", "model-planes", ["model.receiver-stall=300ms"]),
    ("portals/fabric/message-rate", "model-switch", ["model.sender-speed=20%"]),
    (RING, "model-cluster", ["sizes=256KiB", "model.sender-speed=50%"])])
def test_a_flawed_tester_is_inconclusive(run, suite, testbed, settings):
    assert_blames_nobody(run(suite, testbed=testbed, settings=settings))


@pytest.mark.parametrize("setting", ["collective-protocol=mrc", "payloads=false"])
def test_a_wrong_element_is_found_in_any_kind_of_packet(run, setting):
    done = run(RING, "--defect", "wrong-elements", testbed="model-cluster",
               settings=["sizes=256KiB", setting])
    assert done.status == 1 and done.verdicts("COL-01") == {"fail"}


@pytest.mark.parametrize("flaw", ["model.sender-speed=99%", "model.receiver-stall=2ms"])
@pytest.mark.parametrize("defect", [
    "damage-under-new-icrc", "slow-planes", "dead-link-passes-probes", "late-forwarding",
    "late-packets", "one-shared-queue", "link-drops-silently", "wrong-elements", "stuck-ports",
    "slow-link", "one-uplink", "job-waits-for-routing", "portals-overtaken", "portals-damaged",
    "portals-slow-failover", "portals-low-packet-rate", "portals-one-class", "portals-slow-mix"])
def test_a_mild_flaw_excuses_no_defect(run, defect, flaw):
    [rule] = DEFECTS[defect]["requirements"]
    case = next(case["id"] for case in CASES if rule in case["requirements"])
    settings = [flaw, "flap-count=2"] if case.startswith("mrc/") else [flaw]
    done = run(case, "--defect", defect, testbed=DEFECTS[defect]["testbed"], settings=settings)
    assert done.status == 1 and "fail" in done.verdicts(rule)


@pytest.mark.parametrize("suite, testbed, settings", [
    (RING, "model-cluster", ["min-busbw="]),
    ("collectives/placement", "model-cluster", ["sizes=256KiB"]),
    ("mrc/resilience/random-loss", "model-planes", ["min-loss-goodput="]),
    ("portals/fabric/message-rate", "model-switch", ["min-message-share="])])
def test_every_figure_of_a_slow_tester_reaches_the_true_one(run, suite, testbed, settings):
    sound = run(suite, testbed=testbed, settings=settings).case["metrics"]
    slow = run(suite, testbed=testbed, settings=[*settings, "model.sender-speed=30%"])
    moved = 0
    for name, figure in slow.case["metrics"].items():
        if figure["unit"] in ("s", "%") or figure["unit"].endswith("/s"):
            distance = abs(figure["value"] - sound[name]["value"])
            assert distance <= figure.get("uncertainty", 0) + 0.01 * sound[name]["value"], name
            moved += distance > 0.2 * sound[name]["value"]
    assert moved > 0


def test_a_tester_starved_of_cpu_is_no_regression_of_busbw(run, tmp_path):
    settings = ["sizes=1MiB", "iterations=10"]
    sound = run(RING, testbed="linux-fabric", settings=settings)
    folder = tmp_path / "starved"
    command = [WIREPROOF, "run", RING, "--testbed", "linux-fabric", "--out", folder]
    command += [word for setting in settings for word in ("--set", setting)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, process_group=0) as tester:
        next(line for line in tester.stdout if RING in line)
        # The tester runs for a tenth of the time. The routers are the kernel, and keep running.
        while tester.poll() is None:
            os.killpg(tester.pid, signal.SIGSTOP)
            time.sleep(0.09)
            os.killpg(tester.pid, signal.SIGCONT)
            time.sleep(0.01)
    busbw = Run(tester.returncode, "", folder).case["metrics"]["busbw"]
    assert busbw["uncertainty"] > busbw["value"]
    compared = wireproof("compare", sound.folder / "results.json", folder / "results.json")
    assert compared.returncode in (0, 3) and "regression" not in compared.stdout, compared.stdout


@pytest.mark.parametrize("protocol", ["roce", "mrc", "portals"])
def test_collectives_in_which_nothing_arrives_point_at_the_cabling(run, protocol):
    # The link still works one way, which would be enough for a broadcast's data to arrive.
    cases = [RING, "collectives/all-to-all"]
    done = run(*cases, "--defect", "link-drops-silently", testbed="model-cluster", settings=[
        f"collective-protocol={protocol}", "lab.leaves=2", "lab.spines=1", "sizes=64",
        "lab.endpoints-per-leaf=1", "model.bad-link=leaf1-spine1", "iterations=5"])
    assert verdicts(done) == {"inconclusive"} and done.verdicts("COL-01") == set()
    assert all("check the cabling" in case["reason"] for case in done.cases)


def test_a_fault_on_a_link_that_no_portals_traffic_uses_is_no_pass(run, tmp_path):
    testbed = edited_testbed(tmp_path, "model-switch", ("up1, roles: [uplink],", "up1,"),
                             ("name: across,", "name: across, roles: [uplink],"))
    done = run("portals/fabric/flaps", testbed=testbed, settings=["portals-load=20%"])
    assert done.status == 3 and "no test traffic went that way" in done.output
    assert done.verdicts("PFB-02") == done.verdicts("PFB-03") == {"inconclusive"}


def test_a_fault_beside_a_job_is_no_pass(run, tmp_path):
    testbed = edited_testbed(tmp_path, "model-switch", ("up1, roles: [uplink],", "up1,"),
                             ("name: across,", "name: across, roles: [uplink],"))
    done = run("collectives/flap", testbed=testbed,
               settings=["sizes=64KiB", "collective-load=2%", "max-added-time=1s"])
    assert done.status == 3 and "would hit no flow of the job" in done.output


@pytest.mark.parametrize("case", ["flaps", "spine-restarts"])
def test_a_fault_that_no_entropy_value_crosses_is_no_pass(run, case):
    done = run(f"mrc/resilience/{case}", testbed="model-planes",
               settings=["entropy-values=8", "entropy-mode=ecmp", "lab.spines=16"])
    assert done.status == 3 and "no test traffic went that way" in done.output
    assert "pass" not in done.verdicts("PLN-01")


@pytest.mark.parametrize("case, testbed, setting, reason", [
    ("mrc/resilience/incast", "model-planes", "plane-load=10%", "could offer only 70%"),
    ("mrc/resilience/random-loss", "model-planes", "random-loss=0%", "no packet was discarded"),
    ("portals/fabric/loss", "model-switch", "random-loss=0%", "no packet was lost")])
def test_a_case_whose_situation_never_came_about_is_no_pass(run, case, testbed, setting, reason):
    done = run(case, testbed=testbed, settings=[setting])
    assert done.status == 3 and reason in done.output
