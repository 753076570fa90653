"""`listen`."""

from typing import Annotated

import typer


def listen(
    service: Annotated[
        bool, typer.Option("--service", help="For service managers: log to the file only, and exit 0 if logged out.")
    ] = False,
) -> None:
    """Run your responder in the foreground, until Ctrl-C.

    With no config.toml, it writes a starter for an agent CLI on your PATH.
    """
    from parley_cli.responder.main import run_as_service, run_in_foreground

    raise typer.Exit(run_as_service() if service else run_in_foreground())
