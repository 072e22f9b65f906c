"""However a lab ends, nothing of it is left."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from conftest import WIREPROOF, wait_for, wireproof


def children(pid):
    try:
        return [int(c) for c in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    except FileNotFoundError:
        return []


def members(namespace):
    """The living processes of a PID namespace."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if os.readlink(process / "ns/pid") == namespace and os.readlink(process / "ns/net"):
                found.append(int(process.name))
        except OSError:
            pass
    return found


def start(*arguments):
    command = [WIREPROOF, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True)


def read_until(process, text):
    assert any(text in line for line in process.stdout)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_leaves_nothing_and_is_not_green(scenario, tmp_path, stop):
    path = scenario("duration: 100ms\ntimeline:\n  - {flap: uplink, for: 10min}")
    with start("run", path, "--testbed", "linux-fabric", "--out", tmp_path) as process:
        read_until(process, "down for")
        namespace = os.readlink(f"/proc/{children(process.pid)[0]}/ns/pid")
        assert members(namespace)
        process.send_signal(stop)
        assert process.wait(120) == (-stop if stop == signal.SIGKILL else 3)
    wait_for(lambda: not members(namespace))
    assert not Path("/run/netns/leaf1").exists()
    assert json.loads((tmp_path / "results.json").read_text())["verdict"] == "error"


def test_an_interrupted_run_undoes_its_fault(scenario, tmp_path):
    path = scenario("duration: 100ms\ntimeline:\n  - {flap: uplink, for: 10min}")
    script = """
        up() { nsenter --net=/run/netns/leaf1 ip link show spine1 | grep -q LOWER_UP; }
        "$@" & while up && kill -0 $!; do sleep 0.05; done
        kill $!; wait $!; echo "status $?"; up"""
    done = wireproof("lab", "linux-fabric", "--", "sh", "-c", script, "-", WIREPROOF, "run", path,
                     cwd=tmp_path)
    assert "status 3" in done.stdout and "interrupted" in done.stdout
    assert done.returncode == 0


def test_a_frozen_tester_never_fails_the_device(scenario, tmp_path):
    path = scenario("recovery-timeout: 1s\ntimeline:\n"
                    "  - {link-down: uplink, hold: 2s, max-outage: 300ms}")
    with start("run", path, "--testbed", "linux-fabric", "--out", tmp_path) as process:
        read_until(process, "leaf1-spine1 down")
        tester = children(children(process.pid)[0])[0]
        for _ in range(3):
            os.kill(tester, signal.SIGSTOP)
            subprocess.run(["sleep", "1.2"], check=True)
            os.kill(tester, signal.SIGCONT)
            subprocess.run(["sleep", "0.2"], check=True)
        output = process.stdout.read()
        assert process.wait(300) in (0, 3), output


def test_a_frozen_wire_never_fails_the_nics(tmp_path):
    path = tmp_path / "scenario.yaml"
    path.write_text("id: site/frozen\nattempts: 1\ntransfers:\n"
                    "  - {verb: send, size: 8, receive-after: 4s, timeout: 14, retry-count: 1}\n")
    with start("run", path, "--testbed", "soft-roce", "--out", tmp_path) as process:
        read_until(process, "site/frozen")
        tester = children(children(process.pid)[0])[0]
        subprocess.run(["sleep", "1.5"], check=True)
        os.kill(tester, signal.SIGSTOP)
        subprocess.run(["sleep", "1"], check=True)
        os.kill(tester, signal.SIGCONT)
        output = process.stdout.read()
        assert process.wait(300) in (0, 3), output


def test_lab_gives_the_command_its_testbed_and_passes_on_its_status():
    done = wireproof("lab", "linux-fabric", "--", "sh", "-c", 'cat "$WIREPROOF_TESTBED"; exit 7')
    assert (done.returncode, done.stdout.splitlines()[0]) == (7, "name: linux-fabric")


@pytest.fixture
def as_nobody():
    """Runs a copy of the program as an ordinary user, in a folder that anyone may use."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        shutil.copy(WIREPROOF, folder)
        user = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
        yield lambda *command: subprocess.run(
            command, cwd=folder, env={"PATH": "/usr/bin:/bin"}, capture_output=True, text=True,
            timeout=600, **user)


def test_an_ordinary_user_can_run_faults(as_nobody):
    if as_nobody("unshare", "-Urn", "true").returncode != 0:
        pytest.skip("this machine allows no user namespaces")
    done = as_nobody("./wireproof", "run", "fabric/black-hole", "fabric/switch-restart",
                     "--testbed", "linux-fabric", "--set", "rate=4kpps")
    assert done.returncode == 0, done.stdout + done.stderr


def test_without_user_namespaces_it_says_what_to_do(as_nobody):
    if as_nobody("unshare", "-U", "true").returncode != 0:
        pytest.skip("this machine allows no user namespaces")
    # A user without a mapping may not make another user namespace.
    done = as_nobody("unshare", "-U", "./wireproof", "run", "fabric", "--testbed", "linux-fabric")
    assert done.returncode == 3
    assert "sysctl" in done.stderr and "model-fabric" in done.stderr
