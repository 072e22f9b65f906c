id: roce/pair/bystander-of-rnr
title: A queue pair beside one that has no receive buffers
settings:
  min-bystander-goodput: 70%
transfers:
  - {verb: send, size: 1024, receive-after: 200ms}
  - {verb: write, messages: 4, size: 256KiB, bystander: true}
limits:
  min-bystander-goodput: $min-bystander-goodput
