"""Asks another program something that Parley can do without."""

import os
import subprocess
from pathlib import Path
from subprocess import DEVNULL
from typing import Any


def output_of(command: list[str | Path], seconds: float, **options: Any) -> str:
    """Empty if the program is missing, fails or takes too long."""
    try:
        return os.fsdecode(subprocess.check_output(command, stdin=DEVNULL, stderr=DEVNULL, timeout=seconds, **options))
    except (OSError, subprocess.SubprocessError):
        return ""
