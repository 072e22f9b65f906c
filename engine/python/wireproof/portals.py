"""Scapy layers for Portals 4 over UDP, in the format of the Portails4 library."""
# mypy: allow-subclassing-any

from typing import Any

from scapy.fields import (ByteEnumField, ByteField, ConditionalField,  # type: ignore[import]
                          FlagsField, LEIntField, LELongField, LEShortField, StrFixedLenField,
                          XLEIntField, XLELongField)
from scapy.layers.inet import UDP  # type: ignore[import]
from scapy.packet import Packet, Raw, bind_top_down  # type: ignore[import]

__all__ = ["Portals", "PtlRequest", "PtlResponse"]

MAGIC = 0x82D6A19F
_ACKS = {0: "none", 1: "counting", 2: "completed", 3: "full"}
_SWAP = 4


def _unused(name: str, size: int) -> Any:
    return StrFixedLenField(name, bytes(size), size)


class PtlRequest(Packet):
    name = "PtlRequest"
    fields_desc = [
        ByteField("kind", 0), _unused("resv1", 7), XLELongField("header_data", 0),
        XLELongField("bits", 0), LELongField("offset", 0), LEIntField("length", 0),
        LEIntField("serial", 0), LEIntField("cookie", 0),
        ByteEnumField("cmd", 0, {0: "put", 1: "get", 2: "atomic", 3: "fetch", _SWAP: "swap"}),
        ByteField("op", 0), ByteField("datatype", 0), ByteEnumField("ack", 0, _ACKS),
        ByteField("table", 0),
        ConditionalField(XLELongField("operand", 0), lambda request: request.cmd == _SWAP),
        ConditionalField(_unused("resv2", 31), lambda request: request.cmd == _SWAP)]


class PtlResponse(Packet):
    name = "PtlResponse"
    fields_desc = [
        ByteField("kind", 1), _unused("resv1", 7), LELongField("offset", 0),
        LEIntField("length", 0), LEIntField("serial", 0), LEIntField("cookie", 0),
        ByteEnumField("list", 0, {0: "priority", 1: "overflow"}), ByteField("fail", 0),
        ByteEnumField("ack", 0, _ACKS), _unused("resv2", 1)]


class Portals(Packet):
    """The reliability header. Nothing marks the later chunks of a message, so one whose data looks
    like a message's header is shown as one."""

    name = "Portals"
    fields_desc = [XLEIntField("magic", MAGIC), LEShortField("seq", 0), LEShortField("ack", 0),
                   LEShortField("channel", 3),
                   FlagsField("flags", 0, 8, ["syn", "syn_ack", "nack_reset"]), _unused("resv", 5)]

    def guess_payload_class(self, payload: bytes) -> Any:
        if len(payload) >= 49 and payload[0] == 0 and payload[44] <= _SWAP:
            return PtlRequest if payload[44] != _SWAP or len(payload) >= 88 else Raw
        return PtlResponse if len(payload) >= 32 and payload[0] == 1 else Raw


_by_port = UDP.guess_payload_class


def _by_magic(udp: Any, payload: bytes) -> Any:
    """The port is 8000 plus a process's id, so it says little."""
    is_portals = len(payload) >= 16 and payload[:4] == MAGIC.to_bytes(4, "little")
    return Portals if is_portals else _by_port(udp, payload)


UDP.guess_payload_class = _by_magic
bind_top_down(UDP, Portals, sport=8001, dport=8001)
