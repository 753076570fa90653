"""The `duma` command, which is installed even when the libraries that it needs are not."""

import sys
from importlib.util import find_spec

from duma.voice import capture

_MISSING_LIBRARIES = """\
Duma needs its own libraries, which come with the `duma` extra. In a clone of the project, run:

    pip install '.[duma]'

or, if you installed with uv, `uv tool install --force '.[duma]'`. For a window on Linux, use
'.[duma-gtk]' instead. Install by path or git URL: `parley` on PyPI is another project."""


def main() -> None:
    if not all(map(find_spec, ["mcp", "sounddevice"])):
        sys.exit(_MISSING_LIBRARIES)

    if sys.argv[1:] == [capture.FLAG]:
        capture.capture()  # Ahead of the slow imports: someone is about to speak.
    else:
        from duma.cli import run

        run()
