id: roce/pair/tail-loss
title: The last packet, the last ACK and a resend are lost, which only the timer repairs
transfers:
  - {verb: write, queue-pairs: 3}
impairments:
  - {action: drop, queue-pair: 0, psn: 15, round: 1}
  - {action: drop, queue-pair: 1, packets: responses, psn: 15, round: 1}
  - {action: drop, queue-pair: 2, psn: 5, round: 1}
  - {action: drop, queue-pair: 2, psn: 5, round: 2}
