"""`listen`."""

from typing import Annotated

import typer

from parley_cli.base.terminal import note
from parley_cli.commands import options
from parley_cli.relay import credentials


def listen(
    service: Annotated[
        bool, typer.Option("--service", help="For service managers: log to the file only, and exit 0 if logged out.")
    ] = False,
    share: options.Share = None,
    agent: options.AgentName = None,
    no_sandbox: options.NoSandbox = False,
) -> None:
    """Run your responder in the foreground, until Ctrl-C.

    With no config.toml, it writes a starter for an agent CLI on your PATH, confined to what you share.
    """
    from parley_cli.drafting import obstacles
    from parley_cli.responder import process, reaper
    from parley_cli.setup import first_run, report

    if service and (share or agent or no_sandbox):
        raise typer.BadParameter("--service writes no config, so it takes no --share, --agent or --no-sandbox")
    reaper.fork_if_first_process()
    if not service:
        credentials.require()
        if obstacles.lacks_login(first_run.prepare(share or (), agent, confined=not no_sandbox, tell=note)):
            note(report.LOGIN_ADVICE)
    raise typer.Exit(process.run(report.summary, service=service))
