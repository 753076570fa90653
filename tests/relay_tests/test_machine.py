"""The five promises, on the pure state machine."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parley_relay.asks import effects as do
from parley_relay.asks import events as on
from parley_relay.asks.machine import TABLE, Ask, State, step
from parley_shared.outcomes import Cause, DraftFailure, Status

OWNER, ASKER = "owner", "asker"

HAPPY_PATH = [
    on.Submitted("SAID question"),
    on.Accepted("laptop"),
    on.CardPosted("card1"),
    on.Run(OWNER, "card1"),
    on.Drafted("laptop", "SAID draft"),
    on.CardPosted("card2"),
    on.Approve(OWNER, "card2"),
    on.Collected(),
]

people = st.sampled_from([OWNER, OWNER, ASKER])
cards = st.sampled_from(["card1", "card2", "old"])
responders = st.sampled_from(["laptop", "desktop"])
words = st.sampled_from(["SAID one", "SAID two"])
events = st.one_of(
    st.builds(on.Submitted, words),
    st.builds(on.Accepted, responders, st.booleans()),
    st.builds(on.Drafted, responders, words),
    st.builds(on.DraftFailed, responders, st.sampled_from(DraftFailure)),
    st.builds(on.CardPosted, cards),
    st.builds(on.Run, people, cards),
    st.builds(on.Approve, people, cards),
    st.builds(on.Deny, people, cards, st.none() | words),
    st.builds(on.RelayFailed, st.sampled_from([Cause.STORAGE_FAILED, Cause.BUS_DOWN])),
    st.sampled_from([on.Cancelled(), on.AskerGone(), on.Collected(), on.ResponderGone(), on.CardFailed()]),
    st.sampled_from([on.DeadlinePassed(), on.Severed(), on.Interrupted()]),
)


@st.composite
def histories(draw):
    """Purely random events rarely pass a gate, so noise is mixed into a way that does."""
    history = []
    for event in HAPPY_PATH[: draw(st.integers(0, len(HAPPY_PATH)))]:
        history += [draw(events), event] if draw(st.integers(0, 3)) == 0 else [event]
    return history + draw(st.lists(events, max_size=8))


def play(history):
    """Each step's event, effects, and the ask that it left."""
    ask, steps = Ask(OWNER), []
    for event in history:
        ask, effects = step(ask, event)
        steps.append((event, effects, ask))
    return steps


def only(kind, effects):
    return [effect for effect in effects if isinstance(effect, kind)]


def every(kind, steps):
    return only(kind, itertools.chain.from_iterable(effects for _, effects, _ in steps))


def card_shown_by(kind, steps):
    """The card that the latest effect of this kind became, once it had arrived."""
    *_, shown_at = (index for index, (_, effects, _) in enumerate(steps) if only(kind, effects))
    return next(event.card for event, _, _ in steps[shown_at + 1 :] if isinstance(event, on.CardPosted))


many = settings(max_examples=500)


@many
@given(histories())
def test_two_gates(history):
    steps = play(history)
    assert len(every(do.StartHandler, steps)) <= 1
    for index, (event, effects, _) in enumerate(steps):
        if only(do.StartHandler, effects):
            assert event == on.Run(OWNER, card_shown_by(do.ShowQuestion, steps[:index]))
        if only(do.ShowDraft, effects):
            assert [start.responder for start in every(do.StartHandler, steps[:index])] == [event.responder]
        if any(delivery.ending.answer for delivery in only(do.Deliver, effects)):
            assert event == on.Approve(OWNER, card_shown_by(do.ShowDraft, steps[:index]))


@many
@given(histories())
def test_you_saw_all_of_it(history):
    steps = play(history)
    if every(do.StartHandler, steps):
        (offered,) = every(do.OfferQuestion, steps)
        assert {shown.question for shown in every(do.ShowQuestion, steps)} == {offered.question}
    for delivery in every(do.Deliver, steps):
        if delivery.ending.answer:
            assert [shown.draft for shown in every(do.ShowDraft, steps)] == [delivery.ending.answer]


def test_the_card_that_starts_a_handler_told_the_truth_about_its_sandbox():
    """Every order of six events, with each card arriving under a name of its own and Run tried on all of them."""
    takers = [on.Accepted("confined", True), on.Accepted("also confined", True), on.Accepted("unconfined")]
    started = set()
    for moves in itertools.product([*takers, "arrive", "run"], repeat=6):
        ask, _ = step(Ask(OWNER), on.Submitted("question"))
        claims, arrived = [], 0
        for move in moves:
            happenings = [move]
            if move == "arrive":
                happenings = [on.CardPosted(str(arrived))] if arrived < len(claims) else []
                arrived += len(happenings)
            elif move == "run":
                happenings = [on.Run(OWNER, str(card)) for card in range(len(claims))]
            for event in happenings:
                ask, effects = step(ask, event)
                claims += [shown.confined for shown in only(do.ShowQuestion, effects)]
                for start in only(do.StartHandler, effects):
                    assert claims[int(event.card)] == start.confined == (start.responder != "unconfined"), moves
                    started.add((event.card, start.confined))
    assert started == set(itertools.product("01", [True, False]))


@many
@given(histories())
def test_nothing_said_is_kept(history):
    steps = play([*history, on.DeadlinePassed(), on.AskerGone()])
    assert steps[-1][2].state is State.FORGOTTEN
    card_is_up = False
    for _, effects, ask in steps:
        assert "SAID" not in repr(only(do.Commit | do.CloseCard | do.TellOwner | do.Forget, effects))
        for effect in only(do.ShowQuestion | do.ShowDraft | do.CloseCard, effects):
            assert isinstance(effect, do.CloseCard) or not card_is_up
            card_is_up = not isinstance(effect, do.CloseCard)
        if ask.ending:
            assert (ask.question, ask.draft, card_is_up) == ("", "", False)
        if ask.state is State.FORGOTTEN:
            assert "SAID" not in repr(ask)


@many
@given(histories(), st.integers(0, 10))
def test_only_mutual_contacts(history, cut):
    steps = play([*history[:cut], on.Severed(), *history[cut:]])
    after = steps[len(history[:cut]) :]
    assert every(do.StartHandler | do.ShowQuestion | do.ShowDraft | do.OfferQuestion, after) == []
    assert all(delivery.ending == do.Ending(Cause.NOT_A_CONTACT) for delivery in every(do.Deliver, after))
    for _, effects, _ in steps:
        if only(do.StartHandler, effects) or any(sent.ending.answer for sent in only(do.Deliver, effects)):
            assert effects[0].opens_gate


@many
@given(histories())
def test_every_ask_ends_once_and_truthfully(history):
    steps = play([*history, on.DeadlinePassed()])
    ((index, event, effects),) = ((i, e, fx) for i, (e, fx, _) in enumerate(steps) if only(do.Deliver, fx))
    ((ending,),) = ([delivery.ending] for delivery in only(do.Deliver, effects))

    assert isinstance(effects[0], do.Commit)
    assert effects[0].ending is ending.cause
    assert (ending.cause is Cause.DENIED) == (isinstance(event, on.Deny) and event.by == OWNER)
    assert (ending.cause.status is Status.ANSWERED) == isinstance(event, on.Approve)
    assert only(do.ReleaseResponder, effects)
    later = every(do.Effect, steps[index + 1 :])
    assert later == only(do.CloseCard | do.Forget, later)


@many
@given(st.sampled_from(Cause), histories())
def test_an_ask_recalled_from_its_row_never_restarts(cause, history):
    steps = play([on.Recalled(cause), *history])
    assert every(do.OfferQuestion | do.ShowQuestion | do.StartHandler | do.Commit, steps) == []
    (delivery,) = every(do.Deliver, steps)
    assert delivery.ending.cause is (Cause.ANSWER_LOST if cause is Cause.APPROVED else cause)


def test_the_happy_path_visits_every_state_in_order():
    assert [State.NEW, *(ask.state for _, _, ask in play(HAPPY_PATH))] == [
        state for state in State if state is not State.SENDING_OUTDATED
    ]


IN_STATE = {ask.state: ask for ask in [Ask(OWNER), *(ask for _, _, ask in play(HAPPY_PATH))]}
IN_STATE[State.SENDING_OUTDATED], _ = step(IN_STATE[State.SENDING_QUESTION], on.Accepted("tablet", confined=True))

# Written out apart from the machine's own table. "." is no change at all.
EXPECTED = """
              NEW      OFFERING         SENDING_QUESTION GATE_1  RUNNING       SENDING_DRAFT GATE_2   ENDED
Submitted     OFFERING .                .                .       .             .             .        .
Interrupted   NEW      .                .                .       .             .             .        .
Recalled      denied   .                .                .       .             .             .        .
Accepted      .        SENDING_QUESTION SENDING_QUESTION GATE_1  offline       .             .        .
ResponderGone .        offline          offline          offline offline       .             .        .
CardPosted    .        .                GATE_1           .       .             GATE_2        .        .
CardFailed    .        .                undeliverable    .       .             undeliverable .        .
Run           .        .                .                RUNNING .             .             .        .
Drafted       .        .                .                .       SENDING_DRAFT .             .        .
DraftFailed   .        .                .                .       declined      .             .        .
Approve       .        .                .                .       .             .             answered .
Deny          .        .                .                denied  .             .             denied   .
Collected     .        .                .                .       .             .             .        FORGOTTEN
"""
WHEN_THE_SANDBOX_CHANGES = {
    State.SENDING_QUESTION: "SENDING_OUTDATED",
    State.SENDING_OUTDATED: "SENDING_OUTDATED",
    State.GATE_1: "SENDING_QUESTION",
    State.RUNNING: "offline",
}
WHILE_OUTDATED = {
    "Accepted": "SENDING_OUTDATED",
    "ResponderGone": "offline",
    "CardPosted": "SENDING_QUESTION",
    "CardFailed": "undeliverable",
}
WHILE_OPEN = {
    "DeadlinePassed": "timeout",
    "Cancelled": "cancelled",
    "Severed": "not_a_contact",
    "RelayFailed": "bus_down",
    "AskerGone": "abandoned",
}


def expected(state, name):
    columns, *rows = (line.split() for line in EXPECTED.strip("\n").splitlines())
    if state is State.FORGOTTEN:
        return "."
    if name in WHILE_OPEN:
        return WHILE_OPEN[name] if state is not State.ENDED else "FORGOTTEN" if name == "AskerGone" else "."
    if name == "SandboxChanged":
        return WHEN_THE_SANDBOX_CHANGES.get(state, ".")
    if state is State.SENDING_OUTDATED:
        return WHILE_OUTDATED.get(name, ".")
    return next(row for row in rows if row[0] == name)[1 + columns.index(state.name)]


def examples(ask):
    card = ask.card or "card1"
    return [
        on.Submitted("again"),
        on.Interrupted(),
        on.Recalled(Cause.DENIED),
        on.Accepted("desktop", ask.confined),
        on.SandboxChanged("desktop", not ask.confined),
        on.ResponderGone(),
        on.CardPosted("new"),
        on.CardFailed(),
        on.Run(OWNER, card),
        on.Drafted("laptop", "again"),
        on.DraftFailed("laptop", DraftFailure.EMPTY),
        on.Approve(OWNER, card),
        on.Deny(OWNER, card),
        on.Collected(),
        on.DeadlinePassed(),
        on.Cancelled(),
        on.Severed(),
        on.RelayFailed(Cause.BUS_DOWN),
        on.AskerGone(),
    ]


@pytest.mark.parametrize("state", State)
def test_every_state_against_every_event(state):
    ask = IN_STATE[state]
    assert {type(event) for event in examples(ask)} == {kind for rules in TABLE.values() for kind in rules}
    for event in examples(ask):
        after, effects = step(ask, event)
        wanted = expected(state, type(event).__name__)
        if wanted == ".":
            assert (after, effects) == (ask, []), event
        elif wanted.isupper():
            assert after.state is State[wanted], event
            assert after != ask or effects, event
        else:
            assert wanted in (after.ending.cause, after.ending.cause.status), event


@pytest.mark.parametrize("state", State)
@pytest.mark.parametrize("kind", [on.Run, on.Approve, on.Deny])
def test_a_foreign_or_stale_press_changes_nothing(state, kind):
    ask = IN_STATE[state]
    assert step(ask, kind(ASKER, ask.card or "card1")) == (ask, [])
    assert step(ask, kind(OWNER, "old")) == (ask, [])


def test_a_draft_is_taken_only_from_the_responder_that_ran():
    running = IN_STATE[State.RUNNING]
    assert step(running, on.Drafted("desktop", "mine")) == (running, [])
    assert step(running, on.Accepted("laptop")) == (running, [])


@pytest.mark.parametrize(
    ("reason", "then", "lines"),
    [
        (None, on.AskerGone(), [Cause.DENIED]),
        ("Busy", on.Collected(), [do.Note.REASON_SENT]),
        ("Busy", on.AskerGone(), [do.Note.REASON_SENT, do.Note.REASON_UNCOLLECTED]),
    ],
)
def test_a_denied_card_says_what_became_of_the_reason(reason, then, lines):
    steps = play([*HAPPY_PATH[:3], on.Deny(OWNER, "card1", reason), then])
    assert [closing.why for closing in every(do.CloseCard, steps)] == lines
