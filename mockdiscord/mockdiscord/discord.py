"""All of the mock's state, and the control API's commands that read and arrange it."""

import asyncio
import itertools
import secrets
from urllib.parse import urlsplit

from msgspec.structs import replace

from mockdiscord import model
from mockdiscord.dms import Dms
from mockdiscord.endpoint import Endpoint
from mockdiscord.errors import ControlError
from mockdiscord.faults import ArmedFault
from mockdiscord.feed import Feed
from mockdiscord.journal import Journal
from mockdiscord.model import Application, Json, RateLimits, User
from mockdiscord.oauth import ConsentRequest, Grants
from mockdiscord.people import People, amended
from mockdiscord.ratelimits import RateLimiter
from mockdiscord.snowflake import snowflake


class Discord:
    """Each public method is a command, which `MockDiscord` documents. A `user` is an id or a username."""

    def __init__(self, *, rate_limits: bool = True, record: bool = True) -> None:
        self.owner = User(snowflake(), snowflake(), "app.owner")
        self.journal = Journal(keep_records=record)
        self.endpoint = Endpoint(self.owner, self.journal)
        self.app = Application(
            id=self.endpoint.application_id,
            bot_token=f"mock.{secrets.token_urlsafe(32)}",
            client_secret=secrets.token_hex(16),
            public_key=bytes(self.endpoint.key.verify_key).hex(),
            integration_types=[0, 1],
        )
        self.feed = Feed()
        self.people = People(self.feed)
        self.dms = Dms(self.feed)
        self.grants = Grants()
        self.limiter = RateLimiter(RateLimits(enabled=rate_limits))
        self.faults: dict[int, ArmedFault] = {}
        self._fault_ids = itertools.count(1)

    def application(self) -> Application:
        return self.app

    async def configure(self, changes: Json, verify: bool) -> Application:
        url = changes.get("interactions_url")
        if verify and isinstance(url, str) and (problem := await self.endpoint.verification_failure(url)):
            raise ControlError(f"The interactions URL could not be verified. {problem}")
        self.app = amended(self.app, changes, fixed=("id", "bot_token", "client_secret", "public_key"))
        return self.app

    def set_rate_limits(self, limits: RateLimits) -> None:
        self.limiter = RateLimiter(limits)

    def forget_nonces(self) -> None:
        self.dms.by_nonce.clear()

    def add_user(self, username: str, traits: Json) -> User:
        is_owner = username == self.owner.username and self.owner.id not in self.people.by_id
        return self._save(self.owner if is_owner else User(snowflake(), snowflake(), username), traits)

    def update_user(self, user: str, changes: Json) -> User:
        return self._save(self.user(user), changes)

    def user(self, user: str) -> User:
        return self.people.find(user)

    def authorize(self, url: str, user: str | None) -> str:
        """Where the browser goes once `user` has consented, or nobody has."""
        parts = urlsplit(url)
        if parts.path != "/oauth2/authorize":
            raise ControlError(f"Not an authorize URL: its path is {parts.path!r}")
        request = ConsentRequest.parse(parts.query, self.app)
        if user is None:
            reason = "The resource owner or authorization server denied the request"
            return request.redirect(error="access_denied", error_description=reason)
        if request.user_install:
            self.update_user(user, {"installed": True})
        elif "bot" in request.scopes:
            self.update_user(user, {"shares_server": True})
        return request.redirect(code=self.grants.issue_code(self.user(user).id, request))

    def messages(self, user: str) -> list[model.Message]:
        return self.dms.of(self.user(user))

    def inject(self, user: str | None, fault: model.Fault) -> int:
        fault_id = next(self._fault_ids)
        self.faults[fault_id] = ArmedFault(replace(fault, user=self._id_of(user)))
        return fault_id

    async def wait_for_fault(self, fault: int, hits: model.Count, timeout: model.Seconds) -> None:
        armed = self._armed(fault)
        try:
            async with asyncio.timeout(timeout):
                await armed.wait_for_hits(hits)
        except TimeoutError:
            raise TimeoutError(f"Fewer than {hits} requests met {armed.fault}") from None

    def release(self, fault: int) -> None:
        self._armed(fault).released.set()

    def clear_faults(self, user: str | None = None) -> None:
        user_id = self._id_of(user)
        for fault_id, armed in list(self.faults.items()):
            if user_id in (None, armed.fault.user):
                self.faults.pop(fault_id).released.set()

    def records(self, user: str | None = None, operation: str | None = None) -> list[model.Record]:
        user_id, records = self._id_of(user), self.journal.records
        return [each for each in records if user_id in (None, each.user_id) and operation in (None, each.operation)]

    def counts(self, user: str | None = None) -> dict[str, int]:
        return dict(self.journal.counts[self._id_of(user)])

    def violations(self, user: str | None = None) -> list[model.Violation]:
        user_id = self._id_of(user)
        return [each for each in self.journal.violations if user_id in (None, each.user_id)]

    def _save(self, old: User, changes: Json) -> User:
        user = self.people.update(old, changes)
        self.app.bot_in_server |= user.shares_server
        if changes.get("installed") is False:
            self.grants.revoke_all(user.id)
        return user

    def _id_of(self, user: str | None) -> str | None:
        return None if user is None else self.user(user).id

    def _armed(self, fault_id: int) -> ArmedFault:
        if fault_id not in self.faults:
            raise ControlError(f"There is no fault {fault_id}")
        return self.faults[fault_id]
