id: roce/pair/read-loss
title: A READ response is lost
settings:
  max-loss-recovery: 100ms
transfers:
  - {verb: read, messages: 2}
impairments:
  - {action: drop, packets: responses, psn: 5, round: 1}
limits:
  max-recovery: $max-loss-recovery
