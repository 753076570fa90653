"""Makes tokens, and tells a token that this database has revoked from one that it never issued.

Every token of one database begins alike. So a relay that is started on the wrong database knows that its users
have not been logged out, with no record kept of revoked tokens. A database whose first tokens were unmarked has
the empty mark, and takes every token for its own.
"""

import re
import secrets
from typing import Final

from parley_relay.store.database import Tables

_PREFIX: Final = "parley_"
_MARK_LENGTH: Final = 6  # of 43 characters, which leaves 220 secret bits
_TOKEN: Final = re.compile(rf"{_PREFIX}[A-Za-z0-9_-]{{43}}")


class Issuer(Tables):
    """Makes login tokens. Each carries this database's random mark, so tokens from another can be recognised.

    The mark is chosen at the first login, so that a database that nobody has used stays empty.
    """

    async def new_token(self) -> str:
        random = secrets.token_urlsafe(32)
        while (mark := await self._mark()) is None:
            await self._db.query("INSERT INTO issuer VALUES (1, $1) ON CONFLICT DO NOTHING", random[:_MARK_LENGTH])
        return _PREFIX + mark + random[len(mark) :]

    async def is_from_elsewhere(self, token: str) -> bool:
        if not _TOKEN.fullmatch(token):
            return False
        mark = await self._mark()
        return mark is None or not token.startswith(_PREFIX + mark)

    async def is_unused(self) -> bool:
        """Whether nobody has ever logged in."""
        return await self._mark() is None

    async def _mark(self) -> str | None:
        return await self._db.first(str, "SELECT mark FROM issuer")
