id: roce/pair/goodput-under-loss
title: Goodput when one packet in 250 is lost
settings:
  min-goodput:
transfers:
  - {verb: write, queue-pairs: 2, messages: 4, size: 256KiB}
impairments:
  - {action: drop, round: 1, every: 250}
limits:
  min-goodput: $min-goodput
