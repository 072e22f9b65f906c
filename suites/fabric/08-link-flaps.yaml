id: fabric/link-flaps
title: Traffic survives a link that fails again and again
settings:
  rate: 10%
  flows: 64
  payload: 1024
  delay-threshold: 2s
  recovery-timeout: 30s
  hold: 1s
  max-reordered: 0%
  flaps: 5
  flap-length: 1s
  max-outage: 530ms
  max-link-up-time: 20s
duration: 500ms
delay-threshold: $delay-threshold
recovery-timeout: $recovery-timeout
streams:
  - {from: host1, to: host2, rate: $rate, flows: $flows, payload: $payload}
  - {from: host2, to: host1, rate: $rate, flows: $flows, payload: $payload}
timeline:
  - flap: uplink
    for: $flap-length
    count: $flaps
    hold: $hold
    max-outage: $max-outage
    max-link-up-time: $max-link-up-time
limits:
  max-reordered: $max-reordered
