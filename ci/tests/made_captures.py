"""Builds captures of RoCE and MRC byte by byte, as (time in seconds, frame) pairs."""

import struct
import zlib

A, B = bytes([198, 18, 0, 1]), bytes([198, 18, 0, 2])
MACS = bytes.fromhex("020000000002020000000001")


def ipv4(source, destination, protocol, payload, ident=0, ttl=64, tos=0):
    header = struct.pack("!BBHHHBBH", 0x45, tos, 20 + len(payload), ident, 0x4000, ttl, protocol,
                         0) + source + destination
    total = sum(struct.unpack("!10H", header))
    total = (total & 0xFFFF) + (total >> 16)
    checksum = struct.pack("!H", ~(total + (total >> 16)) & 0xFFFF)
    return header[:10] + checksum + header[12:] + payload


def udp(port, payload, source_port=49152, checksum=0):
    return struct.pack("!4H", source_port, port, 8 + len(payload), checksum) + payload


def ethernet(packet, kind=0x0800):
    return MACS + struct.pack("!H", kind) + packet


def roce(source, destination, opcode, qp, psn, body, flags=0, **ip):
    packet = ipv4(source, destination, 17, udp(
        4791, struct.pack("!BBHII", opcode, 0, 0xFFFF, qp, flags << 24 | psn) + body + bytes(4)),
        **ip)
    masked = bytearray(packet[:-4])
    for offset in 1, 8, 10, 11, 26, 27, 32:
        masked[offset] = 0xFF
    return ethernet(packet[:-4] + struct.pack("<I", zlib.crc32(b"\xff" * 8 + masked)))


def write(psn, qp=7, size=256, source=A, **ip):
    return roce(source, B, 0x0A, qp, psn, struct.pack("!QII", 0, 1, size) + bytes(size), **ip)


def ack(psn, msn, qp=9, syndrome=0x1F, destination=A, **ip):
    return roce(B, destination, 0x11, qp, psn, struct.pack("!I", syndrome << 24 | msn), **ip)


def mrc_write(psn, qp=7, source=A):
    return roce(source, B, 0xCA, qp, psn, struct.pack("!HHQII", 0, psn, 0, 1, 16) + bytes(16))


def paced(frames, start=1e9, step=1e-3):
    return [(start + step * index, frame) for index, frame in enumerate(frames)]


def exchange(wrong=False, count=6):
    """Single WRITEs, each with its ACK. With `wrong`, the last ACK moves the MSN too far."""
    return paced([frame for n in range(count) for frame in (
        write(100 + n), ack(100 + n, n + 1 + 3 * (wrong and n == count - 1)))])


def pcap(timed, snap=65535, order="<"):
    records = [struct.pack(order + "IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, snap, 1)]
    for time, frame in timed:
        stamp = divmod(round(time * 1e6), 10**6)
        records += [struct.pack(order + "4I", *stamp, len(frame[:snap]), len(frame)), frame[:snap]]
    return b"".join(records)
