"""Scapy layers for AI fabrics: `wireproof.roce`, `wireproof.mrc` and `wireproof.portals`."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wireproof.verbs import Connection, Dialogue, MrcConnection, Port

    __all__ = ["Connection", "Dialogue", "MrcConnection", "Port"]
