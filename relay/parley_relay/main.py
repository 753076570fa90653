"""The `parley-relay` command."""

import io
import logging
import sys
from pathlib import Path
from typing import Annotated

import typer
import uvloop

from parley_relay import settings
from parley_relay.base import logs
from parley_relay.base.errors import StartupError
from parley_relay.hosting import database
from parley_shared import __version__

app = typer.Typer(
    help="Host a Parley relay. Settings come from the environment, or from .env in the current folder.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Who = Annotated[str, typer.Argument(metavar="NAME_OR_ID", help="A Discord username, or a Discord user id.")]


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"parley-relay {__version__}")
        raise typer.Exit


@app.callback()
def _before_each_command(
    context: typer.Context,
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version and exit.", callback=_print_version, is_eager=True),
    ] = False,
) -> None:
    if context.invoked_subcommand != "serve":  # the others explain each failure in their own words, and keep no log
        logging.disable()
        for warning in settings.warnings():
            print(f"Warning: {warning}", file=sys.stderr)


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65_535, help="The port to listen on.")] = 8000,
) -> None:
    """Run the relay. Put a reverse proxy or a tunnel in front of it for HTTPS."""
    from parley_relay.hosting import server

    logs.configure()
    for warning in settings.warnings():
        logging.getLogger(__name__).warning(warning)
    uvloop.run(server.serve(settings.load(), host, port))


@app.command()
def setup() -> None:
    """Create the Discord app, step by step, and write .env. Safe to repeat.

    It always asks the same four things, so the answers can be piped in, one a line: the relay's address, the bot
    token, the client secret, and where friends install Parley from. An empty line keeps the current value.
    It exits with 0 only when the relay is running and every check passes.
    """
    from parley_relay.hosting.setup import run

    raise typer.Exit(run())


@app.command()
def doctor(
    cards: Annotated[
        bool, typer.Option("--cards", help="Also DM the app's owner the hardest cards, check them, and blank them.")
    ] = False,
) -> None:
    """Check the settings, the Discord app and the running relay. Changes no setting."""
    from parley_relay.hosting.doctor import run

    raise typer.Exit(run(cards=cards))


@app.command()
def migrate(source: Annotated[Path, typer.Argument(help="The SQLite file.")] = Path("parley.db")) -> None:
    """Copy a SQLite relay into the empty PostgreSQL database that PARLEY_DATABASE names.

    Stop the relay first. Everything is copied or nothing is, and the SQLite file is left as it was.
    """
    try:
        from parley_relay.hosting.migrate import run
    except ImportError:
        raise StartupError("To use PostgreSQL, install Parley with its `cluster` extra.") from None

    uvloop.run(run(source))


@app.command()
def people(as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False) -> None:
    """List the members, the guests and the banned."""
    from parley_relay.hosting.people import show

    uvloop.run(show(as_json=as_json))


@app.command()
def admit(who: Who) -> None:
    """Make someone a member. Give the id of someone who has not logged in yet."""
    from parley_relay.hosting.people import admit

    uvloop.run(admit(who))


@app.command()
def ban(who: Who) -> None:
    """End someone's asks, logins and contacts, and refuse their logins. Only their id is kept."""
    from parley_relay.hosting.people import ban

    uvloop.run(ban(who))


@app.command()
def unban(who: Who) -> None:
    """Let a banned id log in again. Their contacts do not come back."""
    from parley_relay.hosting.people import unban

    uvloop.run(unban(who))


@app.command()
def backup(file: Annotated[Path, typer.Argument(help="The file to write. It must not exist yet.")]) -> None:
    """Write a private, consistent copy of a SQLite relay's database. Safe while the relay runs."""
    database.back_up(file)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # an app's name may be in any script
    try:
        app(prog_name="parley-relay")
    except StartupError as error:
        sys.exit(str(error))
