id: fabric/forwarding/ipv4
title: RoCEv2 over IPv4 is forwarded intact, from the smallest payload to PMTU 4096
settings:
  rate: 10%
  flows: 64
  duration: 1s
  delay-threshold: 2s
  max-reordered: 0%
duration: $duration
delay-threshold: $delay-threshold
streams:
  - {from: host1, to: host2, rate: $rate, flows: $flows, payload: 4096}
  - {from: host2, to: host1, rate: $rate, flows: $flows, payload: 1023}  # needs a pad byte
  - {from: host1, to: host2, rate: 2kpps, flows: 16, payload: 18}
limits:
  max-reordered: $max-reordered
