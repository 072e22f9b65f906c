id: srv6/streams
title: RoCE streams in a uSID container and with an SRH are delivered whole and in order
settings:
  rate: 10%
  flows: 64
  payload: 1024
  duration: 2s
  delay-threshold: 2s
needs: [srv6-transit, srv6-un, srv6-end]
duration: $duration
delay-threshold: $delay-threshold
streams:
  - from: host1
    to: host2
    ip: ipv6
    segments: ["fcbb:bb00:100:200::"]
    rate: $rate
    flows: $flows
    payload: $payload
  - from: host1
    to: host2
    segments: ["2001:db8:a::1", "2001:db8:f::1"]
    srh: full
    ip: ipv6
    rate: $rate
    flows: $flows
    payload: $payload
