"""Meshes of many ports, on the model and on a Linux router."""

import json

import pytest
from conftest import Run, in_lab, wireproof


@pytest.fixture
def model(tmp_path):
    """Writes a model of leaves with so many ports each, and returns its path."""

    def write(leaves, ports, more=""):
        path = tmp_path / "model.yaml"
        path.write_text("name: many\nevidence: model\ntopology: {kind: leaf-spine, spines: 2, "
                        f"speed: 100Mb/s, leaves: {leaves}, endpoints-per-leaf: {ports}{more}}}\n")
        return path

    return write


def test_a_mesh_of_64_ports_passes_on_the_model(run, model):
    done = run("fabric/all-ports", testbed=model(8, 8), settings=["duration=100ms"])
    assert done.case["verdict"] == "pass"
    assert "That is the first of 4032 streams." in done.case["notes"]
    assert done.case["metrics"]["sent"]["value"] >= 4032 * 4 * 2
    assert done.unused_ports is None


def test_a_mesh_at_the_full_rate_oversubscribes_no_port(run, model):
    done = run("fabric/all-ports", testbed=model(2, 4),
               settings=["rate=99.9%", "duration=200ms", "model.queue-size=4KiB"])
    assert done.case["verdict"] == "pass"
    assert done.case["metrics"]["bandwidth"]["value"] == pytest.approx(99.9e6 / 7, rel=0.01)


def test_one_bad_port_fails_a_mesh(run, model):
    done = run("fabric/all-ports", "--defect", "link-corrupts", testbed=model(2, 4),
               settings=["model.bad-link=e7", "duration=100ms"])
    assert done.status == 1 and "to e7" in done.output


def test_all_keeps_to_each_plane(run, model):
    done = run("fabric/all-ports", testbed=model(3, 1, ", planes: 2"), settings=["duration=100ms"])
    assert done.case["verdict"] == "pass"
    assert sum(" over IPv4" in note for note in done.case["notes"]) == 2 * 3 * 2


def test_a_run_names_the_ports_that_it_never_used(run, model, tmp_path):
    path = tmp_path / "pair.yaml"
    path.write_text("id: site/pair\nduration: 50ms\nstreams: [{from: e1, to: e3, rate: 10%}]")
    done = run(path, testbed=model(2, 2))
    assert done.status == 0
    assert done.unused_ports == "no case sent to or from 2 of the 4 declared ports: e2, e4"
    assert done.unused_ports in done.output


def router_with(count, folder, swapped=()):
    """Writes a testbed of one Linux router with veths, and returns a script that builds it."""
    faces = dict(zip(swapped, reversed(swapped)))
    ports = [{"name": f"p{n}", "dpdk": f"net_af_packet{n},iface=t{n}", "speed": "10Mb/s",
              "cabled-to": "router", "interface": f"r{faces.get(n, n)}",
              "ipv4": {"address": f"198.18.{n}.2/24", "gateway": f"198.18.{n}.1"}}
             for n in range(count)]
    (folder / "many.yaml").write_text(json.dumps({
        "name": "many", "evidence": "software", "ports": ports,
        "tester": {"threads": 1, "rate-tolerance": "10%"},
        "devices": [{"name": "router", "profile": "linux", "counter-age": "0s",
                     "shell": ["nsenter", "--net=/run/netns/router", "sh"]}]}))
    return f"""
        ip netns add router
        nsenter --net=/run/netns/router sh -c 'echo 1 >/proc/sys/net/ipv4/ip_forward
            echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6'
        for n in $(seq 0 {count - 1}); do
            echo "link add t$n index $((n + 100)) up mtu 4200 type veth peer name r$n" \\
                "index $((n + 300)) netns router mtu 4200"
        done | ip -batch -
        for n in $(seq 0 {count - 1}); do
            echo "link set r$n up"
            echo "address add 198.18.$n.1/24 dev r$n"
        done | ip -n router -batch -
        """


def test_a_mesh_of_32_veths_passes_and_fails_for_one_pair(tmp_path):
    mesh = "wireproof run fabric/all-ports --testbed many.yaml --set delay-threshold=1s --out"
    output = in_lab("linux-fabric", router_with(32, tmp_path) + f"""
        {mesh} sound
        ip -n router rule add iif r5 to 198.18.29.2 blackhole
        ! {mesh} broken""", tmp_path)
    sound = Run(0, output, tmp_path / "sound")
    assert sound.case["verdict"] == "pass"
    assert "That is the first of 992 streams." in sound.case["notes"]
    broken = Run(1, output, tmp_path / "broken")
    [loss] = [f for f in broken.case["findings"] if f["requirement"] == "FAB-FWD-01"]
    assert loss["verdict"] == "fail" and "from p5 to p29" in loss["observed"]


def test_doctor_finds_two_swapped_cables_among_64(tmp_path):
    output = in_lab("linux-fabric", router_with(64, tmp_path, swapped=(9, 50)) + """
        ! wireproof doctor --testbed many.yaml""", tmp_path)
    assert "port p9: its cable ends at router r9, not at router r50" in output
    assert "port p50: its cable ends at router r50, not at router r9" in output
    assert output.count("a probe got through") == 64
    assert "Errors: 2." in output


def test_more_ports_than_dpdk_has_room_for_are_refused_with_the_remedy(tmp_path):
    ports = [{"name": f"p{n}", "dpdk": f"net_null{n}"} for n in range(1024)]
    path = tmp_path / "many.yaml"
    path.write_text(json.dumps({"name": "many", "evidence": "software", "ports": ports}))
    done = wireproof("doctor", "--testbed", path)
    assert done.returncode == 3 and "-Dmax_ethports=1024" in done.stdout
