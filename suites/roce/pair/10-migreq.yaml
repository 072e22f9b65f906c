id: roce/pair/migreq
title: Goodput when MigReq is 0, as some NICs send it
settings:
  min-migreq-goodput: 70%
transfers:
  - {verb: write, queue-pairs: 2, messages: 16}
impairments:
  - {action: clear-migreq}
limits:
  min-goodput: $min-migreq-goodput
