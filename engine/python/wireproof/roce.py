"""Adds the extension headers and the IPv6 iCRC to Scapy's RoCE layers."""
# mypy: allow-subclassing-any

import zlib
from typing import Any

from scapy.contrib.roce import AETH, BTH, CNPPadding  # type: ignore[import]
from scapy.fields import IntField, XIntField, XLongField  # type: ignore[import]
from scapy.packet import Packet, Raw  # type: ignore[import]

__all__ = ["AETH", "BTH", "RETH", "AtomicETH", "AtomicAckETH", "ImmDt", "IETH", "DETH", "icrc"]


def icrc(packet: bytes) -> bytes:
    """The last four bytes that a packet should have, given it from its IP header on."""
    masked = bytearray(packet[:-4])
    if masked[0] >> 4 == 4:
        udp, variant = 4 * (masked[0] & 15), [1, 8, 10, 11]
    else:
        udp, variant = 40, [1, 2, 3, 7]
        masked[0] |= 0x0F
    for offset in *variant, udp + 6, udp + 7, udp + 12:
        masked[offset] = 0xFF
    return zlib.crc32(b"\xff" * 8 + masked).to_bytes(4, "little")


def icrc_of_layer(layer: Any, transport: bytes) -> bytes:
    """For a BTH that is being built. One that is not inside UDP and IP gets zeros."""
    if layer.underlayer is None or layer.underlayer.underlayer is None:
        return bytes(4)
    ip = layer.underlayer.underlayer.copy()
    udp = ip.payload
    udp.sport, udp.dport = udp.sport, udp.dport  # they may be defaults that go with the payload
    udp.remove_payload()
    return icrc(bytes(ip / Raw(bytes(transport))))


def next_header(layer: Any, _payload: bytes) -> Any:
    """The class of what follows a header, as the BTH below it says."""
    bth = layer
    while bth is not None and not hasattr(type(bth), "headers"):
        bth = bth.underlayer
    stack = [type(bth), *bth.headers(), Raw] if bth is not None else []
    return stack[stack.index(type(layer)) + 1] if type(layer) in stack else Raw


class Header(Packet):
    """One that follows a BTH."""

    guess_payload_class = next_header


class RETH(Header):
    name = "RETH"
    fields_desc = [XLongField("va", 0), XIntField("rkey", 0), IntField("dmalen", 0)]


class AtomicETH(Header):
    name = "AtomicETH"
    fields_desc = [XLongField("va", 0), XIntField("rkey", 0), XLongField("swap_add", 0),
                   XLongField("compare", 0)]


class AtomicAckETH(Header):
    name = "AtomicAckETH"
    fields_desc = [XLongField("original", 0)]


class ImmDt(Header):
    name = "ImmDt"
    fields_desc = [XIntField("immediate", 0)]


class IETH(Header):
    name = "IETH"
    fields_desc = [XIntField("rkey", 0)]


class DETH(Header):
    name = "DETH"
    fields_desc = [XIntField("qkey", 0), XIntField("sqpn", 0)]


_CONNECTED = {
    0x03: [ImmDt], 0x05: [ImmDt], 0x06: [RETH], 0x09: [ImmDt], 0x0A: [RETH], 0x0B: [RETH, ImmDt],
    0x0C: [RETH], 0x0D: [AETH], 0x0F: [AETH], 0x10: [AETH], 0x11: [AETH],
    0x12: [AETH, AtomicAckETH], 0x13: [AtomicETH], 0x14: [AtomicETH], 0x16: [IETH], 0x17: [IETH]}
_HEADERS = {**_CONNECTED, **{0x20 + code: _CONNECTED[code] for code in (3, 5, 6, 9, 10, 11)},
            0x51: [AETH], 0x64: [DETH], 0x65: [DETH, ImmDt], 0x81: [CNPPadding]}

BTH.headers = lambda bth: _HEADERS.get(bth.opcode, [])
BTH.compute_icrc = icrc_of_layer
BTH.guess_payload_class = AETH.guess_payload_class = next_header
