"""Two WRITEs to the same bytes, of which the first comes again. Scapy builds every packet."""

import struct
from typing import Any

from scapy.contrib.roce import AETH, BTH  # type: ignore[import]

WRITE_ONLY = 0x0A


def write(qp: Any, index: int, data: bytes) -> Any:
    reth = struct.pack("!QII", qp.address, qp.r_key, len(data))
    bth = BTH(opcode=WRITE_ONLY, dqpn=qp.number, psn=qp.psn(index), ackreq=1)
    return qp.headers / bth / (reth + data)


def expect_ack(qp: Any, index: int, rule: str) -> None:
    psn = qp.psn(index)
    qp.expect(f"ACK, PSN {psn}",
              lambda p: AETH in p and p[AETH].syndrome <= 0x1F and p[BTH].psn == psn, rule)


def run(t: Any) -> None:
    qp = t.connect_to_responder()
    qp.send(write(qp, 0, b"old data"))
    expect_ack(qp, 0, "ROCE-RSP-01")
    qp.send(write(qp, 1, b"new data"))
    expect_ack(qp, 1, "ROCE-RSP-01")
    qp.send(write(qp, 0, b"old data"))
    expect_ack(qp, 1, "ROCE-RSP-06")
    memory = qp.memory(0, 8)
    qp.require("ROCE-RSP-06", memory == b"new data", "the later WRITE's data", repr(memory))
