"""A results folder holds one run's results, and never an older green one."""

import fcntl
import json
import os
import resource
import subprocess

import pytest
from conftest import ROOT, WIREPROOF, wait_for, wireproof

CAPTURE = ROOT / "ci/tests/data/write-loss.pcap"
RUN = ("run", "fabric/ordering", "--testbed", "model-fabric")
REPORTS = ("results.json", "junit.xml", "report.html", "summary.md", "metrics.prom")


@pytest.fixture
def green(tmp_path):
    """A folder that holds a run which passed."""
    assert wireproof(*RUN, "--out", tmp_path / "out").returncode == 0
    return tmp_path / "out"


def reports(folder):
    return {name: (folder / name).read_text() for name in REPORTS if (folder / name).exists()}


def small_disk(size):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


def test_a_second_run_leaves_the_folder_to_the_one_that_holds_it(tmp_path):
    out = tmp_path / "out"
    command = [WIREPROOF, *RUN, "--defect", "reordering", "--repeat", "1000000", "--out", out]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as first:
        try:
            wait_for(lambda: "FAB-ORD-01" in reports(out).get("summary.md", ""))
            second = wireproof(*RUN, "--out", out)
        finally:
            first.terminate()
    assert second.returncode == 2 and "another run is writing" in second.stderr
    assert (first.returncode, json.loads(reports(out)["results.json"])["verdict"]) == (1, "fail")


@pytest.mark.parametrize("command", [RUN, (*RUN, "--unknown"), ("check", CAPTURE)])
def test_a_held_folder_is_not_touched(green, command):
    before = reports(green)
    lock = os.open(green, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    status = wireproof(*command, "--out", green).returncode
    os.close(lock)
    assert (status, reports(green)) == (2, before)


@pytest.mark.parametrize("command", [
    (*RUN, "--set", "max-outgae=1s"), (*RUN, "--unknown"), (*RUN, "--repeat", "0"),
    ("run", "fabric/ordering"), ("run", "fabric", "--testbed", "absent.yaml"),
    ("check", "absent.pcap")])
def test_bad_input_leaves_no_older_result(green, command):
    assert wireproof(*command, "--out", green).returncode == 2
    assert reports(green) == {}


def test_check_holds_its_folder_while_it_judges(tmp_path):
    out = tmp_path / "out"
    with subprocess.Popen([WIREPROOF, "check", "-", "--out", out], stdin=subprocess.PIPE,
                          stdout=subprocess.DEVNULL) as first:
        # With a pipe of one page, this write returns only once the capture is being read.
        fcntl.fcntl(first.stdin, fcntl.F_SETPIPE_SZ, 4096)
        first.stdin.write(CAPTURE.read_bytes())
        first.stdin.flush()
        second = wireproof(*RUN, "--out", out)
    assert second.returncode == 2 and "another run is writing" in second.stderr
    assert first.returncode == 0


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_report_from_a_link_keeps_the_results_that_it_names(green, tmp_path, link):
    before = reports(green)
    link(green / "results.json", tmp_path / "latest.json")
    assert wireproof("report", tmp_path / "latest.json", "--out", green).returncode == 0
    assert reports(green)["results.json"] == before["results.json"]


def test_a_baseline_and_a_dry_run_keep_the_folder(green):
    before = reports(green)
    for option in "--baseline", "--basline":
        assert wireproof(*RUN, option, green, "--out", green).returncode == 2
    assert wireproof(*RUN, "--dry-run", "--out", green).returncode == 0
    assert reports(green) == before


@pytest.mark.parametrize("size", [100, 20_000])
@pytest.mark.parametrize("options, status", [((), 3), (("--defect", "reordering"), 1)])
def test_a_full_disk_leaves_nothing_green_and_hides_no_failure(green, size, options, status):
    done = wireproof(*RUN, *options, "--out", green, **small_disk(size))
    assert done.returncode == status and "run/saved" in done.stdout
    left = reports(green)
    assert json.loads(left.get("results.json", "{}")).get("verdict") != "pass"
    assert not any("PASS" in text for text in left.values())


def test_one_unreadable_file_does_not_cost_the_others(check, tmp_path):
    (tmp_path / "notes.txt").write_text("These words are no output of any benchmark.\n")
    done = check(tmp_path / "absent.pcap", CAPTURE, tmp_path / "notes.txt")
    assert [case["verdict"] for case in done.cases] == ["error", "pass", "error"]
    assert done.status == 3 and "absent.pcap" in done.case["reason"]


def test_a_log_with_a_huge_line_is_refused(tmp_path):
    for name in "huge.log", "huge.portals":
        (tmp_path / name).write_text("x " * (3 << 20))
        done = wireproof("check", name, cwd=tmp_path)
        assert done.returncode == 2 and "longer than the limit of 4 MiB" in done.stderr


@pytest.mark.parametrize("ending", [
    "sys.exit(0)", "os._exit(0)", "ctypes.CDLL(None).exit(0)", "os.execv('/bin/true', ['true'])"])
def test_a_python_case_cannot_end_the_run_with_status_0(run, tmp_path, ending):
    (tmp_path / "case.py").write_text(f"import ctypes, os, sys\n\ndef run(t):\n    {ending}\n")
    done = run(tmp_path / "case.py", testbed="model-roce")
    assert (done.status, done.case["verdict"]) == (3, "error")


def test_the_script_of_a_template_cannot_either(scenario, tmp_path):
    (tmp_path / "packet.py").write_text("import os\nos._exit(0)\n")
    path = scenario(stream="rate: 4kpps, template: {script: packet.py}")
    done = wireproof("run", path, "--testbed", "model-fabric", cwd=tmp_path)
    assert done.returncode == 3 and "a Python script ended the run" in done.stderr


def test_reports_are_not_rendered_after_each_of_many_short_cases(tmp_path):
    count = 200
    for n in range(count):
        (tmp_path / f"{n}.yaml").write_text(
            f"id: site/c{n}\nduration: 10ms\nstreams: [{{from: host1, to: host2, rate: 1kpps}}]\n")
    command = [WIREPROOF, "run", *sorted(tmp_path.glob("*.yaml")), "--testbed", "model-fabric",
               "--out", tmp_path / "out"]
    saves = set()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        for _ in process.stdout:
            if (tmp_path / "out/results.json").exists():
                saves.add((tmp_path / "out/results.json").stat().st_mtime_ns)
    assert process.returncode == 0 and len(saves) < count / 2
    assert f"{count} pass" in (tmp_path / "out/summary.md").read_text()
