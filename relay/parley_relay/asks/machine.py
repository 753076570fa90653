"""The life of an ask, as a table. No I/O and no clock: a state and an event give a state and effects.

The promises can be read off the table:

- StartHandler comes only from Run at GATE_1, and an answer only from Approve at GATE_2.
- A gate opens only once its whole card has arrived, and only that card, pressed by its owner, decides it.
- A card that says the agent is confined never starts an unconfined one: SandboxChanged replaces the card.
- Every ending drops the question and the draft; FORGOTTEN holds no text at all.
- Nothing leads back out of ENDED or FORGOTTEN, and only Deny makes the cause `denied`.

An event that the table does not list for a state changes nothing. So repeats, stragglers and lost races
need no care anywhere else.
"""

from collections.abc import Callable
from enum import Enum, auto
from typing import Any, Final, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from parley_relay.asks import effects as do
from parley_relay.asks import events as on
from parley_relay.asks.effects import Effect, Ending, Note
from parley_shared.outcomes import HANDLER_FAILED_REASON, Cause


class State(Enum):
    NEW = auto()  # the row exists, but the question has not been (re)submitted
    OFFERING = auto()
    SENDING_QUESTION = auto()
    SENDING_OUTDATED = auto()  # the card on its way is wrong about the sandbox, and will be replaced on arrival
    GATE_1 = auto()
    RUNNING = auto()
    SENDING_DRAFT = auto()
    GATE_2 = auto()
    ENDED = auto()  # the ending waits for the asker
    FORGOTTEN = auto()


class Ask(Struct, frozen=True):
    owner: str
    state: State = State.NEW
    question: str = ""
    draft: str = ""
    responder: str | None = None
    card: str | None = None  # the open card, if a gate is open
    ending: Ending | None = None
    confined: bool = False  # what the responder said when it accepted


Step = tuple[Ask, list[Effect]]


def step(ask: Ask, event: on.Event) -> Step:
    if isinstance(event, on.Accepted) and ask.responder and event.confined != ask.confined:
        event = on.SandboxChanged(event.responder, event.confined)
    rule = TABLE[ask.state].get(type(event))
    if rule is None or not _concerns(ask, event):
        return ask, []
    after, effects = rule.action(ask, event)
    return replace(after, state=rule.target), effects


def may_decide(ask: Ask, by: str, card: str) -> bool:
    """The one check behind every button and modal: the owner, on the very card that is open."""
    return by == ask.owner and card == ask.card


def _concerns(ask: Ask, event: on.Event) -> bool:
    match event:
        case on.Decision(by, card):
            return may_decide(ask, by, card)
        case on.Result(responder):
            return responder == ask.responder
        case on.Accepted(responder, confined):
            # The same process accepts again on each new link. That is news only if it takes back its promise.
            return responder != ask.responder or (ask.confined and not confined)
    return True


# On the way to an answer


def _offer(ask: Ask, event: on.Submitted) -> Step:
    return replace(ask, question=event.question), [do.OfferQuestion(event.question)]


def _show_question(ask: Ask, event: on.Accepted) -> Step:
    ask, _ = _change_responder(ask, event)
    return ask, [do.ShowQuestion(ask.question, ask.confined)]


def _change_responder(ask: Ask, event: on.Accepted) -> Step:
    return replace(ask, responder=event.responder, confined=event.confined), []


def _replace_card(ask: Ask, event: on.SandboxChanged | on.CardPosted) -> Step:
    if isinstance(event, on.SandboxChanged):
        ask, _ = _change_responder(ask, event)
    return replace(ask, card=None), [do.CloseCard(Note.REPLACED), do.ShowQuestion(ask.question, ask.confined)]


def _open_gate(ask: Ask, event: on.CardPosted) -> Step:
    return replace(ask, card=event.card), []


def _run(ask: Ask, _: on.Run) -> Step:
    assert ask.responder is not None
    effects: list[Effect] = [
        do.Commit(None, opens_gate=True),
        do.CloseCard(Note.RAN),
        do.StartHandler(ask.responder, ask.confined),
    ]
    return replace(ask, card=None), effects


def _show_draft(ask: Ask, event: on.Drafted) -> Step:
    return replace(ask, question="", draft=event.text), [do.ShowDraft(ask.question, event.text, event.redactions)]


# Endings


def _end(ask: Ask, ending: Ending, *, tell: do.TellOwner | None = None, note: Note | None = None) -> Step:
    effects: list[Effect] = [
        do.Commit(ending.cause, opens_gate=ending.answer is not None),
        do.Deliver(ending),
        do.CloseCard(note or ending.cause),
        do.ReleaseResponder(ending.cause),
    ]
    return Ask(ask.owner, ending=ending), [*effects, tell] if tell else effects


def _ends_as(cause: Cause) -> Callable[[Ask, on.Event], Step]:
    return lambda ask, _: _end(ask, Ending(cause))


def _approve(ask: Ask, _: on.Approve) -> Step:
    return _end(ask, Ending(Cause.APPROVED, answer=ask.draft))


def _deny(ask: Ask, event: on.Deny) -> Step:
    return _end(ask, Ending(Cause.DENIED, reason=event.reason), note=Note.REASON_SENT if event.reason else None)


def _fail_draft(ask: Ask, event: on.DraftFailed) -> Step:
    return _end(ask, textless(Cause.HANDLER_FAILED), tell=do.TellOwner(event.failure, event.no_sandbox))


def _time_out(ask: Ask, _: on.DeadlinePassed) -> Step:
    return _end(ask, Ending(Cause.TIMEOUT), tell=None if ask.card else do.TellOwner(Cause.TIMEOUT))


def _fail(ask: Ask, event: on.RelayFailed) -> Step:
    return _end(ask, Ending(event.cause))


def _abandon(ask: Ask, _: on.AskerGone) -> Step:
    after, effects = _end(ask, Ending(Cause.ABANDONED))
    return after, [*effects, do.Forget(keep_row=False)]


# Afterwards


def textless(cause: Cause) -> Ending:
    """An ending as it can be told once its words are gone."""
    if cause is Cause.APPROVED:
        return Ending(Cause.ANSWER_LOST)
    return Ending(cause, reason=HANDLER_FAILED_REASON if cause is Cause.HANDLER_FAILED else None)


def _forget(ask: Ask, event: on.Collected | on.AskerGone) -> Step:
    assert ask.ending is not None
    missed = isinstance(event, on.AskerGone)
    effects: list[Effect] = []
    if missed and ask.ending.answer:
        effects.append(do.CloseCard(Note.UNCOLLECTED))
    elif missed and ask.ending.cause is Cause.DENIED and ask.ending.reason:
        effects.append(do.CloseCard(Note.REASON_UNCOLLECTED))
    return Ask(ask.owner, ending=textless(ask.ending.cause)), [*effects, do.Forget(keep_row=missed)]


def _start_over(ask: Ask, _: on.Interrupted) -> Step:
    return ask, [do.CloseCard(Note.RESTARTED)]


def _recall(ask: Ask, event: on.Recalled) -> Step:
    ending = textless(event.cause)
    return Ask(ask.owner, ending=ending), [
        do.Deliver(ending),
        do.CloseCard(ending.cause),
        do.ReleaseResponder(ending.cause),
    ]


class Rule(NamedTuple):
    target: State
    action: Callable[[Ask, Any], Step]


Rules = dict[type[on.Event], Rule]

WHILE_OPEN: Final[Rules] = {
    on.DeadlinePassed: Rule(State.ENDED, _time_out),
    on.Cancelled: Rule(State.ENDED, _ends_as(Cause.CANCELLED)),
    on.Severed: Rule(State.ENDED, _ends_as(Cause.NOT_A_CONTACT)),
    on.RelayFailed: Rule(State.ENDED, _fail),
    on.AskerGone: Rule(State.FORGOTTEN, _abandon),
}

TABLE: Final[dict[State, Rules]] = {
    State.NEW: {
        on.Submitted: Rule(State.OFFERING, _offer),
        on.Interrupted: Rule(State.NEW, _start_over),
        on.Recalled: Rule(State.ENDED, _recall),
        **WHILE_OPEN,
    },
    State.OFFERING: {
        on.Accepted: Rule(State.SENDING_QUESTION, _show_question),
        on.ResponderGone: Rule(State.ENDED, _ends_as(Cause.NO_RESPONDER)),
        **WHILE_OPEN,
    },
    State.SENDING_QUESTION: {
        on.CardPosted: Rule(State.GATE_1, _open_gate),
        on.CardFailed: Rule(State.ENDED, _ends_as(Cause.UNDELIVERABLE)),
        on.Accepted: Rule(State.SENDING_QUESTION, _change_responder),
        on.SandboxChanged: Rule(State.SENDING_OUTDATED, _change_responder),
        on.ResponderGone: Rule(State.ENDED, _ends_as(Cause.RESPONDER_LEFT)),
        **WHILE_OPEN,
    },
    State.SENDING_OUTDATED: {
        on.CardPosted: Rule(State.SENDING_QUESTION, _replace_card),
        on.CardFailed: Rule(State.ENDED, _ends_as(Cause.UNDELIVERABLE)),
        on.Accepted: Rule(State.SENDING_OUTDATED, _change_responder),
        on.SandboxChanged: Rule(State.SENDING_OUTDATED, _change_responder),
        on.ResponderGone: Rule(State.ENDED, _ends_as(Cause.RESPONDER_LEFT)),
        **WHILE_OPEN,
    },
    State.GATE_1: {
        on.Run: Rule(State.RUNNING, _run),
        on.Deny: Rule(State.ENDED, _deny),
        on.Accepted: Rule(State.GATE_1, _change_responder),
        on.SandboxChanged: Rule(State.SENDING_QUESTION, _replace_card),
        on.ResponderGone: Rule(State.ENDED, _ends_as(Cause.RESPONDER_LEFT)),
        **WHILE_OPEN,
    },
    State.RUNNING: {
        on.Drafted: Rule(State.SENDING_DRAFT, _show_draft),
        on.DraftFailed: Rule(State.ENDED, _fail_draft),
        on.Accepted: Rule(State.ENDED, _ends_as(Cause.RESPONDER_LEFT)),  # the handler went with the old process
        on.SandboxChanged: Rule(State.ENDED, _ends_as(Cause.RESPONDER_LEFT)),
        on.ResponderGone: Rule(State.ENDED, _ends_as(Cause.RESPONDER_LEFT)),
        **WHILE_OPEN,
    },
    State.SENDING_DRAFT: {
        on.CardPosted: Rule(State.GATE_2, _open_gate),
        on.CardFailed: Rule(State.ENDED, _ends_as(Cause.UNDELIVERABLE)),
        **WHILE_OPEN,
    },
    State.GATE_2: {
        on.Approve: Rule(State.ENDED, _approve),
        on.Deny: Rule(State.ENDED, _deny),
        **WHILE_OPEN,
    },
    State.ENDED: {
        on.Collected: Rule(State.FORGOTTEN, _forget),
        on.AskerGone: Rule(State.FORGOTTEN, _forget),
    },
    State.FORGOTTEN: {},
}
