"""Writes the man page from the program's own help. Usage: man_page.py PROGRAM OUTPUT"""

import re
import subprocess
import sys
from pathlib import Path

OPENING = r""".TH WIREPROOF 1 "" "{version}"
.SH NAME
wireproof \- conformance tests for AI fabrics
.SH SYNOPSIS
.B wireproof
.I COMMAND
.RI [ OPTIONS ]
.SH DESCRIPTION
wireproof tells whether a switch or NIC firmware may go into an AI fabric.
It sends RoCEv2, MRC, Portals 4 and SRv6 traffic, injects faults, and judges what comes back.
.SH COMMANDS
"""
CLOSING = r""".SH EXIT STATUS
.IP 0
Something was judged, and all of it passed.
.IP 1
A device or the gate failed.
.IP 2
Bad usage or a bad input file.
.IP 3
The tester cannot tell, broke, or judged nothing.
.SH EXAMPLES
.EX
wireproof run fabric \-\-testbed linux\-fabric
wireproof init my\-lab.yaml
wireproof check trace.pcap
.EE
.SH SEE ALSO
The manual starts at
.IR /usr/share/wireproof/README.md ,
or the same below another prefix.
"""


def output_of(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def roff(text: str) -> str:
    return "\\&" + text.replace("\\", "\\e").replace("-", "\\-")


def entries(help_text: str, headings: str) -> list[tuple[str, str]]:
    """The terms below some headings of a help text, each with its meaning."""
    blocks = re.findall(rf"^(?:{headings}):\n((?: .*\n)+)", help_text, re.MULTILINE)
    joined = re.sub(r"\n {8,}", "  ", "".join(blocks))
    pairs = [re.split(r" {2,}|(?<=^.{27}) (?=[A-Z][a-z ])", line.strip() + "  ", maxsplit=1)
             for line in joined.splitlines()]
    return [(term, meaning.strip()) for term, meaning in pairs if "--help" not in term]


def describe(program: str, *words: str) -> str:
    help_text = output_of(program, *words, "--help")
    if below := entries(help_text, "Subcommands"):
        return "".join(describe(program, *words, name) for name, _ in below)
    purpose, usage = help_text.splitlines()[:2]
    page = f".SS {roff(usage.removeprefix('Usage: '))}\n{roff(purpose)}.\n"
    for term, meaning in entries(help_text, "Positionals|Options"):
        page += f".TP\n.B {roff(term)}\n{roff(meaning)}\n"
    return page


if __name__ == "__main__":
    opening = OPENING.format(version=output_of(sys.argv[1], "--version").strip())
    Path(sys.argv[2]).write_text(opening + describe(sys.argv[1]) + CLOSING)
