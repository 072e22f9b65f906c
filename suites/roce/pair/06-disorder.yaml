id: roce/pair/disorder
title: Every verb is reordered, duplicated, corrupted and delayed
transfers:
  - {verb: write, queue-pairs: 4, messages: 2, size: 5000}
  - {verb: write-immediate, queue-pairs: 4, messages: 2, size: 5000}
  - {verb: send, queue-pairs: 4, messages: 2, size: 5000}
  - {verb: send-immediate, queue-pairs: 4, messages: 2, size: 5000}
  - {verb: read, queue-pairs: 4, messages: 8, size: 1000}
impairments:
  - {action: reorder, queue-pair: 0, psn: 2, round: 1}
  - {action: duplicate, queue-pair: 1, psn: 2, round: 1}
  - {action: corrupt, queue-pair: 2, psn: 2, round: 1}
  - {action: delay, queue-pair: 3, psn: 2, round: 1, by: 5ms}
