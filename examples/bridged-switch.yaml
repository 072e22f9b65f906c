# One bridged switch with two VLANs, and a LAG to a second switch. See docs/bridging.md.
#
#   host1 --.
#   host2 --- leaf1 === PortChannel1 === leaf2 -- host4
#   host3 --'
#
# Put in your own values. With no second switch, delete host4, leaf2, the links and the LAG. Then:
#
#   wireproof doctor --testbed FILE                         checks this host, the logins and the cabling
#   wireproof run fabric switch --testbed FILE --dry-run    prints what a run would do to the switches
#   wireproof run fabric switch --testbed FILE
#
# docs/testbeds.md has every key.
name: bridged-switch
evidence: hardware

# Your limits. docs/limits.md has the default of each.
settings:
  # max-outage: 50ms
  # max-warm-restart-outage: 20ms
  rate: 10%                 # of the line rate, in the cases that do not look for the highest

# The ports are in one subnet and have no gateway. Either version of IP is enough.
ports:
  - name: host1
    dpdk: "0000:3b:00.0"    # its PCI address, as "dpdk-devbind.py --status" shows it
    cabled-to: leaf1
    interface: Ethernet0
    ipv4: {address: 198.18.10.1/24}
  - name: host2
    dpdk: "0000:3b:00.1"
    cabled-to: leaf1
    interface: Ethernet8
    vlan: 10                # its own frames have this tag
    ipv4: {address: 198.18.10.2/24}
  - name: host3
    dpdk: "0000:5e:00.0"
    cabled-to: leaf1
    interface: Ethernet16
    ipv4: {address: 198.18.10.3/24}
  - name: host4
    roles: [far-host]       # the LAG cases send between host1 and this port
    dpdk: "0000:5e:00.1"
    cabled-to: leaf2
    interface: Ethernet0
    vlan: 10
    ipv4: {address: 198.18.10.4/24}

# The VLANs as you have configured them. The second one gives the isolation case ports to keep apart.
vlans:
  - {id: 10, untagged: [host1, host3], tagged: [host2, host4]}
  - {id: 20, tagged: [host2, host4]}

devices:
  - name: leaf1
    profile: sonic          # or ovs, linux, eos, nvue, gnmic, or a file of your own
    ssh: admin@leaf1        # through your own ssh and its keys; no password goes in this file
    configurations:
      - kind: lag-removal   # for switch/lag/member-removed; the ovs profile has its own
        apply: sudo config portchannel member del "$lag" "$member"
        undo: |
          sonic-db-cli CONFIG_DB KEYS "PORTCHANNEL_MEMBER|$lag|$member" | grep -q PORTCHANNEL ||
            sudo config portchannel member add "$lag" "$member"
  - name: leaf2
    profile: sonic
    ssh: admin@leaf2

links:
  - name: member1
    a: {device: leaf1, interface: Ethernet64}
    b: {device: leaf2, interface: Ethernet64}
  - name: member2
    a: {device: leaf1, interface: Ethernet72}
    b: {device: leaf2, interface: Ethernet72}

lags:
  - name: PortChannel1      # as leaf1 names it
    members: [member1, member2]   # the cases fail and remove the first
