"""With no limit set, a correct device passes and one that would wreck a fabric fails."""

import json
import re

import pytest
import yaml
from conftest import MODEL_SUITES, ROOT, UPGRADE_IMAGE, listed

NO_DEFAULT = {"min-buffer", "min-headroom", "min-goodput", "max-small-latency", "min-dense-busbw"}


def is_limit(name):
    return name.startswith(("min-", "max-")) and name != "max-burst"


@pytest.fixture
def without_limits(tmp_path):
    def write(name):
        testbed = yaml.safe_load((ROOT / f"fixtures/testbeds/{name}.yaml").read_text())
        settings = testbed.get("settings", {})
        testbed["settings"] = {key: settings[key] for key in settings if not is_limit(key)}
        path = tmp_path / f"{name}.yaml"
        path.write_text(json.dumps(testbed))
        return path

    return write


@pytest.mark.parametrize("testbed", MODEL_SUITES)
def test_a_correct_model_passes_with_no_limit_set(run, without_limits, testbed):
    done = run(*MODEL_SUITES[testbed], testbed=without_limits(testbed), settings=UPGRADE_IMAGE)
    assert done.status == 0, done
    assert {name for case in done.cases for name in case["unset_limits"]} <= NO_DEFAULT


def test_the_manual_gives_every_default():
    rows = [line for page in ("limits.md", "mrc.md")
            for line in (ROOT / "docs" / page).read_text().splitlines()]
    for case in listed("cases"):
        for name, value in case["settings"].items():
            if not is_limit(name):
                continue
            assert (value == "") == (name in NO_DEFAULT), name
            cell = re.escape(f"`{value}`") if value else ""
            assert any(re.match(rf"\|[^|]*`{name}`[^|]*\| {cell}", row) for row in rows), name


def test_a_fault_without_a_limit_of_its_own_takes_the_testbeds(run, scenario, without_limits):
    case = scenario("timeline:\n  - {flap: uplink, for: 1s}")
    slow = (case, "--defect", "early-restoration")
    assert run(*slow, testbed="model-fabric").status == 1
    assert run(*slow, testbed=without_limits("model-fabric")).status == 0
    assert run(*slow, testbed="model-fabric", settings=["max-outage=1s"]).status == 0


@pytest.mark.parametrize("name", [
    "slow-failover", "slow-forwarding", "low-throughput", "link-not-reused", "high-latency",
    "slow-link", "one-uplink", "slow-read-recovery", "warm-restart-not-hitless"])
def test_a_gross_defect_fails_with_no_limit_set(run, without_limits, name):
    [defect] = [each for each in listed("defects") if each["id"] == name]
    [rule] = defect["requirements"]
    cases = [case["id"] for case in listed("cases") if rule in case["requirements"]][:3]
    done = run(*cases, "--defect", name, testbed=without_limits(defect["testbed"]))
    assert (done.status, "fail" in done.verdicts(rule)) == (1, True)


def test_the_limit_on_reordering_can_be_removed(run):
    done = run("fabric/forwarding/ipv4", "fabric/ordering", "--defect", "reordering",
               testbed="model-fabric", settings=["max-reordered="])
    assert [case["verdict"] for case in done.cases] == ["pass", "skip"]
    assert done.cases[1]["unset_limits"] == ["max-reordered"]
