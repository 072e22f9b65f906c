"""Writes the fuzzer's first inputs to a folder."""

import sys
from pathlib import Path

from scapy.all import GRE, IP, UDP, Dot1Q, Ether, IPv6, IPv6ExtHdrDestOpt  # type: ignore[import]

LINK = Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02")
V4 = IP(src="198.18.0.1", dst="198.18.0.2", flags="DF")
V6 = IPv6(src="2001:2::1", dst="2001:2::2")
WRITE = bytes.fromhex("0a00ffff0000001180000001") + bytes(20)
CM = bytes.fromhex("6400ffff00000001" + "00" * 12 + "0107" + "00" * 14 + "0010") + bytes(90)
ROCE = UDP(sport=1, dport=4791)
FRAMES = [
    LINK / V4 / ROCE / WRITE,
    LINK / V4 / ROCE / CM,
    LINK / Dot1Q() / V6 / IPv6ExtHdrDestOpt() / ROCE / WRITE,
    LINK / V4 / GRE(proto=0x22EB, seqnum_present=1) / (bytes(12) + bytes(LINK / V4 / ROCE / WRITE)),
    *(LINK / V4 / UDP(sport=50000, dport=port) / bytes(64) for port in (4792, 4793, 4794)),
    LINK / V4 / UDP(sport=8001, dport=8001) / (bytes.fromhex("9fa1d682") + bytes(62)),
]

for index, frame in enumerate(map(bytes, FRAMES)):
    Path(sys.argv[1], f"seed{index}").write_bytes(2 * (bytes([9, len(frame) // 2]) + frame))
