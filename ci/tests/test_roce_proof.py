"""A pass in a RoCE dialogue or a script needs proof, and a flaw excuses only what it can cause."""

import pytest
from conftest import ROOT, listed

MODEL = (ROOT / "fixtures/testbeds/model-roce.yaml").read_text()
DIALOGUES = [case for case in listed("cases")
             if case["id"].startswith(("roce/responder/", "roce/requester/"))]
JUDGED = {rule for case in DIALOGUES for rule in case["requirements"]}
DEFECTS = [defect for defect in listed("defects")
           if defect["testbed"] == "model-roce" and defect["requirements"][0] in JUDGED]


@pytest.fixture
def changed_model(tmp_path):
    def write(before, after):
        assert before in MODEL
        path = tmp_path / "testbed.yaml"
        path.write_text(MODEL.replace(before, after))
        return path

    return write


@pytest.mark.parametrize("defect, verdict", [("drops-atomics", "fail"),
                                             ("refuses-atomics", "inconclusive")])
def test_a_nic_that_executes_no_atomic_passes_nothing_about_their_alignment(run, defect, verdict):
    done = run("roce/responder/invalid-atomics", "--defect", defect, testbed="model-roce")
    assert done.verdicts("ROCE-RSP-16") == {verdict}
    assert done.verdicts("ROCE-RSP-01") == {"fail"}


def test_a_nic_without_atomics_that_holds_every_read_was_not_provoked(run):
    done = run("roce/responder/invalid-atomics", testbed="model-roce",
               settings=["model.atomics=false"])
    assert done.verdicts("ROCE-RSP-16") == {"skip"} and done.case["verdict"] == "skip"


def test_a_nic_without_atomics_fails_no_dialogue(run):
    done = run("roce/responder", "roce/requester", testbed="model-roce",
               settings=["model.atomics=false"])
    assert {case["id"] for case in done.cases if case["verdict"] != "pass"} == {
        "roce/responder/invalid-atomics", "roce/responder/duplicate-atomic"}


@pytest.mark.parametrize("defect", ["no-cnps", "cnp-storm"])
def test_cnp_pacing_does_not_pass_without_a_declared_gap(run, changed_model, defect):
    testbed = changed_model("      cnp-gap: 50us\n", "")
    done = run("roce/responder/cnp-pacing", "--defect", defect, testbed=testbed)
    assert "pass" not in done.verdicts("ROCE-CC-02") and done.case["verdict"] != "pass"


def test_cnp_pacing_does_not_pass_if_the_marks_came_slower_than_the_gap(run, changed_model):
    testbed = changed_model("cnp-gap: 50us", "cnp-gap: 1us")
    done = run("roce/responder/cnp-pacing", "--defect", "cnp-storm", testbed=testbed,
               settings=["model.sender-speed=1%"])
    assert done.verdicts("ROCE-CC-02") == {"inconclusive"}


@pytest.mark.parametrize("case, defect, rule", [
    ("roce/responder/cnp-pacing", "cnp-storm", "ROCE-CC-02"),
    ("roce/requester/timeout", "early-timeout", "ROCE-REQ-07"),
    ("roce/requester/rnr-wait", "short-rnr-wait", "ROCE-REQ-09"),
])
@pytest.mark.parametrize("error", ["20ms", "1s"])
def test_uncertain_timestamps_turn_no_defect_into_a_pass(run, changed_model, case, defect, rule,
                                                         error):
    testbed = changed_model("timestamp-error: 0s", f"timestamp-error: {error}")
    done = run(case, "--defect", defect, testbed=testbed)
    assert done.verdicts(rule) and done.verdicts(rule) <= {"fail", "inconclusive"}


def test_each_pass_shows_the_situation_that_its_requirement_governs(run):
    done = run("roce/responder", "roce/requester", testbed="model-roce")
    shown = {(case["id"].split("/")[2], finding["requirement"]):
             finding["expected"] + " | " + finding["observed"]
             for case in done.cases for finding in case["findings"]}
    for case, rule, words in [
            ("duplicate-data", "ROCE-RSP-06", "in answer to the duplicate | ACK"),
            ("overlapping-writes", "ROCE-RSP-06", "in answer to the duplicate | ACK"),
            ("second-gap", "ROCE-RSP-05", "the second gap | NAK 0x60"),
            ("duplicate-atomic", "ROCE-RSP-09", "for the duplicate | the original value 0"),
            ("ack-follows-read", "ROCE-RSP-10", "last response | ACK"),
            ("cnp-pacing", "ROCE-CC-02", "CNPs for 200 marks"),
            ("psn-wrap", "ROCE-REQ-01", "with PSN 0 |"),
            ("read-psns", "ROCE-REQ-02", "after a READ of 1025 bytes"),
            ("timeout", "ROCE-REQ-07", "| the time until the resend: 268"),
            ("rnr-wait", "ROCE-REQ-09", "| the time until the resend: 655"),
            ("read-depth", "ROCE-REQ-15", "| 2 outstanding")]:
        assert words in shown[case, rule]


@pytest.mark.parametrize("flaw", ["model.sender-speed=50%", "model.receiver-stall=2ms"])
@pytest.mark.parametrize("defect", DEFECTS, ids=lambda defect: defect["id"])
def test_a_mild_flaw_of_the_tester_hides_no_defect(run, defect, flaw):
    [rule] = defect["requirements"]
    cases = [case["id"] for case in DIALOGUES if rule in case["requirements"]]
    done = run(*cases, "--defect", defect["id"], testbed="model-roce", settings=[flaw])
    assert done.verdicts(rule) & {"fail", "warn"}


@pytest.mark.parametrize("case, defect, rule", [
    ("roce/responder/read-sizes/ipv4", "no-df", "ROCE-PKT-01"),
    ("roce/responder/duplicate-data", "executes-duplicates", "ROCE-RSP-06"),
    ("roce/requester/retry-limit", "endless-retry-7", "ROCE-REQ-08"),
])
def test_no_stall_excuses_what_lateness_cannot_cause(run, case, defect, rule):
    done = run(case, "--defect", defect, testbed="model-roce",
               settings=["model.receiver-stall=950ms"])
    assert "fail" in done.verdicts(rule)


def test_wrong_memory_is_reported_with_the_byte_and_both_values(run):
    done = run("roce/responder/duplicate-data", "--defect", "executes-duplicates",
               testbed="model-roce")
    assert "byte 0 is 0x02 in place of 0x01" in done.output


def test_a_script_does_not_pass_by_connecting(run, tmp_path):
    path = tmp_path / "case.py"
    path.write_text("def run(t):\n    t.connect_to_responder()\n")
    assert run(path, testbed="model-roce").case["verdict"] == "skip"


SCRIPT_WITH_FAULT = """from scapy.layers.inet import UDP
def run(t):
    near, far = t.port("host1"), t.port("host2")
    packet = near.headers(to=far) / UDP(dport=9) / b"hello"
    t.{fault}
    t.wait(2)
    far.expect_silence("SITE-QUIET", lambda p: UDP in p)
    near.send(packet)
    far.expect("the packet", lambda p: b"hello" in bytes(p), "SITE-REROUTES")
"""


@pytest.mark.parametrize("fault, verdict", [
    ("link_down('uplink')", "pass"), ("black_hole('uplink')", "pass"),
    ("restart('spine1')", "pass"), ("link_down('spine1-spine2')", "inconclusive"),
    ("black_hole('spine1-spine2')", "inconclusive"),
])
def test_a_script_passes_only_if_its_fault_lay_on_its_path(run, tmp_path, fault, verdict):
    path = tmp_path / "case.py"
    path.write_text(SCRIPT_WITH_FAULT.format(fault=fault))
    done = run(path, testbed="model-fabric")
    assert done.verdicts("SITE-REROUTES") == done.verdicts("SITE-QUIET") == {verdict}


def test_pauses_that_the_tester_cannot_see_are_no_pass(run, tmp_path):
    (tmp_path / "blind.yaml").write_text(MODEL.replace("sees-pause: true", "sees-pause: false"))
    done = run("roce/pair/uncongested", "--defect", "pause-storm", testbed=tmp_path / "blind.yaml",
               settings=["model.hides-pauses=true"])
    assert (done.status, done.case["verdict"]) == (3, "skip")


def test_a_limit_on_an_event_that_never_occurred_is_no_pass(run, tmp_path):
    (tmp_path / "case.yaml").write_text(
        "id: site/no-loss\ntransfers:\n  - {verb: write}\nlimits: {max-loss-to-nak: 10ms}\n")
    done = run(tmp_path / "case.yaml", testbed="model-roce")
    assert (done.status, done.verdicts("NIC-TIME-01")) == (3, {"inconclusive"})
