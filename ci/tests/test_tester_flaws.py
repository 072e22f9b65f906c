"""A flawed tester is never the device's fault.

Every case runs on its correct model under each flaw of the tester. A case joins by its id.
"""

import functools
import json

import pytest
from conftest import MODEL_SUITES, SMALLER, UPGRADE_IMAGE, Run, listed, wireproof

FLAWS = ["model.sender-speed=99%", "model.sender-speed=1%",
         "model.receiver-stall=1ms", "model.receiver-stall=300ms", "model.hides-pauses=true"]
SUITES = [(testbed, suite) for testbed, suites in MODEL_SUITES.items() for suite in suites]


@pytest.fixture(scope="module")
def run_on_model(tmp_path_factory):
    @functools.cache
    def start(testbed, suite, *flaws):
        folder = tmp_path_factory.mktemp("flaws")
        given = [*UPGRADE_IMAGE, *SMALLER.get(suite, []), *flaws]
        settings = [word for setting in given for word in ("--set", setting)]
        done = wireproof("run", suite, "--testbed", testbed, "--out", folder, *settings)
        return Run(done.returncode, done.stdout + done.stderr, folder)

    return start


def test_every_case_is_in_the_matrix():
    prefixes = tuple(suite + "/" for _, suite in SUITES)
    paths = [case["id"] + "/" for case in listed("cases")]
    assert [path for path in paths if not path.startswith(prefixes)] == []


@pytest.mark.parametrize("flaw", FLAWS)
@pytest.mark.parametrize("testbed, suite", SUITES)
def test_a_flawed_tester_blames_no_correct_device(run_on_model, testbed, suite, flaw):
    sound = run_on_model(testbed, suite)
    flawed = run_on_model(testbed, suite, flaw)
    assert sound.status == 0
    for before, case in zip(sound.cases, flawed.cases, strict=True):
        allowed = {before["verdict"], "inconclusive"}
        assert case["verdict"] in allowed, f"{case['id']}: {case['reason']}\n{flawed}"
        verdicts = {finding["verdict"] for finding in case["findings"]}
        assert not verdicts & {"warn", "fail"}, f"{case['id']}\n{json.dumps(case['findings'])}"
        if case["verdict"] == "inconclusive":
            assert_reason_is_shown(case, flawed.output)

    compared = wireproof("compare", sound.folder / "results.json", flawed.folder / "results.json")
    assert compared.returncode in (0, 3), compared.stdout
    assert "regression" not in compared.stdout


def assert_reason_is_shown(case, output):
    undecided = [f["observed"] for f in case["findings"] if f["verdict"] == "inconclusive"]
    # A finding that is undecided only for the case's own reason is not repeated.
    if case["reason"]:
        undecided = [text for text in undecided if not text.endswith(case["reason"])]
    reasons = [reason for reason in (case["reason"], *undecided) if reason]
    assert reasons and all(reason in output for reason in reasons), f"{case['id']}\n{output}"


@pytest.mark.parametrize("flaw", ["model.sender-speed=99%", "model.receiver-stall=2ms"])
@pytest.mark.parametrize("requirement", ["FAB-FWD-01", "FAB-FAIL-02", "ROCE-RSP-04", "MRC-WR-06",
                                         "SRV6-END-01", "PFB-02", "COL-01"])
def test_a_mild_flaw_does_not_hide_a_defect(run, requirement, flaw):
    defect = next(each for each in listed("defects") if requirement in each["requirements"])
    case = next(each for each in listed("cases") if requirement in each["requirements"])
    done = run(case["id"], "--defect", defect["id"], testbed=defect["testbed"], settings=[flaw])
    assert "fail" in done.verdicts(requirement)
