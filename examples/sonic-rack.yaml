# Two SONiC leaves and two spines, with spine1 on trial. docs/lab.md goes through it.
#
# Put in your own PCI addresses, addresses, logins and limits; docs/testbeds.md has every key. Then:
#
#   wireproof doctor --testbed FILE
#   wireproof run fabric convergence --testbed FILE --dry-run
#   wireproof run fabric convergence --testbed FILE
name: sonic-rack
evidence: hardware

# Your limits. These are examples, not advice.
settings:
  min-bandwidth: 99%
  min-throughput: 99%
  max-latency: 100us
  max-outage: 50ms
  max-remote-outage: 500ms
  max-restoration-outage: 5ms
  max-restart-outage: 500ms
  max-link-up-time: 15s
  hold: 5s

ports:
  - name: host1
    dpdk: "0000:3b:00.0"
    queues: 4
    cabled-to: leaf1
    interface: Ethernet0
    ipv4: {address: 198.18.1.2/24, gateway: 198.18.1.1}
    ipv6: {address: "2001:2:0:1::2/64", gateway: "2001:2:0:1::1"}
  - name: host2
    roles: [far-host]
    dpdk: "0000:3b:00.1"
    queues: 4
    cabled-to: leaf2
    interface: Ethernet0
    ipv4: {address: 198.18.2.2/24, gateway: 198.18.2.1}
    ipv6: {address: "2001:2:0:2::2/64", gateway: "2001:2:0:2::1"}

devices:
  - {name: leaf1, profile: sonic, ssh: admin@leaf1}
  - {name: leaf2, profile: sonic, ssh: admin@leaf2}
  - name: spine1
    roles: [spine]
    profile: sonic
    ssh: admin@spine1
    capabilities: [restart, warm-restart, upgrade]
  - {name: spine2, profile: sonic, ssh: admin@spine2}

links:
  - name: uplink
    a: {device: leaf1, interface: Ethernet64}
    b: {device: spine1, interface: Ethernet0}
  - name: downlink
    a: {device: leaf2, interface: Ethernet64}
    b: {device: spine1, interface: Ethernet8}
  - name: leaf1-spine2
    a: {device: leaf1, interface: Ethernet72}
    b: {device: spine2, interface: Ethernet0}
  - name: leaf2-spine2
    a: {device: leaf2, interface: Ethernet72}
    b: {device: spine2, interface: Ethernet8}
