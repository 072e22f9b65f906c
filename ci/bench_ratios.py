"""Runs wireproof and its peers in turns, and prints the median of each ratio. See ci/bench."""

import collections
import json
import os
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench_captures import write_capture

WIREPROOF = Path(__file__).resolve().parent.parent / "build" / "wireproof"
FRAME_SIZE = 4170  # of a RoCE WRITE with 4096 bytes
# What is measured, its peer, and the least that their ratio should be. All are rates.
RATIOS = [
    ("generate.roce.4096", "testpmd", 0.5), ("generate.mrc.4096", "testpmd", 0.5),
    ("generate.mrc-srv6.4096", "testpmd", 0.5), ("receive.roce.4096", "testpmd", 0.3),
    ("generate.roce.4096.65536-flows", "generate.roce.4096", 0.5),
    ("receive.roce.4096.65536-flows", "receive.roce.4096", 0.5),
    ("verify.roce.4096", "crc32.4096", 0.7), ("memif.mrc-transport.4096", "memif.stream.4096", 0.5),
    ("check", "tshark", 30), ("check", "tcpdump", 1 / 1.5),
    ("check.ten-times", "check", 0.9), ("check.100000-connections", "check.10000-connections", 0.5)]
# Frames and queue pairs.
CAPTURES = {"check": (500_000, 64), "check.ten-times": (5_000_000, 64),
            "check.10000-connections": (160_000, 10_000),
            "check.100000-connections": (1_600_000, 100_000)}


def testpmd() -> float:
    """Its rate in its second full second."""
    cpus = sorted(os.sched_getaffinity(0))
    command = (f"stdbuf -oL dpdk-testpmd --lcores 0@{cpus[0]},1@{cpus[-1]} --no-huge -m 512 "
               "--no-pci --no-shconf --no-telemetry --log-level=error --vdev net_null0,no-rx=1 -- "
               f"--forward-mode=txonly --txonly-multi-flow --txpkts={FRAME_SIZE} --mbuf-size=4608 "
               "--max-pkt-len=4300 --total-num-mbufs=8192 --stats-period=1").split()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                          text=True) as child:
        lines = (re.search(r"Tx-pps: +(\d+)", line) for line in child.stdout or [])
        rates = (float(found[1]) for found in lines if found)
        rate = [next(rates) for _ in range(3)][-1]
        child.send_signal(signal.SIGINT)
        child.communicate()
    return rate


def seconds(*command: str | Path) -> float:
    start = time.monotonic()
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    return time.monotonic() - start


def one_round(folder: Path) -> dict[str, float]:
    rates = {"testpmd": testpmd()}
    figures = subprocess.check_output([WIREPROOF, "bench", "--json", "--duration", "500ms"])
    rates |= {figure["name"]: figure["value"] for figure in json.loads(figures)}
    path, frames = folder / "check", CAPTURES["check"][0]
    rates["tshark"] = frames / seconds("tshark", "-r", path, "-T", "fields", "-e",
                                       "infiniband.bth.psn")
    rates["tcpdump"] = frames / seconds("tcpdump", "-r", path, "udp port 1")
    for name, (frames, _) in CAPTURES.items():
        seconds("cat", folder / name)  # into the page cache
        rates[name] = frames / seconds(WIREPROOF, "check", folder / name, "--out", folder)
    return rates


def main(rounds: int) -> None:
    rates = collections.defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        for name, (frames, queue_pairs) in CAPTURES.items():
            write_capture(Path(folder, name), frames, queue_pairs)
        os.sync()
        for _ in range(rounds):
            for name, rate in one_round(Path(folder)).items():
                rates[name].append(rate)
    for name, peer, least in RATIOS:
        ratios = [ours / theirs for ours, theirs in zip(rates[name], rates[peer])]
        ratio = statistics.median(ratios)
        ours, theirs = (statistics.median(rates[each]) / 1e6 for each in (name, peer))
        short = "" if ratio >= least else f"; BELOW {least:.2f}"
        print(f"{name:31} {ours:6.2f} Mpps {ratio:6.2f} ({min(ratios):.2f} to {max(ratios):.2f}) "
              f"times {peer} at {theirs:.3g} Mpps{short}")


if __name__ == "__main__":
    main(int(sys.argv[1]))
