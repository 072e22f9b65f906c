id: fabric/mtu
title: Every port sends and receives frames of its whole MTU
settings:
  rate: 10%
  duration: 1s
  delay-threshold: 2s
  max-reordered: 0%
duration: $duration
delay-threshold: $delay-threshold
# The small frames show that a pair which loses the large ones is not simply dead.
streams:
  - {from: all, to: all, protocol: udp, rate: $rate, flows: 4, frame-size: [512, mtu]}
limits:
  max-reordered: $max-reordered
