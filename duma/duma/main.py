"""The `duma` command, which is installed even when the libraries that it needs are not."""

import sys
from importlib.util import find_spec

from duma.executable import FROZEN
from duma.voice import capture, recognize

_MISSING_LIBRARIES = """\
Duma needs its own libraries, which come with the `duma` extra. In a clone of the project, run:

    pip install '.[duma]'

or, if you installed with uv, `uv tool install --force '.[duma]'`. For a window on Linux, use
'.[duma-gtk]' instead. Install by path or git URL: `parley` on PyPI is another project."""


def main() -> None:
    if not all(map(find_spec, ["mcp", "sounddevice"])):
        sys.exit(_MISSING_LIBRARIES)

    if FROZEN:
        from multiprocessing import freeze_support

        freeze_support()  # On macOS, the speech libraries' progress bars start a helper by running this program.

    if sys.argv[1:] == [capture.FLAG]:
        capture.capture()  # Ahead of the slow imports: someone is about to speak.
    elif sys.argv[1:2] == [recognize.FLAG]:
        recognize.recognize(*sys.argv[2:])
    else:
        from duma.cli import run

        run()
