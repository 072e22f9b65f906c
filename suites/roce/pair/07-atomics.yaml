id: roce/pair/atomics
title: Atomics are executed once, though they are duplicated and lost
transfers:
  - {verb: fetch-add, queue-pairs: 2, messages: 16}
  - {verb: compare-swap, queue-pairs: 2, messages: 16}
impairments:
  - {action: duplicate, queue-pair: 0, every: 3}
  - {action: drop, queue-pair: 1, psn: 5, round: 1}
