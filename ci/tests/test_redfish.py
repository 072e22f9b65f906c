"""Power control against a stand-in BMC on loopback."""

import base64
import hashlib
import json
import os
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from test_profiles import firmware, write_testbed

SYSTEM = "/redfish/v1/Systems/1"


class Bmc(BaseHTTPRequestHandler):
    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(json.dumps(body))))
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_GET(self):
        self.server.logins.append(self.headers["Authorization"])
        if self.headers["Authorization"] != "Basic " + base64.b64encode(b"admin:s3cret").decode():
            return self.answer(401, {})
        power = "Off" if self.server.resets[-1:] == ["ForceOff"] else "On"
        self.answer(200, {"Members": [{"@odata.id": SYSTEM}]} if self.path != SYSTEM else {
            "PowerState": power, "Actions": {"#ComputerSystem.Reset": {"target": "/reset"}}})

    def do_POST(self):
        assert self.path == "/reset"
        kind = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["ResetType"]
        self.server.resets.append(kind)
        self.server.boot_id.write_text(str(self.server.resets.count("On")))
        self.answer(200, {})

    def log_message(self, *_):
        pass


@pytest.fixture
def bmc(tmp_path):
    subprocess.run("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj "
                   "/CN=bmc -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out bmc.pem && "
                   "openssl pkey -in key.pem -pubout -outform der -out key.der",
                   shell=True, cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "bmc.pem", tmp_path / "key.pem")
    with HTTPServer(("127.0.0.1", 0), Bmc) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.resets, server.logins, server.boot_id = [], [], tmp_path / "boot-id"
        server.boot_id.write_text("0")
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


def power_cycle(bmc, folder, password="s3cret", **trust):
    redfish = {"url": f"https://127.0.0.1:{bmc.server_port}", "user": "admin",
               "password": {"env": "BMC"}, **trust}
    write_testbed(folder, {
        "name": "sw", "shell": ["sh"], "power": {"off-time": "10ms", "redfish": redfish},
        "commands": {"boot-id": f"cat {bmc.boot_id}", "version": "echo 1", "activate": ":",
                     "rollback": ":"}})
    return firmware(folder, "activate", "sw", "--to", "1", "--restart", "power",
                    env={"PATH": os.environ["PATH"], "BMC": password})


def pin(key):
    return "sha256//" + base64.b64encode(hashlib.sha256(key).digest()).decode()


@pytest.mark.parametrize("key", ["ca-file", "pinned-key"])
def test_the_power_is_cut_and_given_back(bmc, tmp_path, key):
    trust = "bmc.pem" if key == "ca-file" else pin((tmp_path / "key.der").read_bytes())
    done = power_cycle(bmc, tmp_path, **{key: trust})
    assert (done.returncode, bmc.resets) == (0, ["ForceOff", "On"]), done.stderr


@pytest.mark.parametrize("trust", [{}, {"pinned-key": pin(b"other")}])
def test_an_unknown_certificate_gets_no_password(bmc, tmp_path, trust):
    done = power_cycle(bmc, tmp_path, **trust)
    assert (done.returncode, bmc.logins) == (3, [])
    assert "SSL" in done.stdout


def test_a_refused_login_is_named(bmc, tmp_path):
    done = power_cycle(bmc, tmp_path, "wrong", **{"ca-file": "bmc.pem"})
    assert done.returncode == 3 and "the login was refused" in done.stdout


def test_a_password_in_the_url_is_refused_and_not_shown(bmc, tmp_path):
    done = power_cycle(bmc, tmp_path, url="https://admin:hunter2@127.0.0.1")
    assert done.returncode == 2 and "hunter2" not in done.stderr
