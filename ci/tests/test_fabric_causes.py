"""A Linux router is broken in one way at a time. Each fails with no limit set, and says why."""

import json
import re

import pytest
from conftest import tshark, wireproof

QUICK = ["duration=300ms", "rate=10%", "delay-threshold=500ms"]
LEAVES = {1: "leaf1", 2: "leaf2", 3: "leaf1", 4: "leaf2"}
ROUTERS = ["leaf1", "leaf2", "spine1", "spine2"]


def on(router, command):
    return f"nsenter --net=/run/netns/{router} {command}\n"


def forwarding_rule(router, rule):
    chain = f"chain c {{ type filter hook forward priority 0; {rule}; }}"
    return on(router, f"nft 'table inet broken {{ {chain}; }}'")


def egress_action(router, interface, action):
    return (on(router, f"tc qdisc add dev {interface} clsact")
            + on(router, f"tc filter add dev {interface} egress protocol ip "
                         f"u32 match ip protocol 17 0xff action {action}"))


def more_hosts():
    """Gives each leaf of linux-fabric a second tester port, in the upper half of its prefix."""
    script = ""
    for n in 3, 4:
        leaf = LEAVES[n]
        script += (f"ip link add name host{n} up mtu 4200 type veth "
                   f"peer name host{n} mtu 4200 netns {leaf}\n"
                   + on(leaf, f"ip link set host{n} up")
                   + on(leaf, f"ip address add 198.18.{n - 2}.129/25 dev host{n}"))
    return script


def lab_description(ports, **more):
    """Describes linux-fabric with no limit at all."""
    def port(n):
        subnet, first = f"198.18.{2 - n % 2}", 1 if n < 3 else 129
        return {"name": f"host{n}",
                "dpdk": f"net_af_packet{n},iface=host{n},framecnt=192,qdisc_bypass=0",
                "speed": "100Mb/s", "cabled-to": LEAVES[n], "interface": f"host{n}",
                "ipv4": {"address": f"{subnet}.{first + 1}/25", "gateway": f"{subnet}.{first}"},
                **({"ipv6": {"address": f"2001:2:0:{n}::2/64", "gateway": f"2001:2:0:{n}::1"}}
                   if ports == 2 else {})}

    return {"name": "broken", "evidence": "software",
            "tester": {"threads": 1, "rate-tolerance": "20%", "link-timeout": "2s"},
            "ports": [port(n) for n in range(1, ports + 1)],
            "devices": [{"name": name, "shell": ["nsenter", f"--net=/run/netns/{name}", "sh"],
                         "profile": "linux", "counter-age": "0s"} for name in ROUTERS],
            "links": [{"name": f"{a}-{b}", "a": {"device": a, "interface": b},
                       "b": {"device": b, "interface": a}}
                      for a in ROUTERS[:2] for b in ROUTERS[2:]], **more}


@pytest.fixture
def broken(run, tmp_path):
    def start(script, case="fabric/all-ports", ports=2, settings=QUICK, **more):
        path = tmp_path / "testbed.yaml"
        path.write_text(json.dumps(lab_description(ports, **more)))
        return run(case, testbed=path, lab=(more_hosts() if ports > 2 else "") + script,
                   settings=settings)

    return start


def sweep(folder, sizes, version="ipv4"):
    """Writes a sweep so slow that the stalls of a busy machine cannot explain its loss."""
    path = folder / "sweep.yaml"
    path.write_text("id: site/sweep\nattempts: 10\ndelay-threshold: 1s\nstreams:\n"
                    f"  - {{from: host1, to: host2, ip: {version}, rate: 150pps, "
                    f"frame-size: {sizes}}}\n")
    return path


def failures(done):
    return {f["requirement"]: f for f in done.case["findings"] if f["verdict"] == "fail"}


def assert_named(done, rule, *causes):
    """The run fails for the rule, and the case's own line in the terminal has each cause."""
    assert done.status == 1 and rule in failures(done), done.output
    [line] = [line for line in done.output.splitlines() if re.match(r"fail +\w+/\S+ ", line)]
    for cause in causes:
        assert re.search(cause, line), line


def failed_pairs(done):
    return {(pair["from"], pair["to"]) for pair in done.case["pairs"] if pair["verdict"] == "fail"}


@pytest.mark.parametrize("rewrite, rule, cause, field, value", [
    ("ip dscp set 0", "FAB-HDR-01", "DSCP 0 in place of DSCP 26", "ip.dsfield.dscp", "0"),
    ("ip ecn set not-ect", "FAB-HDR-02", "Not-ECT in place of ECN ECT", "ip.dsfield.ecn", "0"),
    ("ip ecn set ce", "FAB-HDR-02", "marked CE with no congestion", "ip.dsfield.ecn", "3"),
    ("ip ttl set 64", "FAB-HDR-03", "TTL 64 in place of less than 64", "ip.ttl", "64")])
def test_a_changed_header_field_is_named(broken, rewrite, rule, cause, field, value):
    done = broken(forwarding_rule("leaf2", f"oif host2 {rewrite}"))
    assert_named(done, rule, cause, "only from host1 to host2")
    assert set(failures(done)) == {rule} and failed_pairs(done) == {("host1", "host2")}
    evidence = done.folder / done.case["evidence_file"]
    assert tshark(evidence, field, where="frame.comment && !_ws.malformed") == [[value]]


@pytest.mark.parametrize("rule, requirement, cause", [
    ("ip dscp 48 ip dscp set 0", "FAB-HDR-01", "DSCP 0 in place of DSCP 48"),
    ("ip ecn ce ip ecn set ect0", "FAB-HDR-02", r"ECT\(0\) in place of ECN CE"),
    ("ip ecn ect1 ip ecn set ect0", "FAB-HDR-02", r"ECT\(0\) in place of ECN ECT\(1\)"),
    ("ip ecn not-ect ip ecn set ce", "FAB-HDR-02", "CE in place of ECN Not-ECT")])
def test_a_fault_of_one_class_is_named(broken, rule, requirement, cause):
    done = broken(forwarding_rule("leaf2", f"oif host2 {rule}"), "fabric/classes")
    assert_named(done, requirement, cause, "only from host1 to host2")


def test_one_port_with_a_small_mtu_is_named(broken):
    done = broken(on("leaf2", "ip link set host4 mtu 1500"), "fabric/mtu", ports=4,
                  settings=[*QUICK, "duration=1s"])
    assert_named(done, "FAB-FWD-01", "Loss begins at frames of 4218 bytes", "to host4")


def test_a_router_that_drops_roce_is_not_blamed_for_sizes(broken, tmp_path):
    done = broken(forwarding_rule("leaf1", "udp dport 4791 drop"), sweep(tmp_path, "200..319"),
                  settings=[])
    assert_named(done, "FAB-FWD-01", "packets with the protocol roce")
    assert "frames" not in failures(done)["FAB-FWD-01"]["cause"]


def test_a_declared_rewrite_passes_and_is_itself_held_to(broken):
    rewrites = [{"field": "dscp", "sent": 26, "arrives": 24, "to": ["host2"]}]
    done = broken(forwarding_rule("leaf2", "oif host2 ip dscp set 24"), rewrites=rewrites)
    assert done.verdicts("FAB-HDR-01") == {"pass"} and failures(done) == {}
    assert_named(broken("", rewrites=rewrites), "FAB-HDR-01", "DSCP 26 in place of DSCP 24")


def test_a_wrong_mac_address_is_named(broken):
    done = broken(on("leaf2", "ip neighbour replace 198.18.2.2 lladdr 02:00:00:00:09:09 dev host2"))
    assert_named(done, "FAB-HDR-05", "did arrive at host2, but with destination MAC "
                                     "02:00:00:00:09:09 in place of destination MAC 02:")


def test_a_wrong_checksum_is_named(broken):
    done = broken(forwarding_rule("leaf2", "oif host2 udp checksum set 0x1234"))
    assert_named(done, "FAB-FWD-03", "only from host1 to host2.*a wrong UDP checksum")


@pytest.mark.parametrize("rule, requirement, cause", [
    ("vlan id set 30", "FAB-HDR-04", "did arrive at host2, but with VLAN id 30 in place of"),
    ("@ll,112,16 set 100", "FAB-HDR-04", "VLAN priority 0 in place of VLAN priority 3"),
    ("ip6 hoplimit set 63", "FAB-HDR-03", "hop limit 63 in place of hop limit 64")])
def test_a_bridge_must_keep_the_tag_and_the_hop_limit(run, tmp_path, rule, requirement, cause):
    """No port asks for an address, so the bridge learns host2 from its learning frames alone."""
    testbed = tmp_path / "testbed.yaml"
    testbed.write_text(json.dumps({"name": "bridge", "evidence": "software", "ports": [
        {"name": f"host{n}", "dpdk": f"net_af_packet{n},iface=near{n},framecnt=192", "vlan": 100,
         "speed": "1Gb/s", "mac": f"02:00:00:00:00:0{n}", "next-hop-mac": "02:00:00:00:00:02",
         "ipv6": {"address": f"2001:2::{n}/64"}} for n in (1, 2, 3)]}))
    path = tmp_path / "one-way.yaml"
    path.write_text("id: site/one-way\nduration: 200ms\n"
                    "streams: [{from: host1, to: host2, ip: ipv6, rate: 1kpps, payload: 64}]\n")
    chain = f"type filter hook ingress device far1 priority 0; {rule};"
    done = run(path, testbed=testbed, lab=f"""ip link add name sw up type bridge
        for n in 1 2 3; do
          ip link add name near$n up mtu 4200 type veth peer name far$n mtu 4200
          ip link set far$n master sw up
        done
        nft 'table netdev broken {{ chain c {{ {chain} }}; }}'""")
    assert_named(done, requirement, cause)
    assert set(failures(done)) - {"FAB-FWD-01"} == {requirement}
    assert done.verdicts("FAB-FWD-04") == {"pass"}


def test_flooding_to_a_port_that_no_stream_uses_is_named(broken):
    done = broken(egress_action("leaf2", "host2", "mirred egress mirror dev host4"),
                  "fabric/latency", ports=4)
    assert_named(done, "FAB-FWD-04", "reach host4", "only from host1 to host2")
    assert "FAB-FWD-01" not in failures(done)


@pytest.mark.parametrize("version, icmp", [("ipv4", "ICMP"), ("ipv6", "ICMPv6")])
def test_a_small_mtu_is_named_with_the_icmp_error(broken, tmp_path, version, icmp):
    done = broken(on("leaf2", "ip link set host2 mtu 1500"),
                  sweep(tmp_path, "1480..1599", version), settings=[])
    assert_named(done, "FAB-FWD-01", "Loss begins at frames of 1519 bytes",
                 f'{icmp} "too big" with an MTU of 1500 came back to host1')


def test_jumbo_frames_that_vanish_without_a_word_are_named(broken, tmp_path):
    done = broken(forwarding_rule("leaf1", "meta length gt 4000 drop"),
                  sweep(tmp_path, "3980..4099"), settings=[])
    assert_named(done, "FAB-FWD-01", "Loss begins at frames of 4019 bytes", "enter leaf1")
    assert "ICMP" not in done.output


@pytest.mark.parametrize("script, place", [
    (forwarding_rule("spine2", "iif leaf1 drop"),
     "enter spine2.* and do not leave it.*No drop counter shows it"),
    (on("leaf1", "nft 'table netdev broken { chain c { "
                 "type filter hook egress device spine2 priority 0; policy drop; }; }'"),
     r"enter leaf1.*its interface spine2 receives, and sends nothing")], ids=["switch", "port"])
def test_a_dead_ecmp_member_is_named(broken, script, place):
    done = broken(script, settings=[*QUICK, "pair-flows=32"])
    assert_named(done, "FAB-FWD-01", r"Whole flows died.*\d+ of 32 flows", place)


def test_six_pairs_of_twelve_are_named_by_the_port_that_they_share(broken):
    done = broken(forwarding_rule("leaf1", "iif host3 drop; oif host3 drop"), ports=4)
    assert_named(done, "FAB-FWD-05", "in 6 of 12 pairs: all those from or to host3", "enter leaf1")
    assert failed_pairs(done) == {pair for n in (1, 2, 4)
                                  for pair in ((f"host{n}", "host3"), ("host3", f"host{n}"))}
    page = (done.folder / "report.html").read_text()
    assert page.count('<td class="fail" title="host3 to host1: fail, FAB-FWD-01, FAB-FWD-05') == 2


def test_all_but_two_ports_dead_is_a_failure(broken):
    done = broken(on("leaf1", "ip link set host3 down")
                  + on("leaf2", "ip link set host4 arp off")
                  + forwarding_rule("leaf2", "oif host4 drop"), ports=4)
    assert_named(done, "FAB-FWD-05", "10 of 12 pairs")
    cause = failures(done)["FAB-FWD-05"]["cause"]
    assert "10 of 12 pairs: all those from or to host3 and all those from or to host4" in cause
    assert "host3 had no link" in cause and "did not answer ARP on the tester port host4" in cause


def test_with_nothing_arriving_anywhere_the_cabling_is_in_doubt(run, tmp_path):
    done = run("fabric/all-ports", "--defect", "unprogrammed-port", testbed="model-fabric")
    assert done.status == 1
    path = tmp_path / "one-way.yaml"
    path.write_text("id: site/one-way\nstreams: [{from: host1, to: host2, rate: 1kpps}]\n")
    done = run(path, "--defect", "unprogrammed-port", testbed="model-fabric")
    assert done.status == 3 and "check the cabling" in done.case["reason"]


@pytest.mark.parametrize("rewrite, message", [
    ("{field: dscp, arrives: 64}", "must be 0 to 63, or any"),
    ("{field: ecn, arrives: marked}", "must be not-ect, ect1, ect0, ce or any"),
    ("{field: dscp, arrives: 0, to: [host9]}", "no port with the name or role 'host9'"),
    ("{field: payload, arrives: any}", "field")])
def test_a_bad_rewrite_is_refused_with_its_line(tmp_path, rewrite, message):
    path = tmp_path / "testbed.yaml"
    path.write_text("name: t\nevidence: model\nports: [{name: host1}]\n"
                    f"rewrites:\n  - {rewrite}\n")
    done = wireproof("run", "fabric", "--testbed", path, "--out", tmp_path / "out")
    assert done.returncode == 2 and "testbed.yaml:5" in done.stderr and message in done.stderr
