id: fabric/ordering
title: Each flow keeps its order when its packets come back to back
settings:
  rate: 10%
  payload: 1024
  duration: 1s
  delay-threshold: 2s
  max-reordered: 0%
duration: $duration
delay-threshold: $delay-threshold
# Few flows in long bursts, so that one flow's packets are close enough to overtake each other.
streams:
  - {from: host1, to: host2, rate: $rate, payload: $payload, flows: 4, burst: 32}
  - {from: host2, to: host1, rate: $rate, payload: $payload, flows: 1, burst: 32}
limits:
  max-reordered: $max-reordered
