"""Uses a friend's invite, logging in first if need be."""

import re
from typing import Final

from parley_cli.account import joins
from parley_cli.account.login import choose_relay, log_in
from parley_cli.base.errors import Failure
from parley_cli.relay import credentials
from parley_shared.outcomes import Cause

_LINK: Final = re.compile(r"<?(?P<relay>\S+)/i/(?P<code>[^/?#>\s]+)/?(?:[?#]\S*)?>?", re.IGNORECASE)


def use(typed: str, relay: str | None, *, browser: bool) -> str:
    """`typed` is a code, or a link that names its own relay. Returns the next step."""
    code = typed.strip()
    if link := _LINK.fullmatch(code):
        relay, code = link["relay"], link["code"]
    if sum(map(str.isalnum, code)) != 6 or len(code) > 40:
        raise Failure("An invite is a code of 6 characters, or a link that ends in /i/CODE. Check what you were sent.")

    address = choose_relay(relay)
    if current := credentials.load():
        try:
            return joins.spend(code, current)
        except Failure as failure:
            if failure.cause != Cause.NOT_LOGGED_IN:
                raise
    return log_in(address, browser=browser, invite=code)
