"""The tester as a wire or on a tap: what a pass needs, and what a flaw of the tester excuses."""

import pytest
from conftest import ROOT

MILD_FLAWS = ["model.sender-speed=99%", "model.receiver-stall=2ms"]


def observed(done, requirement):
    [text] = [f["observed"] for f in done.case["findings"] if f["requirement"] == requirement]
    return text


def test_a_slow_tester_leaves_a_loss_time_undecided(run):
    done = run("roce/pair/write-loss", testbed="model-roce", settings=["model.sender-speed=1%"])
    assert done.status == 3 and done.verdicts("NIC-TIME-01") == {"inconclusive"}
    assert done.case["metrics"]["wire-delay"]["value"] > 100e-6


@pytest.mark.parametrize("flaw, defect, status", [
    ("model.sender-speed=100%", [], 0),
    ("model.sender-speed=1%", [], 3),
    ("model.sender-speed=99%", ["--defect", "slow-path-without-migreq"], 1)])
def test_a_missed_deadline_is_blamed_on_whoever_took_the_time(run, tmp_path, flaw, defect, status):
    (tmp_path / "s.yaml").write_text(
        "id: site/deadline\ndeadline: 12ms\nattempts: 1\n"
        "transfers:\n  - {verb: write, messages: 8, size: 1MiB}\n"
        "impairments:\n  - {action: clear-migreq}\n")
    assert run(tmp_path / "s.yaml", *defect, testbed="model-roce", settings=[flaw]).status == status


@pytest.mark.parametrize("flaw", [None, *MILD_FLAWS])
@pytest.mark.parametrize("testbed, case, defect, rule", [
    ("model-mrc", "mrc/pair/marks", "mrc-in-order-only", "MRC-WR-06"),
    ("model-mrc", "mrc/pair/dead-plane", "mrc-clings-to-path", "MRC-EV-05"),
    ("model-mrc", "mrc/pair/loss", "mrc-cack-jumps-hole", "MRC-SACK-06"),
    ("model-mrc", "mrc/pair/loss", "mrc-bitmap-lies", "MRC-SACK-07"),
    ("model-mrc", "mrc/pair/reordering", "mrc-ooo-too-high", "MRC-SACK-09"),
    ("model-mrc", "mrc/pair/trimming", "mrc-ignores-nacks", "MRC-NACK-01"),
    ("model-mrc", "mrc/pair/psn-wrap", "mrc-no-wrap", "MRC-WR-08"),
    ("model-roce", "roce/pair/write-loss", "slow-nak", "NIC-TIME-01"),
    ("model-roce", "roce/pair/migreq", "slow-path-without-migreq", "NIC-RATE-01"),
    ("model-portals", "portals/semantics/impaired", "ptl-never-resends", "PTL-REL-01"),
    ("model-portals", "portals/wire/target", "ptl-wrong-cookie", "PTL-WIRE-01"),
    ("model-tap", "neighbours/watch/ub", "ub-never-resends", "UB-RTX-01")])
def test_a_defect_fails_its_own_requirement_even_under_a_mild_flaw(run, testbed, case, defect, rule,
                                                                   flaw):
    done = run(case, "--defect", defect, testbed=testbed, settings=[flaw] if flaw else [])
    assert done.verdicts(rule) == {"fail"} and done.status == 1


@pytest.mark.parametrize("flaw", ["model.sender-speed=1%", "model.receiver-stall=300ms"])
@pytest.mark.parametrize("testbed, case, defect, rule", [
    ("model-roce", "roce/pair/write-loss", "resends-stale-data", "NIC-DATA-01"),
    ("model-mrc", "mrc/pair/loss", "mrc-cack-jumps-hole", "MRC-SACK-06"),
    ("model-tap", "neighbours/watch/ub", "ub-reserved-opcode", "UB-HDR-01"),
    ("model-portals", "portals/semantics/large", "ptl-get-from-start", "PTL-DATA-01")])
def test_no_flaw_excuses_a_wrong_value(run, testbed, case, defect, rule, flaw):
    done = run(case, "--defect", defect, testbed=testbed, settings=[flaw])
    assert done.verdicts(rule) == {"fail"}


def test_wrong_data_is_reported_with_both_values(run):
    done = run("roce/pair/write-loss", "--defect", "resends-stale-data", testbed="model-roce")
    text = observed(done, "NIC-DATA-01")
    assert "of message 0 is 0x" in text and "was sent" in text


@pytest.mark.parametrize("case, rule, evidence", [
    ("marks", "MRC-WR-06", "that overtook an earlier one"),
    ("reordering", "MRC-IMM-02", "overtook the one before"),
    ("trimming", "MRC-NACK-01", "was NACKed, and resent"),
    ("dead-plane", "MRC-EV-05", "it carried 0 packets of the next transfer")])
def test_an_mrc_pass_shows_its_own_evidence(run, case, rule, evidence):
    done = run(f"mrc/pair/{case}", testbed="model-mrc")
    assert done.status == 0 and evidence in observed(done, rule)


def test_nics_that_do_not_work_together_pass_nothing(run):
    done = run("mrc/pair/loss", "--defect", "mrc-bad-icrc", testbed="model-mrc")
    assert "even with nothing impaired" in done.case["reason"]
    assert "pass" not in {finding["verdict"] for finding in done.case["findings"]}


@pytest.mark.parametrize("defect, rule, script", [
    ("ptl-newest-wins", "PTL-MATCH-02", """
     T append user=1 length=64 options=OP_PUT
     T append user=2 start=64 length=64 options=OP_PUT
     I put user=3 length=8"""),
    ("ptl-last-first", "PTL-ORD-01", """
     T append user=1 length=64 options=OP_PUT,MANAGE_LOCAL
     I put user=2 length=8 hdr=2 more=1
     I put user=5 length=0 hdr=5 more=1
     I put user=3 length=8 hdr=3 more=1
     I put user=4 length=8 hdr=4"""),
    ("ptl-repeats-first", "PTL-REL-01", """
     I open
     T open
     T table pt=5
     T append user=1 length=64 options=OP_PUT
     I put user=2 length=8 ack=none more=1
     W wait ms=100""")])
def test_a_portals_defect_shows_in_a_script_that_it_never_met(run, tmp_path, defect, rule, script):
    path = tmp_path / "mine.portals"
    path.write_text("".join(line.strip() + "\n" for line in script.splitlines()))
    assert run(path, testbed="model-portals").status == 0
    assert run(path, "--defect", defect, testbed="model-portals").verdicts(rule) == {"fail"}


def test_a_portals_impairment_that_hits_nothing_is_not_green(run, tmp_path):
    path = tmp_path / "mine.portals"
    path.write_text("W impair loss=10\nT append user=1 length=64 options=OP_PUT\n")
    done = run(path, testbed="model-portals")
    assert done.status == 3 and done.verdicts("PTL-REL-01") == {"inconclusive"}


def test_a_portals_event_that_the_tester_held_up_is_not_missing(run):
    done = run("portals/semantics/large", testbed="model-portals",
               settings=["model.receiver-stall=999999us", "reply-timeout=50ms"])
    assert done.status == 3 and "fail" not in {f["verdict"] for f in done.case["findings"]}


def changed_testbed(folder, name, queues=1, more=""):
    text = (ROOT / f"fixtures/testbeds/{name}.yaml").read_text()
    text = text.replace("    name: port1\n", f"    name: port1\n    queues: {queues}\n")
    (folder / "testbed.yaml").write_text(text + more)
    return folder / "testbed.yaml"


def test_several_lanes_give_the_verdicts_of_one(run, tmp_path):
    """The model hashes the two directions of a connection to different queues, as RSS does."""
    cases = [f"roce/pair/{name}" for name in ("read-loss", "disorder", "bystander-of-read-loss")]
    one = run(*cases, testbed="model-roce")
    four = run(*cases, testbed=changed_testbed(tmp_path, "model-roce", queues=4))

    def verdicts(done):
        return [{(f["requirement"], f["verdict"]) for f in case["findings"]} for case in done.cases]
    assert verdicts(four) == verdicts(one) and four.status == 0


@pytest.mark.parametrize("defect, rule", [
    ("slow-nak", "NIC-TIME-01"), ("resends-stale-data", "NIC-DATA-01"),
    ("nak-storm", "ROCE-RSP-04")])
@pytest.mark.parametrize("tester", ["", "tester: {read-payloads: false}\n"])
def test_lanes_catch_a_defect_and_show_both_directions(run, tmp_path, defect, rule, tester):
    testbed = changed_testbed(tmp_path, "model-roce", queues=4, more=tester)
    done = run("roce/pair/write-loss", "--defect", defect, testbed=testbed)
    [failure] = [f for f in done.case["findings"]
                 if (f["requirement"], f["verdict"]) == (rule, "fail")]
    assert len({row["from"] for row in failure["ladder"]}) == 2


@pytest.mark.parametrize("queues", [1, 4])
def test_the_wires_copy_of_a_nak_is_not_held_against_the_responder(run, tmp_path, queues):
    (tmp_path / "s.yaml").write_text(
        "id: site/copied-nak\ntransfers:\n  - {verb: write, messages: 1, size: 64KiB}\n"
        "impairments:\n  - {action: drop, psn: 5}\n  - {action: duplicate, packets: responses}\n")
    done = run(tmp_path / "s.yaml", testbed=changed_testbed(tmp_path, "model-roce", queues))
    assert done.status == 0 and done.case["metrics"]["naks"]["value"] == 1


def test_several_mrc_connections_on_several_lanes_give_the_verdicts_of_one(run, tmp_path):
    """The model sprays each connection over all the queues, so most frames change lanes."""
    one = run("mrc/pair", testbed="model-mrc")
    three = run("mrc/pair", testbed=changed_testbed(tmp_path, "model-mrc", queues=2),
                settings=["mrc-queue-pairs=3"])

    def verdicts(done):
        return [{(f["requirement"], f["verdict"]) for f in case["findings"]} for case in done.cases]
    assert verdicts(three) == verdicts(one) and three.status == 0
    assert "48 WriteIMMs completed in order" in str(three.cases)


@pytest.mark.parametrize("case, defect, rule", [
    ("loss", "mrc-bitmap-lies", "MRC-SACK-07"), ("marks", "mrc-in-order-only", "MRC-WR-06"),
    ("trimming", "mrc-ignores-nacks", "MRC-NACK-01"),
    ("dead-plane", "mrc-clings-to-path", "MRC-EV-05")])
def test_mrc_lanes_catch_a_defect_and_name_its_queue_pair(run, tmp_path, case, defect, rule):
    done = run(f"mrc/pair/{case}", "--defect", defect, settings=["mrc-queue-pairs=2"],
               testbed=changed_testbed(tmp_path, "model-mrc", queues=2))
    assert done.status == 1 and any(
        "queue pair " in f["observed"] for f in done.case["findings"]
        if (f["requirement"], f["verdict"]) == (rule, "fail"))


@pytest.mark.parametrize("name, case", [
    ("model-roce", "roce/pair/disorder"), ("model-mrc", "mrc/pair/trimming")])
def test_a_wire_that_reads_no_payloads_says_so(run, tmp_path, name, case):
    testbed = changed_testbed(tmp_path, name, more="tester: {read-payloads: false}\n")
    done = run(case, testbed=testbed)
    assert done.status == 0 and "checked no iCRC" in str(done.case)
    assert "checked no iCRC" not in str(run(case, testbed=name).case)
