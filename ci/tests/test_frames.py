"""Scapy and tshark read what went through the Linux routers."""

import pytest
from conftest import tshark
from scapy.all import IP, UDP, Ether, IPv6, raw, rdpcap
from scapy.contrib.roce import BTH
from wireproof.roce import icrc


def received(run, scenario, stream):
    done = run(scenario("duration: 100ms", f"rate: 1kpps, flows: 3, {stream}"), "--capture", 200,
               testbed="linux-fabric")
    assert done.status == 0
    return done.folder / "evidence/site.test.host2.pcap"


@pytest.mark.parametrize("payload", [18, 1021, 4096])
def test_scapy_computes_the_same_icrc(run, scenario, payload):
    packets = [p for p in rdpcap(str(received(run, scenario, f"payload: {payload}"))) if BTH in p]
    assert {packet[IP].ttl for packet in packets} == {64, 61}
    for packet in packets:
        rebuilt = Ether(raw(packet))
        rebuilt[BTH].icrc = None
        assert raw(rebuilt) == raw(packet)
        assert packet[BTH].padcount == -payload % 4


@pytest.mark.parametrize("ip", ["ipv4", "ipv6"])
def test_tshark_sees_writes_with_consecutive_psns(run, scenario, ip):
    path = received(run, scenario, f"ip: {ip}, payload: 1023")
    rows = tshark(path, "eth.src", "infiniband.bth.destqp", "infiniband.bth.psn",
                  "infiniband.bth.opcode", "infiniband.reth.dmalen", where="udp")
    assert {tuple(row[3:]) for row in rows} == {("10", "1023")}
    flows = {}
    for source, qp, psn, *_ in rows:
        flows.setdefault((source, qp), []).append(int(psn))
    assert len(flows) == 6
    assert {(b - a) % 2**24 for psns in flows.values() for a, b in zip(psns, psns[1:])} == {1}
    assert tshark(path, "frame.number", where="_ws.malformed or ip.checksum.status == 0") == []
    for packet in rdpcap(str(path)):
        if IPv6 in packet and UDP in packet:
            assert raw(packet)[-4:] == icrc(raw(packet[IPv6]))


@pytest.mark.parametrize("ip, size", [("ipv4", 64), ("ipv6", 1517)])
def test_plain_udp_has_its_size_and_a_good_checksum(run, scenario, ip, size):
    path = received(run, scenario, f"ip: {ip}, protocol: udp, frame-size: {size}")
    rows = tshark(path, "frame.len", "udp.checksum.status", where="udp")
    assert {tuple(row) for row in rows} == {(str(size - 4), "1")}
