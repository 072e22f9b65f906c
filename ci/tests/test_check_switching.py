"""`check` on SRv6 and pause frames."""

import re

import pytest
from conftest import FOREIGN, needs_foreign
from scapy.all import IP, UDP, Ether, IPv6, IPv6ExtHdrSegmentRouting, Raw, rdpcap, wrpcap
from scapy.contrib.mac_control import MACControlClassBasedFlowControl

SWITCH, HOST = "02:00:00:00:00:01", "02:00:00:00:00:02"
HOPS = ["end", "end-x", "end-dt6", "end-dx6", "end-psp", "usid-un", "usid-ua", "red-ecn"]


def sides(name):
    return [FOREIGN / "srv6" / f"{name}.{side}.pcap" for side in ("before", "after")]


def saved(path, *timed):
    for time, frame in timed:
        frame.time = time
    wrpcap(str(path), [frame for _, frame in timed])
    return path


@needs_foreign
@pytest.mark.parametrize("name", HOPS)
def test_linuxs_right_hops_pass_with_every_packet_paired(check, name):
    done = check("--hop", *sides(name))
    count = re.search(rf"\| {name} \| (\d+)/", (FOREIGN / "srv6/README.md").read_text())[1]
    assert done.case["verdict"] == "pass" and done.case["metrics"]["paired"]["value"] == int(count)


@needs_foreign
@pytest.mark.parametrize("name, rule", [("errors", "SRV6-ECN-02"), ("h-encaps", "SRV6-ENC-01")])
def test_linuxs_departures_show_across_a_hop(check, name, rule):
    findings = check("--hop", *sides(name)).case["findings"]
    assert [f["requirement"] for f in findings if f["verdict"] == "fail"] == [rule]


@needs_foreign
@pytest.mark.parametrize("name, field, value, rule", [
    ("end", "hlim", 64, "SRV6-END-01"), ("end", "fl", 7, "SRV6-END-01"),
    ("usid-ua", "dst", "fcbb:bb00:999::", "SRV6-USID-01")])
def test_a_hop_that_is_altered_fails(check, tmp_path, name, field, value, rule):
    before, after = sides(name)
    frames = rdpcap(str(after))
    setattr(frames[0][IPv6], field, value)
    wrpcap(str(tmp_path / "after.pcap"), frames)
    assert "fail" in check("--hop", before, tmp_path / "after.pcap").verdicts(rule)


@needs_foreign
def test_published_srv6_passes_and_the_marks_are_counted(check):
    done = check(sides("red-ecn")[1], *(FOREIGN / "public").glob("srv6_*.pcap"))
    assert {case["verdict"] for case in done.cases} == {"pass"}
    assert done.case["metrics"]["outer-ce"]["value"] == 95
    assert done.results["totals"]["frames"] == 150 + 7


def test_a_malformed_srh_fails(check, tmp_path):
    frames = [(n, Ether(src=HOST, dst=SWITCH) / IPv6() / IPv6ExtHdrSegmentRouting(
        addresses=["2001:db8::1"], segleft=left) / UDP()) for n, left in enumerate([0, 1, 2])]
    [finding] = check(saved(tmp_path / "srh.pcap", *frames)).case["findings"]
    assert (finding["verdict"], finding["frames"]) == ("fail", [3])


def pause(destination="01:80:c2:00:00:01"):
    return Ether(src=SWITCH, dst=destination) / MACControlClassBasedFlowControl(
        c3_enabled=1, c3_pause_time=65535)


@pytest.mark.parametrize("delay, verdict", [(0.04, "pass"), (0.01, "warn")])
def test_traffic_is_held_to_its_pauses(check, tmp_path, delay, verdict):
    data = Ether(src=HOST, dst=SWITCH) / IP(tos=26 << 2) / UDP() / Raw(b"x" * 40)
    done = check(saved(tmp_path / "pfc.pcap", (1, pause()), (1 + delay, data)),
                 "--set", "speed=1Gb/s")
    assert done.verdicts("ROCE-PFC-01") == {verdict} and done.verdicts("ROCE-PFC-04") == {"pass"}
    assert done.case["metrics"]["pauses-priority-3"]["value"] == 1


def test_a_pause_to_the_wrong_address_warns(check, tmp_path):
    assert check(saved(tmp_path / "pfc.pcap", (1, pause(HOST)))).case["verdict"] == "warn"


def inner(number, hop_limit=64, tc=2, fill=b"x"):
    return (IPv6(src="2001:db8::1", dst="2001:db8::9", hlim=hop_limit, tc=tc) / UDP()
            / Raw(b"%04d" % number + fill * 300))


def outer(destination, hop_limit=64, tc=2):
    return IPv6(src="2001:db8::1", dst=destination, hlim=hop_limit, tc=tc)


def srh(left, *segments):
    return IPv6ExtHdrSegmentRouting(addresses=list(segments), segleft=left)


def trimmed(packet):
    return IPv6(bytes(packet)[:4] + (160).to_bytes(2, "big") + bytes(packet)[6:200])


UN, NEXT = "fcbb:bb00:100:200::", "fcbb:bb00:200::"
CRAFTED = {
    "a trim": (lambda n: outer(UN) / inner(n),
               lambda n: trimmed(outer(NEXT, 63, 49 << 2 | 2) / inner(n)), "pass"),
    "two uSIDs in a 48-bit block": (lambda n: outer("fcbb:bb00:1:100:200:300::") / inner(n),
                                    lambda n: outer("fcbb:bb00:1:300::", 63) / inner(n), "pass"),
    "a binding SID": (lambda n: outer("a::1") / srh(1, "f::1", "a::1") / inner(n),
                      lambda n: outer("b::1") / outer("f::1", 63) / srh(0, "f::1", "a::1")
                      / inner(n), "pass"),
    "a new DSCP": (lambda n: outer(UN, tc=26 << 2 | 2) / inner(n),
                   lambda n: outer(NEXT, 63) / inner(n), "warn"),
    "damage to most": (lambda n: outer(UN) / inner(n),
                       lambda n: outer(NEXT, 63) / inner(n, fill=b"y" if n else b"x"),
                       "inconclusive"),
    "a wrong active segment": (inner, lambda n: outer("dead::1") / srh(1, "f::2", "f::1")
                               / inner(n, 63), "fail"),
    "a lost inner mark": (lambda n: inner(n, tc=3),
                          lambda n: outer("f::1", tc=3) / inner(n, 63), "fail"),
    "a hop limit that rises": (lambda n: outer(UN) / inner(n), lambda n: inner(n, 255), "fail"),
    "a hop limit of 0": (lambda n: outer(UN, 1) / inner(n),
                         lambda n: outer(UN, 0) / inner(n), "fail")}


@pytest.mark.parametrize("name", CRAFTED)
def test_a_crafted_hop_gets_its_verdict(check, tmp_path, name):
    *makers, verdict = CRAFTED[name]
    files = [saved(tmp_path / f"{side}.pcap", *((n + side / 1e4, Ether(src=HOST, dst=SWITCH)
                                                 / make(n)) for n in range(10)))
             for side, make in enumerate(makers)]
    assert check("--hop", *files).case["verdict"] == verdict
