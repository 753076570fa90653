"""Whether the relay offers a newer client, and how to install it."""

import re
import shlex

from parley_shared import __version__


def is_newer(version: str) -> bool:
    return _numbers(version) > _numbers(__version__)


def advice(relay: str, offered: str) -> str:
    wheel = f"{relay}/client/parley_client-{offered}-py3-none-any.whl"
    line = shlex.join(["uv", "tool", "install", "--force", "--reinstall", "--python", ">=3.11", wheel])
    return (
        f"The relay offers Parley {offered}, and this is {__version__}. To upgrade:\n{line}\n"
        "If you answer questions, then run `parley install` again."
    )


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"[0-9]{1,9}", version)[:3]]
