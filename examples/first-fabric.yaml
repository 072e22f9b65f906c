# A starting testbed: two tester ports on two leaves, with two spines between them.
#
#   host1 - leaf1 = spine1, spine2 = leaf2 - host2
#
# Put in your own values, and delete what you lack: a case that needs it is skipped. Then:
#
#   wireproof doctor --testbed FILE                  checks this host, the logins and the cabling
#   wireproof run fabric --testbed FILE --dry-run    prints what a run would do to the devices
#   wireproof run fabric --testbed FILE
#
# docs/testbeds.md has every key.
name: my-lab
evidence: hardware          # or software, for routers in guests or containers

# Your limits. A figure without one is reported, and not judged.
settings:
  # max-outage: 50ms
  # max-latency: 20us
  # min-bandwidth: 99%
  rate: 10%                 # of the line rate, in the cases that do not look for the highest

# The tester's own ports. Cases send from host1 to host2 and back.
ports:
  - name: host1
    dpdk: "0000:3b:00.0"    # its PCI address, as "dpdk-devbind.py --status" shows it
    cabled-to: leaf1        # the device and the interface at the cable's other end
    interface: Ethernet0
    ipv4: {address: 198.18.1.2/24, gateway: 198.18.1.1}
    # ipv6: {address: "2001:2:0:1::2/64", gateway: "2001:2:0:1::1"}
    # mtu: 9000             # 4200 unless given; the switches need at least as much
  - name: host2
    dpdk: "0000:3b:00.1"
    cabled-to: leaf2
    interface: Ethernet0
    ipv4: {address: 198.18.2.2/24, gateway: 198.18.2.1}
    # ipv6: {address: "2001:2:0:2::2/64", gateway: "2001:2:0:2::1"}

# Only the devices and links below are ever touched.
devices:
  - name: leaf1
    profile: sonic          # or linux, eos, nvue, gnmic, or a file of your own
    ssh: admin@leaf1        # through your own ssh and its keys; no password goes in this file
  - name: leaf2
    profile: sonic
    ssh: admin@leaf2
  - name: spine1
    roles: [spine]          # the switch that fabric/switch-restart restarts
    profile: sonic
    ssh: admin@spine1
  - name: spine2
    profile: sonic
    ssh: admin@spine2

links:
  - name: leaf1-spine1
    roles: [uplink]         # the link that the failover cases take down, at its end a
    a: {device: leaf1, interface: Ethernet64}
    b: {device: spine1, interface: Ethernet0}
  - name: leaf1-spine2
    a: {device: leaf1, interface: Ethernet72}
    b: {device: spine2, interface: Ethernet0}
  - name: leaf2-spine1
    roles: [downlink]       # the one whose failure leaf1 cannot see
    a: {device: leaf2, interface: Ethernet64}
    b: {device: spine1, interface: Ethernet8}
  - name: leaf2-spine2
    a: {device: leaf2, interface: Ethernet72}
    b: {device: spine2, interface: Ethernet8}
