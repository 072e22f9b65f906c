id: fabric/forwarding/ipv4
title: RoCEv2 over IPv4 is forwarded intact, in every frame size up to the MTU
settings:
  rate: 10%
  flows: 64
  duration: 1s
  delay-threshold: 2s
  max-reordered: 0%
duration: $duration
delay-threshold: $delay-threshold
# Plain UDP has the sizes that RoCE cannot make. The case lasts until each size has been sent.
streams:
  - {from: host1, to: host2, ip: ipv4, rate: $rate, flows: $flows, frame-size: all}
  - {from: host2, to: host1, ip: ipv4, rate: $rate, flows: $flows, frame-size: all}
limits:
  max-reordered: $max-reordered
