"""`listen`."""

from typing import Annotated

import typer

from parley_cli.commands import options


def listen(
    service: Annotated[
        bool, typer.Option("--service", help="For service managers: log to the file only, and exit 0 if logged out.")
    ] = False,
    share: options.Share = None,
    no_sandbox: options.NoSandbox = False,
) -> None:
    """Run your responder in the foreground, until Ctrl-C.

    With no config.toml, it writes a starter for an agent CLI on your PATH, confined to what you share.
    """
    from parley_cli.responder.main import run_as_service, run_in_foreground

    if service and (share or no_sandbox):
        raise typer.BadParameter("--service writes no config, so it takes neither --share nor --no-sandbox")
    raise typer.Exit(run_as_service() if service else run_in_foreground(share or (), confined=not no_sandbox))
