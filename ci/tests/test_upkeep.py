"""The journal, the lock, dry runs and doctor, on Linux routers."""

import json

import pytest
from conftest import ROOT, in_lab, wireproof

TESTBED = (ROOT / "fixtures/testbeds/linux-fabric.yaml").read_text()
HOLD_A_FAULT = """
    up() { nsenter --net=/run/netns/leaf1 ip link show spine1 | grep -q LOWER_UP; }
    routes() { ip -n leaf1 -6 route | grep -v fe80; }
    before=$(routes)
    wireproof run scenario.yaml >killed.log & run=$!
    while up; do kill -0 $run; sleep 0.05; done
"""


@pytest.fixture
def long_flap(scenario):
    return scenario("duration: 100ms\ntimeline:\n  - {flap: uplink, for: 10min}")


@pytest.mark.parametrize("command", ["restore", "run fabric/forwarding/ipv6 --set rate=1kpps"])
def test_what_a_killed_run_left_is_undone(long_flap, tmp_path, command):
    output = in_lab("linux-fabric", HOLD_A_FAULT + f"""
        wireproof restore || echo "locked $?"
        kill -KILL $run; wait $run || true
        wireproof doctor || echo "doctor $?"
        wireproof restore --dry-run
        if up; then exit 1; fi
        wireproof {command}
        up && [ "$(routes)" = "$before" ]
        wireproof restore""", tmp_path)
    for text in ("another run holds the testbed", "locked 3", "an earlier run left link-down",
                 "doctor 3", "Undoing link-down on leaf1 spine1", "Nothing to undo"):
        assert text in output


def test_a_journal_touches_only_what_is_declared(tmp_path):
    entry = {"change": "link-down", "device": "leaf1", "interface": "eth9"}
    journal = tmp_path / "linux-fabric.journal"
    journal.write_text(json.dumps({"format": 1, "entries": [entry]}))
    testbed = tmp_path / "testbed.yaml"
    testbed.write_text(TESTBED.replace("tester:\n", "tester:\n  state-folder: .\n"))
    done = wireproof("restore", "--testbed", testbed, "--adopt", journal)
    assert done.returncode == 3 and "no longer declares that link" in done.stderr
    [journal] = tmp_path.glob("*.journal")
    [kept] = json.loads(journal.read_text())["entries"]
    assert kept.items() >= entry.items() and journal.name in done.stderr
    journal.write_text('{"format": 2, "entr')
    assert "damaged" in wireproof("restore", "--testbed", testbed).stderr


def test_a_dry_run_prints_each_action_and_touches_nothing(tmp_path):
    testbed = tmp_path / "testbed.yaml"
    testbed.write_text(TESTBED.replace("[nsenter, ", "[touch, touched, "))
    done = wireproof("run", "fabric", "--testbed", testbed, "--dry-run", cwd=tmp_path)
    assert done.returncode == 0
    for text in ('ip link set dev "$interface" down', "interface=spine1", "black-hole-off",
                 "spine1: restart", "5 times"):
        assert text in done.stdout
    assert list(tmp_path.iterdir()) == [testbed]


def test_doctor_finds_swapped_cables_and_a_dead_link(tmp_path):
    (tmp_path / "swapped.yaml").write_text(
        TESTBED.replace("iface=host1", "iface=hostX").replace("iface=host2", "iface=host1")
        .replace("iface=hostX", "iface=host2").replace("link-timeout: 10s", "link-timeout: 1s"))
    output = in_lab("linux-fabric", """
        wireproof doctor
        ip -n spine1 link set spine2 down
        wireproof doctor --testbed swapped.yaml || echo "status $?" """, tmp_path)
    for text in ("Errors: 0. Warnings: 0.", "its cable ends at leaf2 host2, not at leaf1 host1",
                 "spine1 spine2 is down", "fix: move the cable", "status 3"):
        assert text in output


def test_a_link_that_bounces_by_itself_fails(run, scenario):
    bounce = "ip -n spine2 link set spine1 down; ip -n spine2 link set spine1 up"
    done = run(scenario(), lab=f"(while sleep 0.2; do {bounce}; done) &")
    assert done.verdicts("FAB-LINK-02") == {"fail"}


def test_an_optical_switch_and_a_pdu_are_driven_by_hooks(run, scenario, tmp_path):
    def at_far_end(state):
        return f"nsenter --net=/run/netns/spine1 ip link set leaf1 {state}"

    link_hook = json.dumps({"off": at_far_end("down"), "on": at_far_end("up")})
    power = json.dumps({"off-time": "100ms", "hook": {
        "off": 'sh /run/wireproof/lab.sh restart "$device"', "on": f"touch {tmp_path}/on"}})
    testbed = tmp_path / "testbed.yaml"
    testbed.write_text(TESTBED.replace("[uplink]\n", f"[uplink]\n    hook: {link_hook}\n")
                       .replace("    commands:\n", "    commands:\n      link-down: exit 1\n")
                       .replace("roles: [spine]", f"roles: [spine], power: {power}"))
    done = run(scenario("timeline:\n  - {flap: uplink, for: 100ms, hold: 100ms}\n"
                        "  - {restart: spine, kind: power, hold: 100ms}"), testbed=testbed, lab="")
    assert done.status == 0 and len(done.case["faults"]) == 2
    assert (tmp_path / "on").exists()


def test_a_device_that_never_returns_stops_the_run(run, scenario, tmp_path):
    testbed = tmp_path / "testbed.yaml"
    testbed.write_text(TESTBED.replace("restart: 20s", "restart: 1s").replace(
        'sh /run/wireproof/lab.sh restart "$device"', 'rm "/run/wireproof/$device.boot-id"'))
    done = run(scenario("timeline:\n  - restart: spine"), "fabric/ordering", testbed=testbed,
               lab="")
    assert done.status == 3 and done.checks["lab/restored"] == "error"
    assert "spine1 was not back within 1 s" in done.output
    assert done.verdicts("FAB-FWD-01") == {"pass"}
    assert "not run" in done.cases[1]["reason"]


def test_a_command_that_outlives_its_run_is_still_undone(long_flap, tmp_path):
    late = 'touch sent; sleep 2; ip link set dev "$interface" down; touch acted'
    (tmp_path / "late.yaml").write_text(
        TESTBED.replace("    commands:\n", f"    commands:\n      link-down: {late}\n"))
    in_lab("linux-fabric", """
        wireproof run scenario.yaml --testbed late.yaml & run=$!
        until [ -e sent ]; do kill -0 $run; sleep 0.05; done
        kill -KILL $run; wait $run || true
        wireproof restore --testbed late.yaml
        until [ -e acted ]; do sleep 0.05; done
        ip -n leaf1 link show spine1 | grep LOWER_UP""", tmp_path)
