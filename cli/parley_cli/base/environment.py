"""Settings that the CLI takes from its environment."""

import os
from collections.abc import Mapping
from typing import Final

from parley_cli.base.errors import Failure
from parley_shared.timing import Timing

HANDLER_FLAG: Final = "PARLEY_HANDLER"


def timing() -> Timing:
    try:
        return Timing.parse(os.environ.get("PARLEY_TIMING", ""))
    except ValueError as error:
        raise Failure(f"PARLEY_TIMING is wrong: {error}.") from None


def with_owner_env(env: Mapping[str, str]) -> dict[str, str]:
    """Our variables and the owner's [env], which wins in whichever letter case it spells a proxy's variable."""
    replaced = {name.lower() for name in env}
    return {**{name: value for name, value in os.environ.items() if name.lower() not in replaced}, **env}


def inside_handler() -> bool:
    return bool(os.environ.get(HANDLER_FLAG))
