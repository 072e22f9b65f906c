"""`check` on the output of nccl-tests, hccl_test and perftest. These logs are synthetic."""

import json
import re

import pytest
from conftest import FOREIGN, needs_foreign, wireproof

LOGS = FOREIGN.parent / "logs"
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
LIMIT = "min-busbw=10GB/s"
HCCL = """data_size(Bytes): | aveg_time(us): | alg_bandwidth(GB/s): | check_result:
1073741824 | 10442.38 | 102.82543 | success
"""


@pytest.fixture
def judge(check, tmp_path):
    def on(text, *settings, options=()):
        (tmp_path / "run.log").write_bytes(text.encode())
        return check(tmp_path / "run.log", *options,
                     *[word for setting in settings for word in ("--set", setting)])
    return on


def figures(case):
    return {name: metric["value"] for name, metric in case["metrics"].items()}


@needs_foreign
@pytest.mark.parametrize("name, factor, rows, size, halves, average, validated", [
    ("nccl_old_allreduce_8gpu", 1.75, 34, 8589934592, (235.26, 235.03), 68.4048, "skip"),
    ("nccl_old_alltoall_8gpu", 0.875, 34, 8589934592, (224.31, 226.16), 58.6481, "skip"),
    ("nccl_old_broadcast_8gpu", 1, 34, 8589934592, (232.81, 234.70), 64.8653, "skip"),
    ("nccl_2.17_allgather_2node", 0.875, 23, 17179869184, (357.13, 373.54), 146.047, "pass")])
def test_published_collectives(check, name, factor, rows, size, halves, average, validated):
    done = check(LOGS / f"{name}.log", "--set", "min-busbw=200GB/s")
    found = figures(done.case)
    assert [found[key] for key in ("ranks", "factor", "rows", "size", "busbw-out-of-place",
                                   "busbw-in-place", "average-busbw")] == [
        8, factor, rows, size, *halves, average]
    assert (done.status, done.verdicts("COL-01")) == (0, {validated})
    assert "allgather" not in name or found["peak-busbw"] == 378.90


@needs_foreign
@pytest.mark.parametrize("name, rows, size, rate, mtu", [
    ("perftest_write_bw_all_sizes_interleaved.log", 23, 8388608, 194.96, 4096),
    ("perftest_write_bw.json", 1, 65536, 18.70, 1024)])
def test_published_perftests(check, name, rows, size, rate, mtu):
    done = check(LOGS / name, "--set", "min-bandwidth=90%", "--set", "line-rate=200Gb/s")
    found = figures(done.case)
    assert (found["rows"], found["size"], round(found["bandwidth"], 2), found["mtu"]) == (
        rows, size, rate, mtu)
    assert done.status == (0 if rate > 180 else 1)


@pytest.mark.parametrize("saved", [
    lambda text: text.replace("\n", "\r\n"),
    lambda text: "\ufeff" + text.replace("#", ""),
    lambda text: re.sub("(?m)^(?=.)", "[1,0]<stdout>:", text),
    lambda text: re.sub("(?m)^(?=.)", " 0: ", text),
    lambda text: re.sub("(?m)^(?=.)", "2026-01-02T03:04:05.678Z \x1b[0m", text),
    lambda text: text.replace("-1  200.0", "-1host:1:2 [0] NCCL INFO Channel 00 : 0 1\n  200.0"),
    lambda text: text.replace("     0\n", "     0  2026-01-02 03:04:05\n")])
def test_a_log_is_read_however_it_was_saved(judge, saved):
    done = judge(saved(NCCL), LIMIT)
    assert (done.status, done.case["id"]) == (0, "log/all_reduce")
    assert figures(done.case) == figures(judge(NCCL).case)


@pytest.mark.parametrize("old, new, status", [
    ("24.00      0", "24.00      3", 1), (": 0 OK", ": 2 FAILED", 1), ("30.00", "36.00", 3),
    ("# Avg bus bandwidth    : 21\n", "", 3), ("  250.0  16.00  24.00      0", "", 3)])
def test_wrong_elements_fail_and_a_run_that_died_or_changed_never_passes(judge, old, new, status):
    assert judge(NCCL.replace(old, new), LIMIT).status == status


def test_several_runs_are_several_cases(judge):
    done = judge(NCCL + NCCL[:NCCL.index(" 4000000")] + NCCL + NCCL[:NCCL.index("#  Rank")],
                 LIMIT)
    assert [case["verdict"] for case in done.cases] == ["pass", "inconclusive"] * 2


@pytest.mark.parametrize("limits, status", [
    (["min-busbw=24GB/s"], 0), (["min-busbw=25GB/s"], 1), (["min-busbw=200Gb/s"], 1),
    (["min-busbw=40%", "line-rate=400Gb/s"], 0), (["min-busbw=40%"], 3)])
def test_the_limit_holds_the_slower_half_at_the_largest_size(judge, limits, status):
    assert judge(NCCL, *limits).status == status


def test_a_slower_run_fails_against_its_baseline(judge, tmp_path):
    judge(NCCL)
    (tmp_path / "out").rename(tmp_path / "before")
    slower = NCCL.replace("250.0  16.00  24.00", "500.0   8.00  12.00").replace(": 21", ": 18")
    assert judge(slower, options=["--baseline", tmp_path / "before"]).status == 1
    assert judge(NCCL, LIMIT, options=["--baseline", tmp_path / "before"]).status == 0


def test_hccl_needs_the_collective_and_the_ranks(judge):
    done = judge(HCCL, "collective=all_reduce", "ranks=8", "min-busbw=170GB/s")
    assert (done.status, round(figures(done.case)["busbw"], 2)) == (0, 179.94)
    assert judge(HCCL, "min-busbw=170GB/s").status == 3
    assert judge(HCCL.replace("success", "failed")).status == 1
    assert judge(HCCL + "2147483648 | 2088").status == 3


def test_nccl_json_is_read_without_its_environment(judge):
    half = {"time": 200.0, "alg_bw": 20.0, "bus_bw": 30.0, "nwrong": None}
    done = judge(json.dumps({
        "args": ["./build/all_reduce_perf"], "env": ["TOKEN=hunter2"], "nccl_version": 22809,
        "config": {"devices": [{"rank": n} for n in range(4)]},
        "results": [{"size": 4000000, "out_of_place": None, "in_place": half}],
        "out_of_bounds": {"count": 0}, "average_bus_bandwidith": {"bandwidith": 30},
        "errors": [""]}), LIMIT)
    assert (done.status, figures(done.case)["busbw"], done.case["id"]) == (0, 30, "log/all_reduce")
    assert "hunter2" not in (done.folder / "results.json").read_text()


def test_perftest_latency_and_its_invalid_json(judge):
    table = ("  RDMA_Read Latency Test\n"
             " #bytes #iterations t_min[usec] t_max[usec] t_typical[usec]\n"
             " 2 1000 1.80 9.00 1.90 1.95 0.10 2.50 8.00\n" + "-" * 40 + "\n")
    assert [judge(table, f"max-latency={us}us").status for us in (2, 3)] == [1, 0]
    done = judge('{"test_info": {test: "RDMA_Write_BW_Test",},\n"results": {"MsgSize": 65536, '
                 '"BW_peak": 0, "BW_average": 92.5, "MsgRate": 0.176430,}}')
    assert figures(done.case)["bandwidth"] == 92.5


def test_other_text_is_refused(tmp_path):
    (tmp_path / "notes.txt").write_text("These are somebody's notes, and no benchmark.\n")
    done = wireproof("check", tmp_path / "notes.txt", cwd=tmp_path)
    assert done.returncode == 2 and "it is no capture" in done.stderr


BANDWIDTH = ("-" * 40 + "\n RDMA_Write BW Test\n"
             " #bytes #iterations BW peak[Gb/sec] BW average[Gb/sec] MsgRate[Mpps]\n"
             " 65536 5000 390.00 389.00 0.741959\n")
RULE = "-" * 40 + "\n"


@pytest.mark.parametrize("text, status", [
    (BANDWIDTH + RULE + BANDWIDTH + RULE, 0),
    (BANDWIDTH + BANDWIDTH + RULE, 3),
    (BANDWIDTH + " Failed to complete run_iter_bw\n" + RULE + BANDWIDTH + RULE, 3),
    (BANDWIDTH + RULE + " 65536 5000 390.00 100.00 0.190735\n" + RULE, 1),
    (BANDWIDTH.replace("BW Test", "Bidirectional BW Test") + RULE, 1),
    (NCCL + BANDWIDTH + RULE, 3),
], ids=["twice", "cut", "failed", "slower-later", "both-ways", "limit-of-another-tool"])
def test_no_part_of_a_perftest_log_hides_behind_another(judge, text, status):
    assert judge(text, "min-bandwidth=360Gb/s").status == status


def test_what_follows_a_good_run_still_counts(judge):
    assert judge(NCCL + "h: Test NCCL failure common.cu:958 'unhandled error'\n", LIMIT).status == 3
    assert judge(HCCL + "2147483648 | 20884.7 | 102.8257 | failed [INFO] HCCL x\n").status == 1
