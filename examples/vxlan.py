"""The template of vxlan.yaml."""

from scapy.layers.inet import IP, UDP  # type: ignore[import]
from scapy.layers.l2 import Ether  # type: ignore[import]
from scapy.layers.vxlan import VXLAN  # type: ignore[import]

packet = (IP(tos=10 << 2) / UDP() / VXLAN(flags="Instance", vni=5000)
          / Ether(src="02:00:00:00:01:01", dst="02:00:00:00:01:02")
          / IP(src="192.0.2.1", dst="192.0.2.2") / UDP(sport=9, dport=9, chksum=0) / bytes(512))
