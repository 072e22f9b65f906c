"""MRC on Linux routers, against an endpoint with no agent, and at scale on the model."""

import json
import sys

import pytest
from conftest import PACKAGE, ROOT, Run, in_lab
from scapy.all import IP, IPv6, rdpcap
from wireproof.mrc import METH, MRC, RETH
from wireproof.roce import icrc


def test_a_transfer_survives_flaps_and_restarts_of_linux_routers(run):
    done = run("mrc/resilience/flaps", "mrc/resilience/spine-restarts", testbed="linux-planes",
               settings=["min-fault-goodput=0%", "max-leave-time=1min", "max-return-time="])
    assert done.verdicts("PLN-01") == {"pass"} and done.status == 0
    for case in done.cases:
        assert case["metrics"]["verified"]["value"] > 0 and case["metrics"]["resent"]["value"] > 0


def test_the_sweep_names_one_bad_link_among_those_of_1024_endpoints(run):
    done = run("mrc/sweep", "--defect", "link-corrupts", testbed="model-planes",
               settings=["lab.leaves=32", "lab.spines=32", "lab.endpoints-per-leaf=32",
                         "model.bad-link=p3-leaf17-spine9"])
    [finding] = done.case["findings"]
    assert finding["observed"].startswith("the link p3-leaf17-spine9 ")
    assert done.case["metrics"]["links"]["value"] == 8 * (1024 + 32 * 32)


@pytest.mark.parametrize("mode", ["ecmp", "structured", "srv6"])
def test_mrc_gets_over_a_link_failure_sooner_than_roce(run, mode):
    done = run("mrc/resilience/against-roce", testbed="model-planes",
               settings=[f"entropy-mode={mode}"])
    metrics = done.case["metrics"]
    assert 0 < 5 * metrics["mrc-recovery"]["value"] < metrics["roce-recovery"]["value"]
    assert "(model results)" in (done.folder / "report.html").read_text()


@pytest.mark.parametrize("ip, layer", [("ipv4", IP), ("ipv6", IPv6)])
def test_scapy_reads_an_mrc_stream(run, scenario, ip, layer):
    stream = f"rate: 1kpps, flows: 3, protocol: mrc, ip: {ip}, payload: 1021"
    done = run(scenario("duration: 100ms", stream), "--capture", 200, testbed="model-fabric")
    packets = [p for p in rdpcap(str(done.folder / "evidence/site.test.host2.pcap")) if METH in p]
    assert len(packets) > 100 and done.status == 0
    for packet in packets:
        assert (packet[MRC].opcode, packet[MRC].padcount, packet[RETH].dmalen) == (0xCA, 3, 1021)
        assert bytes(packet)[-4:] == icrc(bytes(packet[layer]))


@pytest.mark.parametrize("flaw, verdict", [("none", "pass"), ("lies", "fail")])
def test_an_endpoint_with_no_agent_is_started_and_judged(tmp_path, flaw, verdict):
    start = ["nsenter", "--net=/run/netns/leaf1", "env", f"PYTHONPATH={PACKAGE}", sys.executable,
             str(ROOT / "ci/tests/mrc_stand_in.py"), "host1", flaw]
    (tmp_path / "testbed.yaml").write_text(json.dumps({
        "name": "stand-in", "evidence": "software", "settings": {"reply-timeout": "5s"},
        "ports": [{"name": "p", "dpdk": "net_af_packet0,iface=host1", "cabled-to": "nic",
                   "speed": "1Gb/s", "ipv4": {"address": "198.18.1.2/24"}}],
        "devices": [{"name": "nic", "roles": ["mrc-nic"], "rdma": {"ipv4": "198.18.1.1", "mrc": {
            "udp-port": 4791,
            "fixed": {"start": start, "qp": "0x102", "peer-qp": "0x101", "psn": 1000,
                      "address": "0x100000000", "r-key": 7}}}}]}))
    output = in_lab("linux-fabric", "wireproof run mrc/responder/sack-contents --out . "
                    "--testbed testbed.yaml || true", tmp_path)
    assert Run(0, output, tmp_path).verdicts("MRC-SACK-06") == {verdict}
