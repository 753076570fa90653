"""The pages that a login ends on.

The CLI stops listening once a login has ended, so it sends the browser on to a page under `/login`, which can
be reloaded. Those pages look nothing up, and say only what the CLI told them.
"""

import re
from html import escape
from typing import Final

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from parley_relay.people.logins import NoCode
from parley_relay.web import pages
from parley_relay.web.helpers import address_of, relay_of
from parley_shared import limits

# Not `parley login`: a newcomer's command was `parley join LINK`, and only that names the relay and the invite.
_AGAIN: Final = (
    "go back to your terminal, press Ctrl-C if it is still waiting, and run the same "
    "`parley login` or `parley join` command again."
)
_ADVICE: Final[dict[str, list[str]]] = {
    NoCode.CANCELLED: [f"The login was cancelled on Discord. To start over, {_AGAIN}"],
    NoCode.DISCORD_FAILED: [
        f"Discord did not confirm who you are. To start over, {_AGAIN} "
        "If this happens again, tell the relay's operator."
    ],
    NoCode.BANNED: [
        "This relay's host has banned your Discord account, and only they can undo that. "
        "If your terminal is waiting for a code, press Ctrl-C."
    ],
    NoCode.SPENT: [
        f"A link works once, for {limits.LOGIN_LIFETIME // 60} minutes. "
        "If your terminal says that you are logged in, you are: close this tab.",
        f"If you have just been shown a code, type it there. Otherwise {_AGAIN}",
    ],
}


async def oauth_callback(request: Request) -> Response:
    query = request.query_params
    sign_in = await relay_of(request).logins.return_from_discord(
        query.get("state", ""), query.get("code"), query.get("error"), address_of(request)
    )
    if sign_in.port:
        result = f"code={sign_in.code}" if sign_in.code else f"error={sign_in.error}"
        return RedirectResponse(f"http://127.0.0.1:{sign_in.port}/callback?{result}", 302, pages.HEADERS)
    if sign_in.code:
        return _code_page(sign_in.code)
    return _failure_page(sign_in.error, 403 if sign_in.error is NoCode.BANNED else 400)


def _failure_page(why: str, status: int) -> HTMLResponse:
    # The relay has forgotten a spent login, so it cannot tell whether it succeeded.
    title = "This login link is used or expired" if why == NoCode.SPENT else "Not logged in"
    return pages.as_html(title, _ADVICE.get(why, ["Your terminal says why, and what to do next."]), status)


def _code_page(code: str) -> HTMLResponse:
    grouped = "-".join(code[start : start + 5] for start in range(0, len(code), 5))
    return pages.page(
        "Finish logging in to Parley",
        "<p>Type this code in the terminal that gave you the link. "
        f"It works once, for {limits.LOGIN_LIFETIME // 60} minutes.</p>"
        f'<pre class="code" id="code">{escape(grouped)}</pre>'
        '<p class="warning"><strong>Never share this code.</strong> If someone sent you the link that led here, '
        "close this page: with the code, they would be logged in as you.</p>",
    )


async def logged_in(request: Request) -> HTMLResponse:
    name = request.query_params.get("name", "")
    # Only a username, as anyone can make a link to this page.
    title = f"Logged in as {name}" if re.fullmatch(r"[a-z0-9_.]{2,32}", name) else "Logged in"
    return pages.as_html(title, ["You can close this tab and go back to your terminal."])


async def not_logged_in(request: Request) -> HTMLResponse:
    return _failure_page(request.query_params.get("why", ""), 200)


ROUTES = [
    Route("/oauth/callback", oauth_callback),
    Route("/login/done", logged_in),
    Route("/login/failed", not_logged_in),
]
