"""A fabric must carry packets with an uplink down, and drop one whose TTL runs out.

    wireproof run reroute.py --testbed linux-fabric
"""

from scapy.layers.inet import IP, UDP  # type: ignore[import]

from wireproof import Dialogue


def run(t: Dialogue) -> None:
    near, far = t.port("host1"), t.port("host2")
    packet = near.headers(to=far) / UDP(dport=9)

    near.send(packet / b"before")
    far.expect("the packet", lambda p: b"before" in bytes(p), "SITE-FORWARDS")

    t.link_down("uplink")
    t.wait(0.5)
    for flow in range(8):
        packet[UDP].sport = 50000 + flow
        sent = near.send(packet / b"around")
        seen = far.expect(f"flow {flow}", lambda p: b"around" in bytes(p), "SITE-REROUTES")
    t.measure("detour", seen.time - sent, "s")
    t.link_up("uplink")

    packet[IP].ttl = 1
    near.send(packet / b"expired")
    far.expect_silence("SITE-TTL", lambda p: b"expired" in bytes(p))
