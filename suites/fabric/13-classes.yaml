id: fabric/classes
title: Every DSCP is forwarded with every ECN value, and both are kept
settings:
  rate: 10%
  duration: 1s
  delay-threshold: 2s
  max-reordered: 0%
duration: $duration
delay-threshold: $delay-threshold
streams:
  - {from: host1, to: host2, rate: $rate, flows: 4, payload: 256, dscp: all, ecn: all}
  - {from: host2, to: host1, rate: $rate, flows: 4, payload: 256, dscp: all, ecn: all}
limits:
  max-reordered: $max-reordered
