# One MRC NIC with two planes, each cabled to a tester port.
#
# Put in your own PCI addresses, addresses, logins and limits; docs/testbeds.md has every key. Then:
#
#   wireproof doctor --testbed FILE
#   wireproof run mrc/responder mrc/requester --testbed FILE --dry-run
#   wireproof run mrc/responder mrc/requester --testbed FILE
name: mrc-bench
evidence: hardware

settings:
  max-needless-resends: 2%

ports:
  - {name: plane1, dpdk: "0000:3b:00.0", cabled-to: nic, ipv6: {address: "2001:2::101/64"}}
  - {name: plane2, dpdk: "0000:3b:00.1", cabled-to: nic, ipv6: {address: "2001:2::102/64"}}

devices:
  - name: nic
    roles: [mrc-nic]
    rdma:
      agent: [ssh, -oBatchMode=yes, host-a, ./wireproof-mrc-agent]
      ipv6: "2001:2::1"
      mrc:
        dscp: {data: 4, control: 48, trimmed: 49}
        capabilities: [trim-nack]
        ev-profile: 1
        cc-profile: 1
        entropy: {mode: ecmp, count: 128}
