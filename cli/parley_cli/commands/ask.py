"""`ask`."""

import asyncio
import re
import signal
import sys
from typing import Annotated

import typer

from parley_cli import credentials, endings, environment
from parley_cli.commands import options
from parley_cli.errors import Failure
from parley_shared import limits, wire
from parley_shared.outcomes import Cause

_DURATION = re.compile(r"(\d+(?:\.\d+)?)\s*([smh]?)")
_SECONDS_IN = {"": 1, "s": 1, "m": 60, "h": 3_600}


def ask(
    name: Annotated[str, typer.Argument(metavar="@NAME", help="A contact's Discord username, or your own.")],
    question: Annotated[str, typer.Argument(metavar="QUESTION", help="The question, or - to read standard input.")],
    timeout: Annotated[
        str, typer.Option(metavar="TIME", help="How long to wait, as in 90, 90s or 5m. At most an hour.")
    ] = f"{limits.DEFAULT_TIMEOUT // 60}m",
    as_json: options.Json = False,
) -> None:
    """Ask a contact's agent a question, and wait for the answer.

    Ask yourself to see what your own agent would tell a friend.

    The answer goes to standard output, and progress to standard error. Exit status: 0 answered, 3 declined,
    4 offline, 5 timeout, 6 not a contact, 7 undeliverable, 1 any other error, 2 wrong usage.
    """
    seconds = _parse_timeout(timeout)
    own_name = None
    try:
        if environment.inside_handler():
            raise Failure("A handler may not ask: its words would leave without Approve.", Cause.INSIDE_HANDLER)
        login = credentials.require()
        own_name = login.name
        if not limits.SHORTEST_TIMEOUT <= seconds <= limits.LONGEST_TIMEOUT:
            raise Failure("The limits for --timeout are 1 second and 1 hour.", Cause.OVER_LIMIT)
        if not name.isprintable() or len(name) > 100:
            raise Failure("No username looks like that.", Cause.NOT_A_CONTACT)
        ending = asyncio.run(_wait_for_ending(login, name, _read_question(question), seconds))
    except Failure as failure:
        ending = wire.Ended.because(Cause(failure.cause), detail=str(failure))
    except KeyboardInterrupt:
        ending = wire.Ended.because(Cause.CANCELLED)
    if as_json:
        endings.tell_program(ending)
    else:
        endings.tell_person(ending, own_name)
    raise typer.Exit(endings.EXIT_CODES[ending.status])


def _parse_timeout(text: str) -> float:
    if match := _DURATION.fullmatch(text.strip().lower()):
        return float(match[1]) * _SECONDS_IN[match[2]]
    raise typer.BadParameter("write it as 90, 90s or 5m.", param_hint="--timeout")


def _read_question(argument: str) -> str:
    too_long = Failure(
        f"The limit for a question is {limits.QUESTION_LENGTH:,} characters. Shorten it.", Cause.OVER_LIMIT
    )
    try:
        if argument == "-":
            data = sys.stdin.buffer.read(limits.BODY_BYTES) if sys.stdin else b""
            if len(data) == limits.BODY_BYTES:
                raise too_long
            question = data.decode("utf-8-sig").replace("\r\n", "\n").rstrip("\n")
        else:
            question = argument.encode(errors="surrogateescape").decode()
    except UnicodeError:
        raise Failure("The question is not UTF-8 text. Convert it, and ask again.", Cause.BAD_QUESTION) from None
    if len(question) > limits.QUESTION_LENGTH:
        raise too_long
    return question


async def _wait_for_ending(login: credentials.Credentials, name: str, question: str, seconds: float) -> wire.Ended:
    from parley_cli.asking import Asking
    from parley_cli.progress import Progress

    progress = Progress(seconds, own_name=login.name)
    asking = Asking(login, name, question, seconds, environment.timing(), progress.reached)
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if stop is not signal.SIGHUP or signal.getsignal(stop) is not signal.SIG_IGN:  # respects nohup
            asyncio.get_running_loop().add_signal_handler(stop, asking.cancel)
    showing = asyncio.create_task(progress.show())
    try:
        return await asking.ending()
    finally:
        showing.cancel()
