id: convergence/local-failure
title: The first switch loses one of its own links
settings:
  rate: 10%
  flows: 64
  payload: 1024
  delay-threshold: 2s
  recovery-timeout: 30s
  hold: 1s
  max-reordered: 0%
  max-outage: 530ms
  max-restoration-outage: 200ms
  max-link-up-time: 20s
duration: 500ms
delay-threshold: $delay-threshold
recovery-timeout: $recovery-timeout
streams:
  - {from: host1, to: host2, rate: $rate, flows: $flows, payload: $payload}
timeline:
  - {link-down: uplink, hold: $hold, max-outage: $max-outage}
  - link-up: uplink
    hold: $hold
    max-outage: $max-restoration-outage
    max-link-up-time: $max-link-up-time
limits:
  max-reordered: $max-reordered
