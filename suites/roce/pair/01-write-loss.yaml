id: roce/pair/write-loss
title: A packet in the middle of a WRITE is lost
settings:
  max-loss-to-nak: 10ms
  max-nak-to-resend: 10ms
  max-loss-recovery: 100ms
transfers:
  - {verb: write, messages: 2}
impairments:
  - {action: drop, psn: 5, round: 1}
limits:
  max-loss-to-nak: $max-loss-to-nak
  max-nak-to-resend: $max-nak-to-resend
  max-recovery: $max-loss-recovery
