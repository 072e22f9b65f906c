id: convergence/remote-failure
title: A link fails further on, which the first switch has to be told
settings:
  rate: 10%
  flows: 64
  payload: 1024
  delay-threshold: 2s
  recovery-timeout: 30s
  hold: 1s
  max-reordered: 0%
  max-remote-outage: 530ms
  max-restoration-outage: 200ms
  max-link-up-time: 20s
duration: 500ms
delay-threshold: $delay-threshold
recovery-timeout: $recovery-timeout
streams:
  - {from: host1, to: host2, rate: $rate, flows: $flows, payload: $payload}
timeline:
  - {link-down: downlink, hold: $hold, max-outage: $max-remote-outage}
  - link-up: downlink
    hold: $hold
    max-outage: $max-restoration-outage
    max-link-up-time: $max-link-up-time
limits:
  max-reordered: $max-reordered
