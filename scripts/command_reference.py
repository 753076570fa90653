"""Prints the command reference, from each program's --help.

scripts/uv run scripts/command_reference.py > docs/commands.md
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Final

PROGRAMS: Final = ("parley", "parley-relay", "parley-demo")

HEADING: Final = """\
# Commands

Generated from `--help`. To refresh it, run `scripts/uv run scripts/command_reference.py > docs/commands.md`.
"""


def help_of(program: str, *subcommand: str) -> str:
    """With a fixed width and no colour, so that the page is the same on every machine."""
    command = [str(Path(sys.executable).with_name(program)), *subcommand, "--help"]
    return subprocess.check_output(command, env={"COLUMNS": "80", "NO_COLOR": "1"}, encoding="utf-8").strip()


def sections(*command: str) -> Iterator[str]:
    text = help_of(*command)
    yield f"{'#' * (len(command) + 1)} `{' '.join(command)}`\n\n```text\n{text}\n```\n"
    for name in re.findall(r"^  (\S+)", text.partition("\nCommands:\n")[2], re.MULTILINE):
        yield from sections(*command, name)


if __name__ == "__main__":
    print(HEADING, *(section for program in PROGRAMS for section in sections(program)), sep="\n", end="")
