"""The `parley-relay` command."""

import sys
from typing import Annotated

import typer
import uvloop

from parley_relay import logs, server, settings
from parley_relay.errors import StartupError
from parley_shared import __version__

app = typer.Typer(
    help="Host a Parley relay. Settings come from the environment, or from .env in the current folder.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"parley-relay {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version and exit.", callback=_print_version, is_eager=True),
    ] = False,
) -> None:
    pass


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65_535, help="The port to listen on.")] = 8000,
) -> None:
    """Run the relay. Put a reverse proxy or a tunnel in front of it for HTTPS."""
    logs.configure()
    uvloop.run(server.serve(settings.load(), host, port))


def main() -> None:
    try:
        app()
    except StartupError as error:
        sys.exit(str(error))
