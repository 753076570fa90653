"""The `parley-demo` command."""

import asyncio
import signal
import sys
from collections.abc import Coroutine
from typing import Annotated, Any, Final

import aiohttp
import typer

from mockdiscord.demo import setup, walkthrough
from mockdiscord.demo.processes import DemoFailure
from mockdiscord.demo.terminal import inert, say
from mockdiscord.errors import ControlError

FIRST_QUESTION: Final = "How do you check out a GitHub pull request?"
_STOP_SIGNALS: Final = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _not_blank(value: str | None) -> str | None:
    if value is not None and not value.strip():
        raise typer.BadParameter("it is empty. Give some text, or leave the option out.")
    return value


@app.command()
def demo(
    auto: Annotated[
        bool, typer.Option("--auto", help="Press the buttons for you. Exits 0 only if the answer arrives.")
    ] = False,
    question: Annotated[
        str, typer.Option(metavar="TEXT", help="The first question.", callback=_not_blank)
    ] = FIRST_QUESTION,
    handler: Annotated[
        str | None,
        typer.Option(
            metavar="CMD",
            help="A real agent in place of the sample one. It runs as you, not confined, in a folder of sample "
            "dotfiles, and reads its prompt on standard input.",
            callback=_not_blank,
        ),
    ] = None,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Print the address of the mock's page, but do not open it.")
    ] = False,
) -> None:
    """Try Parley on this machine, with two made-up people and a mock Discord.

    The relay, the responder and the commands are the real ones. They run in a temporary folder, and touch neither
    Discord nor your own Parley login. The sample agent runs in the sandbox, if this machine has one, and a second
    question goes for a made-up key.
    """

    async def run() -> int:
        async with setup.running(handler) as started:
            if auto:
                return 0 if await walkthrough.run_automatically(started, question) else 1
            await walkthrough.run_interactively(started, question, browser=not no_browser)
            return 0

    raise typer.Exit(asyncio.run(_until_signalled(run())))


async def _until_signalled(work: Coroutine[Any, Any, int]) -> int:
    """The work's exit status, or a shell's for the signal that stopped it."""
    task = asyncio.create_task(work)
    received: list[int] = []

    def stop(number: int) -> None:
        if not received:  # a second Ctrl-C must not cut the cleaning up short
            task.cancel()
        received.append(number)

    for number in _STOP_SIGNALS:
        asyncio.get_running_loop().add_signal_handler(number, stop, number)
    try:
        return await task
    except asyncio.CancelledError:
        if received[0] == signal.SIGINT:
            say("\nThe demo has stopped.")
        return 128 + received[0]
    finally:
        for number in _STOP_SIGNALS:  # or a late second signal would kill the demo as it exits
            asyncio.get_running_loop().remove_signal_handler(number)
            signal.signal(number, signal.SIG_IGN)


def main() -> None:
    try:
        app(prog_name="parley-demo")
    except DemoFailure as failure:
        sys.exit(inert(str(failure)))
    except (aiohttp.ClientError, ControlError, OSError) as error:
        sys.exit(inert(f"The demo cannot go on: {str(error) or type(error).__name__}. Run it again."))
