"""A small MRC responder in Scapy, on a Linux interface. It shares no code with the tester's peers.

Usage: mrc_stand_in.py INTERFACE [lies]
"""

import socket
import sys

from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether
from wireproof.mrc import AETH, METH, MRC, SETH

OWN_QP, PEER_QP, FIRST_PSN = 0x102, 0x101, 1000


def answers(request, arrived, lies):
    arrived.setdefault(request.psn, request)
    cack = FIRST_PSN - 1
    while cack + 1 in arrived:
        cack += 1
    held = [psn for psn in arrived if psn > cack]
    if lies:
        cack = max(arrived)
    size = sum(packet[UDP].len + 40 for packet in arrived.values())
    yield MRC(psn=cack, rtx=request.rtx) / SETH(
        ack_psn_offset=request.psn - cack, entropy=request[UDP].sport, spdcid=PEER_QP,
        dpdcid=OWN_QP, cack_psn=cack, ooo_count=len(held), rcvd_bytes=-(-size // 256),
        sack_bitmap=sum(1 << psn - cack for psn in held if 0 < psn - cack < 64))
    if cack >= FIRST_PSN:
        done = sum(packet.opcode >= 0xC8 for psn, packet in arrived.items() if psn <= cack)
        yield MRC(psn=cack) / AETH(syndrome=0x1F, msn=done)


def serve(interface, lies):
    link = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
    link.bind((interface, 0x0800))
    link.settimeout(120)
    arrived = {}
    while True:
        request = Ether(link.recv(9000))
        if METH not in request or request.dqpn != OWN_QP:
            continue
        for answer in answers(request, arrived, lies):
            answer.dqpn = PEER_QP
            link.send(bytes(Ether(src=request.dst, dst=request.src)
                            / IP(src=request[IP].dst, dst=request[IP].src, flags="DF")
                            / UDP(sport=0xD000) / answer))


serve(sys.argv[1], "lies" in sys.argv)
