id: roce/pair/uncongested
title: Small and large messages of each verb, with nothing to cause a pause
settings:
  max-pauses: 0
transfers:
  - {verb: write, messages: 4, size: 16KiB, pmtu: 4096}
  - {verb: write, queue-pairs: 8, messages: 8, size: 64}
  - {verb: send, messages: 4, size: 16KiB, pmtu: 2048}
  - {verb: send, queue-pairs: 8, messages: 8, size: 64}
  - {verb: read, messages: 4, size: 16KiB}
  - {verb: read, queue-pairs: 4, messages: 4, size: 1024, pmtu: 256}
limits:
  max-pauses: $max-pauses
