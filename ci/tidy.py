"""Runs clang-tidy on every source file of a build. Usage: tidy.py BUILD

Most of clang-tidy's time goes into the library headers, so files are read in batches. Files whose
private names clash go into different batches.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MOST_FILES_IN_BATCH = 24
OPTIONS = ["--quiet", f"--config-file={ROOT}/.clang-tidy", "--extra-arg=-fno-caret-diagnostics",
           # g++ checks this. Here it would count the names that other files of a batch use.
           "--extra-arg=-Wno-shadow"]
PRIVATE_PART = re.compile(r"^namespace \{$(.*?)^\}  // namespace$", re.M | re.S)
DECLARED_NAME = re.compile(r"^(?![/ #}]|TEST|template).*?(\w+)(?:\(|\{| \{| =| : |;)", re.M)


@dataclass
class Batch:
    flags: list[str]
    files: list[str] = field(default_factory=list)
    names: set[str] = field(default_factory=set)


def private_names(path: str) -> set[str]:
    parts = PRIVATE_PART.findall(Path(path).read_text())
    return {name for part in parts for name in DECLARED_NAME.findall(part)}


def plan_batches(build: Path) -> list[Batch]:
    batches: list[Batch] = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        path = entry["file"]
        if Path(path).is_relative_to(build):
            continue  # The build generated it.
        words = shlex.split(entry["command"])
        flags = words[1:words.index("-o")]
        names = private_names(path)
        batch = next((each for each in batches if each.flags == flags and not each.names & names
                      and len(each.files) < MOST_FILES_IN_BATCH), None)
        if batch is None:
            batch = Batch(flags)
            batches.append(batch)
        batch.files.append(path)
        batch.names |= names
    return sorted(batches, key=lambda each: -len(each.files))


def tidy(files: list[str], flags: list[str]) -> str:
    """Returns what clang-tidy objects to. A batch that does not compile as one is halved."""
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as source:
        source.writelines(f'#include "{path}"\n' for path in files)
        source.flush()
        done = subprocess.run(["clang-tidy", *OPTIONS, source.name, "--", *flags],
                              capture_output=True, text=True)
    if done.returncode == 0:
        return ""
    if "[clang-diagnostic-error]" not in done.stdout or len(files) == 1:
        return done.stdout + done.stderr
    half = len(files) // 2
    return tidy(files[:half], flags) + tidy(files[half:], flags)


def main(build: Path) -> int:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        objections = "".join(pool.map(lambda batch: tidy(batch.files, batch.flags),
                                      plan_batches(build)))
    print(objections, end="")
    return 1 if objections else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()))
