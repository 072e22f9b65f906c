id: fabric/forwarding/ipv6
title: RoCEv2 over IPv6 is forwarded intact, from the smallest payload to PMTU 4096
settings:
  rate: 10%
  flows: 64
  duration: 1s
  delay-threshold: 2s
  max-reordered: 0%
duration: $duration
delay-threshold: $delay-threshold
streams:
  - {from: host1, to: host2, ip: ipv6, rate: $rate, flows: $flows, payload: 4096}
  - {from: host2, to: host1, ip: ipv6, rate: $rate, flows: $flows, payload: 1023}
  - {from: host1, to: host2, ip: ipv6, rate: 2kpps, flows: 16, payload: 18}
limits:
  max-reordered: $max-reordered
