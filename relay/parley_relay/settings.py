"""The relay's settings: from the environment, or else from `.env` in the current folder."""

import difflib
import ipaddress
import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import MISSING, dataclass, field, fields
from enum import StrEnum
from pathlib import Path
from typing import Any, Final

from parley_relay.base import envfile
from parley_relay.base.errors import StartupError
from parley_relay.store import is_postgres
from parley_shared import __version__, addresses, limits
from parley_shared.timing import Timing

ENV_FILE: Final = Path(".env")


class Install(StrEnum):
    """Where the Discord app is installed so that its bot may DM people: on each user's account, or in a server."""

    USER = "user"
    SERVER = "server"


class Signup(StrEnum):
    """Whether a newcomer who logs in is a member, or a guest until someone vouches for them."""

    OPEN = "open"
    INVITE = "invite"


def _matching(pattern: str, expected: str) -> Callable[[str], str]:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(f"it must be {expected}")
        return value

    return check


def _number(highest: int) -> Callable[[str], int]:
    def check(value: str) -> int:
        if not re.fullmatch(r"[0-9]{1,10}", value) or not 1 <= int(value) <= highest:
            raise ValueError(f"it must be a whole number from 1 to {highest}")
        return int(value)

    return check


def _one_of(choices: type[StrEnum]) -> Callable[[str], StrEnum]:
    check = _matching("|".join(choices), " or ".join(f"`{choice}`" for choice in choices))
    return lambda value: choices(check(value.lower()))


def _proxies(value: str) -> tuple[str, ...]:
    try:
        return tuple(str(ipaddress.ip_network(item, strict=False)) for item in value.replace(",", " ").split())
    except ValueError:
        raise ValueError("it must list IP addresses or networks, as in 127.0.0.1,172.28.0.0/24") from None


def _database(value: str) -> str:
    if is_postgres(value):
        return value
    if "://" in value or value == ":memory:":
        raise ValueError("it must be the path of a SQLite file, or a postgresql:// URL")
    return os.path.expanduser(value)  # noqa: PTH111 - Path.expanduser raises for an unknown user


def _bot_token(value: str) -> str:
    """Guides often show it as it goes into a header, after the word Bot."""
    return _SECRET(re.sub(r"(?i)\Abot\s+", "", value))


_SECRET: Final = _matching(r"[!-~]+", "one word of ASCII, exactly as Discord's portal shows it")
_HOST: Final = _matching(
    r"(?a)[\w-]{1,63}(\.[\w-]{1,63})*|[\dA-Fa-f]*(:[\dA-Fa-f]*){2,7}", "an IP address or a host name"
)
_SOURCE: Final = _matching(r"[^\x00-\x1f`\udc80-\udcff]+", "a git URL, a wheel's URL or a path")
_PUBLIC_KEY: Final = _matching(r"[0-9a-fA-F]{64}", "64 hexadecimal digits")
_REDIS_URL: Final = _matching(r"(rediss?|unix)://.+", "a redis://, rediss:// or unix:// URL")
_CLUSTER_KEY: Final = _matching(r".{16,}", "a random secret of 16 characters or more")


def _variable(name: str, parser: Callable[[str], object], default: object = MISSING, *, secret: bool = False) -> Any:
    """A parser's ValueError says what is wrong, and never repeats a secret."""
    return field(default=default, repr=not secret, metadata={"name": name, "parser": parser})


def _rate(name: str, default: int) -> Any:
    return _variable(name, _number(1_000_000_000), default)


@dataclass(frozen=True)
class Settings:
    """The relay's validated settings, each with the variable that it comes from."""

    public_url: str = _variable("PARLEY_PUBLIC_URL", addresses.canonical)
    bot_token: str = _variable("DISCORD_BOT_TOKEN", _bot_token, secret=True)
    client_secret: str = _variable("DISCORD_CLIENT_SECRET", _SECRET, secret=True)
    application_id: str | None = _variable("DISCORD_APPLICATION_ID", _matching(r"[0-9]{1,20}", "a number"), None)
    public_key: str | None = _variable("DISCORD_PUBLIC_KEY", _PUBLIC_KEY, None)
    discord_base_url: str = _variable("DISCORD_BASE_URL", addresses.canonical, "https://discord.com")
    install: Install = _variable("PARLEY_DISCORD_INSTALL", _one_of(Install), Install.USER)
    signup: Signup = _variable("PARLEY_SIGNUP", _one_of(Signup), Signup.OPEN)
    install_source: str | None = _variable("PARLEY_INSTALL_SOURCE", _SOURCE, None)
    database: str = _variable("PARLEY_DATABASE", _database, "parley.db", secret=True)
    redis_url: str | None = _variable("PARLEY_REDIS_URL", _REDIS_URL, None, secret=True)
    cluster_key: str | None = _variable("PARLEY_CLUSTER_KEY", _CLUSTER_KEY, None, secret=True)
    trusted_proxies: tuple[str, ...] = _variable("PARLEY_TRUSTED_PROXIES", _proxies, ())
    metrics_port: int | None = _variable("PARLEY_METRICS_PORT", _number(65_535), None)
    metrics_host: str = _variable("PARLEY_METRICS_HOST", _HOST, "127.0.0.1")
    asks_per_minute: int = _rate("PARLEY_ASKS_PER_MINUTE", limits.ASKS_PER_MINUTE)
    logins_per_minute: int = _rate("PARLEY_LOGINS_PER_MINUTE", limits.LOGINS_PER_MINUTE)
    joins_per_hour: int = _rate("PARLEY_JOINS_PER_HOUR", limits.JOINS_PER_HOUR)
    wrong_codes_per_account: int = _rate("PARLEY_WRONG_CODES_PER_ACCOUNT", limits.WRONG_CODES_PER_ACCOUNT)
    wrong_codes_per_address: int = _rate("PARLEY_WRONG_CODES_PER_ADDRESS", limits.WRONG_CODES_PER_ADDRESS)
    discord_requests_per_second: int = _rate("PARLEY_DISCORD_REQUESTS_PER_SECOND", limits.DISCORD_REQUESTS_PER_SECOND)
    timing: Timing = _variable("PARLEY_TIMING", Timing.parse, Timing())

    @property
    def callback_url(self) -> str:
        return f"{self.public_url}/oauth/callback"

    @property
    def interactions_url(self) -> str:
        return f"{self.public_url}/discord/interactions"

    @property
    def client_version(self) -> str | None:
        """Of the client that this relay serves, if it serves one."""
        return None if self.install_source else __version__


VARIABLES: Final = {setting.metadata["name"]: setting for setting in fields(Settings)}
REQUIRED: Final = [name for name, setting in VARIABLES.items() if setting.default is MISSING]
# Each of these can be given as NAME_FILE instead, the path of a file that holds the value.
SECRETS: Final = [name for name, setting in VARIABLES.items() if not setting.repr]
_NAMES: Final = (*VARIABLES, *(f"{name}_FILE" for name in SECRETS))
_CLI_VARIABLES: Final = ("PARLEY_HOME", "PARLEY_RELAY", "PARLEY_HANDLER")


def load() -> Settings:
    return parse(gather())


def gather() -> dict[str, str]:
    """The text of every variable. A misspelt name is refused: it would leave its setting silently at the default."""
    from_file, from_environment = envfile.read(ENV_FILE), {name: value for name, value in os.environ.items() if value}
    values = from_file | from_environment
    if problems := [*_misspelt_in_file(from_file), *_misspelt_in_environment(from_environment)]:
        raise StartupError("\n".join(problems))
    for name in SECRETS:
        pointer = f"{name}_FILE"
        source = from_environment if from_environment.keys() & {name, pointer} else from_file
        if pointer not in source:
            values.pop(pointer, None)
        elif name in source:
            raise StartupError(f"{name} and {pointer} are both set. Keep one.")
        else:
            values[name] = envfile.read_secret(pointer, source[pointer])
    return values


def warnings() -> Iterator[str]:
    """What is being ignored, though it may have been meant for the relay."""
    if ENV_FILE.is_dir():
        yield f"{ENV_FILE} is a folder, so settings come from the environment alone."
    for name in os.environ:
        if meant := _closest_setting(name, cutoff=0.88):
            yield f"{name} in the environment is not a setting, though {meant} is."


def _misspelt_in_file(values: Mapping[str, str]) -> Iterator[str]:
    for name in values:
        ours = name.startswith(("PARLEY_", "DISCORD_"))
        if meant := _closest_setting(name, cutoff=0.8 if ours else 0.88):
            yield f"{name} in {ENV_FILE} is not a setting. Did you mean {meant}? Correct it or remove it."
        elif ours and name not in (*_NAMES, *_CLI_VARIABLES):
            yield f"{name} in {ENV_FILE} is not a setting. Remove it, or find the right name in docs/hosting.md."


def _misspelt_in_environment(values: Mapping[str, str]) -> Iterator[str]:
    """Other programs share the environment, so only a slip in one of Parley's own names is refused."""
    for name in values:
        meant = _closest_setting(name, cutoff=0.88)
        if meant and meant.startswith("PARLEY_") and not name.startswith(meant.removesuffix("_FILE")):
            yield f"{name} in the environment is not a setting. Did you mean {meant}? Correct it or remove it."


def _closest_setting(name: str, cutoff: float) -> str | None:
    """None if the name is known, or is close to no setting."""
    if name in _NAMES or name in _CLI_VARIABLES:
        return None
    candidates = _NAMES if "_FI" in name.upper() else VARIABLES
    return next(iter(difflib.get_close_matches(name.upper(), candidates, n=1, cutoff=cutoff)), None)


def parse_one(name: str, text: str) -> Any:
    """None if `text` is blank. Raises StartupError, naming the variable."""
    value = envfile.unwrap(text)
    try:
        if re.search(r"[\r\n]", value):
            raise ValueError("it runs over several lines; close its quotes")
        return VARIABLES[name].metadata["parser"](value) if value else None
    except ValueError as error:
        raise StartupError(f"{name} is wrong: {error}.") from None


def parse(values: Mapping[str, str]) -> Settings:
    """Raises StartupError, naming every variable that is missing or wrong."""
    given, problems = {}, []
    for name, setting in VARIABLES.items():
        try:
            if (value := parse_one(name, values.get(name, ""))) is not None:
                given[setting.name] = value
            elif name in REQUIRED:
                problems.append(f"{name} is not set. Put it in the environment or .env, or run `parley-relay setup`.")
        except StartupError as error:
            problems.append(str(error))
    if "redis_url" in given:
        if not is_postgres(given.get("database", "")):
            problems.append("PARLEY_DATABASE must be a postgresql:// URL when PARLEY_REDIS_URL is set.")
        if not envfile.unwrap(values.get("PARLEY_CLUSTER_KEY", "")):
            problems.append("PARLEY_CLUSTER_KEY is not set. With PARLEY_REDIS_URL, give every node the same secret.")
    if problems:
        raise StartupError("\n".join(problems))
    return Settings(**given)
