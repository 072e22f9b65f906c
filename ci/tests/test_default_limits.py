"""With no limit set, a correct device passes and one that would wreck a fabric fails."""

import json
import re

import pytest
import yaml
from conftest import MODEL_SUITES, ROOT, UPGRADE_IMAGE, listed

NO_DEFAULT = {"min-buffer", "min-headroom", "min-goodput", "max-small-latency", "min-dense-busbw"}


def is_limit(name):
    return name.startswith(("min-", "max-")) and name != "max-burst"


@pytest.fixture
def without_limits(tmp_path):
    def write(name):
        testbed = yaml.safe_load((ROOT / f"fixtures/testbeds/{name}.yaml").read_text())
        settings = testbed.get("settings", {})
        testbed["settings"] = {key: settings[key] for key in settings if not is_limit(key)}
        path = tmp_path / f"{name}.yaml"
        path.write_text(json.dumps(testbed))
        return path

    return write


@pytest.mark.parametrize("testbed", MODEL_SUITES)
def test_a_correct_model_passes_with_no_limit_set(run, without_limits, testbed):
    done = run(*MODEL_SUITES[testbed], testbed=without_limits(testbed), settings=UPGRADE_IMAGE)
    assert done.status == 0, done
    assert {name for case in done.cases for name in case["unset_limits"]} <= NO_DEFAULT


def test_the_manual_gives_every_default():
    rows = [line for page in ("limits.md", "mrc.md")
            for line in (ROOT / "docs" / page).read_text().splitlines()]
    for case in listed("cases"):
        for name, value in case["settings"].items():
            if not is_limit(name):
                continue
            assert (value == "") == (name in NO_DEFAULT), name
            cell = re.escape(f"`{value}`") if value else ""
            assert any(re.match(rf"\|[^|]*`{name}`[^|]*\| {cell}", row) for row in rows), name
