id: fabric/all-ports
title: Every port reaches every other at once
settings:
  rate: 10%
  pair-flows: 4
  payload: 1024
  duration: 1s
  delay-threshold: 2s
  max-reordered: 0%
duration: $duration
delay-threshold: $delay-threshold
# The rate is that of each port, and its pairs share it.
streams:
  - {from: all, to: all, rate: $rate, flows: $pair-flows, payload: $payload}
limits:
  max-reordered: $max-reordered
