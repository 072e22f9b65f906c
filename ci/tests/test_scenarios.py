"""What a scenario can say: sizes, limits for each stream, and faults together and at random."""

import collections

import pytest
from conftest import tshark, wireproof

MODEL = {"testbed": "model-fabric"}


def frame_sizes(done, where):
    """Returns the sizes, with the FCS, of the stream frames that host1 sent."""
    [path] = done.folder.glob("evidence/*host1*.pcap*")
    return [int(size) + 4 for size, in tshark(path, "frame.len", where=where)]


def test_forwarding_sends_every_size_up_to_the_mtu(run):
    done = run("fabric/forwarding/ipv4", "--capture", 20000, **MODEL)
    assert done.status == 0
    roce = frame_sizes(done, "ip.src == 198.18.1.2 and udp.dstport == 4791")
    plain = frame_sizes(done, "ip.src == 198.18.1.2 and udp.checksum.status == 1")
    assert set(roce) == set(range(98, 4175, 4))
    assert set(plain) == set(range(64, 4219)) - set(roce)


def test_imix_has_its_ratio_and_its_rate(run, scenario):
    stream = "rate: 99%, flows: 12, protocol: udp, frame-size: imix"
    path = scenario("duration: 100ms\nlimits: {min-bandwidth: 98%}", stream)
    done = run(path, "--capture", 20000, **MODEL)
    assert done.status == 0
    assert done.case["metrics"]["bandwidth"]["value"] == pytest.approx(99e6, rel=0.005)
    counts = collections.Counter(frame_sizes(done, "ip.src == 198.18.1.2 and udp"))
    assert {size: round(count / counts[1518]) for size, count in counts.items()} == {
        64: 7, 594: 4, 1518: 1}


def test_a_router_that_drops_one_size_never_passes_forwarding(run):
    done = run("fabric/forwarding/ipv4", lab="""nsenter --net=/run/netns/leaf2 nft 'table ip t {
        chain c { type filter hook forward priority 0; ip length 1283 drop; }; }'""",
               settings=["delay-threshold=300ms"])
    assert done.verdicts("FAB-FWD-01") & {"fail", "inconclusive"}
    assert 0 < done.case["metrics"]["lost"]["value"]


def test_each_stream_has_its_own_limits_and_figures(run, tmp_path):
    def with_limits(limits):
        path = tmp_path / "two.yaml"
        path.write_text(f"""
            id: site/two
            duration: 300ms
            limits: {{max-loss: 1%}}
            streams:
              - {{name: bulk, from: host1, to: host2, rate: 20kpps, payload: 64}}
              - {{name: control, from: host2, to: host1, rate: 10kpps, payload: 64,
                  limits: {limits}}}""")
        return run(path, "--defect", "silent-loss", **MODEL)

    loose = with_limits("{max-latency: 1ms}")
    assert loose.status == 0 and loose.verdicts("FAB-LAT-01") == {"pass"}
    figures = {name: figure["value"] for name, figure in loose.case["metrics"].items()}
    assert figures["bulk.sent"] == pytest.approx(2 * figures["control.sent"], abs=2)
    assert figures["bulk.lost"] + figures["control.lost"] == figures["lost"] > 0
    strict = with_limits("{max-loss: 0%}")
    [failure] = [f for f in strict.case["findings"] if f["verdict"] == "fail"]
    assert "from host2 to host1" in failure["observed"]


def test_faults_that_start_together_are_one_outage(run, scenario):
    def both(second, length="300ms"):
        return run(scenario(f"""duration: 100ms\nrecovery-timeout: 1s\ntimeline:
          - together: [{{flap: uplink, for: {length}}}, {{flap: {second}, for: {length}}}]
            hold: 100ms""", "rate: 1kpps, flows: 16, payload: 64"), **MODEL)

    survivable = both("downlink")
    assert survivable.status == 0
    [fault] = survivable.case["faults"]
    assert fault["label"] == "leaf1-spine1 down for 300 ms and leaf2-spine1 down for 300 ms"
    assert any("sent 10 ms after the first" in note for note in survivable.case["notes"])
    assert both("leaf1-spine2", "1s").verdicts("FAB-FAIL-02") == {"fail"}
    # The loss that the first link causes is no proof that the idle one carried anything.
    assert both("spine1-spine2").case["verdict"] == "inconclusive"


def test_random_faults_follow_from_the_seed(run, scenario):
    def drawn(seed, more=""):
        done = run(scenario(f"""duration: 100ms\ntimeline:
          - random:
              - {{flap: uplink, for: 100ms..400ms}}
              - {{flap: downlink, for: 200ms}}
              - {{restart: spine}}
            count: 4
            hold: 100ms
            {more}""", "rate: 1kpps, flows: 16, payload: 64"), "--seed", seed, **MODEL)
        assert done.status == 0
        return [fault["label"] for fault in done.case["faults"]]

    assert len(drawn(1)) == 4
    assert drawn(1) == drawn(1) != drawn(2)
    pairs = drawn(1, "seed: 7\n            at-once: 2")
    assert pairs == drawn(2, "seed: 7\n            at-once: 2")
    assert all(" and " in label or label == "restart of spine1" for label in pairs)


def test_the_cable_of_a_port_is_flapped(run, scenario):
    path = scenario("duration: 100ms\ntimeline: [{flap: host2, for: 1s, hold: 100ms}]")
    done = run(path, **MODEL)
    assert done.status == 0 and done.verdicts("FAB-FAIL-02") == {"pass"}
    assert done.case["faults"][0]["metrics"]["lost"]["value"] >= 8000
    assert done.case["metrics"]["outage"]["value"] < 0.1


def test_a_router_that_is_slow_to_use_a_flapped_port_fails(run, scenario):
    path = scenario("duration: 100ms\ntimeline:\n"
                    "  - {flap: host2, for: 300ms, hold: 100ms, max-outage: 1s}")
    assert run(path, testbed="linux-fabric").status == 0
    slow = """(until ip -o link show host2 | grep -q NO-CARRIER; do sleep 0.05; done
        ip -n leaf2 route add blackhole 198.18.2.2; sleep 3
        ip -n leaf2 route del 198.18.2.2) &"""
    done = run(path, lab=slow, settings=["recovery-timeout=10s"])
    assert done.verdicts("FAB-FAIL-02") == {"fail"}


@pytest.mark.parametrize("rest, stream, problem", [
    ("", "frame-size: 200..100", "starts with its smaller size"),
    ("", "frame-size: [64, 10000]", "must be 64 to 9216"),
    ("", "name: twin", "'twin' is already taken"),
    ("search: {frame-sizes: [64]}", "frame-size: imix", "takes no mix"),
    ("timeline: [{flap: uplink, for: 1s..2s}]", "flows: 1", "only to the faults of 'random'"),
    ("timeline: [{link-down: host2}]", "flows: 1", "can only be flapped"),
    ("timeline: [{together: [{flap: uplink}]}]", "flows: 1", "say how long"),
    ("timeline: [{together: [{link-down: uplink}], count: 2}]", "flows: 1", "cannot be repeated"),
    ("timeline: [{random: [{flap: uplnk, for: 1s}]}]", "flows: 1", "nearest is 'uplink'"),
    ("timeline: [{random: [{flap: uplink, for: 1s}], at-once: 2}]", "flows: 1", "more than the")])
def test_a_mistake_is_placed(scenario, tmp_path, rest, stream, problem):
    done = wireproof("run", scenario(rest, f"rate: 1%, {stream}"), "--testbed", "model-fabric",
                     "--out", tmp_path / "out")
    assert done.returncode == 2
    assert "scenario.yaml:" in done.stderr and problem in done.stderr
