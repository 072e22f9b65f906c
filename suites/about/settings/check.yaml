# Only `wireproof check` and `wireproof decode` take these settings. cli/explain/about.h describes
# the fields.
pmtu:
  check: This is the PMTU of the captured RoCE and MRC connections. With it ROCE-REQ-03, ROCE-RSP-07 and
    MRC-WR-01 hold the packets to that size. Without it the First and Middle packets show the PMTU.
  range: "256, 512, 1024, 2048 or 4096"
retry-count:
  check: This is the retry count of the captured RoCE queue pairs, to which ROCE-REQ-08 then holds
    them.
  range: "0 to 7"
rnr-retry:
  check: This is the RNR retry count of the captured RoCE queue pairs. With it ROCE-REQ-10 is
    judged.
  range: "0 to 7"
adaptive-retransmission:
  check: Set this to `true` for NICs that resend early on purpose. ROCE-REQ-07 and ROCE-REQ-08 are
    then not judged.
selective-repeat:
  check: Set this to `true` for NICs that accept packets out of order. ROCE-RSP-03, ROCE-RSP-04 and
    the sizes of packets are then not judged.
speed:
  check: This is the speed of the captured link. With it ROCE-PFC-01 is judged, on traffic to a
    station that has paused its priority. It only warns, since the priority is taken from the VLAN
    tag or the DSCP's top three bits.
mpr:
  check: This is the PSN window of the captured MRC connections, in units of 128 PSNs. With it
    MRC-MPR-01 is judged where no SACK states the window.
  range: "0 to 255"
service-time:
  check: Set this to `false` if the MRC responders do not report their service time. MRC-SACK-11
    then fails a timestamp that is not echoed.
mrc-port:
  check: MRC is looked for on this UDP port, as well as on 4791 and 4971.
uet-port:
  check: Ultra Ethernet is looked for on this UDP port.
  unset: "`4793`"
veroce-port:
  check: veRoCE is looked for on this UDP port.
  unset: "`4794`"
ub-port:
  check: UnifiedBus is looked for on this UDP port.
  unset: "`4792`"
uet-protocol:
  check: Ultra Ethernet is also looked for directly in IP, with this protocol number, such as 253.
  range: "0 to 255"
collective:
  check: This names the collective in a log of hccl_test, which does not print it. With `ranks`, it
    gives the bus bandwidth.
  range: a name of nccl-tests, such as `all_reduce` or `alltoall`
