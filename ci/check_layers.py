"""Checks that a folder includes only from itself and from the rows above it."""

import re
import sys
from pathlib import Path

ROWS = [
    ["harness/base", "harness/agents"],
    ["harness/wire", "harness/spec"],
    ["harness/results", "harness/config"],
    ["harness/ports", "harness/devices"],
    ["harness/run"],
    ["generators", "checkers", "reports"],
    ["fixtures"],
    ["engine"],
    ["suites"],
    ["cli"],
]
ROW_OF = {folder: row for row, folders in enumerate(ROWS) for folder in folders}


def folder_of(path: str) -> str:
    return next((folder for folder in ROW_OF if path.startswith(folder + "/")), "")


def breaches(path: str, text: str) -> list[str]:
    own = folder_of(path)
    if not own:
        return [f"{path}: its folder is in no row"]
    found = []
    for number, line in enumerate(text.splitlines(), 1):
        if match := re.match(r'\s*#\s*include\s*"(.*)"', line):
            other = folder_of(match[1])
            if other != own and ROW_OF.get(other, len(ROWS)) >= ROW_OF[own]:
                found.append(f"{path}:{number}: {own} may not include {match[1]}")
    return found


def main(root: Path) -> int:
    found = [
        breach
        for top in sorted({folder.split("/")[0] for folder in ROW_OF})
        for path in sorted((root / top).rglob("*"))
        if path.suffix in (".h", ".cpp")
        for breach in breaches(str(path.relative_to(root)), path.read_text())
    ]
    print("\n".join(found) or "The folders are in order.")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent))
