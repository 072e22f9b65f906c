"""Writes large RoCE captures that break no rule."""

import struct
import zlib
from pathlib import Path

HOSTS = (bytes([198, 18, 0, 1]), bytes([198, 18, 0, 2]))


def frame(sender: int, opcode: int, qp: int, psn: int, body: bytes) -> bytes:
    size = 44 + len(body)
    addresses = HOSTS[sender] + HOSTS[1 - sender]
    udp = struct.pack("!HHH", 0xC000 | qp & 0x3FFF, 4791, size - 20)
    bth = struct.pack("!BBHII", opcode, 0, 0xFFFF, qp, psn)
    covered = (b"\xff" * 8 + struct.pack("!BBHIBBH", 0x45, 255, size, 0x4000, 255, 17, 0xFFFF)
               + addresses + udp + b"\xff\xff" + bth[:4] + b"\xff" + bth[5:] + body)
    fields = struct.pack("!BBHIBB", 0x45, 0, size, 0x4000, 64, 17)
    checksum = -int.from_bytes(fields + addresses, "big") % 0xFFFF
    ip = fields + struct.pack("!H", checksum) + addresses
    icrc = struct.pack("<I", zlib.crc32(covered))
    return bytes(12) + b"\x08\x00" + ip + udp + b"\0\0" + bth + body + icrc


def write_capture(path: Path, frames: int, queue_pairs: int) -> None:
    """WRITEs of 15 packets of 1 KiB, each with its ACK, on the queue pairs in turn."""
    with open(path, "wb") as file:
        file.write(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1))
        for index in range(frames):
            turn, qp = divmod(index, queue_pairs)
            message, part = divmod(turn, 16)
            psn = qp * (2**24 // queue_pairs) + 15 * message + min(part, 14)
            if part == 15:
                data = frame(1, 0x11, qp + 2, psn, struct.pack("!I", 0x1F << 24 | message + 1))
            else:
                reth = struct.pack("!QII", 0, 1, 15 * 1024) if part == 0 else b""
                data = frame(0, {0: 6, 14: 8}.get(part, 7), qp + 2, psn, reth + bytes(1024))
            time = divmod(index, 10**6)
            file.write(struct.pack("<IIII", *time, len(data), len(data)) + data)
