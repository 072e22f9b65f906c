id: convergence/silent-failure
title: A link drops everything and keeps its carrier, until the fabric notices
settings:
  rate: 10%
  flows: 64
  payload: 1024
  delay-threshold: 2s
  recovery-timeout: 30s
  hold: 1s
  max-reordered: 0%
  max-silent-outage: 530ms
  max-restoration-outage: 200ms
duration: 500ms
delay-threshold: $delay-threshold
recovery-timeout: $recovery-timeout
streams:
  - {from: host1, to: host2, rate: $rate, flows: $flows, payload: $payload}
timeline:
  - {black-hole: uplink, hold: $hold, max-outage: $max-silent-outage}
  - {link-up: uplink, hold: $hold, max-outage: $max-restoration-outage}
limits:
  max-reordered: $max-reordered
