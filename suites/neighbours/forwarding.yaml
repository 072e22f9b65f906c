id: neighbours/forwarding
title: Ultra Ethernet, veRoCE and UnifiedBus streams are forwarded intact
settings:
  rate: 10%
  payload: 1024
  flows: 64
  duration: 1s
  delay-threshold: 2s
duration: $duration
delay-threshold: $delay-threshold
streams:
  - {from: host1, to: host2, protocol: uet, rate: $rate, payload: $payload, flows: $flows}
  - {from: host1, to: host2, protocol: ub, rate: $rate, payload: $payload, flows: $flows}
  - {from: host2, to: host1, protocol: veroce, rate: $rate, payload: $payload, flows: $flows}
