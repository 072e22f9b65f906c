"""sFlow and the counters, on the model and on Open vSwitch."""

import re
import shutil

import pytest
import yaml
from conftest import FOREIGN, ROOT, Run, WIREPROOF, needs_foreign, tshark, wireproof
from test_matrix import CASES, assert_all_listed_pass, assert_caught, defects_of

SUITES = ("telemetry/sflow", "telemetry/counters", "telemetry/freshness")
SAMPLES = "telemetry/sflow/samples"
RELAY = """import socket
relay = socket.socket(type=socket.SOCK_DGRAM)
relay.bind(("", 6344))
while True:
    relay.sendto(relay.recv(65535), ("127.0.0.1", 6343))
"""
# This one falls silent soon after the first sample of a frame from host1.
FAILING_RELAY = """import socket, time
relay = socket.socket(type=socket.SOCK_DGRAM)
relay.bind(("198.18.255.1", 6344))
end = float("inf")
while time.monotonic() < end:
    datagram = relay.recv(65535)
    relay.sendto(datagram, ("198.18.255.1", 6343))
    if socket.inet_aton("198.18.10.1") in datagram:
        end = min(end, time.monotonic() + 3)
"""
OTHER_AGENT = """import socket, struct, time
agent = socket.socket(type=socket.SOCK_DGRAM)
for number in range(1, 1000):
    datagram = struct.pack("!II4sIIII", 5, 1, socket.inet_aton("192.0.2.9"), 0, number, 0, 0)
    agent.sendto(datagram, ("127.0.0.1", 6343))
    time.sleep(0.1)
"""
needs_ovs = pytest.mark.skipif(not shutil.which("ovs-vsctl"), reason="run ci/setup ovs-switch")


def observed(done, rule, verdict):
    return " ".join(finding["observed"] for case in done.cases for finding in case["findings"]
                    if (finding["requirement"], finding["verdict"]) == (rule, verdict))


@pytest.fixture
def changed_model(tmp_path):
    """Writes model-telemetry with its text replaced, and with these keys on its switch."""

    def write(*replacements, **keys):
        text = (ROOT / "fixtures/testbeds/model-telemetry.yaml").read_text()
        for pattern, replacement in replacements:
            text = re.sub(pattern, replacement, text)
        testbed = yaml.safe_load(text)
        testbed["devices"][0].update(keys)
        (tmp_path / "testbed.yaml").write_text(yaml.safe_dump(testbed))
        return tmp_path / "testbed.yaml"

    return write


@pytest.mark.parametrize("settings", [
    [], ["lab.counter-age=1s", "sflow-rate=1"], ["bottleneck-rate=100Mb/s", "sflow-polling=20s"],
    ["lab.speed=400Gb/s", "lab.counter-age=0s", "model.command-time=200ms"]], ids=" ".join)
def test_the_correct_switch_passes_all_that_each_case_lists(run, settings):
    assert_all_listed_pass(run(*SUITES, testbed="model-telemetry", settings=settings))


def test_sflow_passes_over_ipv6(run, changed_model):
    testbed = changed_model((r"ipv4: .*198.18.(\d).*",
                             r'ipv6: {address: "2001:2:0:\1::2/64", gateway: "2001:2:0:\1::1"}'))
    assert_all_listed_pass(run("telemetry/sflow", testbed=testbed))


@defects_of("model-telemetry")
def test_each_defect_is_caught(run, defect):
    [rule] = defect["requirements"]
    cases = [case["id"] for case in CASES if rule in case["requirements"]]
    done = run(*cases, "--defect", defect["id"], testbed="model-telemetry")
    assert_caught(done, rule)
    assert rule != "TEL-CNT-03" or {case["verdict"] for case in done.cases} == {"fail"}


def test_the_age_of_a_counter_is_measured_within_its_bounds(run):
    done = run("telemetry/freshness", testbed="model-telemetry",
               settings=["lab.counter-age=2s", "max-counter-age=3s"])
    assert done.status == 0
    assert all(1.8 < case["metrics"]["counter-age"]["value"] < 2.1 for case in done.cases), done


def test_stale_counters_that_are_right_fail_only_for_their_age(run):
    done = run("telemetry/counters", "--defect", "slow-counters", testbed="model-telemetry",
               settings=["recovery-timeout=30s"])
    assert_all_listed_pass(done)


def test_a_command_that_is_slower_than_the_limit_decides_nothing(run):
    done = run("telemetry/freshness/packets", testbed="model-telemetry",
               settings=["model.command-time=2s"])
    assert (done.status, done.verdicts("TEL-CNT-03")) == (3, {"inconclusive"})


def test_samples_that_the_testers_port_lost_are_not_the_switchs_fault(run):
    done = run(SAMPLES, testbed="model-telemetry", settings=[
        "model.receiver-stall=900ms", "sflow-rate=1", "sflow-samples=30000",
        "sflow-samples-per-second=20000"])
    assert done.status == 3
    assert "the tester's collector lost" in observed(done, "TEL-SFLOW-02", "inconclusive")


def test_an_agent_that_backs_off_under_load_decides_nothing(run):
    done = run(SAMPLES, testbed="model-telemetry", settings=[
        "sflow-rate=1", "sflow-samples=15000", "sflow-samples-per-second=50000"])
    assert (done.status, done.verdicts("TEL-SFLOW-03")) == (3, {"inconclusive"}), done
    assert "of 1 in 2, and not 1 in 1 as at first" in observed(done, "TEL-SFLOW-03", "inconclusive")
    assert "lower sflow-samples-per-second" in done.output


def test_an_agent_that_is_declared_and_silent_is_not_green(run, changed_model):
    done = run(SAMPLES, testbed=changed_model(configured=["sflow"]))
    assert done.status == 3 and "no sFlow datagram reached collector" in done.case["reason"]


@pytest.mark.parametrize("setting, message", [
    ("sflow-collector=0.0.0.0", "must be one address"),
    ("sflow-collector=10.0.0", "sflow-collector"),
    ("sflow-polling=1500ms", "whole seconds"), ("sflow-rate=0", "a whole number from 1 to")])
def test_a_bad_setting_is_refused(tmp_path, setting, message):
    done = wireproof("run", SAMPLES, "--testbed", "model-telemetry", "--set", setting, "--out",
                     tmp_path / "out")
    assert done.returncode == 2 and message in done.stdout + done.stderr


@pytest.mark.parametrize("name, message", [("host2", "other than host1, host2 and host3"),
                                           ("colector", "colector")])
def test_a_port_that_cannot_collect_is_an_error(run, name, message):
    done = run(SAMPLES, testbed="model-telemetry", settings=[f"sflow-collector={name}"])
    assert (done.status, done.case["verdict"]) == (3, "error") and message in done.case["reason"]


def test_tshark_reads_the_models_datagrams_as_the_case_does(run):
    done = run(SAMPLES, "--defect", "sflow-rounds-rate", testbed="model-telemetry")
    fields = ["flow_sample.sampling_rate", "flow_sample.input_interface",
              "flow_sample.output_interface_value"]
    [[agent, *columns]] = tshark(
        done.folder / done.case["evidence_file"], "sflow_245.agent",
        "sflow_245.header.frame_length", *(f"sflow.{field}" for field in fields),
        where="sflow && !_ws.malformed")
    samples = set(zip(*(column.split(",") for column in columns), strict=True))
    assert agent == "198.18.1.1" and samples
    assert samples <= {("110", "32", "101", "102"), ("594", "32", "102", "103"),
                       ("4174", "32", "103", "101")}


@needs_foreign
def test_open_vswitchs_samples_decode_as_tshark_has_them():
    path = FOREIGN / "sflow" / "ovs_3.1_roce.pcap"
    theirs = {number: psns.split(",") for number, psns in tshark(
        path, "frame.number", "infiniband.bth.psn", where="infiniband && !_ws.malformed")}
    lines = wireproof("decode", path).stdout
    assert len(theirs) > 20
    for number, psns in theirs.items():
        assert re.findall(rf"(?m)^{number} .* PSN (\d+).*sampled by sFlow", lines) == psns


def on_ovs(folder, *arguments, before="", testbed="/run/wireproof/testbed.yaml"):
    """Runs in the lab after a script, in which `sw` runs a command on the first switch."""
    script = ('sw() { sh /run/wireproof/lab.sh inside switch "$@"; }\n'
              f'{before}\nstatus=0\n"$@" || status=$?\n'
              'echo "agents: [$(sw ovs-vsctl --bare --columns=sampling list sFlow)]"\nexit $status')
    done = wireproof("lab", "ovs-switch", "--", "sh", "-ec", script, "-", WIREPROOF, "run",
                     *arguments, "--testbed", testbed, "--out", folder / "out", cwd=folder)
    return Run(done.returncode, done.stdout + done.stderr, folder / "out")


@needs_ovs
def test_open_vswitchs_sflow_passes_and_is_taken_off_again(tmp_path):
    done = on_ovs(tmp_path, "telemetry/sflow", "--set", "sflow-samples=600")
    # A busy host starves the switch, which then loses packets and leaves the counts undecided.
    for number in 1, 2, 4, 5, 6, 7:
        assert done.verdicts(f"TEL-SFLOW-0{number}") == {"pass"}, done
    assert "pass" in done.verdicts("TEL-SFLOW-03") and "fail" not in done.verdicts("TEL-SFLOW-03")
    assert "agents: []" in done.output


@needs_ovs
def test_open_vswitch_fails_when_it_samples_at_another_rate_than_is_declared(tmp_path):
    # The relay, which ends with the lab, brings the datagrams to the default collector on loopback.
    (tmp_path / "relay.py").write_text(RELAY)
    by_hand = """
        ip link set lo up
        /usr/bin/python3 relay.py >/dev/null 2>&1 &
        sw ovs-vsctl set Bridge br0 sflow=@new -- --id=@new create sFlow agent=management \\
          targets='"198.18.255.1:6344"' sampling=8 polling=1
        sed '/sflow-collector/d; s/^    profile: ovs/&\\n    configured: [sflow]/' \\
          /run/wireproof/testbed.yaml >declared.yaml"""
    done = on_ovs(tmp_path, SAMPLES, "--set", "sflow-samples=600", testbed="declared.yaml",
                  before=by_hand)
    faults = observed(done, "TEL-SFLOW-03", "fail")
    assert done.status == 1 and "rate of 1 in 8, and not 1 in 4" in faults, done
    assert "agents: [8]" in done.output


@needs_ovs
def test_another_agents_datagrams_are_not_taken_for_the_switchs(tmp_path):
    (tmp_path / "agent.py").write_text(OTHER_AGENT)
    by_hand = """
        ip link set lo up
        /usr/bin/python3 agent.py >/dev/null 2>&1 &
        sed '/sflow-collector/d; s/^    profile: ovs/&\\n    configured: [sflow]/' \\
          /run/wireproof/testbed.yaml >declared.yaml"""
    done = on_ovs(tmp_path, SAMPLES, "--set", "recovery-timeout=3s", testbed="declared.yaml",
                  before=by_hand)
    assert done.status == 3 and "the agent 192.0.2.9 sent others" in done.case["reason"], done


@needs_ovs
def test_drop_reports_are_not_missed_when_the_last_datagrams_are_lost(tmp_path):
    (tmp_path / "relay.py").write_text(FAILING_RELAY)
    by_hand = """
        ip link set lo up
        /usr/bin/python3 relay.py >/dev/null 2>&1 &
        sw ovs-vsctl set Bridge br0 sflow=@new -- --id=@new create sFlow agent=management \\
          targets='"198.18.255.1:6344"' sampling=4 polling=1
        sed 's/^    profile: ovs/&\\n    configured: [sflow, sflow-drops]/' \\
          /run/wireproof/testbed.yaml >declared.yaml"""
    done = on_ovs(tmp_path, "telemetry/sflow/drops", "--set", "recovery-timeout=3s",
                  testbed="declared.yaml", before=by_hand)
    assert (done.status, done.case["verdict"]) == (3, "inconclusive"), done
    assert "the last datagrams may have been lost" in done.output
