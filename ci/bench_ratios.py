"""Runs wireproof and its peers in turns, and prints the median of each ratio. See ci/bench."""

import argparse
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
from typing import Callable, Iterator, NamedTuple

from bench_captures import write_capture

WIREPROOF = Path(__file__).resolve().parent.parent / "build" / "wireproof"
FRAME_SIZE = 4170  # of a RoCE WRITE with 4096 bytes
KINDS = ["roce", "mrc", "udp", "uet", "veroce", "ub", "mrc-srv6", "template"]
# Each kind of stream is also timed with these payloads and numbers of flows.
SHAPES = [(4096, 1024), (4096, 1), (4096, 65536), (4095, 1024), (1021, 1024), (18, 1024)]
# Frames and queue pairs.
CAPTURES = {"check": (500_000, 64), "check.ten-times": (5_000_000, 64),
            "check.10000-connections": (160_000, 10_000),
            "check.100000-connections": (1_600_000, 100_000)}


class Ratio(NamedTuple):
    """Two rates, and the least that the first may be of the second."""
    name: str
    peer: str
    least: float


def stream_name(work: str, kind: str, payload: int, flows: int) -> str:
    return f"{work}.{kind}.{payload}" + ("" if flows == 1024 else f" --flows {flows}")


def two_core_ratio(name: str) -> Ratio:
    return Ratio(name + " --cores 2", name, 1.7)


def all_ratios() -> Iterator[Ratio]:
    yield Ratio("generate.roce.4096", "testpmd", 0.8)
    yield Ratio("verify.roce.4096", "memcmp.4096", 0.6)
    for work in "generate", "receive", "verify":
        roce = f"{work}.roce.4096"
        names = (stream_name(work, kind, *shape) for shape in SHAPES for kind in KINDS)
        yield from (Ratio(name, roce, 0.7) for name in names if name != roce)
        yield from (two_core_ratio(f"{work}.{kind}.4096") for kind in KINDS)
    for work, peer in ("wire", "receive.roce.4096"), ("peer", "verify.roce.4096"):
        for name in f"{work}.roce.4096", f"{work}.mrc.4096":
            yield Ratio(name, peer, 0.5)
            yield two_core_ratio(name)
    yield Ratio("check", "tcpdump", 1 / 1.2)
    yield Ratio("check", "tshark", 30)
    yield Ratio("check.ten-times", "check", 0.9)
    yield Ratio("check.100000-connections", "check.10000-connections", 0.5)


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


def bench(only: str, payload: int = 4096, flows: int = 1024, cores: int = 1) -> dict[str, float]:
    """The rates of the measurements whose names start so, or none if two cores are wanting."""
    if cores > len(os.sched_getaffinity(0)):
        return {}
    options = ["--flows", str(flows)] * (flows != 1024) + ["--cores", str(cores)] * (cores != 1)
    figures = subprocess.check_output([WIREPROOF, "bench", "--json", "--duration", "100ms",
                                       "--only", only, "--payload", str(payload), *options])
    return {" ".join([figure["name"], *options]): figure["value"] for figure in json.loads(figures)}


def time_streams(work: str) -> dict[str, float]:
    rates = bench(work + ".", cores=2)
    for payload, flows in SHAPES:
        rates |= bench(work + ".", payload, flows)
    return rates


def time_transport(work: str, peer: str) -> dict[str, float]:
    return bench(peer) | bench(work + ".") | bench(work + ".", cores=2)


def time_check(folder: Path) -> dict[str, float]:
    if not (folder / "check").exists():
        for name, (frames, queue_pairs) in CAPTURES.items():
            write_capture(folder / name, frames, queue_pairs)
        os.sync()
    path, frames = folder / "check", CAPTURES["check"][0]
    rates = {"tshark": frames / seconds("tshark", "-r", path, "-T", "fields", "-e",
                                        "infiniband.bth.psn"),
             "tcpdump": frames / seconds("tcpdump", "-r", path, "udp port 1")}
    for name, (frames, _) in CAPTURES.items():
        seconds("cat", folder / name)  # into the page cache
        rates[name] = frames / seconds(WIREPROOF, "check", folder / name, "--out", folder)
    return rates


# The two rates of a ratio come from one turn of one part, since a machine's speed drifts.
PARTS: dict[str, Callable[[Path], dict[str, float]]] = {
    "testpmd": lambda _: {"testpmd": testpmd()} | bench("generate.roce"),
    "memcmp": lambda _: bench("memcmp") | bench("verify.roce"),
    "generate": lambda _: time_streams("generate"),
    "receive": lambda _: time_streams("receive"),
    "verify": lambda _: time_streams("verify"),
    "wire": lambda _: time_transport("wire", "receive.roce"),
    "peer": lambda _: time_transport("peer", "verify.roce"),
    "check": time_check}


def print_ratio(ratio: Ratio, turns: list[dict[str, float]]) -> bool:
    """Returns whether the median of these turns meets its least."""
    ratios = [turn[ratio.name] / turn[ratio.peer] for turn in turns]
    median = statistics.median(ratios)
    ours, theirs = (statistics.median(turn[name] for turn in turns) / 1e6 for name in ratio[:2])
    is_met = median >= ratio.least
    print(f"{'met' if is_met else 'MISSED':6} {ratio.name:38} {ours:6.2f} Mpps {median:6.2f} "
          f"({min(ratios):.2f} to {max(ratios):.2f}; least {ratio.least:.2f}) "
          f"times {ratio.peer} at {theirs:.3g}")
    return is_met


def main() -> int:
    parser = argparse.ArgumentParser(prog="ci/bench")
    parser.add_argument("rounds", nargs="?", type=int, default=7)
    parser.add_argument("--only", action="append", choices=PARTS, help="time only these parts")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("there must be at least one round")
    with tempfile.TemporaryDirectory() as folder:
        turns = [PARTS[part](Path(folder))
                 for _ in range(arguments.rounds) for part in arguments.only or PARTS]
    missed = 0
    for ratio in all_ratios():
        own = [turn for turn in turns if ratio.name in turn and ratio.peer in turn]
        if own:
            missed += not print_ratio(ratio, own)
        elif not arguments.only:
            print(f"MISSED {ratio.name} was not measured against {ratio.peer}")
            missed += 1
    print(f"Ratios that miss their least: {missed}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
