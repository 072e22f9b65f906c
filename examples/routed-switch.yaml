# One routed switch, with each tester port in a subnet of its own.
#
#   host1 --.
#   host2 --- leaf1
#   host3 --'
#
# Put in your own values, and add a port for each further cable. Then:
#
#   wireproof doctor --testbed FILE                         checks this host, the login and the cabling
#   wireproof configuration switch --testbed FILE           prints what the queueing cases need
#   wireproof run fabric switch --testbed FILE --dry-run    prints what a run would do to the switch
#   wireproof run fabric switch --testbed FILE
#
# docs/testbeds.md has every key.
name: routed-switch
evidence: hardware

# Your limits. docs/limits.md has the default of each.
settings:
  # max-latency: 20us
  # min-bandwidth: 99%
  rate: 10%                 # of the line rate, in the cases that do not look for the highest

# A gateway is the switch's own address on that interface. Either version of IP is enough.
ports:
  - name: host1
    dpdk: "0000:3b:00.0"    # its PCI address, as "dpdk-devbind.py --status" shows it
    cabled-to: leaf1
    interface: Ethernet0
    ipv4: {address: 198.18.1.2/24, gateway: 198.18.1.1}
    # ipv6: {address: "2001:2:0:1::2/64", gateway: "2001:2:0:1::1"}
    # mtu: 9000             # 4200 unless given; the switch needs at least as much
  - name: host2
    dpdk: "0000:3b:00.1"
    cabled-to: leaf1
    interface: Ethernet8
    ipv4: {address: 198.18.2.2/24, gateway: 198.18.2.1}
    # ipv6: {address: "2001:2:0:2::2/64", gateway: "2001:2:0:2::1"}
  - name: host3
    dpdk: "0000:5e:00.0"
    cabled-to: leaf1
    interface: Ethernet16
    ipv4: {address: 198.18.3.2/24, gateway: 198.18.3.1}
    # ipv6: {address: "2001:2:0:3::2/64", gateway: "2001:2:0:3::1"}

devices:
  - name: leaf1
    profile: sonic          # or linux, eos, nvue, gnmic, or a file of your own
    ssh: admin@leaf1        # through your own ssh and its keys; no password goes in this file
    # configured: [classes, ecn, pfc, watchdog]   # once you have configured these
