"""`install`, `uninstall`, `status`, `logs` and `doctor`."""

from typing import Annotated

import typer

from parley_cli.base.terminal import end_line, note, say, say_json
from parley_cli.commands import options


def install(
    share: options.Share = None, agent: options.AgentName = None, no_sandbox: options.NoSandbox = False
) -> None:
    """Keep your responder running in the background.

    It becomes a launchd agent on macOS, or a systemd user unit on Linux. With no config.toml, this writes a starter
    for an agent CLI on your PATH, confined to what you share. Run it again after you upgrade Parley, log in again or
    change your PATH.
    """
    from parley_cli.setup import installing

    installing.install(share or (), agent, confined=not no_sandbox)


def uninstall() -> None:
    """Stop the background responder, and remove its service.

    The view of your shares is deleted. Your login, config and log stay, and it says how to remove each.
    """
    from parley_cli import service
    from parley_cli.drafting import confinement
    from parley_cli.setup import leftovers

    service.uninstall()
    confinement.remove_view()
    say(f"\n{leftovers.describe()}")


def status(as_json: options.Json = False) -> None:
    """Show whether your responder is running and online.

    It says when the relay has offered a newer client, or a responder runs another version. It uses no network, and the
    exit status is 0 either way.
    """
    from parley_cli.setup.status import Status

    if as_json:
        say_json(Status().for_json())
    else:
        say(Status().in_words())


def logs(
    follow: Annotated[bool, typer.Option("-f", "--follow", help="Keep printing new lines, until Ctrl-C.")] = False,
    lines: Annotated[int, typer.Option("-n", "--lines", metavar="N", min=0, help="How many lines to show.")] = 50,
) -> None:
    """Show the end of your responder's log."""
    from parley_cli.responder import logfile

    if not any(logfile.tail(1)):
        note("The log is empty. `parley install` or `parley listen` starts a responder.")
    try:
        for line in logfile.tail(lines, follow=follow):
            say(line)
    except KeyboardInterrupt:
        end_line()


def doctor() -> None:
    """Check your login, relay, DMs, config, sandbox and agent.

    It sends you a test DM, and runs your agent once on a fixed question, whose reply goes nowhere. Each failure
    comes with a remedy, and makes the exit status 1.
    """
    from parley_cli.setup.doctor import examine

    failed = False
    for finding in examine():
        say(str(finding))
        failed |= finding.failed
    raise typer.Exit(1 if failed else 0)
