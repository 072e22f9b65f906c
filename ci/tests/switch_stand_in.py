"""Stands in for ssh and for each vendor's programs, by the name under which it is called.

It follows the vendors' documents, and keeps one switch's state in $SWITCH.
"""

import json
import os
import re
import sys
from pathlib import Path

FILE = Path(os.environ["SWITCH"])
state = json.loads(FILE.read_text())
program, line = Path(sys.argv[0]).name, " ".join(sys.argv[1:])
up = state["enabled"] and not state["tripped"]
# The far end of the one interface, Eth1, is a veth of the lab.
PACKETS = int(re.search(r"host1: *\d+ +(\d+)", Path("/proc/net/dev").read_text() + "host1: 0 0")[1])
if not state["enabled"]:
    PACKETS = state.get("packets", PACKETS)


def save(**changes):
    draft = FILE.with_suffix(f".{os.getpid()}")
    draft.write_text(json.dumps({**state, **changes}))
    draft.replace(FILE)


def enable(on):
    save(enabled=on, packets=PACKETS,
         tripped=state["tripped"] or (on and state["trips"] and not state["enabled"]))


def reboot(kind):
    save(version=state["next"], restarts=state["restarts"] + [kind])


def pretty(value):
    return json.dumps(value, indent=4)


def boot_next(version):
    assert version in state["images"], f"{version} is not installed"
    save(next=version)


def install(image):
    save(images=state["images"] + [Path(image).read_text().strip()])


def other_image():
    return next(image for image in state["images"] if image != state["version"])


def eos_interface():
    status = "errdisabled" if state["tripped"] else "connected" if up else "disabled"
    return pretty({"interfaces": {"Eth1": {
        "lineProtocolStatus": "up" if up else "lowerLayerDown", "interfaceStatus": status,
        "interfaceCounters": {"inUcastPkts": PACKETS, "inMulticastPkts": 7, "outUcastPkts": PACKETS,
                              "linkStatusChanges": 3, "inputErrorsDetail": {"fcsErrors": 5}}}}})


def nvue_link():
    return pretty({"oper-status": "up" if up else "down", "oper-status-last-change": "never",
                   "protodown": "enabled" if state["tripped"] else "disabled",
                   "stats": {"in-pkts": PACKETS + 7, "out-pkts": PACKETS, "in-errors": 5,
                             "carrier-transitions": 3}})


def gnmi_counters():
    counters = {"in-pkts": PACKETS + 7, "out-pkts": PACKETS, "in-fcs-errors": 5,
                "carrier-transitions": 3}
    return "\n".join(f"interfaces/interface[name=Eth1]/state/counters/oc-if:{k}: {v}"
                     for k, v in counters.items())


def sonic_counters():
    counters = {"IN_UCAST_PKTS": PACKETS, "IN_NON_UCAST_PKTS": 7, "OUT_UCAST_PKTS": PACKETS,
                "IN_ERRORS": 5}
    counters = {f"IF_{name}": count for name, count in counters.items()}
    counters |= {"PFC_3_RX_PKTS": 10, "PFC_4_RX_PKTS": 2, "PFC_3_TX_PKTS": 13,
                 "PAUSE_RX_PKTS": 14, "PAUSE_TX_PKTS": 15}
    return str({f"SAI_PORT_STAT_{name}": str(count) for name, count in counters.items()})


def eos_marks():
    queues = {"0": "-", "3": "8", "4": "3"}
    return pretty({"intfQueueCounters": {"Eth1": {"queueCounters": queues}}})


def eos_pauses():
    return pretty({"interfaceCounters": {
        name: {"rxFrames": received, "txFrames": sent}
        for name, received, sent in [("Eth10", 1, 1), ("Eth1", 12, 13), ("Eth11", 2, 2)]}})


def login():
    assert os.environ["GNMIC_PASSWORD"] == "s3cret'pw"


GNMIC = r"gnmic --address=sw-\d+ --encoding=json_ietf "
GET = GNMIC + r"--format=flat get --path="
PORT = r"/interfaces/interface\[name=Eth1\]"
COMMANDS = {
    r"ssh -T -oBatchMode=yes -- admin@sw-\d+ (?:bash )?sh": lambda: os.execlp("sh", "sh"),
    r"sudo -n (.*)": lambda words: os.execvp(words.split()[0], words.split()),
    r"cat /proc/sys/kernel/random/boot_id": lambda: len(state["restarts"]),
    r"cat .*": lambda: os.execv("/bin/cat", sys.argv),
    # SONiC
    r"config interface (shutdown|startup) Eth1": lambda how: enable(how == "startup"),
    r"show interfaces status Eth1": lambda: (
        "Interface Lanes Speed MTU FEC Alias Vlan Oper Admin Type Asym PFC\n---\n"
        f"  Eth1 0,1 400G 9100 rs etp1 routed {'up' if up else 'down'} up QSFP28 or later off"),
    r"show version": lambda: f"\nSONiC Software Version: SONiC.{state['version']}\nKernel: 6.1",
    r"show platform summary": lambda: "Platform: x86\nHwSKU: Stand-In\nASIC: none",
    r"sonic-db-cli COUNTERS_DB HGET COUNTERS_PORT_NAME_MAP Eth1": lambda: "oid:0x12",
    r"sonic-db-cli COUNTERS_DB HGETALL COUNTERS:oid:0x12": sonic_counters,
    r"sonic-db-cli COUNTERS_DB HGET COUNTERS_QUEUE_NAME_MAP Eth1:(\d)": lambda queue: (
        f"oid:0x15{queue}" if queue in "034" else ""),
    r"sonic-db-cli COUNTERS_DB HGETALL COUNTERS:oid:0x15(\d)": lambda queue: {
        "SAI_QUEUE_STAT_WRED_ECN_MARKED_BYTES": "999",
        "SAI_QUEUE_STAT_WRED_ECN_MARKED_PACKETS": {"0": "0", "3": "8", "4": "3"}[queue]},
    r"sonic-db-cli APPL_DB HGETALL PORT_TABLE:Eth1": lambda: {"mtu": "9100", "flap_count": "3"},
    r"reboot ": lambda: reboot("cold"),
    r"warm-reboot ": lambda: reboot("warm"),
    r"fast-reboot ": lambda: sys.exit(2),
    r"systemctl is-active warmboot-finalizer.service": lambda: "inactive",
    r"sonic-installer list": lambda: f"Next: SONiC-OS-{state['next']}\nAvailable:",
    r"sonic-installer install -y (.*)": install,
    r"sonic-installer set-(?:default|next-boot) SONiC-OS-(.*)": boot_next,
    # EOS
    r"FastCli -p 15 -c configure\ninterface Eth1\n(no )?shutdown": lambda no: enable(bool(no)),
    r"FastCli -p 15 -c configure\ninterface Eth1\nshutdown\nno shutdown": (
        lambda: save(tripped=False)),
    r"FastCli -p 15 -c show interfaces Eth1 \| json": eos_interface,
    r"FastCli -p 15 -c show qos interfaces Eth1 ecn counters queue \| json": eos_marks,
    r"FastCli -p 15 -c show priority-flow-control counters \| json": eos_pauses,
    r"FastCli -p 15 -c show version \| json": lambda: pretty(
        {"modelName": "Stand-In", "version": state["version"], "internalVersion": "other"}),
    r"FastCli -p 15 -c reload (fast-boot )?now": lambda fast: reboot("warm" if fast else "cold"),
    r"FastCli -p 15 -c configure\nboot system flash:/(.*)": lambda name: save(
        next=(FILE.parent / "flash" / name).read_text().strip()),
    r"FastCli (?s:.*)": lambda: "% Invalid input",
    # NVUE
    r"nv config (?:detach|apply --assume-yes)": lambda: None,
    r"nv set interface Eth1 link state (up|down)": lambda how: enable(how == "up"),
    r"nv show interface Eth1 link -o json": nvue_link,
    r"nv show interface Eth1 counters qos egress-queue-stats -o json": lambda: pretty(
        {"3": {"ecn-marked-frames": 8, "tx-frames": 99}, "4": {"ecn-marked-frames": 3}}),
    r"nv show interface Eth1 counters qos pfc-stats -o json": lambda: pretty(
        {"3": {"rx-pause-frames": 12, "rx-pause-duration": 99, "tx-pause-frames": 13}}),
    r"nv action clear interface Eth1 link flap-protection violation": lambda: save(tripped=False),
    r"nv action reboot system mode (\w+) force": reboot,
    r"nv show system version -o json": lambda: pretty({"image": {"build-id": state["version"]}}),
    r"nv show platform -o json": lambda: pretty({"product-name": "Stand-In"}),
    r"nv action fetch system image file://(.*)": install,
    r"nv action install system image files [^/]*": lambda: None,
    r"nv action boot-next system image other(?: rollback)?": lambda: boot_next(other_image()),
    # Linux, on a physical port
    r"dcb -s pfc show dev Eth1": lambda: (
        "pfc-cap 8 macsec-bypass off delay 0\nprio-pfc 0:off 3:on\n"
        "requests 0:0 1:0 2:0 3:13 4:0\nindications 0:0 1:0 2:0 3:10 4:2"),
    r"ethtool --include-statistics --show-pause Eth1": lambda: (
        "Pause parameters for Eth1:\nRX: on\nStatistics:\n"
        "  tx_pause_frames: 15\n  rx_pause_frames: 14"),
    # OpenConfig
    GNMIC + f"set --update-path={PORT}/config/enabled --update-value=(true|false)": (
        lambda value: login() or enable(value == "true")),
    GET + PORT + "/state/oper-status": lambda: (
        f"interfaces/interface[name=Eth1]/state/oper-status: {'UP' if up else 'LOWER_LAYER_DOWN'}"),
    GET + PORT + "/state/counters": gnmi_counters,
    GET + r"/qos/interfaces/interface\[interface-id=Eth1\]/output/queues": lambda: "\n".join(
        f"qos/interfaces/interface[interface-id=Eth1]/output/queues/queue[name={queue}]"
        f"/state/ecn-marked-pkts: {count}" for queue, count in [(3, 8), (4, 3)]),
    GET + PORT + "/ethernet/state/counters": lambda: "\n".join(
        f"interfaces/interface[name=Eth1]/ethernet/state/counters/{way}-mac-pause-frames: {count}"
        for way, count in [("in", 14), ("out", 15)]),
    GET + "/system/state/boot-time": lambda: f"system/state/boot-time: {len(state['restarts'])}",
    GET + "/system/state/software-version": lambda: (
        f"system/state/software-version: {state['version']}"),
    r"gnoic --address=sw-\d+ system reboot --method=(COLD|WARM)": lambda kind: reboot(kind.lower()),
    r"gnoic --address=sw-\d+ os install --version=\S+ --pkg=(.*)": install,
    r"gnoic --address=sw-\d+ os activate --version=(\S+) --no-reboot": boot_next,
}

for pattern, action in COMMANDS.items():
    if match := re.fullmatch(pattern, f"{program} {line}"):
        if (answer := action(*match.groups())) is not None:
            print(answer)
        sys.exit(0)
sys.exit(f"{program}: unknown command: {line}")
