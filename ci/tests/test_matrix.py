"""Every check is known to bite."""

import re

import pytest
from conftest import listed

LEVELS = {rule["id"]: "MUST" if rule["vital"] else rule["level"]
          for rule in listed("requirements")}
CASES = listed("cases")
DEFECTS = listed("defects")
BRIDGING = ("switch/lag", "switch/vlan")
IMAGE = ["image=new", "image-version=2.0"]


def defects_of(testbed):
    return pytest.mark.parametrize("defect", [d for d in DEFECTS if d["testbed"] == testbed],
                                   ids=lambda defect: defect["id"])


def assert_all_listed_pass(done):
    assert done.status == 0
    listed_rules = {case["id"]: set(case["requirements"]) for case in CASES}
    for case in done.cases:
        assert {finding["verdict"] for finding in case["findings"]} == {"pass"}
        assert {finding["requirement"] for finding in case["findings"]} == listed_rules[case["id"]]


def assert_caught(done, rule):
    verdict, status = {"SHOULD": ("warn", 0), "MAY": ("skip", done.status)}.get(
        LEVELS[rule], ("fail", 1))
    assert verdict in done.verdicts(rule)
    assert done.status == status
    assert LEVELS[rule] != "MAY" or "fail" not in {case["verdict"] for case in done.cases}


def test_every_requirement_has_a_case_and_a_defect():
    for entries in CASES, DEFECTS:
        assert {rule for entry in entries for rule in entry["requirements"]} == set(LEVELS)


@pytest.mark.parametrize("command_time", ["10ms", "2s"])
def test_the_correct_fabric_passes_all_that_each_case_lists(run, command_time):
    assert_all_listed_pass(
        run("fabric", "convergence", "upgrade", testbed="model-fabric",
            settings=[f"model.command-time={command_time}", "flaps=2", *IMAGE]))


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_correct_nic_passes_all_that_each_case_lists(run, seed):
    assert_all_listed_pass(run("roce", "--seed", seed, testbed="model-roce"))


@pytest.mark.parametrize("seed, readings", [(1, []), (2, []), (3, range(1, 15)),
                                            (4, range(1, 15, 2)), (5, [1, 2, 3, 6, 7, 10, 11])])
def test_the_correct_mrc_nic_passes_under_either_reading(run, seed, readings):
    other = ",".join(f"d{point}" for point in readings)
    done = run("mrc/responder", "mrc/requester", "mrc/pair", "--seed", seed, testbed="model-mrc",
               settings=[f"model.readings=[{other}]"])
    assert_all_listed_pass(done)
    notes = " ".join(note for case in done.cases for note in case["notes"])
    shown = {int(point) for point in re.findall(r"D(\d+) \(", notes)}
    assert shown == set(readings) - {13}  # that one is a switch's to choose


def test_the_correct_planes_pass_all_that_each_case_lists(run):
    assert_all_listed_pass(run("mrc/resilience", "mrc/sweep", testbed="model-planes"))


@pytest.mark.parametrize("testbed, suites", [
    ("model-portals", [case["id"] for case in CASES if case["id"].startswith(
        ("portals/semantics/", "portals/wire/")) and not case["id"].endswith("/random")]),
    ("model-switch", ["portals/fabric", "neighbours/forwarding"]),
    ("model-cluster", [case["id"] for case in CASES if case["id"].startswith("collectives/")
                       and "/nics/" not in case["id"]]),
    ("model-mesh", ["mesh"]),
    ("model-tap", ["neighbours/watch"])])
def test_the_other_transports_pass_all_that_each_case_lists(run, testbed, suites):
    assert_all_listed_pass(run(*suites, testbed=testbed))


@pytest.mark.parametrize("defect", [d for d in DEFECTS if d["testbed"] in (
    "model-portals", "model-tap")], ids=lambda defect: defect["id"])
def test_a_defect_of_another_transport_draws_the_worst_verdict_of_its_level(run, defect):
    [rule] = defect["requirements"]
    cases = [case["id"] for case in CASES if rule in case["requirements"]]
    assert_caught(run(*cases, "--defect", defect["id"], testbed=defect["testbed"]), rule)


@pytest.mark.parametrize("defect", [d for d in DEFECTS if d["testbed"] in (
    "model-cluster", "model-mesh")], ids=lambda defect: defect["id"])
def test_a_defect_of_a_cluster_draws_the_worst_verdict_of_its_level(run, defect):
    [rule] = defect["requirements"]
    case = next(case["id"] for case in CASES if rule in case["requirements"])
    assert_caught(run(case, "--defect", defect["id"], testbed=defect["testbed"]), rule)


@defects_of("model-planes")
def test_a_defect_of_the_planes_draws_the_worst_verdict_of_its_level(run, defect):
    [rule] = defect["requirements"]
    case = next(case["id"] for case in CASES if rule in case["requirements"])
    assert_caught(run(case, "--defect", defect["id"], testbed="model-planes",
                      settings=["flap-count=2"]), rule)


@defects_of("model-mrc")
def test_an_mrc_defect_draws_the_worst_verdict_of_its_level(run, defect):
    [rule] = defect["requirements"]
    cases = [case["id"] for case in CASES
             if rule in case["requirements"] and not case["id"].startswith("mrc/pair")]
    assert_caught(run(*cases, "--defect", defect["id"], testbed="model-mrc"), rule)


@defects_of("model-roce")
def test_a_nic_defect_draws_the_worst_verdict_of_its_level(run, defect):
    [rule] = defect["requirements"]
    cases = [case["id"] for case in CASES if rule in case["requirements"]]
    assert_caught(run(*cases, "--defect", defect["id"], testbed="model-roce"), rule)


@pytest.mark.parametrize("seed, command_time", [(1, "10ms"), (2, "10ms"), (3, "500ms")])
def test_the_correct_switch_passes_all_that_each_case_lists(run, seed, command_time):
    cases = [case["id"] for case in CASES
             if case["id"].startswith("switch/")
             and not case["id"].startswith((*BRIDGING, "switch/speeds"))]
    assert_all_listed_pass(run("srv6", *cases, "--seed", seed, testbed="model-switch",
                               settings=[f"model.command-time={command_time}"]))


@defects_of("model-switch")
def test_a_switch_defect_draws_the_worst_verdict_of_its_level(run, defect):
    [rule] = defect["requirements"]
    cases = [case["id"] for case in CASES
             if rule in case["requirements"]
             and case["id"].startswith(("srv6/", "switch/", "portals/"))]
    assert_caught(run(*cases, "--defect", defect["id"], testbed="model-switch"), rule)


@pytest.mark.parametrize("seed, command_time", [(1, "10ms"), (2, "200ms")])
def test_the_correct_bridge_passes_all_that_each_case_lists(run, seed, command_time):
    assert_all_listed_pass(run(*BRIDGING, "--seed", seed, testbed="model-bridge",
                               settings=[f"model.command-time={command_time}"]))


@defects_of("model-bridge")
def test_a_bridge_defect_draws_the_worst_verdict_of_its_level(run, defect):
    [rule] = defect["requirements"]
    case = next(case["id"] for case in CASES if rule in case["requirements"])
    assert_caught(run(case, "--defect", defect["id"], testbed="model-bridge"), rule)


@pytest.mark.parametrize("command_time", ["10ms", "2s"])
@defects_of("model-fabric")
def test_a_fabric_defect_draws_the_worst_verdict_of_its_level(run, defect, command_time):
    [rule] = defect["requirements"]
    case = next(case["id"] for case in CASES if rule in case["requirements"])
    done = run(case, "--defect", defect["id"], testbed=defect["testbed"],
               settings=[f"model.command-time={command_time}", *IMAGE])
    assert_caught(done, rule)


@pytest.mark.parametrize("flaw", ["model.sender-speed=5%", "model.receiver-stall=700ms"])
def test_a_tester_that_falls_short_blames_no_device(run, flaw):
    done = run("fabric/ordering", "fabric/bandwidth", "fabric/throughput", "fabric/link-failover",
               testbed="model-fabric", settings=[flaw, "frame-sizes=[512]"])
    assert {case["verdict"] for case in done.cases} == {"inconclusive"}
    assert done.status == 3


@pytest.mark.parametrize("case, setting", [("bandwidth", "min-bandwidth=99.9%"),
                                           ("latency", "rate=99.98%"),
                                           ("throughput", "min-throughput=99.9%")])
def test_a_sender_that_is_only_a_little_slow_decides_nothing(run, case, setting):
    done = run(f"fabric/{case}", testbed="model-fabric",
               settings=["model.sender-speed=99.1%", setting])
    assert done.case["verdict"] == "inconclusive"


def test_a_tester_that_stalls_in_a_dialogue_blames_no_nic(run):
    done = run("roce/requester", testbed="model-roce",
               settings=["model.receiver-stall=980ms", "timeout=12"])
    assert "the tester held up a frame" in done.output
    assert done.status == 3
