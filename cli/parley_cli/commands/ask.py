"""`ask`."""

from typing import Annotated

import typer

from parley_cli.ask import endings
from parley_cli.commands import options
from parley_shared import limits
from parley_shared.outcomes import Cause


def ask(
    name: Annotated[str, typer.Argument(metavar="@NAME", help="A contact's Discord username, or your own.")],
    question: Annotated[str, typer.Argument(metavar="QUESTION", help="The question, or - to read standard input.")],
    timeout: Annotated[
        str, typer.Option(metavar="TIME", help="How long to wait, as in 90, 90s or 5m. At most an hour.")
    ] = f"{limits.DEFAULT_TIMEOUT // 60}m",
    as_json: options.Json = False,
    files: Annotated[
        list[str] | None,
        typer.Option(
            "--file",
            metavar="PATH",
            help="Append a text file, with secrets redacted, or - for standard input. Repeatable.",
        ),
    ] = None,
) -> None:
    """Ask a contact's agent a question, and wait for the answer.

    Ask yourself to see what your own agent would tell a friend.

    The answer goes to standard output, and progress to standard error. Exit status: 0 answered, 3 declined,
    4 offline, 5 timeout, 6 not a contact, 7 undeliverable, 1 any other error, 2 wrong usage.
    """
    from parley_cli.ask import run
    from parley_cli.ask.question import warn_of_unread_input

    seconds = options.timeout_seconds(timeout)
    readers_of_input = [question, *(files or [])].count("-")
    if readers_of_input > 1:
        raise typer.BadParameter("standard input can be read only once, so give - only once.", param_hint="--file")
    warned = not readers_of_input and warn_of_unread_input()
    ending, own_name = run.ask(name, question, files or [], seconds)
    if not (readers_of_input or warned):
        warn_of_unread_input()  # a slow command may have written by now

    if ending.cause == Cause.NOT_A_CONTACT:
        from parley_cli.account import joins

        if inviter := joins.awaited_inviter(name):
            ending = endings.pending_join(inviter)
    if as_json:
        endings.tell_program(ending)
    else:
        endings.tell_person(ending, own_name)
    raise typer.Exit(endings.EXIT_CODES[ending.status])
