"""The Python half of the bridge between the program and a user's script."""

import importlib
import importlib.abc
import importlib.machinery
import linecache
import logging
import os
import struct
import sys
import traceback
from typing import Any

MARK = b"\0a field's layer\0"


class BuiltInLayers(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self, sources: dict[str, str]) -> None:
        self.sources = {f"wireproof.{name}": text for name, text in sources.items()}

    def find_spec(self, name: str, _path: Any, _target: Any = None) -> Any:
        return importlib.machinery.ModuleSpec(name, self) if name in self.sources else None

    def exec_module(self, module: Any) -> None:
        exec(compile(self.sources[module.__name__], module.__name__, "exec"), vars(module))


class Mistake(Exception):
    """Needs no traceback."""


def scapy(module: str) -> Any:
    return importlib.import_module(f"scapy.{module}")


def start(layers: dict[str, str]) -> None:
    sys.meta_path.insert(0, BuiltInLayers(layers))
    scapy("error")
    # Scapy warns of the host's interfaces and routes, which a case does not use.
    logging.getLogger("scapy.runtime").setLevel("ERROR")
    scapy("layers.inet6")
    scapy("contrib.roce")
    # For an Ether() with no address, Scapy would ask on the host's own network.
    scapy("config").conf.neighbor.resolve = lambda *_layers: None


def traceback_of(error: BaseException, trace: Any) -> bytes:
    """From the first frame that is the user's."""
    while trace is not None and trace.tb_frame.f_globals is globals():
        trace = trace.tb_next
    lines = traceback.format_exception(type(error), error, trace)
    text = str(error) if isinstance(error, Mistake) else "".join(lines)
    return text.strip().encode("utf-8", "replace")


def defined_in(source: bytes, raw_path: bytes, name: str, meaning: str) -> Any:
    """A script may import the files beside it, and never gets those of an earlier script."""
    path = os.fsdecode(raw_path)
    folder = os.path.dirname(os.path.abspath(path))
    for module in list(sys.modules.values()):
        if os.path.dirname(getattr(module, "__file__", None) or "") in script_folders:
            sys.modules.pop(module.__name__, None)
    sys.path[:] = [entry for entry in sys.path if entry not in script_folders]
    script_folders.clear()
    if os.path.exists(path) and folder not in sys.path:
        script_folders.add(folder)
        sys.path.append(folder)
    linecache.checkcache()
    names: dict[str, Any] = {"__name__": "wireproof_case", "__file__": path}
    exec(compile(source, path, "exec"), names)
    if name not in names:
        raise Mistake(f"{path} has no {meaning}")
    return names[name]


script_folders: set[str] = set()


def run_case(source: bytes, path: bytes, test: Any) -> None:
    defined_in(source, path, "run", "function run(t)")(test)


def dissect(frame: bytes, time: float) -> Any:
    packet = scapy("layers.l2").Ether(frame)
    packet.time = time
    return packet


def headers_of(frame: bytes) -> Any:
    """A frame up to its UDP header, or else its IP header, with the lengths left to Scapy."""
    packet = layer = dissect(frame, 0)
    while layer.payload and layer.name != "UDP":
        layer = layer.payload
    layer.remove_payload()
    for each in packet.iterpayloads():
        computed = {"IP": ["len", "chksum"], "IPv6": ["plen"], "UDP": ["len"]}.get(each.name, [])
        if each is layer:
            computed += {"IP": ["proto"], "IPv6": ["nh"]}.get(each.name, [])
        for field in computed:
            delattr(each, field)
    return packet


def template_in(source: bytes, path: bytes) -> Any:
    packet = defined_in(source, path, "packet", "variable 'packet'")
    for layer in packet.iterpayloads() if hasattr(packet, "iterpayloads") else []:
        if layer.name in ("IP", "IPv6"):
            return layer.copy()
    raise Mistake("'packet' must be a Scapy packet with an IP or IPv6 layer")


def dissect_ip(octets: list[int]) -> Any:
    for module in "scapy.layers.vxlan", "wireproof.mrc", "wireproof.portals":
        importlib.import_module(module)
    inet6 = scapy("layers.inet6")
    return (inet6.IPv6 if octets[0] >> 4 == 6 else inet6.IP)(bytes(octets))


def bits_of(layer: Any, field: str) -> tuple[int, int]:
    """Where a field lies in its layer, found by setting one bit of it after another."""
    def built(value: int) -> bytes:
        alone = layer.copy()
        setattr(alone, field, value)
        return bytes(alone.self_build())

    zero, changes = built(0), []
    for bit in range(64):
        try:
            change = int.from_bytes(built(1 << bit), "big") ^ int.from_bytes(zero, "big")
        except (ValueError, struct.error, OverflowError, OSError):
            break
        if change.bit_count() != 1 or (changes and change != changes[-1] << 1):
            break
        changes.append(change)
    if not changes:
        raise Mistake(f"{layer.name}.{field} is not a number; give 'offset' and 'size'")
    return 8 * len(zero) - changes[-1].bit_length(), len(changes)


def locate(packet: Any, name: str) -> tuple[int, int]:
    """The innermost layer of that name counts."""
    layer_name, _, field = name.rpartition(".")
    packet = packet.copy()
    layers = {type(layer).__name__: layer for layer in packet.iterpayloads()}
    if layer_name not in layers:
        raise Mistake(f"expected LAYER.FIELD; the packet has {', '.join(layers)}")
    layer = layers[layer_name]
    fields = [each.name for each in layer.fields_desc]
    if field not in fields:
        raise Mistake(f"{layer_name} has the fields {', '.join(fields)}")
    first_bit, width = bits_of(layer, field)
    if layer is packet:
        return first_bit, width
    layer.underlayer.remove_payload()
    return 8 * bytes(packet / MARK).index(MARK) + first_bit, width
