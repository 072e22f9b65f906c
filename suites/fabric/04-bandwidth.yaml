id: fabric/bandwidth
title: The rate delivered at full load
settings:
  full-rate: 99.98%  # RFC 8239: two clocks may differ by 200 ppm
  flows: 64
  duration: 1s
  delay-threshold: 2s
  max-reordered: 0%
  min-bandwidth: 95% of offered
duration: $duration
delay-threshold: $delay-threshold
streams:
  - {from: host1, to: host2, rate: $full-rate, flows: $flows, payload: 4096}
  - {from: host2, to: host1, rate: $full-rate, flows: $flows, payload: 4096}
limits:
  max-loss: 100%  # loss shows in the rate
  max-reordered: $max-reordered
  min-bandwidth: $min-bandwidth
