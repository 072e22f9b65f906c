id: upgrade/under-traffic
title: A spine is upgraded under traffic, and rolled back afterwards
settings:
  rate: 10%
  flows: 64
  payload: 1024
  delay-threshold: 2s
  recovery-timeout: 120s
  hold: 1s
  max-reordered: 0%
  upgrade-device: spine
  image:
  image-version:
  restart-kind: cold
  max-restart-outage: 530ms
duration: 500ms
delay-threshold: $delay-threshold
recovery-timeout: $recovery-timeout
streams:
  - {from: host1, to: host2, rate: $rate, flows: $flows, payload: $payload}
  - {from: host2, to: host1, rate: $rate, flows: $flows, payload: $payload}
timeline:
  - upgrade: $upgrade-device
    image: $image
    version: $image-version
    kind: $restart-kind
    hold: $hold
    max-outage: $max-restart-outage
limits:
  max-reordered: $max-reordered
