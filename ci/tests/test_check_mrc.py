"""`check` on another implementation's MRC captures: as they are, altered, and with gaps."""

import random
import re

import pytest
from conftest import FOREIGN, needs_foreign
from scapy.all import UDP, Ether, Raw, rdpcap, wrpcap
from wireproof.mrc import AETH, EETH, METH, MRC, NETH, RETH, SETH

pytestmark = needs_foreign
FOLDER = FOREIGN / "mrc"
OPCODES = {"FIRST": 0xC6, "MIDDLE": 0xC7, "LAST": 0xC8, "LAST_IMM": 0xC9, "ONLY": 0xCA,
           "ONLY_IMM": 0xCB, "ACK": 0xD1, "EP_REQ": 0xD8, "EP_RSP": 0xD9, "SACK": 0xDC,
           "NACK": 0xDD, "PROBE": 0xDE}


def rows():
    lines = (FOLDER / "README.md").read_text().splitlines() if FOLDER.is_dir() else []
    cells = [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]
    return [row for row in cells if len(row) > 1 and row[0].endswith(".pcap")]


@pytest.mark.parametrize("row", rows(), ids=lambda row: row[0])
def test_captures_give_their_counts_and_no_blame(check, row):
    name, frames, codes, rails, resent, trimmed, nacks, marked, last_ack, valid, _ = row
    done = check(FOLDER / name)
    figures = {key: figure["value"] for key, figure in done.case["metrics"].items()}
    assert {key: count for key, count in figures.items() if key.startswith("opcode-")} == {
        f"opcode-{OPCODES[code]:#x}": int(count)
        for code, count in re.findall(r"(\w+) (\d+)", codes)}
    nack_count = 0 if nacks == "-" else int(nacks.split()[1])
    assert done.results["totals"]["frames"] == int(frames)
    assert done.results["totals"]["naks"] == nack_count + last_ack.startswith("0x6")
    assert [figures.get(key, 0) for key in ("data-from-port-49152", "data-from-port-49153", "rtx",
                                            "trimmed", "sack-m1", "icrc-valid")] == [
        *map(int, [*rails.split("/"), resent, trimmed, marked, valid.split("/")[0]])]
    assert done.case["verdict"] == "pass"


def test_the_known_answers_decode_with_their_icrc(check):
    metrics = check(FOLDER / "known_answer_vectors.pcap").case["metrics"]
    assert [metrics[key]["value"] for key in ("frames", "icrc-valid", "trimmed")] == [14, 13, 1]


def nth(layer, index, where=lambda packet: True):
    return lambda packets: [p for p in packets if layer in p and where(p)][index]


def with_hole(packet):
    return packet.ooo_count > 0


LOSS, TRIM = "loss_selective_ipv4.rsp", "trim_nack_ipv4.rsp"
LIES = [
    ("MRC-SACK-06", LOSS, nth(SETH, 0, with_hole), lambda p: {"cack_psn": 1005, "psn": 1005}),
    ("MRC-SACK-07", LOSS, nth(SETH, 0, with_hole), lambda p: {"sack_bitmap": 2**40 - 1}),
    ("MRC-SACK-08", "write_ipv4", nth(SETH, -1), lambda p: {"psn": p.psn - 1}),
    ("MRC-SACK-10", "write_srv6", nth(SETH, -1), lambda p: {"entropy": 0x1234}),
    ("MRC-ACK-01", "write_ipv4", nth(AETH, 0), lambda p: {"psn": 1200}),
    ("MRC-ACK-02", "write_ipv4", nth(AETH, 0), lambda p: {"syndrome": 0x05}),
    ("MRC-WR-02", "write_ipv4", nth(RETH, 1), lambda p: {"va": p.va + 4}),
    ("MRC-RTX-01", "loss_selective_ipv4.req", nth(METH, 0, lambda p: p.rtx), lambda p: {"rtx": 0}),
    ("MRC-TRIM-04", TRIM, nth(NETH, 0), lambda p: {"udp_len": 44}),
    ("MRC-TRIM-02", TRIM, nth(NETH, 0), lambda p: {"entropy": 0x1234}),
    ("MRC-WIRE-02", "write_ipv4", nth(METH, 0), lambda p: {"udp_chksum": 0x1234}),
    ("MRC-WIRE-05", "write_ipv4", nth(SETH, 0), lambda p: {"solicited": 1}),
    ("MRC-EP-01", "probes_ipv4", nth(EETH, 0, lambda p: p.op == 1), lambda p: {"op": 0}),
]


@pytest.mark.parametrize("rule, name, pick, change", LIES, ids=[lie[0] for lie in LIES])
def test_an_endpoint_that_lies_is_caught(check, tmp_path, rule, name, pick, change):
    packets = rdpcap(str(FOLDER / f"{name}.pcap"))
    packet = pick(packets)
    for field, value in change(packet).items():
        setattr(packet[UDP if field.startswith("udp_") else MRC], field.removeprefix("udp_"), value)
    packet[MRC].icrc = None
    wrpcap(str(tmp_path / "altered.pcap"), packets)
    done = check(tmp_path / "altered.pcap")
    assert done.verdicts(rule) == {"fail"} and done.status == 1


@pytest.mark.parametrize("row", rows(), ids=lambda row: row[0])
def test_a_tap_that_sees_only_a_part_blames_nobody(check, tmp_path, row):
    packets = rdpcap(str(FOLDER / row[0]))
    draw = random.Random(row[0])
    parts = {"one-plane": [p for p in packets if p.src[-4] == "0"],
             "one-way": [p for p in packets if p.src[-1] == "2"],
             "late-start": packets[len(packets) // 2:],
             "lossy": [p for p in packets if draw.random() > 0.3]}
    for name, part in parts.items():
        wrpcap(str(tmp_path / f"{name}.pcap"), part, linktype=1)
    done = check(*tmp_path.glob("*.pcap"))
    assert "fail" not in {case["verdict"] for case in done.cases}


def test_the_scapy_layers_rebuild_every_frame_from_its_fields():
    for path in FOLDER.glob("*.pcap"):
        for packet in rdpcap(str(path)):
            if NETH not in packet and packet[UDP].len > len(packet[UDP]):
                continue  # trimmed
            rebuilt = Ether(bytes(packet))
            rebuilt.clear_cache()
            rebuilt[MRC].icrc = None
            assert bytes(rebuilt) == bytes(packet)
            assert RETH in packet or Raw not in packet
