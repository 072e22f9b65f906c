id: fabric/latency
title: Latency under load by RFC 2544, on every packet
settings:
  rate: 10%
  flows: 64
  payload: 1024
  duration: 1s
  delay-threshold: 2s
  max-reordered: 0%
  max-latency: 1ms
duration: $duration
delay-threshold: $delay-threshold
full-method: {name: RFC 2544, duration: 120s}
streams:
  - {from: host1, to: host2, rate: $rate, flows: $flows, payload: $payload}
  - {from: host2, to: host1, rate: $rate, flows: $flows, payload: $payload}
limits:
  max-reordered: $max-reordered
  max-latency: $max-latency
