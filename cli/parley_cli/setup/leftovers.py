"""What Parley still has on this machine after `uninstall` or a deleted account, and the command that removes each."""

import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from parley_cli import config, service
from parley_cli.base import home, paths
from parley_cli.base.errors import Failure
from parley_cli.redaction import known_secrets
from parley_cli.relay import credentials
from parley_cli.responder import logfile

Leftover = tuple[str, str]  # what it is, and the command


def describe() -> str:
    items = (f"{what}\n  {command}" for what, command in _leftovers())
    return "\n\n".join(["This is what is left on this machine, and how to remove each part:", *items])


def _leftovers() -> Iterator[Leftover]:
    """In the order in which to remove them: the program goes last, as the others may need it."""
    folder = home.folder()
    parts = {
        "background service": service.installed(),
        "view, which is a copy of what you share": os.path.lexists(folder / "view"),
    }
    if left := [name for name, there in parts.items() if there]:
        yield f"The {', and the '.join(left)}.", "parley uninstall"
    try:
        if login := credentials.load():
            words = f"Your login as {login.name}. Add `--delete-account` to remove your account from the relay too."
            yield words, "parley logout"
    except Failure:
        yield "Your login, which cannot be read.", _rm(folder / credentials.FILE)
    if config.exists():
        yield _config()
    with suppress(OSError):
        if names := " and in ".join(sorted({file.parent.name for file in folder.glob("logins/*/*")})):
            words = f"The login that you made for Parley alone in {names}. Its provider can revoke it."
            yield words, _rm("-r", folder / "logins")
    # A folder that PARLEY_HOME names may hold the owner's own files too.
    if folder == Path.home() / ".parley" and os.path.lexists(folder):
        yield "Parley's folder, with any log.", _rm("-r", folder)
    elif logs := sorted(folder.glob(f"{logfile.path().name}*")):
        yield "The log.", _rm(*logs)
    yield _program()


def _config() -> Leftover:
    file = config.path()
    try:
        keys = known_secrets.names_in(config.load().env)
        holding = f", which holds your {', '.join(keys)}" if keys else ""
    except Failure:
        holding = ", which has a fault, and may hold a key"
    if file.is_symlink() and os.path.exists(real := paths.real(file)):  # noqa: PTH110 - Path's own can raise
        return f"Your config{holding}. It is a link, so this also removes the file that it leads to.", _rm(file, real)
    return f"Your config{holding}.", _rm(file)


def _program() -> Leftover:
    environment = Path(sys.prefix)
    for receipt, uninstall in (("uv-receipt.toml", "uv tool uninstall"), ("pipx_metadata.json", "pipx uninstall")):
        if (environment / receipt).exists():
            others = " This also removes `parley-relay` and `duma`." if (environment / "bin/duma").exists() else ""
            return f"The program itself.{others}", f"{uninstall} {shlex.quote(environment.name)}"
    name = "parley" if (environment / "bin/duma").exists() else "parley-client"
    return "The program itself.", shlex.join(["uv", "pip", "uninstall", "--python", sys.executable, name])


def _rm(*words: str | Path) -> str:
    return shlex.join(["rm", *map(str, words)])
