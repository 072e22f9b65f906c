id: roce/pair/bystander-of-marks
title: One class takes the bandwidth that marks make another leave
settings:
  min-bystander-goodput: 70%
needs: congestion-control
compare-with: bystanders-alone
# A NIC halves its rate at most once for each CNP, and those come 50 us apart. So the bystander must
# last for several of these gaps at any speed.
sized-for: 50Gb/s
transfers:
  - {verb: write, messages: 4, size: 256KiB, dscp: 26}
  - {verb: write, messages: 8, size: 256KiB, dscp: 34, bystander: true}
impairments:
  - {action: mark, transfer: 0}
limits:
  min-bystander-goodput: $min-bystander-goodput
