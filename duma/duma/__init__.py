"""Duma: a local inbox where your own agents ask you."""

from pathlib import Path
from typing import Final

STATIC: Final = Path(__file__).with_name("static")
