"""Synthetic output of the benchmarks. Run with a folder, it writes the fuzzer's first inputs."""

import json
import re
import sys
from itertools import chain, zip_longest
from pathlib import Path

RANKS = "".join(f"#  Rank  {n} Group  0 Pid  {n} on  h device  0 [0x1] GPU\n" for n in range(4))
NCCL = f"""# Collective test starting: all_reduce_perf
# nThread 1 nGpus 1 minBytes 8 maxBytes 8 step: 2(factor) warmup iters: 1 iters: 20 validation: 1
{RANKS}#                                        out-of-place                       in-place
#   size    count   type  redop  root   time  algbw  busbw #wrong   time  algbw  busbw #wrong
 1000000   250000  float    sum    -1  100.0  10.00  15.00      0  100.0  10.00  15.00      0
 4000000  1000000  float    sum    -1  200.0  20.00  30.00      0  250.0  16.00  24.00      0
# Out of bounds values : 0 OK
# Avg bus bandwidth    : 21
"""
HCCL = """data_size(Bytes): | aveg_time(us): | alg_bandwidth(GB/s): | check_result:
1073741824 | 10442.38 | 102.82543 | success
"""
NCCL_JSON = json.dumps({
    "args": ["./all_reduce_perf"], "nccl_version": 22809,
    "config": {"nthreads": 2, "ngpus": 2, "devices": [{"rank": 0, "group": 0}]},
    "results": [{"size": 4000000,
                 "in_place": {"time": 200, "alg_bw": 20, "bus_bw": 30, "nwrong": 0}}],
    "out_of_bounds": {"count": 0, "okay": "true"},
    "average_bus_bandwidth": {"bandwidth": 30, "okay": "unchecked"}, "errors": [""]})
RCCL_RECORDS = [
    json.dumps({"numCycle": 0, "name": "AllReduce", "ranks": 2, "gpusPerRank": 2, "size": size,
                "inPlace": place, "time": size / 20000, "algBw": 20, "busBw": 30, "wrong": "0"})
    for size in (1000000, 4000000) for place in (0, 1)]
RCCL_JSON = "[\n" + ",\n".join(RCCL_RECORDS) + "\n]\n"
RCCL_LINES = "\n".join(RCCL_RECORDS) + "\n"

RULE = "-" * 40 + "\n"
HEADER = " #bytes #iterations BW peak[Gb/sec] BW average[Gb/sec] MsgRate[Mpps]\n"
BANNER = RULE + " RDMA_Write BW Test\n"
BANDWIDTH = BANNER + HEADER + " 65536 5000 390.00 389.00 0.741959\n"
LATENCY = (RULE + " Send Latency Test\n #bytes #iterations t_min[usec] t_max[usec] t_typical[usec]"
           " t_avg[usec] t_stdev[usec] 99% percentile[usec] 99.9% percentile[usec]\n"
           " 2 1000 1.80 9.00 1.90 1.95 0.10 2.50 8.00\n" + RULE)
PERFTEST_JSON = ('{\n"test_info": {\n"test": "RDMA_Write_BW_Test"\n},\n"results": {\n'
                 '"MsgSize": 65536,\n"BW_average": 389.00,\n"MsgRate": 0.741959\n}\n}\n')


def perftest_row(gigabits, size=65536):
    return f" {size} 5000 0.00 {gigabits:.2f} {gigabits * 125 / size:.6f}\n"


ENDLESS = BANNER + HEADER + perftest_row(389) + perftest_row(388)
BOTH_WAYS = BANNER.replace("BW", "Bidirectional BW") + HEADER


def report_both(local, remote):
    return BOTH_WAYS + perftest_row(local + remote) + RULE + "".join(
        f"\n {side} results: \n{RULE}{HEADER}{perftest_row(rate)}{RULE}"
        for side, rate in (("Local", local), ("Remote", remote)))


def hccl_sweep(mebibytes, most, unit=1e9):
    """Returns a run at 100 GB/s, which it prints in `unit` bytes a second."""
    sizes = [size << 20 for size in mebibytes]
    return (f"the minbytes is {sizes[0]}, maxbytes is {most << 20}, iters is 20\n"
            + HCCL.splitlines(keepends=True)[0]
            + "".join(f"{size} | {size / 1e5:.2f} | {1e11 / unit:.5f} | success\n"
                      for size in sizes))


def tagged(tag, text):
    """Puts `tag` before each line, with a number that counts the lines in place of its {}."""
    return "".join(tag.format(number) + line
                   for number, line in enumerate(text.splitlines(keepends=True), 10))


def interleaved(tag, *texts):
    """Mixes the lines of several hosts, whose numbers take the place of HOST in `tag`."""
    lines = [tagged(re.sub("HOST", str(host), tag), text).splitlines(keepends=True)
             for host, text in enumerate(texts)]
    return "".join(chain.from_iterable(zip_longest(*lines, fillvalue="")))


if __name__ == "__main__":
    for index, seed in enumerate([
            NCCL, NCCL_JSON, RCCL_JSON, RCCL_LINES, hccl_sweep([1, 2, 4], 6, 2**30), LATENCY,
            PERFTEST_JSON, ENDLESS + "^C\n", report_both(380, 370) + "VALIDATION: FAILED\n",
            NCCL.replace("#wrong", "error").replace("root", "") + "Killed\n",
            interleaved("03:04:{} \x1b[1m[1,HOST]<stdout>:", NCCL, BANDWIDTH + RULE, HCCL)]):
        Path(sys.argv[1], f"seed{index}").write_text(seed)
