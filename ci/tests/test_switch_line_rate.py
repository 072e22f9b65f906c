"""ECN, PFC and trimming at a port's own speed, with a tester's clock that is 10 µs uncertain."""

import pytest
from conftest import ROOT, listed, wireproof

MODEL = (ROOT / "fixtures/testbeds/model-switch.yaml").read_text()
NICS = (ROOT / "fixtures/testbeds/model-roce.yaml").read_text()
SUITES = ("switch/ecn", "switch/pfc", "switch/link-pause", "switch/trim")
CASES = [case for case in listed("cases") if case["id"].startswith(SUITES)]
RULES = {rule for case in CASES for rule in case["requirements"]}
OPTIONAL = {rule["id"] for rule in listed("requirements") if rule["level"] == "MAY"}
# The last two break an IPv4 checksum where no ECN case looks.
DEFECTS = [defect for defect in listed("defects")
           if defect["testbed"] == "model-switch" and defect["requirements"][0] in RULES
           and defect["id"] not in ("headend-loses-carry", "decap-loses-carry")]
FAST = "lab.speed=400Gb/s"
# The model's ports then really hide as much as their timestamp-error admits.
HIDDEN_DELAY = "model.port-delay=10us"


def written(folder, text, old, new):
    assert old in text
    (folder / "testbed.yaml").write_text(text.replace(old, new))
    return folder / "testbed.yaml"


def figure_of(done, name):
    return next(case["metrics"][name] for case in done.cases if name in case["metrics"])


def assert_measures(done, name, truth, within):
    figure = figure_of(done, name)
    assert abs(figure["value"] - truth) <= figure["uncertainty"] <= within * truth


@pytest.mark.parametrize("gigabits", [400, 800])
def test_a_correct_switch_passes_and_is_measured(run, gigabits):
    assert "timestamp-error: 10us" in MODEL
    done = run(*SUITES, testbed="model-switch", settings=[f"lab.speed={gigabits}Gb/s"])
    assert {finding["verdict"] for case in done.cases for finding in case["findings"]} == {"pass"}
    assert done.status == 0 and "was repeated" not in done.output
    assert_measures(done, "pause-time", 65535 * 512 / gigabits / 1e9, 0.02)
    assert_measures(done, "buffer-depth", 256 * 1024, 0.04)
    assert_measures(done, "headroom", 128 * 1024, 0.15)


@pytest.mark.parametrize("gigabits", [400, 800])
@pytest.mark.parametrize("defect", DEFECTS, ids=lambda defect: defect["id"])
def test_each_defect_is_caught(run, defect, gigabits):
    [rule] = defect["requirements"]
    verdicts = set()
    for case in (case["id"] for case in CASES if rule in case["requirements"]):
        verdicts |= run(case, "--defect", defect["id"], testbed="model-switch",
                        settings=[f"lab.speed={gigabits}Gb/s"]).verdicts(rule)
        if verdicts - {"pass", "inconclusive"}:
            break
    assert verdicts & ({"skip"} if rule in OPTIONAL else {"warn", "fail"})


def test_the_shaper_is_a_choice(run):
    def configuration(*options):
        return wireproof("configuration", "switch/ecn/incast", "--testbed", "model-switch",
                         *options).stdout

    assert "Shape" not in configuration()
    assert "Shape port3 to 100 Mb/s" in configuration("--set", "bottleneck-rate=100Mb/s")
    done = run(*SUITES, testbed="model-switch", settings=["bottleneck-rate=100Mb/s"])
    assert {case["verdict"] for case in done.cases} == {"pass"}


def test_a_delay_that_the_port_hides_blames_no_switch(run):
    done = run("switch/ecn", "switch/trim", "switch/pfc/lossless", "switch/pfc/pause-time",
               "switch/pfc/headroom", testbed="model-switch", settings=[FAST, HIDDEN_DELAY])
    verdicts = {case["id"]: case["verdict"] for case in done.cases}
    assert set(verdicts.values()) == {"pass", "inconclusive"}
    assert verdicts["switch/pfc/pause-time"] == verdicts["switch/pfc/headroom"] == "pass"
    # This tester needs more headroom than a NIC does, and the model has only enough for a NIC.
    assert verdicts["switch/pfc/lossless"] == "inconclusive"
    assert "before it obeyed a pause" in done.output
    assert_measures(done, "pause-time", 65535 * 512 / 400e9, 0.02)
    assert_measures(done, "buffer-depth", 256 * 1024, 0.04)
    assert_measures(done, "headroom", 128 * 1024, 0.15)


def test_such_a_port_decides_on_a_switch_with_deep_queues(run):
    done = run("switch/ecn/marking-curve", "switch/pfc/lossless", testbed="model-switch",
               settings=[FAST, HIDDEN_DELAY, "model.queue-size=8MiB", "model.headroom=1MiB",
                         "marking-low=1MiB", "marking-high=4MiB"])
    assert done.status == 0


@pytest.mark.parametrize("delay, verdict", [("2us", "pass"), ("3us", "fail")])
def test_a_tester_that_obeys_late_finds_the_headroom(run, delay, verdict):
    """The model's 128 KiB last for 2.6 µs at 400 Gb/s."""
    done = run("switch/pfc/lossless", testbed="model-switch",
               settings=[FAST, f"pause-delay={delay}"])
    assert done.case["verdict"] == verdict
    assert verdict == "pass" or "from one that stops 3 µs late" in done.output


def test_ports_that_cannot_congest_a_faster_one_say_so(run):
    done = run("switch/ecn/incast", testbed="model-speeds",
               settings=["lab.host1-speed=1Gb/s", "lab.host3-speed=4Gb/s"])
    assert done.status == 3 and "too slow to congest host3 at 4 Gb/s" in done.case["reason"]


def test_no_depth_is_read_from_an_order_that_shows_none(run, tmp_path):
    spread = written(tmp_path, MODEL, "name: host3\n", "name: host3\n    queues: 2\n")
    assert "give host3 one queue" in run("switch/ecn/buffer-depth", testbed=spread).case["reason"]
    done = run("switch/ecn/buffer-depth", "--defect", "one-queue", testbed="model-switch")
    assert done.status == 3 and "no packet of control-dscp overtook" in done.case["reason"]


@pytest.mark.parametrize("defect, status", [((), 0), (("--defect", "fixed-class-shares"), 1)])
def test_a_bystander_of_marks_is_judged_on_fast_nics(run, tmp_path, defect, status):
    testbed = written(tmp_path, NICS, "speed: 10Gb/s", "speed: 400Gb/s")
    assert run("roce/pair/bystander-of-marks", *defect, testbed=testbed).status == status


def test_tunnelled_roce_in_a_lossy_queue_fails_beside_a_plain_load(run):
    done = run("srv6/roce-pauses", "--defect", "decap-makes-roce-lossy", testbed="model-switch")
    assert done.status == 1 and "it went on while plain RoCE of its class was paused" in done.output


def test_marks_that_only_an_incast_is_deep_enough_for_fail(run):
    """The model pauses a port at 160 KiB, so two ports fill its queue to twice that."""
    done = run("switch/ecn/before-pause", testbed="model-switch",
               settings=["marking-low=200KiB", "marking-high=240KiB"])
    assert done.status == 1 and "before the first pause to a single source" in done.output


@pytest.mark.parametrize("seed", "1234")
def test_a_gentle_curve_does_not_fail_by_chance(run, seed):
    gentle = [FAST, "marking-low=20KiB", "marking-high=200KiB", "marking-probability=1%"]
    case = ("switch/ecn/before-pause", "--seed", seed)
    assert run(*case, testbed="model-switch", settings=gentle).status == 0
    broken = run(*case, "--defect", "marking-never-on", testbed="model-switch", settings=gentle)
    assert broken.status == 1


def test_a_delay_that_all_classes_share_is_not_time_in_the_queue(run):
    done = run("switch/trim/other-classes", testbed="model-switch",
               settings=["lab.speed=100Gb/s", "model.port-delay=20us"])
    assert done.status == 0
