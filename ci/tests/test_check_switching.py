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
