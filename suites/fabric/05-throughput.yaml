id: fabric/throughput
title: Zero-loss throughput by RFC 2544
settings:
  full-rate: 99.98%
  flows: 64
  frame-sizes: [512, 1518]
  duration: 1s
  delay-threshold: 2s
  max-reordered: 0%
  min-throughput: 95% of offered
duration: $duration
delay-threshold: $delay-threshold
full-method: {name: RFC 2544, duration: 60s}
streams:
  - {from: host1, to: host2, protocol: udp, rate: $full-rate, flows: $flows}
  - {from: host2, to: host1, protocol: udp, rate: $full-rate, flows: $flows}
search:
  frame-sizes: $frame-sizes
  min-throughput: $min-throughput
limits:
  max-reordered: $max-reordered
