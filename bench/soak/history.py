"""What the run really did to each link and node, and whether that bears out the ending that an asker was given."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Final

from parley_shared.outcomes import Cause
from parley_shared.timing import Timing

_GRACE: Final = Timing().grace
_REDIAL_SECONDS: Final = 5  # after a cut of 2 s, a responder's backoff brings it back within this


@dataclass
class Spell:
    """A stretch of time, which has no end while it lasts."""

    began: float = field(default_factory=time.time)
    ended: float = math.inf


class Spells(list[Spell]):
    """When one thing was out of action."""

    def begin(self) -> None:
        if not self or self[-1].ended < math.inf:
            self.append(Spell())

    def end(self, after: float = 0) -> None:
        """Ends the latest spell, unless it ends sooner anyway."""
        if self:
            self[-1].ended = min(self[-1].ended, time.time() + after)

    def seconds_in(self, during: Spell) -> list[float]:
        """How long each spell that touches `during` lasted within it."""
        overlaps = (min(each.ended, during.ended) - max(each.began, during.began) for each in self)
        return [seconds for seconds in overlaps if seconds >= 0]


@dataclass
class LinkHistory:
    """One person's link."""

    cut: Spells = field(default_factory=Spells)
    # For a responder: from a cut until the relay welcomed it again. Being kept out for longer is the relay's doing.
    away: Spells = field(default_factory=Spells)

    def was_cut(self) -> None:
        self.cut.begin()
        self.away.begin()

    def was_mended(self) -> None:
        self.cut.end()
        self.away.end(after=_REDIAL_SECONDS)

    def was_welcomed(self) -> None:
        self.away.end()


@dataclass
class Circumstances:
    """All that could excuse a failure between one asker and one owner."""

    asker: LinkHistory
    responder: LinkHistory
    outages: list[Spells]  # for each node, when it was dead or frozen

    def bear_out(self, cause: str, attempt: Spell, *, admitted: bool) -> bool:
        """Whether an ending that blames a link, a machine or a service is true.

        No responder is ever stopped, and Discord, the database and the bus never fail, so most causes never are.
        """
        asker_cuts = self.asker.cut.seconds_in(attempt)
        responder_absences = self.responder.away.seconds_in(attempt)
        match cause:
            case Cause.NO_RESPONDER:
                return bool(responder_absences)
            case Cause.RESPONDER_LEFT:
                return max(responder_absences, default=0) >= _GRACE
            case Cause.ABANDONED | Cause.ANSWER_LOST:
                return max(asker_cuts, default=0) >= _GRACE
            case Cause.UNREACHABLE:
                in_the_way = [*asker_cuts, *(seconds for node in self.outages for seconds in node.seconds_in(attempt))]
                return sum(in_the_way) >= _GRACE if admitted else bool(in_the_way)
        return False

    def events(self, during: Spell) -> Iterator[tuple[float, str]]:
        """Both ends of every spell that touches `during`, to go into an ask's story."""
        named = {"asker's link cut": self.asker.cut, "responder away": self.responder.away}
        named |= {f"node {number} out": spells for number, spells in enumerate(self.outages)}
        for name, spells in named.items():
            for spell in spells:
                if spell.began <= during.ended and spell.ended >= during.began:
                    yield spell.began, f"[{name}: begins]"
                    if spell.ended <= time.time():
                        yield spell.ended, f"[{name}: ends]"
