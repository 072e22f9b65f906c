"""An MRC requirement passes only with proof, and each MRC defect is a mistake of its own."""

import pytest
from conftest import ROOT, listed, wireproof

CASES = listed("cases")
RULE_OF = {defect["id"]: defect["requirements"][0] for defect in listed("defects")}


def cases_for(*rules):
    return [case["id"] for case in CASES if set(rules) & set(case["requirements"])
            and case["id"].startswith(("mrc/responder/", "mrc/requester/"))]


@pytest.fixture
def model_with(tmp_path):
    """Writes the testbed model-mrc with one value changed, and returns its path."""

    def write(key, usual, value):
        text = (ROOT / "fixtures/testbeds/model-mrc.yaml").read_text()
        assert f"{key}: {usual}" in text
        path = tmp_path / "testbed.yaml"
        path.write_text(text.replace(f"{key}: {usual}", f"{key}: {value}"))
        return path

    return write


def test_the_wire_holds_a_pair_to_the_pmtu_that_it_was_given(run):
    done = run("mrc/pair/loss", "--defect", "mrc-half-packets", testbed="model-mrc")
    assert done.status == 1 and "fail" in done.verdicts("MRC-WR-01")


@pytest.mark.parametrize("error", ["20ms", "60ms", "500ms"])
@pytest.mark.parametrize("defect", ["mrc-waits-for-timeout", "mrc-early-timer", "mrc-goes-back-n",
                                    "mrc-backs-off-after-nack", "mrc-resends-on-each-sack",
                                    "mrc-service-time-garbage", "mrc-large-window"])
def test_a_timestamp_error_never_passes_a_defect(run, model_with, defect, error):
    rule = RULE_OF[defect]
    done = run(*cases_for(rule), "--defect", defect,
               testbed=model_with("timestamp-error", "0s", error))
    assert done.verdicts(rule) and "pass" not in done.verdicts(rule)


@pytest.mark.parametrize("error", ["20ms", "500ms"])
def test_a_timestamp_error_blames_no_correct_nic(run, model_with, error):
    done = run("mrc/responder", "mrc/requester", testbed=model_with("timestamp-error", "0s", error))
    assert {case["verdict"] for case in done.cases} <= {"pass", "inconclusive"}


def test_a_nic_whose_packets_cannot_be_overtaken_does_not_pass(run, model_with):
    done = run("mrc/requester/reordering", testbed=model_with("max-window", "75000", "1000"))
    assert done.verdicts("MRC-RTX-04") == {"inconclusive"} and "were overtaken" in done.output


def test_a_pass_on_reordering_says_how_many_packets_were_overtaken(run):
    testbed = "model-mrc"
    [finding] = run("mrc/requester/reordering", testbed=testbed).case["findings"]
    assert finding["verdict"] == "pass"
    assert finding["observed"].endswith("32 of the 256 packets were overtaken")
    done = run("mrc/requester/reordering", "--defect", "mrc-no-reorder-window", testbed=testbed)
    assert done.verdicts("MRC-RTX-04") == {"fail"}


@pytest.mark.parametrize("stall", ["0s", "300ms", "950ms"])
def test_only_a_port_status_update_can_pass_for_leaving_a_plane(run, stall):
    done = run("mrc/requester/port-status", "--defect", "mrc-ignores-port-status",
               testbed="model-mrc", settings=[f"model.receiver-stall={stall}"])
    assert done.case["verdict"] in ("skip", "inconclusive")


def test_the_traffic_must_leave_each_of_two_planes_in_turn(run):
    [finding] = run("mrc/requester/port-status", testbed="model-mrc").case["findings"]
    assert "512 and 0 packets with one port down, and 0 and 512 with" in finding["observed"]


def test_a_nic_that_ignores_nacks_shows_nothing_of_its_timer_after_one(run):
    done = run("mrc/requester/nack-timer", "--defect", "mrc-ignores-nacks", testbed="model-mrc",
               settings=["model.readings=[d8]"])
    assert done.verdicts("MRC-NACK-05") == {"inconclusive"}


def test_a_nic_that_sets_no_ar_is_still_sent_a_sack_without_an_ack(run):
    done = run("mrc/requester/sack-is-no-ack", "--defect", "mrc-no-final-ar",
               "--defect", "mrc-completes-on-sack", testbed="model-mrc")
    assert done.verdicts("MRC-WR-05") == {"fail"}


def test_each_pass_on_the_timer_shows_its_own_evidence(run):
    findings = run("mrc/requester/silence", testbed="model-mrc").case["findings"]
    observed = {finding["requirement"]: finding["observed"] for finding in findings}
    assert observed["MRC-RTX-06"].startswith("the time from a packet to its first resend: 134")
    assert observed["MRC-RTX-07"].startswith("6 transmissions, with gaps of 134")


@pytest.mark.parametrize("pair", [("mrc-immediates-reversed", "mrc-completions-reversed"),
                                  ("mrc-waits-for-timeout", "mrc-goes-back-n"),
                                  ("mrc-never-skips", "mrc-fixed-window"),
                                  ("mrc-backs-off-after-nack", "mrc-nacks-are-free")], ids="/".join)
def test_kindred_defects_each_keep_the_rule_that_the_other_breaks(run, pair):
    for defect, other in pair, reversed(pair):
        done = run(*cases_for(RULE_OF[defect], RULE_OF[other]), "--defect", defect,
                   testbed="model-mrc")
        assert done.verdicts(RULE_OF[defect]) & {"warn", "fail"}
        assert done.verdicts(RULE_OF[other]) == {"pass"}


@pytest.mark.parametrize("defect, flaw", [
    ("mrc-waits-for-timeout", "receiver-stall=2ms"), ("mrc-early-timer", "sender-speed=50%"),
    ("mrc-clings-to-path", "receiver-stall=2ms"), ("mrc-ignores-key", "sender-speed=50%"),
    ("mrc-bitmap-lies", "receiver-stall=950ms"), ("mrc-bad-icrc", "receiver-stall=950ms"),
    ("mrc-uses-denied", "receiver-stall=300ms")])
def test_a_flaw_of_the_tester_excuses_only_what_it_could_have_caused(run, defect, flaw):
    rule = RULE_OF[defect]
    done = run(*cases_for(rule), "--defect", defect, testbed="model-mrc",
               settings=[f"model.{flaw}"])
    assert "fail" in done.verdicts(rule)


def test_a_nic_that_resends_on_each_sack_can_still_bear_reordering(run):
    done = run(*cases_for("MRC-RTX-03", "MRC-RTX-04"), "--defect", "mrc-resends-on-each-sack",
               testbed="model-mrc")
    assert (done.verdicts("MRC-RTX-03"), done.verdicts("MRC-RTX-04")) == ({"fail"}, {"pass"})


@pytest.mark.parametrize("rule, setting, verdict", [
    ("MRC-EV-03", "max-congested-share=1%", "warn"),
    ("MRC-CC-02", "max-congested-window=1%", "fail")])
def test_the_limits_that_the_specification_leaves_open_are_settings(run, rule, setting, verdict):
    assert verdict in run(*cases_for(rule), testbed="model-mrc", settings=[setting]).verdicts(rule)


def test_such_a_limit_cannot_be_unset(tmp_path):
    done = wireproof("run", "mrc/requester/congestion", "--testbed", "model-mrc", "--out", tmp_path,
                     "--set", "max-congested-window=")
    assert done.returncode == 2 and "expected a share" in done.stderr


def test_a_nic_without_ev_probes_is_not_failed_for_them(run, tmp_path):
    model = (ROOT / "fixtures/testbeds/model-mrc.yaml").read_text()
    (tmp_path / "testbed.yaml").write_text(model.replace(", ev-probes]", "]"))
    done = run("mrc/responder/endpoint-operations", testbed=tmp_path / "testbed.yaml")
    assert done.status == 0
    assert (done.verdicts("MRC-EP-01"), done.verdicts("MRC-EP-02")) == ({"skip"}, {"pass"})


def test_probes_go_both_ways_with_a_provisioned_p_key(run):
    done = run("mrc/responder/probes", "mrc/requester/dead-path",
               testbed="model-mrc", settings=["model.readings=[d9]"])
    assert {case["verdict"] for case in done.cases} == {"pass"}


@pytest.mark.parametrize("windows", ["[4, 16]", "[3, 3]"])
def test_the_cases_ask_only_for_psn_windows_that_the_library_allows(run, windows):
    cases = [f"mrc/{name}" for name in (
        "responder/window-edge", "responder/mpr", "requester/psn-window", "requester/static-mpr",
        "requester/dynamic-mpr", "requester/no-feedback", "requester/penalty", "pair/loss")]
    settings = [f"model.psn-windows={windows}"]
    done = run(*cases, testbed="model-mrc", settings=settings)
    assert {case["verdict"] for case in done.cases} == {"pass"}
    done = run("mrc/requester/psn-window", "--defect", "mrc-overruns-window", testbed="model-mrc",
               settings=settings)
    assert done.status == 1
