"""`parley doctor`: checks each step between a friend's question and this machine's draft."""

import asyncio
from collections.abc import Generator, Iterator

from parley_cli import config, service
from parley_cli.base import environment
from parley_cli.base.errors import Failure
from parley_cli.config import Config
from parley_cli.drafting import agent_program, handler_check, in_its_place, obstacles, prompt, shares
from parley_cli.relay import credentials, upgrades
from parley_cli.relay.client import Client
from parley_cli.responder import control, pause
from parley_cli.responder.connection import Presence
from parley_cli.responder.control import Responder
from parley_cli.setup import report, sharing, view_report
from parley_cli.setup.status import how_to_restart, name_of
from parley_shared import __version__, api, connections, network
from parley_shared.findings import Finding, Level
from parley_shared.outcomes import Cause


def examine() -> Iterator[Finding]:
    """Each finding as soon as it is made, since an agent can be slow."""
    client = yield from _login_and_relay()
    yield _dm(client) if client else Finding(Level.SKIPPED, "DM", "Needs a member's login, and the relay.")
    responders = control.responders()
    if not (config.exists() or service.installed() or responders):
        words = "This machine only asks: it has no config. To answer too, run `parley install`."
        yield Finding(Level.NOTE, "responder", words)
        return
    settings = yield from _config()
    if settings and (problem := agent_program.check_version(settings, afresh=True)):
        yield Finding(Level.FAILED, "agent", problem)
    holds = (yield from _sandbox(settings)) if settings else False
    yield from _responders(responders)
    if paused := pause.current():
        yield Finding(Level.NOTE, "pause", f"Friends see you as offline {paused}.")
    if settings and holds:
        yield try_handler(settings, responders)
    else:
        yield Finding(Level.SKIPPED, "handler", "Needs its sandbox." if settings else "Needs a config.")


def _login_and_relay() -> Generator[Finding, None, Client | None]:
    """Gives a client if the relay will send this account a test DM."""
    try:
        login = credentials.require()
    except Failure as failure:
        yield Finding(Level.FAILED, "login", str(failure))
        yield Finding(Level.SKIPPED, "relay", "Needs a login.")
        return None
    client = Client.of(login)
    try:
        account = client.account()
    except Failure as failure:
        if failure.cause == Cause.NOT_LOGGED_IN:
            yield Finding(Level.FAILED, "login", str(failure))
            yield from _relay(login.relay)
        else:
            yield Finding(Level.SKIPPED, "login", f"Saved for {login.name}, but only the relay can confirm it.")
            yield Finding(Level.FAILED, "relay", str(failure))
        return None
    yield from _account(account)
    yield from _relay(login.relay)
    if account.version and upgrades.is_newer(account.version):
        yield Finding(Level.NOTE, "version", upgrades.advice(login.relay, account.version))
    return client if account.member else None


def _account(account: api.OwnAccount) -> Iterator[Finding]:
    if account.machines is None:  # an older relay does not say
        where = ""
    elif account.machines == 1:
        where = ", on this machine only"
    else:
        where = f", on {account.machines} machines.\n`parley logout --others` logs out all but this one"
    yield Finding(Level.OK, "login", f"Logged in as {account.name}{where}.")
    if not account.member:
        words = "You are a guest until a member connects with you.\nAsk one for an invite, and run `parley join LINK`."
        yield Finding(Level.NOTE, "account", words)


def _relay(url: str) -> Iterator[Finding]:
    """For a relay that has answered a request. Asks and answers travel by WebSocket, which can fail separately."""
    proxy = network.proxy_for(url)
    yield Finding(Level.OK, "relay", f"{url} answers{f', through {proxy}' if proxy else ''}.")
    try:
        asyncio.run(connections.try_websocket(url, environment.timing()))
    except connections.Unreachable as error:
        advice = error.advice or "Something on the way blocks them. Try another network, or tell the relay's operator."
        yield Finding(Level.FAILED, "WebSocket", f"Asks and answers need one, and it failed ({error}).\n{advice}")
    else:
        yield Finding(Level.OK, "WebSocket", "One opened, so asks and answers can get through.")


def _dm(client: Client) -> Finding:
    try:
        delivery = client.send_test_dm()
    except Failure as failure:
        return Finding(Level.SKIPPED if failure.cause == "guest" else Level.FAILED, "DM", str(failure))
    if not delivery.delivered:
        return Finding(Level.FAILED, "DM", f"Discord refused a test DM, so no card can reach you.\n{delivery.advice}")
    return Finding(Level.OK, "DM", "Discord took a test DM. Look for it on your phone.")


def _config() -> Generator[Finding, None, Config | None]:
    try:
        if wanted := sharing.ask_about_mentioned(config.load()):
            sharing.add(wanted)
        shares.check(settings := config.load())
        shares.check_present(settings)
    except Failure as failure:
        remedy = "Mend that file." if config.exists() else "Or let `parley install` write a starter."
        yield Finding(Level.FAILED, "config", f"{failure}\n{remedy}")
        return None
    yield Finding(Level.OK, "config", str(config.path()))
    return settings


def _sandbox(settings: Config) -> Generator[Finding, None, bool]:
    """Gives whether the handler may be started."""
    if not settings.sandbox:
        yield Finding(Level.WARNING, "sandbox", report.summary(settings))
        return True
    try:
        shown = view_report.build(settings)
        sharing.check_served(shown, settings.shared_paths)
        in_its_place.check_sandbox(settings, shown)
    except Failure as failure:
        yield Finding(Level.FAILED, "sandbox", str(failure))
        return False
    unread = settings.share and prompt.lacks_tools(settings) and not prompt.has_excerpts(settings)
    words = f"{report.confinement_of(settings)}\nThe self-test passed."
    yield Finding(Level.WARNING if unread else Level.OK, "sandbox", words)
    if not settings.share:
        yield Finding(Level.WARNING if settings.share is None else Level.NOTE, "shares", sharing.advice(settings))
    else:
        yield Finding(Level.OK, "shares", view_report.summary_with_advice(shown))
    return True


def _responders(responders: list[Responder]) -> Iterator[Finding]:
    if service.installed() and not any(responder.service for responder in responders):
        words = "The service is installed, but not running.\nSee `parley logs`, and start it with `parley install`."
        yield Finding(Level.FAILED, "responder", words)
    elif not responders:
        yield Finding(Level.SKIPPED, "responder", "None is running here. `parley install` puts you online.")
    for responder in responders:
        name = name_of(responder)
        subject = name[0].upper() + name[1:]
        restart = how_to_restart(responder)
        if responder.presence not in (Presence.ONLINE, Presence.STANDING_BY):
            words = f"{subject} is {responder.presence}.\nSee `parley logs`. {restart}"
            yield Finding(Level.FAILED, "responder", words)
        elif responder.version != __version__:
            words = f"{subject} runs version {responder.version}, but {__version__} is installed.\n{restart}"
            yield Finding(Level.FAILED, "responder", words)
        else:
            yield Finding(Level.OK, "responder", f"{subject} is {responder.presence}.")


def try_handler(settings: Config, responders: list[Responder]) -> Finding:
    if environment.inside_handler():
        return Finding(Level.SKIPPED, "handler", "A handler may not start another.")
    runner = next((responder for responder in responders if responder.presence != control.NOT_RESPONDING), None)
    if runner:
        problem = control.try_handler_in(runner, handler_check.seconds_allowed(settings) + environment.timing().request)
    else:
        problem = asyncio.run(handler_check.try_handler())
    where = f"Run by {name_of(runner)}" if runner else "Run from this shell"
    if problem is None:
        return Finding(Level.OK, "handler", f"{where}, it drafted a reply to a test question.")
    return Finding(Level.FAILED, "handler", f"{where}, it {problem}\n{_handler_remedy(settings, runner)}")


def _handler_remedy(settings: Config, runner: Responder | None) -> str:
    if obstacles.lacks_login(settings):
        return report.LOGIN_ADVICE
    remedy = f"Check `command` and `timeout` in {config.path()}, and any login that the agent needs."
    if settings.sandbox:
        remedy += "\n`parley sandbox` shows what it can read and reach"
        remedy += ", and `parley logs` names refused hosts." if runner else "."
    if runner and runner.service:
        remedy += "\nThe service reads no shell profile: variables go under [env], and `parley install` sets PATH."
    return remedy
