"""Drives a running mock Discord: plays its people, breaks it on purpose, and reads what the app did.

    async with MockDiscord(base_url) as discord:
        ada = await discord.add_user("ada")
        callback = await discord.authorize(authorize_url, ada)
        card = await discord.wait_for_message(ada, button="Run")
        result = await discord.press(card, "Run")
        assert result.failure is None and not await discord.violations(ada)

A person is named by a `User`, an id or a username. An impossible request raises `ControlError`, and a
wait that runs out raises `TimeoutError`.
"""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import cached_property
from types import NoneType
from typing import Any, Final, Self, TypeVar

import aiohttp
import msgspec

from mockdiscord.errors import ControlError
from mockdiscord.model import (
    RESPONSE_DEADLINE,
    Application,
    Layout,
    Message,
    MessageEvent,
    Modal,
    Operation,
    RateLimits,
    Record,
    Result,
    Signature,
    SignedInteraction,
    User,
    UserEvent,
    Violation,
)

Answer = TypeVar("Answer")
Who = User | str

PRESS_AGAIN: Final = "If you meant it, press again."
_SECONDS_TO_READ: Final = 0.75
_EVENTS: Final = msgspec.json.Decoder(MessageEvent | UserEvent)


class MockDiscord:
    """A client for a running mock's control API, with a method for each thing that a test can do or read."""

    def __init__(self, base_url: str, *, timeout: float = 30) -> None:
        """`timeout` is how many seconds a wait lasts unless it says otherwise."""
        self.base_url = base_url.rstrip("/")
        self._timeout = timeout

    @cached_property
    def _http(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            f"{self.base_url}/_mock/",
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(connect=self._timeout),  # Each wait has a bound of its own.
            raise_for_status=_check,
            read_bufsize=2**20,  # Room for the longest event, which is one line.
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._http.close()

    # The Developer Portal

    async def application(self) -> Application:
        """The app's `id`, `bot_token`, `client_secret` and `public_key`, and its settings."""
        return await self._call("application", Application)

    async def configure(self, *, verify: bool = False, **changes: object) -> Application:
        """Changes fields of `Application`. With `verify`, an `interactions_url` must first pass Discord's probes."""
        return await self._call("configure", Application, changes=changes, verify=verify)

    async def set_rate_limits(self, limits: RateLimits) -> None:
        """Replaces the limits and refills every bucket. `RateLimits(enabled=False)` lifts them."""
        await self._call("set_rate_limits", NoneType, limits=limits)

    async def forget_nonces(self) -> None:
        """As Discord does after a few minutes: a repeated nonce then makes a new message."""
        await self._call("forget_nonces", NoneType)

    # People

    async def add_user(self, username: str, **traits: object) -> User:
        """`traits` are fields of `User`. The bot can DM them once they `authorize`, or if they share a server."""
        return await self._call("add_user", User, username=username, traits=traits)

    async def update_user(self, user: Who, **changes: object) -> User:
        """Renames, blocks and so on. `installed=False` removes the app and ends its tokens."""
        return await self._call("update_user", User, user=user, changes=changes)

    async def user(self, user: Who) -> User:
        """The person as they are now."""
        return await self._call("user", User, user=user)

    async def authorize(self, url: str, user: Who) -> str:
        """Consents at an authorize URL. Returns where the browser would go, without going there."""
        return await self._call("authorize", str, url=url, user=user)

    async def cancel_authorization(self, url: str) -> str:
        """Like `authorize`, but presses Cancel."""
        return await self._call("authorize", str, url=url, user=None)

    # Messages

    async def messages(self, user: Who) -> list[Message]:
        """Their DM as it is now, oldest first, ephemeral replies included."""
        return await self._call("messages", list[Message], user=user)

    async def wait_for_message(
        self,
        user: Who,
        *,
        button: str | None = None,
        text: str | None = None,
        after: Message | str | None = None,
        timeout: float | None = None,
    ) -> Message:
        """The oldest message, present or to come, with this button and text and later than `after`."""
        after_id = int(after.id if isinstance(after, Message) else after or 0)

        def matches(each: Message) -> bool:
            return int(each.id) > after_id and (text or "") in each.content and button in (None, *each.buttons)

        return await self._wait_for(user, matches, f"No message with {button=} and {text=} after {after_id}", timeout)

    async def wait_until_closed(
        self,
        message: Message,
        *,
        text: str | None = None,
        lacks: str | None = None,
        timeout: float | None = None,
    ) -> Message:
        """This message once it has no buttons, contains `text` and no longer contains `lacks`."""

        def matches(each: Message) -> bool:
            closed = each.id == message.id and not each.buttons
            return closed and (text or "") in each.content and (lacks is None or lacks not in each.content)

        return await self._wait_for(message.user_id, matches, f"{message.id} not closed: {text=}, {lacks=}", timeout)

    @asynccontextmanager
    async def events(self, *users: Who) -> AsyncIterator[AsyncIterator[MessageEvent]]:
        """Every message created, edited or deleted from entry on, for these people or for all.

        async with discord.events() as events:
            async for event in events: ...
        """
        async with self._http.get("events", params={"user": [*map(_id_if_user, users)]}) as response:
            yield _message_events(response.content)

    # Interactions

    async def press(
        self,
        message: Message,
        label: str,
        *,
        stale: bool = False,
        as_user: Who | None = None,
        url: str | None = None,
        deadline: float = RESPONSE_DEADLINE,
    ) -> Result:
        """Presses a button, and applies the app's response.

        The button must still be there, unless `stale`: then this copy is pressed, as on a phone that has
        not refreshed. `as_user` makes it someone else's press. `url` sends it to another loopback address.
        """
        return await self._call(
            "press", Result, message=message, label=label, stale=stale, as_user=as_user, url=url, deadline=deadline
        )

    async def press_as_told(
        self, message: Message, label: str, *, url: str | None = None, deadline: float = RESPONSE_DEADLINE
    ) -> Result:
        """Like `press`, but does as a person would when a private reply ends in `PRESS_AGAIN`."""
        async with asyncio.timeout(self._timeout):
            while True:
                result = await self.press(message, label, url=url, deadline=deadline)
                if not (result.message and result.message.ephemeral and result.message.content.endswith(PRESS_AGAIN)):
                    return result
                await asyncio.sleep(_SECONDS_TO_READ)

    async def submit(
        self,
        modal: Modal,
        values: str | dict[str, str],
        *,
        layout: Layout | None = None,
        as_user: Who | None = None,
        url: str | None = None,
        deadline: float = RESPONSE_DEADLINE,
    ) -> Result:
        """Submits the `modal` of a press's result, as often as you like and with text of any length.

        `values` is the text of the first input, or texts by `custom_id`. `layout` overrides the modal's own.
        """
        if isinstance(values, str):
            values = {modal.fields[0].custom_id: values}
        return await self._call(
            "submit", Result, modal=modal, values=values, layout=layout, as_user=as_user, url=url, deadline=deadline
        )

    async def sign_press(
        self, message: Message, label: str, *, as_user: Who | None = None, url: str | None = None
    ) -> SignedInteraction:
        """A press on this copy, to send yourself. The mock sees no response, so the message is unchanged."""
        return await self._call("sign_press", SignedInteraction, message=message, label=label, as_user=as_user, url=url)

    async def ping(self, signature: Signature = "good", *, url: str | None = None) -> Result:
        """`failure` is None if the app did right: a PONG for a good signature, otherwise 401."""
        return await self._call("ping", Result, signature=signature, url=url)

    # Faults

    async def inject(self, operation: Operation, user: Who | None = None, **trouble: object) -> int:
        """Arranges trouble for requests of one operation, and returns the fault's id.

        Which requests: those about `user` whose raw body has `containing`, after the first `skip`,
        `count` times (default once; None is for ever).

        What they meet:
        - `status`, with a JSON `code` or as an `html` page; or a 429 with `retry_after`. The operation
          does not happen, unless `take_effect`.
        - `delay_before` or `delay_after` the operation happens, in seconds.
        - `hold` "before" or "after" it happens, until `release`. It goes ahead even if the app has hung up.
        - `replace=(old, new)` in the content that is stored and returned.
        """
        return await self._call("inject", int, user=user, fault={"operation": operation, **trouble})

    async def wait_for_fault(self, fault: int, *, hits: int = 1, timeout: float | None = None) -> None:
        """Returns once that many requests have met the fault or, for a hold, are being held."""
        timeout = self._timeout if timeout is None else timeout
        await self._call("wait_for_fault", NoneType, fault=fault, hits=hits, timeout=timeout)

    async def release(self, fault: int) -> None:
        """Lets held requests go on. The fault holds no more."""
        await self._call("release", NoneType, fault=fault)

    async def clear_faults(self, user: Who | None = None) -> None:
        """Removes the faults injected for one person, or all, and releases what they hold."""
        await self._call("clear_faults", NoneType, user=user)

    # What the app did

    async def records(self, user: Who | None = None, *, operation: str | None = None) -> list[Record]:
        """REST requests and inline responses, in order of arrival."""
        return await self._call("records", list[Record], user=user, operation=operation)

    async def counts(self, user: Who | None = None) -> Counter[str]:
        """Records per operation, and under `rate_limited` how many got a 429. Unaffected by --no-record."""
        return Counter(await self._call("counts", dict[str, int], user=user))

    async def violations(self, user: Who | None = None) -> list[Violation]:
        """What the app got wrong. Rate limits, injected faults and unreachable people are not its fault."""
        return await self._call("violations", list[Violation], user=user)

    async def _wait_for(
        self, user: Who, matches: Callable[[Message], bool], failure: str, timeout: float | None
    ) -> Message:
        """The oldest message that matches now, or else the first that comes to."""
        async with self.events(user) as events:
            if present := next(filter(matches, await self.messages(user)), None):
                return present
            with suppress(TimeoutError):
                async with asyncio.timeout(self._timeout if timeout is None else timeout):
                    async for event in events:
                        if event.kind != "deleted" and matches(event.message):
                            return event.message
        latest = [(message.content[:200], list(message.buttons)) for message in (await self.messages(user))[-5:]]
        raise TimeoutError(f"{failure}. The latest in that DM: {latest}")

    async def _call(self, name: str, answer: type[Answer], **arguments: object) -> Answer:
        command = {key: _id_if_user(value) for key, value in arguments.items()}
        async with self._http.post(name, data=msgspec.json.encode(command)) as response:
            return msgspec.json.decode(await response.read(), type=answer)


def _id_if_user(value: Any) -> Any:
    return value.id if isinstance(value, User) else value


async def _check(response: aiohttp.ClientResponse) -> None:
    if error := {400: ControlError, 408: TimeoutError}.get(response.status):
        raise error((await response.json())["error"])
    response.raise_for_status()


async def _message_events(lines: aiohttp.StreamReader) -> AsyncIterator[MessageEvent]:
    async for line in lines:
        if line.startswith(b"data:") and isinstance(event := _EVENTS.decode(line.removeprefix(b"data:")), MessageEvent):
            yield event
    raise ControlError("The mock dropped this stream, which had fallen too far behind")
