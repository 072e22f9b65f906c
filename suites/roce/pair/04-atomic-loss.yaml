id: roce/pair/atomic-loss
title: The response to an atomic is lost
settings:
  max-loss-recovery: 1100ms
transfers:
  - {verb: fetch-add, messages: 12}
impairments:
  - {action: drop, packets: responses, psn: 5, round: 1}
limits:
  max-recovery: $max-loss-recovery
