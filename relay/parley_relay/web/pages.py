"""How the relay's pages are drawn: as HTML, with no script, or as Markdown for an agent.

A page is a list of Markdown blocks: each a `## heading`, a `command`, or a paragraph with `code` in backticks.
"""

import re
from collections.abc import Iterable
from html import escape
from http import HTTPStatus
from typing import Final

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

HEADERS: Final = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
    "Cache-Control": "no-store",
}

_STYLE: Final = """
:root { color-scheme: light dark; --panel: #8881; --edge: #8884; }
body { font: 17px/1.55 system-ui, sans-serif; max-width: 42rem; margin: 3rem auto; padding: 0 1.25rem; }
h1 { font-size: 1.7rem; line-height: 1.2; overflow-wrap: anywhere; }
h2 { font-size: 1.1rem; margin: 2rem 0 .4rem; }
p { margin: .6rem 0; overflow-wrap: anywhere; }
code, pre { font: .9em/1.5 ui-monospace, monospace; }
p code { background: var(--panel); border-radius: 4px; padding: .1em .3em; }
pre { background: var(--panel); border: 1px solid var(--edge); border-radius: 8px; padding: .8rem 1rem;
      white-space: pre-wrap; overflow-wrap: anywhere; user-select: all; }
pre.command { padding-left: calc(1rem + 2ch); text-indent: -2ch; }
.word { display: inline-block; max-width: 100%; text-indent: 0; }
pre.code { font-size: 1.4rem; text-align: center; }
.warning { border-left: 4px solid #e5484d; padding-left: 1rem; }
"""


def command(line: str) -> str:
    """One line for a shell. Each gets a block of its own, which one click selects."""
    return f"```sh\n{line}\n```"


def from_browser(request: Request) -> bool:
    """Programs ask for JSON or for `*/*`."""
    return "text/html" in request.headers.get("accept", "")


def as_html(title: str, blocks: Iterable[str], status: int = 200) -> HTMLResponse:
    return page(title, "".join(map(_html, blocks)), status)


def as_markdown(title: str, blocks: Iterable[str]) -> Response:
    return Response("\n\n".join([f"# {title}", *blocks]) + "\n", 200, HEADERS, "text/markdown")


def _html(block: str) -> str:
    text = escape(block)
    if text.startswith("## "):
        return f"<h2>{text.removeprefix('## ')}</h2>"
    if fenced := re.fullmatch("```sh\n(.*)\n```", text):
        return f'<pre class="command">{_unbroken(fenced[1])}</pre>'
    return "<p>{}</p>".format(re.sub("`([^`]+)`", lambda code: f"<code>{_unbroken(code[1])}</code>", text))


def _unbroken(html: str) -> str:
    """A browser would break a line at a flag's hyphen. This way, it breaks only a word that is wider than the page."""
    return re.sub(r"(?<!\S)\S*-\S*", r'<span class="word">\g<0></span>', html)


def page(title: str, body: str, status: int = 200) -> HTMLResponse:
    """`body` is HTML, so its author escapes what goes into it."""
    return HTMLResponse(
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{_STYLE}</style><h1>{escape(title)}</h1>{body}</html>",
        status,
        HEADERS,
    )


def refusal(message: str, status: int) -> HTMLResponse:
    home = '<p><a href="/">About this Parley relay</a></p>'
    return page(HTTPStatus(status).phrase.capitalize(), _html(message) + home, status)
