"""The pages that tell a friend how to install Parley and join, and the wheel that they install."""

import asyncio
import re
import shlex

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from parley_relay.base import codes
from parley_relay.base.errors import Refusal
from parley_relay.settings import Settings
from parley_relay.web import client_wheel, pages
from parley_relay.web.helpers import relay_of
from parley_relay.web.pages import command
from parley_shared import __version__, limits


def _install_line(settings: Settings) -> str:
    """Installs, and also upgrades.

    --force takes the `parley` command over from a full install, and --reinstall fetches the code again even if its
    version number is the same.
    """
    source = settings.install_source or f"{settings.public_url}/client/{client_wheel.FILENAME}"
    options = ["--force", "--reinstall", "--python", client_wheel.REQUIRES_PYTHON]
    return shlex.join(["uv", "tool", "install", *options, source])


def _trust_warning(settings: Settings) -> str:
    origin = "a source that this relay's operator chose" if settings.install_source else "this relay"
    return f"The program comes from {origin}, so installing it trusts the operator with the code that you run."


def _steps_to_join(settings: Settings, code: str) -> list[str]:
    return [
        "Parley lets a friend put a question to the agent on your computer, and lets you ask theirs. "
        "You decide twice, with buttons in a Discord DM: whether your agent runs, and whether its reply is sent.",
        f"This page does not check your code. An invite works once, for {limits.INVITE_LIFETIME // 3_600} hours, "
        "so if yours is older or has been used, ask your friend for a new one first.",
        "## 1. Install",
        "On macOS or Linux. Get uv, unless you have it:",
        command("curl -LsSf https://astral.sh/uv/install.sh | sh"),
        "Let this terminal find what uv installs:",
        command('export PATH="$HOME/.local/bin:$PATH"'),
        f"Install Parley. The same line upgrades it later. {_trust_warning(settings)}",
        command(_install_line(settings)),
        "## 2. Join",
        "This opens Discord in your browser to log you in. Then your friend gets a card and presses Connect. "
        "This relay's operator enforces both gates, so join only if you trust them.",
        command(f"parley join {settings.public_url}/i/{code}"),
        "## 3. Go online",
        "Skip this if you only want to ask. It keeps a responder running in the background, using an agent CLI "
        "on your PATH. The agent can read only the folders that you share, and this asks you which. To name "
        "them yourself, as an agent must, use `parley install --share ~/dotfiles --share ~/notes`. "
        "On Linux, first install bubblewrap, which confines the agent: `sudo apt install bubblewrap`, or your "
        "system's equivalent.",
        command("parley install"),
        "## Then",
        "Check that all is well:",
        command("parley doctor"),
        "Ask something, with your friend's Discord username for `FRIEND`:",
        command('parley ask @FRIEND "Which terminal font do you use?"'),
        "## For an agent",
        "This prints the full guide. Logging in and pressing the buttons are for the person, never the agent.",
        command("parley skills"),
    ]


async def invite_page(request: Request) -> Response:
    """It never looks the code up, so it cannot tell a live one from a dead one."""
    code = codes.as_issued(request.path_params["code"])
    if not re.fullmatch(rf"[A-Z0-9]{{{codes.INVITE_LENGTH}}}", code):
        rule = f"An invite link ends in a code of {codes.INVITE_LENGTH} characters."
        raise Refusal("not_found", f"{rule} Check that all of it was copied, or ask your friend for another.", 404)
    render = pages.as_html if pages.from_browser(request) else pages.as_markdown
    response = render("Join a friend on Parley", _steps_to_join(relay_of(request).services.settings, code))
    response.headers["Vary"] = "Accept"
    return response


async def front_page(request: Request) -> Response:
    """Where a friend who no longer has their invite link finds how to upgrade."""
    settings = relay_of(request).services.settings
    if not pages.from_browser(request):
        advice = f"To install or upgrade its client: {_install_line(settings)}"
        raise Refusal("no_such_route", f"This is a Parley relay; see SPEC.md. {advice}", 404)
    blocks = [
        "Parley lets friends put questions to the agents on one another's computers. To join, ask someone who "
        f"uses this relay to run `parley invite`, and to send you the link. The relay runs version {__version__}.",
        "## Upgrade",
        f"Your login, contacts and settings stay as they are. {_trust_warning(settings)}",
        command(_install_line(settings)),
        "## Then",
        "If you answer questions too, this restarts your background responder with the new code.",
        command("parley install"),
    ]
    return pages.as_html("A Parley relay", blocks)


async def download(request: Request) -> Response:
    """Gives today's client under any version's name, so that a line printed before an upgrade still upgrades."""
    source: dict[str, bytes] | None = request.app.state.client_source
    version = client_wheel.version_in(request.path_params["filename"])
    if source is None or version is None:
        home = f"{relay_of(request).services.settings.public_url}/"
        raise Refusal("not_found", f"This relay does not offer that file. Today's install line is at {home}", 404)
    wheel = await asyncio.to_thread(client_wheel.build, source, version)
    return Response(wheel, 200, pages.HEADERS, "application/zip")


ROUTES = [Route("/i/{code}", invite_page), Route("/", front_page), Route("/client/{filename}", download)]
