"""The questions: with you at the buttons, or with the demo pressing them."""

import asyncio
import os
import re
import shlex
import sys
import threading
import webbrowser
from collections.abc import AsyncIterator
from typing import Final

from mockdiscord.demo import terminal
from mockdiscord.demo.stage import ASKER, OWNER, Stage, press
from mockdiscord.demo.terminal import heading, quote, say
from mockdiscord.model import MessageEvent

_GATES: Final = {"Run": "Gate 1", "Approve": "Gate 2"}
_MARKUP: Final = re.compile(r"\*\*|^-# | Expires <t:\d+:R>\.", re.MULTILINE)
_PROGRESS: Final = re.compile(r"\A(?:.* \(\d+:\d\d left\)\n)+")


async def play_along(stage: Stage, first_question: str, *, browser: bool) -> None:
    """Until the end of input."""
    heading(f"Open {stage.discord.base_url} to see both phones")
    say(f"Here you are {ASKER}, who asks. There you are {OWNER}: press Run, read the draft, then press Approve.")
    if browser:
        _open_page(stage.discord.base_url)
    question: str | None = first_question
    while question is not None:
        if question.strip():
            logged = _announce(stage, question)
            await (await stage.ask(question, on_terminal=True)).exits()
            _show_handler_trouble(stage, logged)
            heading(f"Ask about {OWNER}'s shell, git, vim or tmux. Ctrl-C ends the demo.")
        question = await terminal.read_line("Your question: ")


async def play_alone(stage: Stage, question: str) -> bool:
    """Whether the answer arrived."""
    logged = _announce(stage, question)
    async with stage.discord.events(OWNER) as events:
        asking = await stage.ask(question, on_terminal=False)
        ending, pressing = asyncio.create_task(asking.exits()), asyncio.create_task(_press_every_gate(stage, events))
        try:
            done, _ = await asyncio.wait([ending, pressing], return_when=asyncio.FIRST_COMPLETED)
        finally:
            ending.cancel()
            pressing.cancel()
            await asyncio.wait([ending, pressing])
    for task in done:
        task.result()
    answered = ending in done and ending.result() == 0
    heading(f"The answer arrives in {ASKER}'s terminal" if answered else "No answer arrived")
    quote(_PROGRESS.sub("", asking.text))
    _show_handler_trouble(stage, logged)
    return answered


async def _press_every_gate(stage: Stage, events: AsyncIterator[MessageEvent]) -> None:
    card: list[str] = []  # a long one comes as several messages
    async for event in events:
        if event.kind != "created" or "```" not in event.message.content:
            continue
        card.append(_without_markup(event.message.content))
        for label in _GATES.keys() & event.message.buttons:
            heading(f"{_GATES[label]}, on {OWNER}'s phone")
            quote("\n".join([*card, "  ".join(f"[ {button} ]" for button in event.message.buttons)]))
            say(f"{OWNER} presses {label}.")
            card.clear()
            await press(stage.discord, event.message, label)


def _without_markup(content: str) -> str:
    """Every other piece is quoted text, which is indented and otherwise left alone."""
    pieces = content.split("```")
    return "\n".join(
        re.sub(r"(?m)^", "    ", piece.strip("\n")) if number % 2 else _MARKUP.sub("", piece).strip("\n")
        for number, piece in enumerate(pieces)
    )


def _announce(stage: Stage, question: str) -> int:
    """Gives the length of the responder's log so far."""
    heading(f"{ASKER}$ parley ask @{OWNER} {shlex.quote(question)}")
    return len(stage.responder.text)


def _show_handler_trouble(stage: Stage, since: int) -> None:
    if trouble := re.search(r"The handler .*", stage.responder.text[since:], re.DOTALL):
        heading(f"The cause is in {OWNER}'s own log, which {ASKER} never sees")
        quote(trouble[0])


def _open_page(url: str) -> None:
    """Only on a desktop: elsewhere, a text browser would take the terminal over."""
    desktop = sys.platform == "darwin" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}
    if desktop and sys.stdout.isatty():
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
