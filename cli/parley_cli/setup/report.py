"""Tells an owner what their handler can read and reach."""

from typing import Final

from parley_cli import agents
from parley_cli.agents.access import Access
from parley_cli.agents.logins import Unservable
from parley_cli.agents.routes import KEY_VARIABLES, PROVIDERS
from parley_cli.base import home, terminal
from parley_cli.base.hosts import HTTPS_PORT, Host
from parley_cli.config import Config
from parley_cli.drafting import confinement, obstacles, prompt
from parley_cli.redaction import known_secrets
from parley_cli.sandbox import discovery, policy
from parley_cli.setup import sharing, view_report
from parley_cli.view import View
from parley_shared import limits

LOGIN_ADVICE: Final = (
    "A confined agent cannot use your everyday login. Run `parley sandbox --key`, or `parley sandbox --login`."
)


def summary(settings: Config) -> str:
    """One line, and for a config that shares nothing, the line to add."""
    advice = [sharing.advice(settings)] if settings.sandbox and not settings.share else []
    return "\n".join([confinement_of(settings), *advice])


def confinement_of(settings: Config) -> str:
    return "\n".join(filter(None, [_bounds(settings), excerpts_of(settings)]))


def excerpts_of(settings: Config) -> str:
    """What the prompt holds of the shares, if that is anything, or if the agent has no other way to them."""
    if prompt.has_excerpts(settings):
        size = f"{limits.EXCERPT_BYTES // 1_000} KB"
        gets = f"prompt gets about {size} of excerpts from your shares, chosen for each question."
        return f"It has no tools, so its {gets}" if prompt.lacks_tools(settings) else f"Its {gets}"
    if not prompt.lacks_tools(settings) or (settings.sandbox and not settings.share):
        return ""
    if settings.sandbox:
        remedy = "Remove `excerpts = false` to let it answer from your shares."
    else:
        remedy = "To let it answer from files, run `parley install --share PATH`."
    return f"It has no tools and gets no excerpts, so it knows only what `context` says. {remedy}"


def _bounds(settings: Config) -> str:
    if not settings.sandbox:
        return "Your agent is NOT confined: it runs as you, because of `sandbox = false` in config.toml."
    shared = ", ".join(map(home.abbreviated, settings.shared_paths))
    reads = f"{'a redacted' if settings.redact else 'an unredacted'} view of {shared}"
    reaches = ", ".join(reached(settings)) or "no host"
    if shared and prompt.lacks_tools(settings):
        return f"Your agent is confined to {reads}, and can reach {reaches}."
    return f"Your agent is confined. It can read {reads if shared else 'none of your files'}, and reach {reaches}."


def reached(settings: Config) -> list[str]:
    """Its model's hosts, by way of the gateway, and then any others."""
    try:
        access = confinement.access(settings)
    except Unservable:
        return []
    return list(dict.fromkeys(map(_shortened, [*(route.host for route in access.routes), *access.hosts])))


def _shortened(host: Host) -> str:
    return str(host).removesuffix(f":{HTTPS_PORT}")


def describe(settings: Config, shown: View) -> str:
    """Raises Failure if a program is missing."""
    access = confinement.access(settings)
    spec = confinement.sandbox_spec(settings, shown, access)
    models = dict.fromkeys(_shortened(route.host) for route in access.routes)
    secrets = known_secrets.names_in(access.env)
    found = discovery.discover(spec)
    own = {path for path in found.programs if not any(map(path.is_relative_to, found.system))}
    programs = sorted(path for path in own if own.isdisjoint(path.parents))
    rows = {
        "Shared": view_report.summary(shown) or "nothing",
        "Excerpts": excerpts_of(settings),
        "Programs": "\n".join(["the system's programs and libraries", *map(home.abbreviated, programs)]),
        "Starts in": home.abbreviated(found.folder) if found.folder else "its scratch home",
        "Writes": "a scratch home, which is gone when the ask ends",
        "Model": f"{', '.join(models)}, through the gateway" if models else "",
        "Login": _login(settings, access),
        "Reaches": "\n".join(map(str, spec.hosts)) or ("nothing else" if models else "nothing"),
        "Inherits": ", ".join(sorted(policy.inherited(found.variables) | access.env)),
        "Secrets": f"{', '.join(secrets)}: it gets the real value from [env]" if secrets else "",
        "May use": ", ".join(
            [*spec.limits.in_words().values(), *([f"{settings.max_requests} model calls"] if models else [])]
        ),
    }
    return terminal.table({name: value for name, value in rows.items() if value})


def _login(settings: Config, access: Access) -> str:
    if obstacles.lacks_login(settings):
        return "none. Run `parley sandbox --key`, or `parley sandbox --login`"
    sources = [f"{name}, under [env]" for provider in PROVIDERS if (name := provider.key_variable(settings.env))]
    keys = {settings.env[name].strip() for name in KEY_VARIABLES if name in settings.env}
    if (agent := agents.run_by(settings.command)) and any(route.key not in {"", *keys} for route in access.routes):
        sources.append(f"its own, in {home.abbreviated(agent.login_file.parent)}")
    return "\n".join([*sources, "The gateway holds that, and your agent gets a placeholder"]) if sources else ""
