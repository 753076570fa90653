"""`sandbox`."""

import shlex
from typing import Annotated

import typer

from parley_cli.base.errors import Failure
from parley_cli.base.terminal import say, say_json


def sandbox(
    command: Annotated[
        list[str] | None, typer.Argument(metavar="[-- COMMAND]", help="A command to run where your agent runs.")
    ] = None,
    files: Annotated[
        bool, typer.Option("--files", help="List each shared file: shown, redacted, or left out and why.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print that list as one JSON object.")] = False,
    key: Annotated[
        bool, typer.Option("--key", help="Save your agent's API key, from a prompt or standard input.")
    ] = False,
    login: Annotated[
        bool, typer.Option("--login", help="Log your agent in for Parley alone, with its own login command.")
    ] = False,
) -> None:
    """Show what your agent can read and reach, and test that the sandbox holds.

    The exit status is 1 if your agent is not confined. To look around as your agent would: parley sandbox -- sh
    """
    import asyncio

    from parley_cli.drafting import in_its_place, shares
    from parley_cli.setup import api_key, login_command, report, sharing, starter, view_report

    if bool(command) + key + login + (files or as_json) > 1:
        raise typer.BadParameter("give only one of --files, --key, --login and a command")
    settings = starter.existing_config()
    if key:
        name = api_key.variable(settings)
        api_key.save(name, api_key.read(f"Paste your {name}, which will not show: "))
        return None
    if not settings.sandbox:
        raise Failure(report.summary(settings))
    if login:
        return login_command.log_in(settings)
    shown = view_report.build(settings)
    if command:
        status = asyncio.run(in_its_place.run_attached(settings, shown, shlex.join(command)))
        raise typer.Exit(status if status >= 0 else 128 - status)  # a signal's number, as a shell gives it
    if as_json:
        say_json({"files": [{**entry._asdict(), "path": str(entry.path)} for entry in shown.entries()]})
    elif files:
        say(view_report.listing(shown) or sharing.advice(settings))
    else:
        say(report.describe(settings, shown))
        in_its_place.check_sandbox(settings, shown)
        say("\nThe self-test passed: files, sockets, ports and processes outside the sandbox are out of reach.")
        say("`parley sandbox --files` lists each file." if settings.share else sharing.advice(settings))
        if suggestion := view_report.suggestion(shown):
            say(f"\n{suggestion}")
    shares.check_present(settings)
    return sharing.check_served(shown, settings.shared_paths)
