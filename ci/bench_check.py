"""Times `wireproof check` against tshark on 500,000 frames, in turns. Usage: bench_check.py"""

import statistics
import struct
import subprocess
import tempfile
import time
import zlib
from pathlib import Path

WIREPROOF = Path(__file__).resolve().parent.parent / "build" / "wireproof"
FRAMES = 500_000
QUEUE_PAIRS = 64
HOSTS = (bytes([198, 18, 0, 1]), bytes([198, 18, 0, 2]))


def frame(sender: int, opcode: int, qp: int, psn: int, body: bytes) -> bytes:
    size = 44 + len(body)
    addresses = HOSTS[sender] + HOSTS[1 - sender]
    udp = struct.pack("!HHH", 0xC000 | qp, 4791, size - 20)
    bth = struct.pack("!BBHII", opcode, 0, 0xFFFF, qp, psn)
    covered = (b"\xff" * 8 + struct.pack("!BBHIBBH", 0x45, 255, size, 0x4000, 255, 17, 0xFFFF)
               + addresses + udp + b"\xff\xff" + bth[:4] + b"\xff" + bth[5:] + body)
    ip = struct.pack("!BBHIBBH", 0x45, 0, size, 0x4000, 64, 17, 0) + addresses
    icrc = struct.pack("<I", zlib.crc32(covered))
    return bytes(12) + b"\x08\x00" + ip + udp + b"\0\0" + bth + body + icrc


def write_capture(path: Path) -> None:
    """WRITEs of 15 packets of 1 KiB, each with its ACK, on the queue pairs in turn."""
    with open(path, "wb") as file:
        file.write(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1))
        for index in range(FRAMES):
            turn, qp = divmod(index, QUEUE_PAIRS)
            message, part = divmod(turn, 16)
            psn = qp * 100_000 + 15 * message + min(part, 14)
            if part == 15:
                data = frame(1, 0x11, qp + 2, psn, struct.pack("!I", 0x1F << 24 | message + 1))
            else:
                reth = struct.pack("!QII", 0, 1, 15 * 1024) if part == 0 else b""
                data = frame(0, {0: 6, 14: 8}.get(part, 7), qp + 2, psn, reth + bytes(1024))
            file.write(struct.pack("<IIII", 1, index, len(data), len(data)) + data)


def seconds(*command: str | Path) -> float:
    start = time.monotonic()
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    return time.monotonic() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "big.pcap")
        write_capture(path)
        ratios = []
        for _ in range(5):
            theirs = seconds("tshark", "-r", path, "-T", "fields", "-e", "infiniband.bth.psn")
            ours = seconds(WIREPROOF, "check", path, "--out", folder)
            ratios.append(theirs / ours)
            print(f"{ratios[-1]:.1f} times: wireproof {ours:.3f} s, tshark {theirs:.2f} s")
        print(f"median {statistics.median(ratios):.1f} times")


if __name__ == "__main__":
    main()
