"""Prints docs/requirements.md from the catalogue. Usage: reference.py PROGRAM"""

import itertools
import json
import subprocess
import sys
from typing import Any

OPENING = """# Requirements

A broken MUST fails. A missed SHOULD warns, but one that is marked vital fails, since no operator
would ship a device that misses it. A POLICY is judged against a [limit](limits.md), and a MAY is
only observed. The last column has a case that judges the requirement, and how many others do.
`ci/reference.py` writes this page from the catalogue in `harness/spec`."""


def listed(program: str, kind: str) -> Any:
    return json.loads(subprocess.check_output([program, "list", kind, "--json"]))


def row(rule: dict[str, str], cases: list[Any]) -> str:
    judging = [case["id"] for case in cases if rule["id"] in case["requirements"]]
    where = f"`{judging[0]}`"
    where += f" +{len(judging) - 1}" if len(judging) > 1 else ""
    level = rule["level"] + (", vital" if rule["vital"] else "")
    cells = [rule["id"], level, rule["text"], rule["clause"], where]
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def main(program: str) -> None:
    print(OPENING)
    cases = listed(program, "cases")
    for name, rules in itertools.groupby(listed(program, "requirements"),
                                         lambda rule: str(rule["specification"])):
        print(f"\n## {name}\n\n| Id | Level | Requirement | Clause | Case |\n|---|---|---|---|---|")
        for rule in rules:
            print(row(rule, cases))


if __name__ == "__main__":
    main(sys.argv[1])
