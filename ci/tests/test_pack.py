"""The file for a vendor."""

import json
import shlex
import zipfile

from conftest import ROOT, listed, tshark, wireproof


def unpacked(path):
    with zipfile.ZipFile(path) as archive:
        archive.extractall(path.parent)
    return path.with_suffix("")


def test_it_holds_what_a_vendor_needs_and_nothing_private(run, tmp_path):
    testbed = tmp_path / "lab.yaml"
    testbed.write_text((ROOT / "fixtures/testbeds/model-roce.yaml").read_text().replace(
        "settings:\n", "settings:\n  site.password: none\n", 1))
    gate = tmp_path / "gate.yaml"
    gate.write_text("waivers:\n  - {requirement: ROCE-RSP-06, model: '*', "
                    "firmware: {from: '0', to: z}, "
                    "reason: our private deal, expires: 2999-01-01}\n")
    done = run("roce/responder", "--defect", "executes-duplicates", "--gate", gate, testbed=testbed,
               settings=["site.password=hunter's 2"])
    assert wireproof("pack", done.folder).returncode == 0
    folder = unpacked(done.folder / "findings.zip")
    letter, results = (folder / "README.txt").read_text(), json.loads(
        (folder / "results.json").read_text())
    [rule] = [rule for rule in listed("requirements") if rule["id"] == "ROCE-RSP-06"]
    [device] = results["devices"]
    assert all(text in letter for text in (rule["clause"], rule["text"], "reply-timeout=1s",
                                           f"firmware {device['firmware']}"))
    assert {case["verdict"] for case in results["cases"]} == {"fail"}
    for path in folder.rglob("*.*"):
        assert b"hunter" not in path.read_bytes() and b"private deal" not in path.read_bytes()
    case = results["cases"][0]
    assert tshark(folder / case["evidence_file"], "frame.number",
                  where='frame.comment contains "fail ROCE-RSP-06: expected"')
    assert case["rerun"] in letter and "other cases of the run are left out" in letter
    assert "not exercised" not in (folder / "report.html").read_text()
    assert wireproof(*shlex.split(case["rerun"])[1:], cwd=tmp_path).returncode == 1


def test_an_mrc_failure_comes_with_the_dissector(run, tmp_path):
    defect = next(each for each in listed("defects") if each["requirements"] == ["MRC-SACK-01"])
    done = run("mrc/responder", "--defect", defect["id"], testbed="model-mrc")
    assert wireproof("pack", done.folder, "mrc", "--out", tmp_path / "é.zip").returncode == 0
    assert (unpacked(tmp_path / "é.zip") / "mrc.lua").exists()


def test_it_refuses_a_clean_run_and_a_file_outside_the_evidence(run):
    done = run("fabric/ordering", testbed="model-fabric")
    assert "no case failed" in wireproof("pack", done.folder).stderr
    (done.folder.parent / "private").write_text("x")
    done.case.update(verdict="fail", evidence_file="evidence/../../private")
    (done.folder / "results.json").write_text(json.dumps(done.results))
    assert wireproof("pack", done.folder).returncode == 2
    assert not (done.folder / "findings.zip").exists()


def test_a_scripts_words_and_a_scenarios_settings_are_masked(run, tmp_path, scenario):
    script = tmp_path / "case.py"
    script.write_text("def run(t):\n    t.require('SITE-1', False, '', 'ftp://me:hunter2@bmc')\n")
    done = run(script, scenario("settings: {bmc-password: hunter3, token: '1'}"), "--defect",
               "silent-loss", testbed="model-fabric")
    assert "hunter" not in (done.folder / "results.json").read_text()
    assert done.cases[1]["settings"]["token"] == "***"
    assert done.results["devices"][0]["firmware"].startswith("1")


def test_a_live_finding_cites_its_frame_among_those_that_led_to_it(run):
    done = run("neighbours/watch/ub", "--defect", "ub-reserved-opcode", testbed="model-tap")
    [finding] = [each for each in done.case["findings"] if each["verdict"] == "fail"]
    [[number]] = tshark(done.folder / done.case["evidence_file"], "frame.number",
                        where='frame.comment contains "fail UB-HDR-01"')
    assert [int(number)] == finding["frames"] and int(number) > 1
    assert "has an unknown opcode" in finding["observed"]
