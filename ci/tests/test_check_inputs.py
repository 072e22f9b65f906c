"""`check` gives the right answer for each of the reference inputs."""

import json
import re

import pytest
from conftest import FOREIGN, wireproof

FOLDER = FOREIGN.parent / "inputs"
EXPECTED = FOLDER / "expected.json"
ENTRIES = json.loads(EXPECTED.read_text()) if EXPECTED.exists() else []


@pytest.mark.skipif(not ENTRIES, reason="no reference inputs are here")
@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: " ".join(entry["args"]))
def test_a_reference_input_gets_its_answer(tmp_path, entry):
    command = entry.get("command", "check")
    out = ["--out", tmp_path] if command == "check" else []
    done = wireproof(command, *entry["args"], *out, cwd=FOLDER)
    assert done.returncode in entry["exit"], done.stdout + done.stderr
    assert re.search(entry.get("says", ""), done.stdout)
    for requirement in entry["finds"]:
        assert f"fail {requirement}:" in done.stdout
