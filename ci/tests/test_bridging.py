"""Bridged and IPv6-only labs, VLANs and LAGs, on the models."""

import pytest
import yaml
from conftest import ROOT, wireproof


def model(name):
    return yaml.safe_load((ROOT / f"fixtures/testbeds/{name}.yaml").read_text())


def written(folder, testbed):
    path = folder / "testbed.yaml"
    path.write_text(yaml.safe_dump(testbed))
    return path


def without_ipv4(testbed):
    for port in testbed["ports"]:
        del port["ipv4"]
    return testbed


def not_passed(done):
    return {case["id"]: case["reason"] for case in done.cases if case["verdict"] != "pass"}


def observed(done, rule):
    return " ".join(finding["observed"] for case in done.cases for finding in case["findings"]
                    if finding["requirement"] == rule)


def test_an_ipv6_only_fabric_skips_only_the_case_of_ipv4(run, tmp_path):
    testbed = written(tmp_path, without_ipv4(model("model-fabric")))
    done = run("fabric", "neighbours/forwarding", testbed=testbed,
               settings=["frame-sizes=[512]", "flaps=1", "hold=200ms", "duration=200ms"])
    assert not_passed(done) == {"fabric/forwarding/ipv4": "the port host1 has no IPv4 address"}
    assert done.status == 0


def test_an_ipv6_only_fabric_still_fails_on_loss(run, tmp_path):
    testbed = written(tmp_path, without_ipv4(model("model-fabric")))
    assert run("fabric/ordering", "--defect", "silent-loss", testbed=testbed).status == 1


def test_a_stream_that_names_ipv4_is_not_sent_as_ipv6(run, scenario, tmp_path):
    testbed = written(tmp_path, without_ipv4(model("model-fabric")))
    done = run(scenario(stream="rate: 1kpps, ip: ipv4"), testbed=testbed)
    assert done.case["verdict"] == "skip"


def test_the_switch_suite_runs_on_an_ipv6_only_bridge(run, tmp_path):
    testbed = written(tmp_path, without_ipv4(model("model-bridge")))
    done = run("switch/vlan", "switch/lag", "switch/ecn", "switch/trim/overflow", testbed=testbed)
    assert not_passed(done) == {"switch/ecn/checksum-carry": "the port host1 has no IPv4 address"}


def test_on_a_bridge_only_what_needs_routing_is_skipped(run):
    done = run("srv6", "switch/ecn", "switch/pfc", "switch/trim", "switch/paths", "switch/qos",
               "switch/bursts/incast", testbed="model-bridge")
    left = not_passed(done)
    assert all("needs routing" in reason for reason in left.values()), left
    assert not [case for case in left if case.startswith(("switch/ecn", "switch/pfc"))]
    assert {"srv6/end", "switch/paths/pinned"} <= set(left) and done.status == 0


def test_streams_fail_over_within_a_lag(run, tmp_path):
    testbed = model("model-bridge")
    testbed["ports"] = [testbed["ports"][0], {**testbed["ports"][3], "name": "host2"}]
    testbed["vlans"] = [{"id": 10, "untagged": ["host1"], "tagged": ["host2"]}]
    testbed["links"][0]["roles"] = ["uplink"]
    done = run("fabric/ordering", "fabric/link-failover", testbed=written(tmp_path, testbed),
               settings=["lab.speed=100Mb/s", "rate=20%", "payload=256", "flows=16", "hold=200ms"])
    assert not not_passed(done)


def test_played_hosts_find_each_other_across_a_bridge(run):
    done = run("collectives/all-reduce/ring", "portals/fabric/mix", testbed="model-bridge",
               settings=["lab.speed=100Mb/s", "sizes=[256KiB]", "iterations=2", "min-busbw=50%"])
    assert not not_passed(done)


@pytest.mark.parametrize("defect, case, rule, text", [
    ("trunk-keeps-first-vlan", "vlan/tagging", "SW-VLAN-01", "never reached host4 in VLAN 20"),
    ("access-port-keeps-tag", "vlan/tagging", "SW-VLAN-02", "in place of no VLAN tag"),
    ("floods-across-vlans", "vlan/isolation", "SW-VLAN-03", "host1, which is not in VLAN 20"),
    ("no-ingress-filter", "vlan/isolation", "SW-VLAN-04", "from host1 with tag 20 was taken in"),
    ("silent-member-removal", "lag/member-removed", "SW-LAG-03", "flows from host4 to host1 lost"),
    ("restart-revives-member", "lag/warm-restart", "SW-LAG-05", "flows from host1 to host4 lost")])
def test_a_finding_says_where_and_blames_nothing_else(run, defect, case, rule, text):
    done = run(f"switch/{case}", "--defect", defect, testbed="model-bridge")
    assert text in observed(done, rule)
    assert {f["requirement"] for f in done.case["findings"] if f["verdict"] == "fail"} == {rule}


def test_the_outage_of_a_member_is_the_models(run):
    figure = run("switch/lag/member-fails", testbed="model-bridge").case["metrics"]["outage"]
    assert abs(figure["value"] - 0.005) <= figure["uncertainty"] <= 0.01


def test_an_outage_of_every_flow_is_not_taken_for_a_dead_member(run):
    done = run("switch/lag/warm-restart", "--defect", "restart-drops-lag", testbed="model-bridge")
    assert (done.verdicts("SW-LAG-05"), done.verdicts("SW-LAG-06")) == ({"pass"}, {"fail"})


@pytest.mark.parametrize("case, limit, defect", [
    ("balance", "max-imbalance=10%", None),
    ("member-fails", "max-restoration-outage=1s", "member-used-early"),
    ("member-removed", "max-outage=100ms", None),
    ("warm-restart", "max-warm-restart-outage=1s", "restart-drops-lag")])
def test_the_limits_can_be_set_on_the_command_line(run, case, limit, defect):
    seeded = ["--defect", defect] if defect else []
    assert run(f"switch/lag/{case}", *seeded, testbed="model-bridge", settings=[limit]).status == 0


def test_a_lag_between_routers_is_tested_too(run, tmp_path):
    testbed = model("model-switch")
    testbed["devices"] = [{"name": name, "counter-age": "0s"} for name in ("switch", "far-leaf")]
    testbed["links"] = [{"name": name, "a": {"device": "switch", "interface": name},
                         "b": {"device": "far-leaf", "interface": name}} for name in ("m1", "m2")]
    testbed["lags"] = [{"name": "po1", "members": ["m1", "m2"]}]
    testbed["settings"]["max-warm-restart-outage"] = "20ms"
    assert not not_passed(run("switch/lag", testbed=written(tmp_path, testbed)))


def test_ingress_filtering_may_be_declared_off(run):
    done = run("switch/vlan/isolation", "--defect", "no-ingress-filter", testbed="model-bridge",
               settings=["ingress-filtering=disabled"])
    assert (done.verdicts("SW-VLAN-04"), done.status) == ({"skip"}, 0)


def test_isolation_does_not_pass_with_no_port_outside(run, tmp_path):
    testbed = model("model-bridge")
    del testbed["vlans"][1:]
    done = run("switch/vlan/isolation", testbed=written(tmp_path, testbed))
    assert done.verdicts("SW-VLAN-03") == {"skip"}


@pytest.mark.parametrize("old, new, message", [
    ("tagged: [host2, host3]", "tagged: [host2, hots3]", "no port is called 'hots3'"),
    ("{id: 20,", "{id: 4095,", "a VLAN id is 1 to 4094"),
    ("{id: 20,", "{id: 20, untagged: [host1],", "untagged in another VLAN already"),
    ("{id: 20,", "{id: 20, untagged: [host2],", "tagged in this VLAN too"),
    ("{id: 20, tagged: [host2, host4]}", "{id: 20}", "a VLAN needs ports"),
    ("untagged: [host1, host3]", "untagged: [host1]", "host3 is untagged in no VLAN"),
    ("vlan: 10", "vlan: 40", "is not tagged in that VLAN"),
    ("member1, member2, member3]", "member1]", "two or more links"),
    ("member2, member3]", "member2, member4]", "no link is called 'member4'"),
    ("member2, member3]", "member2]", "closes a loop"),
    ("member3]}", "member3]}\n  - {name: b, members: [member1, member2]}", "in a LAG already"),
    (", b: {device: far-switch, interface: member3}", "", "must have the same devices"),
    ("10.1/24}", "10.1/24, gateway: 198.18.10.254}", "give every port a gateway, or none")])
def test_a_bad_vlan_or_lag_is_refused_with_its_line(tmp_path, old, new, message):
    text = (ROOT / "fixtures/testbeds/model-bridge.yaml").read_text()
    assert old in text
    (tmp_path / "lab.yaml").write_text(text.replace(old, new))
    done = wireproof("run", "switch/vlan", "--testbed", "lab.yaml", cwd=tmp_path)
    assert done.returncode == 2 and message in done.stderr and "lab.yaml:" in done.stderr


@pytest.mark.parametrize("kind, command", [
    ("routed-switch", "sends"), ("bridged-switch", "config portchannel member del")])
def test_the_switch_templates_can_be_rehearsed(tmp_path, kind, command):
    path = tmp_path / "lab.yaml"
    assert wireproof("init", path, "--for", kind).returncode == 0
    done = wireproof("run", "fabric", "switch", "--testbed", path, "--dry-run")
    assert done.returncode == 0 and command in done.stdout, done.stdout + done.stderr
