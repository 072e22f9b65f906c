"""A real Prometheus server scrapes a run."""

import json
import socket
import subprocess
import urllib.parse
import urllib.request
from pathlib import Path

from conftest import ROOT, WIREPROOF, wait_for, wireproof

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def query(port, expression):
    url = f"http://127.0.0.1:{port}/api/v1/query?" + urllib.parse.urlencode({"query": expression})
    try:
        with DIRECT.open(url) as answer:
            return json.load(answer)["data"]["result"]
    except OSError:
        return []


def test_the_dashboard_shows_a_live_run(tmp_path):
    ours, theirs = free_port(), free_port()
    (tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [{
        "job_name": "wireproof", "scrape_interval": "500ms",
        "static_configs": [{"targets": [f"127.0.0.1:{ours}"]}]}]}))
    panels = json.loads((ROOT / "ci/pipelines/grafana.json").read_text())["panels"]
    expressions = [target["expr"].replace("$testbed", ".*").replace("$__rate_interval", "1m")
                   for panel in panels for target in panel["targets"]
                   if "fec_" not in target["expr"]]  # a veth has no FEC
    quiet = {"cwd": tmp_path, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data",
                           f"--web.listen-address=127.0.0.1:{theirs}"], **quiet) as server, \
            subprocess.Popen([WIREPROOF, "run", "fabric/latency", "--testbed", "linux-fabric",
                              "--set", "rate=2kpps", "--soak", "5min", "--metrics", str(ours),
                              "--out", "out"], **quiet) as run:
        try:
            for expression in expressions:
                wait_for(lambda: query(theirs, expression))
            assert query(theirs, "wireproof_exit_status")[0]["value"][1] == "3"
            assert f" 0100007F:{ours:04X} 00000000:0000 0A" in Path("/proc/net/tcp").read_text()
        finally:
            server.terminate()
            run.terminate()
    assert run.returncode == 3
    with open(tmp_path / "out/metrics.prom") as text:
        assert subprocess.run(["promtool", "check", "metrics"], stdin=text).returncode == 0


def test_a_port_in_use_is_refused(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        done = wireproof("run", "fabric", "--testbed", "model-fabric", "--metrics",
                         server.getsockname()[1], cwd=tmp_path)
    assert done.returncode == 2 and "in use" in done.stderr
