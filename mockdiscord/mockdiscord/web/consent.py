"""The OAuth consent page, where one picks which synthetic person signs in."""

from html import escape
from urllib.parse import parse_qsl

from aiohttp import web

from mockdiscord.discord import Discord
from mockdiscord.errors import ControlError
from mockdiscord.oauth import ConsentRequest
from mockdiscord.people import as_username

PEOPLE_SHOWN = 12

PAGE = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Authorize · Mock Discord</title>
<link rel="icon" href="/static/icon.svg">
<link rel="stylesheet" href="/static/base.css">
<link rel="stylesheet" href="/static/consent.css">
<main>
<p class="badge">Mock Discord</p>
{body}
</main>
"""

FORM = """<h1>{app} wants to access your account</h1>
<p>Scopes: {scopes}. {install}</p>
<h2>Sign in as</h2>
<form method="post" class="people">{people}</form>
<form method="post" class="other">
<input name="username" aria-label="Username" placeholder="Any username, new or known" value="{typed}"
 autocapitalize="none" required>
<button class="style-1">Authorize</button>
</form>
{problem}
<form method="post"><button class="style-2">Cancel</button></form>
"""


async def consent(discord: Discord, request: web.Request) -> web.Response:
    try:
        asked = ConsentRequest.parse(request.rel_url.raw_query_string, discord.app)
    except ControlError as error:
        return _page(400, f"<h1>Cannot authorize</h1><p>{escape(str(error))}</p>")
    if request.method != "POST":
        return _page(200, _form(discord, asked))
    typed = dict(parse_qsl((await request.read()).decode(errors="replace"))).get("username", "")
    name = as_username(typed)
    try:
        user_id = (discord.people.by_name.get(name) or discord.add_user(name, {})).id if typed else None
    except ControlError as error:
        return _page(400, _form(discord, asked, typed, str(error)))
    raise web.HTTPSeeOther(discord.authorize(request.raw_path, user_id))


def _page(status: int, body: str) -> web.Response:
    return web.Response(status=status, text=PAGE.format(body=body), content_type="text/html")


def _form(discord: Discord, asked: ConsentRequest, typed: str = "", problem: str = "") -> str:
    names = [escape(user.username) for user in discord.people.newest(PEOPLE_SHOWN)]
    return FORM.format(
        app=escape(discord.app.name),
        scopes=", ".join(f"<code>{escape(scope)}</code>" for scope in asked.scopes),
        install="The app is added to your account, so it can DM you." if asked.user_install else "",
        typed=escape(typed),
        problem=problem and f'<p class="problem" role="alert">{escape(problem)}.</p>',
        people="".join(f'<button class="style-1" name="username" value="{n}">{n}</button>' for n in names),
    )
