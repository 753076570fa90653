"""How to run this same Duma again."""

import sys
from pathlib import Path
from typing import Final

FROZEN: Final[bool] = getattr(sys, "frozen", False)


def own_command() -> list[str]:
    """By its full path, because a desktop app does not have the shell's PATH."""
    if FROZEN:
        return [sys.executable]
    script = Path(sys.executable).with_name("duma")
    return [str(script)] if script.is_file() else [sys.executable, "-P", "-m", "duma"]
