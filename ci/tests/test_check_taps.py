"""`check` on captures that are saved, split, doubled and wrapped, and on what it cannot judge."""

import bz2
import gzip
import lzma
import random
import struct
import subprocess

import pytest
from conftest import FOREIGN, WIREPROOF, needs_foreign, wireproof
from made_captures import (A, B, MACS, ack, ethernet, exchange, ipv4, mrc_write, paced, pcap, roce,
                           udp, write)
from scapy.all import rdpcap

MSN = "ROCE-RSP-02"
PROGRAM_BYTES = 60_000_000
NEAR, FAR = bytes([198, 19, 0, 1]), bytes([198, 19, 0, 2])


@pytest.fixture
def judge(check, tmp_path):
    def of(*captures, names=("x.pcap", "y.pcap", "z.pcap"), settings=(), **options):
        for name, timed in zip(names, captures):
            (tmp_path / name).write_bytes(pcap(timed, **options))
        return check(*(tmp_path / name for name in names[:len(captures)]), *settings)

    return of


def each(timed, change):
    return [(time, change(frame)) for time, frame in timed]


def later(timed, seconds):
    return [(time + seconds, frame) for time, frame in timed]


def over(protocol, head, inner=lambda frame: frame):
    return lambda frame: ethernet(ipv4(NEAR, FAR, protocol, bytes.fromhex(head) + inner(frame)))


def over_udp(port, head, inner=lambda frame: frame):
    return over(17, "", lambda frame: udp(port, bytes.fromhex(head) + inner(frame)))


def ip_of(frame):
    return frame[14:]


def tagged(tag):
    return lambda frame: MACS + bytes.fromhex(tag) + frame[12:]


def in_srv6(function):
    def wrap(frame):
        header = struct.pack("!IHBB", 6 << 28, len(frame) - 14, 4, 64)
        return ethernet(header + bytes(16) + bytes.fromhex(f"fcbbbb000002{function}") + bytes(8)
                        + ip_of(frame), 0x86DD)

    return wrap


def vxlan(vni):
    return over_udp(4789, f"08000000{vni:06x}00")


WRAPPERS = {
    "vxlan": vxlan(5),
    "vxlan-twice": lambda frame: vxlan(1)(vxlan(2)(tagged("81000003")(frame))),
    "vxlan-gpe": over_udp(4790, "0c00000100000500", ip_of),
    "geneve-with-options": over_udp(6081, "0200655800000500" + "0102030100000000"),
    "gre-with-every-field": over(47, "b0000800" + "00" * 4 + "00000005" + "00" * 4, ip_of),
    "nvgre": over(47, "2000655800000501"),
    "ip-in-ip": over(4, "", ip_of),
    "mpls-with-entropy": lambda frame: ethernet(
        bytes.fromhex("00010040" "00007040" "12345140") + ip_of(frame), 0x8847),
    "pseudowire": lambda frame: ethernet(bytes.fromhex("0001014000000000") + frame, 0x8847),
    "mpls-in-udp": over_udp(6635, "00010140", ip_of),
    "srv6": in_srv6("e001"),
    "arista-48": tagged("d28b00010020" + "00" * 6),
    "vn-tag-and-vlan": tagged("892600000005" "81000003"),
    "tzsp-with-fields": over_udp(37008, "01000001" "00" "0a01ff" "01"),
}


@pytest.mark.parametrize("name", WRAPPERS)
def test_a_wrapped_exchange_is_judged_as_a_plain_one(judge, name):
    assert judge(each(exchange(), WRAPPERS[name])).status == 0
    assert judge(each(exchange(wrong=True), WRAPPERS[name])).verdicts(MSN) == {"fail"}


def label(number):
    """A label of its own for each direction."""
    return lambda frame: ethernet(
        struct.pack("!I", (2 * number + (frame[26:30] == A)) << 12 | 0x140) + ip_of(frame), 0x8847)


@pytest.mark.parametrize("tenants", [
    (vxlan(1), vxlan(2)), (tagged("81000001"), tagged("81000002")), (label(20), label(30)),
    (lambda frame: frame, vxlan(2)), (in_srv6("e001"), in_srv6("e002"))],
    ids=["vni", "vlan", "labels", "plain-and-vni", "srv6"])
def test_tenants_with_the_same_numbers_are_kept_apart(judge, tenants):
    for wrong, verdict in (False, "pass"), (True, "fail"):
        both = each(exchange(), tenants[0]) + each(later(exchange(wrong), 3e-4), tenants[1])
        done = judge(sorted(both, key=lambda timed: timed[0]))
        assert done.verdicts(MSN) == {verdict} and done.case["verdict"] == verdict
        assert done.results["totals"] == {"frames": 24, "retransmitted": 0, "naks": 0}


@pytest.mark.parametrize("pack", [gzip.compress, lzma.compress, bz2.compress])
def test_a_compressed_capture_is_read_and_a_cut_one_refused(check, tmp_path, pack):
    packed = pack(pcap(exchange(wrong=True, count=2000), order=">"))
    (tmp_path / "whole").write_bytes(packed)
    with open(tmp_path / "whole") as data:
        assert check("-", stdin=data).verdicts(MSN) == {"fail"}
    (tmp_path / "cut").write_bytes(packed[:len(packed) * 3 // 4])
    done = wireproof("check", "cut", cwd=tmp_path)
    assert done.returncode == 2 and done.stderr.startswith("wireproof: cut: ")


@pytest.mark.parametrize("form", ["pcapng", "nsecpcap", "modpcap"])
def test_each_format_of_wireshark_gives_the_same_result(judge, check, tmp_path, form):
    plain = judge(exchange(wrong=True)).case
    subprocess.run(["editcap", "-F", form, tmp_path / "x.pcap", tmp_path / "other"], check=True)
    other = check(tmp_path / "other").case
    assert other["connections"] == plain["connections"]
    assert [f["observed"] for f in other["findings"]] == [f["observed"] for f in plain["findings"]]


def test_erf_records_are_read_past_their_extension_headers(check, tmp_path):
    def record(time, frame):
        body = bytes(8 + 2) + frame + bytes(7)
        return (struct.pack("<QBB", int(time * 2**32), 0x82, 4)
                + struct.pack("!3H", 16 + len(body), 0, len(frame) + 4) + body)

    (tmp_path / "x.erf").write_bytes(b"".join(record(*timed) for timed in exchange(wrong=True)))
    assert check(tmp_path / "x.erf").verdicts(MSN) == {"fail"}


def test_a_damaged_length_is_not_taken_for_the_end_of_the_file(tmp_path):
    data = bytearray(pcap(exchange(wrong=True)))
    data[24 + 16 + len(write(100)) + 9] = 0x7F
    (tmp_path / "x.pcap").write_bytes(data)
    done = wireproof("check", "x.pcap", cwd=tmp_path)
    assert done.returncode == 2 and "x.pcap: after frame 1: " in done.stderr


def test_a_folder_stands_for_its_files_but_not_for_its_results(check, tmp_path):
    (tmp_path / "leaf").mkdir()
    (tmp_path / "leaf/a.pcap.gz").write_bytes(gzip.compress(pcap(exchange())))
    (tmp_path / "notes.txt").write_text("taken on the first leaf")
    for _ in range(2):
        done = check(tmp_path)
        assert (done.status, len(done.cases), done.checks) == (0, 1, {"run/left-out": "warn"})
    (tmp_path / "run.log").write_text("mpirun: no such host")
    assert check(tmp_path).status == 3


@pytest.mark.parametrize("skew", [0, -0.0025, 3, -3600])
def test_two_directions_are_judged_together_whatever_their_clocks(judge, skew):
    for wrong, status in (False, 0), (True, 1):
        frames = exchange(wrong)
        done = judge(frames[::2], later(frames[1::2], skew))
        assert (done.status, len(done.cases)) == (status, 1)
    assert "is frame 6 of" in done.output


def test_a_rotation_is_put_in_order_and_other_captures_are_not_joined(judge):
    frames = exchange(wrong=True)
    done = judge(frames[10:], frames[:5], frames[5:10], names=["t.pcap10", "t.pcap8", "t.pcap9"])
    assert (done.status, len(done.cases)) == (1, 1)
    done = judge(exchange(), later(paced([write(100, size=8)]), 1),
                 names=["before.pcap", "after.pcap"])
    assert (done.status, len(done.cases)) == (0, 2)


LOSS = paced([write(1), write(2), write(3), ack(2, 1, syndrome=0x60), write(2), write(3),
              ack(3, 3)], step=8e-6)


def rerouted(frame):
    return ethernet(ipv4(frame[26:30], frame[30:34], 17, frame[34:], ttl=63, tos=3))


def test_two_taps_count_once(judge):
    done = judge(exchange(), later(exchange(), 2))
    assert (done.status, done.results["totals"]["frames"]) == (0, 12)


@pytest.mark.parametrize("copy", [lambda frame: frame, rerouted], ids=["bridged", "routed"])
def test_a_mirror_hides_no_quick_resend_and_adds_none(judge, copy):
    done = judge([sight for time, frame in LOSS
                  for sight in ((time, frame), (time + 2e-6, copy(frame)))])
    assert done.case["verdict"] == "pass"
    assert done.results["totals"] == {"frames": 7, "retransmitted": 2, "naks": 1}
    marks = done.case["connections"][0]["metrics"]["marks"]["value"]
    assert marks == (5 if copy == rerouted else 0)


def test_copies_are_known_behind_a_long_queue(judge):
    sent = paced([write(psn) for psn in range(3000)], step=1e-6)
    both = sorted(sent + each(later(sent, 3e-4), rerouted))
    assert judge(both).results["totals"]["retransmitted"] == 0


@pytest.mark.parametrize("silence, msn, verdict", [(5, 1, "warn"), (1, 1, "fail"), (5, 2, "fail")])
def test_only_an_msn_that_starts_again_after_a_silence_may_be_a_new_connection(
        judge, silence, msn, verdict):
    again = later(paced([write(106), ack(106, msn)]), silence)
    assert judge(exchange() + again).verdicts(MSN) == {verdict}


@pytest.mark.parametrize("pmtu, verdict", [(256, "pass"), (512, "fail")])
def test_mrc_packets_are_held_to_the_pmtu_that_is_given(judge, pmtu, verdict):
    def packet(opcode, index):
        headers = struct.pack("!HHQII", 0, 1, 256 * index, 1, 512)
        return roce(A, B, opcode, 7, 1 + index, headers + bytes(256))

    done = judge(paced([packet(0xC6, 0), packet(0xC8, 1)]), settings=["--set", f"pmtu={pmtu}"])
    assert done.verdicts("MRC-WR-01") == {verdict}


def test_a_wrong_msn_shows_with_many_requests_in_flight(judge):
    sent = paced([write(psn) for psn in range(1, 6000)], step=1e-6)
    acks = paced([ack(psn, psn + (psn > 5000)) for psn in range(1, 6000)], step=1e-6)
    assert judge(sorted(sent + later(acks, 1.5e-3))).verdicts(MSN) == {"fail"}


@needs_foreign
@pytest.mark.parametrize("name", ["mrc/trim_nack_ipv4.req", "mrc/reorder_writeimm_ipv4.req",
                                  "mrc/probes_ipv4", "roce/send-rnr", "uet/ref_suet_pingpong",
                                  "portals/portails4/put_ack"])
def test_real_captures_pass_when_split_and_never_fail_for_a_clock(judge, name):
    frames = [(float(p.time), bytes(p)) for p in rdpcap(str(FOREIGN / f"{name}.pcap"))]
    forth = [timed for timed in frames if timed[1][26:30] == frames[0][1][26:30]]
    back = [timed for timed in frames if timed not in forth]
    assert judge(forth, back).case["verdict"] == "pass"
    for skew in -2, -0.003, 0.005:
        assert judge(forth, later(back, skew)).status != 1


def damaged(frame):
    return frame[:100] + b"\xff" + frame[101:]


def test_damage_between_two_sights_of_a_packet_is_seen(judge):
    done = judge(paced([write(1), damaged(rerouted(write(1))), ack(1, 1)], step=2e-6))
    assert done.verdicts("ROCE-PKT-03") == {"fail"}


@pytest.mark.parametrize("nak, verdict", [(2, "warn"), (4, "fail")])
def test_only_its_own_nak_excuses_a_bad_icrc(judge, nak, verdict):
    done = judge(paced([write(1), ack(1, 1), damaged(write(2)), write(3), write(5),
                        ack(nak, 1, syndrome=0x60)]))
    assert done.verdicts("ROCE-PKT-03") == {verdict}


@pytest.mark.parametrize("snap", [100, 65535])
def test_an_ip_length_past_the_frame_fails_unless_a_slicer_cut_it(judge, snap):
    done = judge(paced([write(1), write(2)[:-8], write(3)]), snap=snap)
    assert done.verdicts("ROCE-PKT-02") == {"fail"}
    done = judge(each(exchange(), lambda frame: frame[:128]), snap=snap)
    assert done.status == 0 and "cut the longer packets to 114 bytes" in done.output


@pytest.mark.parametrize("sizes, status", [
    ((256, 256), 3), ((256,), 3), ((256, 300), 3), ((256, 312), 0)])
def test_a_slicer_that_cuts_off_little_fails_nobody(judge, sizes, status):
    frames = [write(psn, size=size)[:256] for psn, size in enumerate(sizes)]
    done = judge(paced([*frames, ack(len(sizes) - 1, len(sizes))]))
    assert done.status == status and "packet broker" in done.output


def test_a_slicers_new_fcs_is_not_taken_for_an_icrc(judge):
    frames = [write(1), write(2, size=56), write(3), ack(3, 3)]
    done = judge(paced([frame[:128] + b"FCS!" for frame in frames]))
    assert done.status == 0 and "fail" not in done.verdicts("ROCE-PKT-03")


@pytest.mark.parametrize("snap", [200, 65535])
def test_the_evidence_of_a_short_frame_fails_again(judge, check, tmp_path, snap):
    done = judge(paced([write(1), write(2)[:-100], write(3)]), snap=snap)
    [evidence] = done.folder.glob("evidence/*.pcapng")
    copy = tmp_path / "evidence.pcapng"
    copy.write_bytes(evidence.read_bytes())
    assert check(copy).verdicts("ROCE-PKT-02") == {"fail"}


def test_a_snapped_fcs_does_not_hide_a_short_frame_in_a_tunnel(judge):
    frames = each(paced([write(1), write(2)[:-4], write(3)]), vxlan(1))
    done = judge(each(frames, lambda frame: frame + b"FCS!"), snap=256)
    assert done.verdicts("ROCE-PKT-02") == {"fail"}


@needs_foreign
@pytest.mark.parametrize("snap", [54, 56, 58, 70])
def test_a_cut_nack_is_undecided(check, tmp_path, snap):
    whole = FOREIGN / "mrc/trim_nack_ipv4.rsp.pcap"
    subprocess.run(["editcap", "-s", str(snap), whole, tmp_path / "cut.pcapng"], check=True)
    assert check(tmp_path / "cut.pcapng").status == 3


@pytest.mark.parametrize("snap", [76, 65535])
def test_a_snap_length_does_not_hide_a_trim_that_kept_the_ip_length(judge, snap):
    done = judge(paced([mrc_write(1), mrc_write(2)[:-8], mrc_write(3)]), snap=snap)
    assert done.case["metrics"]["trimmed"]["value"] == 1


def test_stray_datagrams_are_not_taken_for_roce(judge):
    draw = random.Random(1)
    strays = [ethernet(ipv4(NEAR, A, 17, udp(4791, draw.randbytes(draw.randrange(4, 200)),
                                             draw.choice([53, 123, 443, 3478]), checksum=1)))
              for _ in range(300)]
    done = judge(exchange() + paced(strays, start=1e9 + 1))
    assert (done.case["verdict"], done.results["totals"]["frames"]) == ("pass", 12)


UNJUDGED = {
    "gtp": ("cannot be opened", each(exchange(), over_udp(2152, "30ff000000000001", ip_of))),
    "pppoe": ("cannot be opened", each(exchange(), lambda f: ethernet(bytes(8) + f[14:], 0x8864))),
    "wild-ack": ("fit no request", paced([write(106), ack(900000, 7), write(107), ack(107, 8)],
                                         start=1e9 + 1)),
    "early-ack": ("before they were sent", paced([write(106), ack(108, 9), write(107), write(108)],
                                                 start=1e9 + 1, step=0.01)),
    "acks-ahead": ("fit no request", paced([ack(110 + n, 7) for n in range(5)], start=1e9 + 1)),
    "stale-acks": ("a connection died", paced([write(106), ack(105, 6)] * 5, start=1e9 + 1)),
    "no-more-acks": ("a connection died", paced(map(write, range(106, 126)), 1e9 + 1, step=1)),
    "death": ("a connection died", paced([write(106)] * 4, start=1e9 + 1, step=0.07)),
}


@pytest.mark.parametrize("name", UNJUDGED)
def test_what_was_not_judged_is_not_green(judge, name):
    words, frames = UNJUDGED[name]
    done = judge(exchange() + frames)
    assert done.status == 3 and words in done.case["reason"]


@pytest.mark.parametrize("snap", [30, 40, 48, 68, 90, 110])
def test_a_cut_within_a_tunnel_is_not_green(judge, snap):
    done = judge(paced([ethernet(bytes(8), 0x88CC)]) + each(exchange(), vxlan(1)), snap=snap)
    assert done.status == 3 and "snap length" in done.case["reason"]


def test_the_table_puts_the_worst_connection_first_and_plots_it(judge):
    others = paced([frame for qp in range(200) for frame in (
        write(10000 * (qp + 1), qp=qp + 100), ack(10000 * (qp + 1), 1, qp=qp + 100))],
        start=1e9 - 1)
    done = judge(others + LOSS + [(1e9 + 1e-4, roce(B, A, 0x81, 9, 0, bytes(16)))])
    worst = done.case["connections"][0]
    assert (worst["queue_pair"], len(done.case["connections"])) == (7, 100)
    assert {name: figure["value"] for name, figure in worst["metrics"].items()} == pytest.approx({
        "messages": 3, "resends": 2, "naks": 1, "cnps": 1, "marks": 0, "longest-stall": 48e-6,
        "goodput": 3 * 256 * 8 / 48e-6})
    [chart] = done.case["charts"]
    assert {series["label"]: series["y"] for series in chart["series"]}["resent"] == [0, 1]
    page = (done.folder / "report.html").read_text()
    assert "198.18.0.1 to 198.18.0.2, QP 0x7" in page and "line c1 dots" in page


@pytest.mark.parametrize("rounds, rule", [
    ((lambda qp: mrc_write(1, qp + 3),) * 2, "MRC-RTX-01"),
    ((lambda qp: write(1, qp + 2, 0), lambda qp: roce(A, B, 0x07, qp + 2, 2, b"")), "ROCE-REQ-03")],
    ids=["mrc", "roce"])
def test_a_defect_shows_among_many_connections_in_little_memory(tmp_path, rounds, rule):
    count = 100_000
    frames = (make(qp) for make in rounds for qp in range(count))
    (tmp_path / "many.pcap").write_bytes(pcap(paced(frames, step=1e-6)))
    # A child of this large process would inherit its peak, so GNU time starts it.
    done = subprocess.run(["time", "-f", "%M", WIREPROOF, "check", "many.pcap"], cwd=tmp_path,
                          capture_output=True, text=True)
    assert f"fail {rule}" in done.stdout and f"({count} of " in done.stdout
    assert 1024 * int(done.stderr.split()[-1]) < PROGRAM_BYTES + 1200 * count


@needs_foreign
@pytest.mark.parametrize("wait", [0.134, 1.5])
def test_an_mrc_request_that_comes_again_after_a_timeout_is_a_resend(judge, wait):
    frames = [(float(p.time), bytes(p)) for p in rdpcap(str(FOREIGN / "mrc/write_ipv4.pcap"))]
    for request in [frame for _, frame in frames if 0xC6 <= frame[42] <= 0xCB][::7]:
        done = judge(frames + [(frames[-1][0] + wait, request)])
        assert done.verdicts("MRC-RTX-01") == {"fail"}
        assert done.results["totals"]["retransmitted"] == 1


@needs_foreign
def test_ultra_ethernet_is_judged_alike_without_its_trailer(judge):
    frames = [(float(p.time), bytes(p)) for p in rdpcap(str(FOREIGN / "uet/ref_suet_close.pcap"))]
    bare = each(frames, lambda f: ethernet(ipv4(f[26:30], f[30:34], 17, udp(4793, f[42:-4]))))
    for capture in frames, bare:
        findings = judge(capture).case["findings"]
        assert {f["requirement"] for f in findings if f["verdict"] != "pass"} == {"UET-PDC-04"}
        assert {"UET-SES-01", "UET-CLR-01", "UET-CLR-02"} <= {f["requirement"] for f in findings}


def test_decode_prints_the_queue_pair_and_the_segments(tmp_path):
    (tmp_path / "x.pcap").write_bytes(pcap(each(exchange(count=1), in_srv6("e001"))))
    first = wireproof("decode", tmp_path / "x.pcap").stdout.splitlines()[0]
    assert first.endswith("PSN 100, 256 bytes, QP 0x7, in SRv6 ::>fcbb:bb00:2:e001::")
