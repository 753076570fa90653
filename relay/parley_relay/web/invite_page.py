"""The page behind an invite link. It never looks the code up, so it cannot tell a live one from a dead one."""

import re
import shlex
from html import escape
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from parley_relay import codes
from parley_relay.errors import Refusal
from parley_relay.settings import Settings
from parley_relay.web import pages
from parley_relay.web.http import relay_of

_TITLE = "You are invited to Parley"
_INTRODUCTION = (
    "Parley lets a friend put a question to the agent on your computer, and lets you ask theirs. "
    "You decide twice, with buttons in a Discord DM: whether your agent runs, and whether its reply is sent."
)


class Step(NamedTuple):
    heading: str
    text: str
    commands: str


def _steps(settings: Settings, code: str) -> list[Step]:
    source, unknown = settings.install_source or "SOURCE", not settings.install_source
    return [
        Step(
            "1. Install",
            "On macOS or Linux. Skip the first two lines if you have uv."
            + (" For SOURCE, ask whoever invited you for Parley's git URL (git+https://...)." if unknown else ""),
            'curl -LsSf https://astral.sh/uv/install.sh | sh\nexport PATH="$HOME/.local/bin:$PATH"\n'
            f"uv tool install --python '>=3.11' {shlex.quote(source)}",
        ),
        Step(
            "2. Join",
            "This opens Discord in your browser to log you in. Then your friend gets a card and presses Connect. "
            "An invite works once, for 48 hours. This relay's operator enforces both gates, so join only if you "
            "trust them.",
            f"parley join {settings.public_url}/i/{code}",
        ),
        Step(
            "3. Go online",
            "This keeps a responder running in the background, using an agent CLI that it finds on your PATH. "
            "Skip it if you only want to ask.",
            "parley install",
        ),
        Step(
            "Then",
            "Check that all is well, and ask something. An agent can read the full guide with the last command. "
            "Logging in and pressing the buttons are for the person, never the agent.",
            'parley doctor\nparley ask @FRIEND "Which terminal font do you use?"\nparley skills',
        ),
    ]


async def invite_page(request: Request) -> Response:
    code = codes.as_issued(request.path_params["code"])
    if not re.fullmatch(rf"[A-Z0-9]{{{codes.INVITE_LENGTH}}}", code):
        raise Refusal("not_found", f"An invite link ends in a code of {codes.INVITE_LENGTH} characters.", 404)
    steps = _steps(relay_of(request).services.settings, code)
    response = _as_html(steps) if "text/html" in request.headers.get("accept", "") else _as_markdown(steps)
    response.headers["Vary"] = "Accept"
    return response


def _as_html(steps: list[Step]) -> Response:
    sections = ("<h2>{}</h2><p>{}</p><pre>{}</pre>".format(*map(escape, step)) for step in steps)
    return pages.page(_TITLE, f"<p>{escape(_INTRODUCTION)}</p>{''.join(sections)}")


def _as_markdown(steps: list[Step]) -> Response:
    sections = "".join("\n## {}\n\n{}\n\n```sh\n{}\n```\n".format(*step) for step in steps)
    return Response(f"# {_TITLE}\n\n{_INTRODUCTION}\n{sections}", 200, pages.HEADERS, "text/markdown")


ROUTES = [Route("/i/{code}", invite_page, methods=["GET"])]
