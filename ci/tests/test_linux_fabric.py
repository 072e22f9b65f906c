"""Verdicts on Linux's own routing. The limits are wide enough for a noisy machine."""

import json
import sys

import pytest
from conftest import ROOT, WIREPROOF, listed, tshark, wireproof

TESTBED = (ROOT / "fixtures/testbeds/linux-fabric.yaml").read_text()


def inside(router):
    return f"nsenter --net=/run/netns/{router}"


def test_the_main_job_passes(run):
    done = run("fabric", testbed="linux-fabric", settings=["lab.speed=20Mb/s", "flaps=2"])
    assert done.status == 0
    assert done.results["evidence"] == "software"
    assert [case["id"] for case in done.cases] == [
        case["id"] for case in listed("cases") if case["id"].startswith("fabric/")]
    assert {f["verdict"] for case in done.cases for f in case["findings"]} == {"pass"}


def test_a_black_hole_is_measured_within_the_recorded_times(run, scenario):
    step = "{black-hole: uplink, for: 700ms, max-outage: 1min, hold: 100ms}"
    done = run(scenario(f"timeline:\n  - {step}"), testbed="linux-fabric")
    [fault] = done.case["faults"]
    shortest = fault["undone"]["sent"] - fault["applied"]["confirmed"]
    longest = fault["undone"]["confirmed"] - fault["applied"]["sent"]
    outage = done.case["metrics"]["outage"]
    assert shortest - outage["uncertainty"] <= outage["value"] <= longest + outage["uncertainty"]
    assert done.status == 0


def test_without_its_backup_route_the_fabric_fails(run):
    done = run("fabric/link-failover", settings=["rate=4kpps"],
               lab=f"{inside('spine1')} ip route del 198.18.1.0/24 metric 20")
    assert done.status == 1
    assert done.verdicts("FAB-FAIL-01") == done.verdicts("FAB-FAIL-02") == {"fail"}
    rows = tshark(done.folder / done.case["evidence_file"], "ip.dst", "frame.comment",
                  where="infiniband")
    assert rows[0][0] == "198.18.1.2" and "never arrived" in rows[0][1]
    assert tshark(done.folder / done.case["evidence_file"], "frame.number",
                  where="_ws.malformed") == []


def test_lasting_loss_is_no_recovery_where_reordering_is_allowed(run, scenario):
    rule = 'chain c { type filter hook forward priority 0; iif spine1 numgen inc mod 2 0 drop; }'
    done = run(scenario("recovery-timeout: 1s\nlimits: {max-reordered: 100%}\n"
                        "timeline:\n  - {link-down: uplink, hold: 300ms}"),
               lab=f"{inside('spine2')} nft 'table ip t {{ {rule}; }}'")
    assert done.verdicts("FAB-FAIL-01") == {"fail"}


def test_a_bottleneck_with_a_deep_buffer_fails_throughput(run):
    done = run("fabric/throughput", settings=["lab.speed=20Mb/s", "frame-sizes=[1518]",
                                              "delay-threshold=5s"],
               lab=f"{inside('leaf2')} tc qdisc add dev host2 root "
                   "tbf rate 10mbit burst 10000 limit 50000000")
    assert done.verdicts("FAB-BW-02") == {"fail"}


def test_a_fabric_that_drops_only_jumbo_frames_fails(run):
    done = run("fabric/forwarding/ipv4", lab=f"{inside('leaf2')} ip link set host2 mtu 1500")
    assert done.verdicts("FAB-FWD-01") == {"fail"}


def test_an_uptime_proves_no_restart(run, tmp_path):
    testbed = tmp_path / "testbed.yaml"
    testbed.write_text(TESTBED.replace('"/run/wireproof/$device.boot-id"', "/proc/uptime"))
    done = run("fabric/switch-restart", testbed=testbed, lab="", settings=["rate=4kpps"])
    assert "changes by itself" in done.case["reason"]
    assert done.status == 3


def test_a_router_that_drops_one_packet_in_ten_fails(run, scenario):
    rule = "chain c { type filter hook forward priority 0; numgen inc mod 10 0 drop; }"
    done = run(scenario(), lab=f"{inside('leaf2')} nft 'table ip t {{ {rule}; }}'")
    assert done.verdicts("FAB-FWD-01") == {"fail"}


@pytest.mark.parametrize("ip", ["ipv4", "ipv6"])
def test_faults_leave_routes_addresses_and_neighbours_as_they_were(scenario, tmp_path, ip):
    path = scenario(
        "duration: 100ms\ntimeline:\n  - {flap: uplink, for: 100ms, hold: 100ms}\n"
        "  - {restart: spine2, hold: 100ms}\n"
        "  - {restart: leaf2, hold: 100ms, max-outage: 60s}\n"
        "  - {link-down: downlink, hold: 100ms}", f"rate: 4kpps, flows: 32, ip: {ip}")
    testbed = tmp_path / "testbed.yaml"
    testbed.write_text(TESTBED.replace(
        "a: {device: leaf2, interface: spine1}\n    b: {device: spine1, interface: leaf2}",
        "b: {device: leaf2, interface: spine1}\n    a: {device: spine1, interface: leaf2}"))
    script = """
        state() {
          for router in leaf1 leaf2 spine1 spine2; do
            nsenter --net=/run/netns/$router sh -c 'ip route; ip -6 route; ip -o address; ip nexthop
              ip neighbour show nud permanent; nft list ruleset' | grep -v fe80 | sort
          done
        }
        for end in "leaf1 spine1 3" "spine1 leaf1 1"; do
          echo $end | { read -r router peer host
            nsenter --net=/run/netns/$router ip -batch - <<END
nexthop add id 7 via 198.19.13.$host dev $peer
nexthop add id 8 group 7
route add 198.18.7.0/24 nhid 7
route add 198.18.8.0/24 nhid 8 metric 5
route add 198.18.9.0/24 via 198.19.13.$host proto 99
END
          }
        done
        state >before; "$@" || exit; state >after"""
    done = wireproof("lab", "linux-fabric", "--", "sh", "-c", script, "-", WIREPROOF, "run", path,
                     "--testbed", testbed, cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "PERMANENT" in (tmp_path / "before").read_text()
    assert (tmp_path / "after").read_text() == (tmp_path / "before").read_text()


@pytest.mark.parametrize("case, command", [("link-failover", "link-down"),
                                           ("black-hole", "black-hole-on")])
def test_a_fault_that_does_nothing_is_never_green(run, tmp_path, case, command):
    testbed = tmp_path / "testbed.yaml"
    testbed.write_text(TESTBED.replace("    commands:\n", f"    commands:\n      {command}: ':'\n")
                       .replace("link: 5s", "link: 500ms"))
    done = run(f"fabric/{case}", testbed=testbed, lab="", settings=["rate=4kpps"])
    assert "did not take effect" in done.case["reason"]
    assert done.status == 3


def test_an_overloaded_sender_is_inconclusive(run):
    done = run("fabric/latency", testbed="linux-fabric",
               settings=["lab.speed=400Gb/s", "duration=200ms"])
    assert "cannot reach the rate on host1" in done.case["reason"]
    assert (done.case["verdict"], done.status) == ("inconclusive", 3)


def test_drops_that_af_packet_hides_are_the_testers(run, scenario, tmp_path):
    testbed = tmp_path / "testbed.yaml"
    testbed.write_text(TESTBED.replace("host2,framecnt=384", "host2,framecnt=8"))
    path = scenario("duration: 200ms", "rate: 4kpps, burst: 32")
    path.write_text(path.read_text().replace("attempts: 10", "attempts: 1"))
    done = run(path, testbed=testbed, lab="")
    assert done.case["metrics"]["lost"]["value"] > 0
    assert "host2 dropped" in done.case["reason"]
    assert (done.case["verdict"], done.status) == ("inconclusive", 3)


def test_several_queues_keep_each_flow_whole(run, scenario, tmp_path):
    testbed = tmp_path / "testbed.yaml"
    testbed.write_text(TESTBED.replace("framecnt=384", "framecnt=128"))
    done = run(scenario(), testbed=testbed, lab="", settings=["lab.queues=3"])
    assert done.status == 0


def test_vlans_and_background_frames_through_a_linux_bridge(run, scenario, tmp_path):
    testbed = tmp_path / "testbed.yaml"
    testbed.write_text(json.dumps({"name": "bridge", "evidence": "software", "ports": [
        {"name": f"host{n}", "dpdk": f"net_af_packet{n},iface=near{n}", "speed": "1Gb/s",
         "vlan": 100, "ipv6": {"address": f"2001:2::{n}/64"}} for n in (1, 2)]}))
    chatter = tmp_path / "lldp.py"
    chatter.write_text(
        "import socket, time\ns = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)\n"
        "for _ in range(6000):\n    time.sleep(0.01)\n"
        "    s.sendto(bytes.fromhex('0180c200000e02000000000988cc') + bytes(46), ('far2', 0))\n")
    lab = f"""ip link add name sw up type bridge
        for n in 1 2; do
          ip link add name near$n mtu 4200 type veth peer name far$n mtu 4200
          ip link set far$n master sw up; ip link set near$n up
        done
        {sys.executable} {chatter} &"""
    done = run(scenario(stream="ip: ipv6, rate: 1kpps, flows: 4, payload: 4096"),
               "--capture", 3000, testbed=testbed, lab=lab)
    assert done.status == 0
    path = done.folder / "evidence/site.test.host2.pcap"
    assert {tuple(r) for r in tshark(path, "vlan.id", "vlan.priority", where="udp")} == {
        ("100", "3")}
    assert tshark(path, "frame.number", where="eth.type == 0x88cc")
