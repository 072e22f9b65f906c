id: fabric/black-hole
title: Traffic recovers from a link that drops everything and keeps its carrier
settings:
  rate: 10%
  flows: 64
  payload: 1024
  delay-threshold: 2s
  recovery-timeout: 30s
  hold: 1s
  max-reordered: 0%
  black-hole-length: 300ms
  max-black-hole-outage: 530ms
duration: 500ms
delay-threshold: $delay-threshold
recovery-timeout: $recovery-timeout
streams:
  - {from: host1, to: host2, rate: $rate, flows: $flows, payload: $payload}
  - {from: host2, to: host1, rate: $rate, flows: $flows, payload: $payload}
timeline:
  - {black-hole: uplink, for: $black-hole-length, hold: $hold, max-outage: $max-black-hole-outage}
limits:
  max-reordered: $max-reordered
