id: roce/pair/bystander-of-read-loss
title: A queue pair beside others that lose READ responses
settings:
  min-bystander-goodput: 70%
transfers:
  - {verb: read, queue-pairs: 4}
  - {verb: write, messages: 4, size: 256KiB, bystander: true}
impairments:
  - {action: drop, transfer: 0, packets: responses, psn: 5, round: 1}
limits:
  min-bystander-goodput: $min-bystander-goodput
