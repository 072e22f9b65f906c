id: roce/pair/ipv6
title: Loss over IPv6, at PMTU 4096
transfers:
  - {verb: write, ip: ipv6, pmtu: 4096, size: 64KiB}
  - {verb: send, ip: ipv6, pmtu: 4096, size: 64KiB}
impairments:
  - {action: drop, psn: 5, round: 1}
