"""The five promises, on the pure state machine."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from parley_relay.asks.machine import effects as do
from parley_relay.asks.machine import events as on
from parley_relay.asks.machine import step
from parley_relay.asks.machine.checks import digest
from parley_relay.asks.machine.resume import resume, written_into
from parley_relay.asks.machine.state import Ask, Missing, Stage
from parley_relay.asks.machine.table import OPEN, TABLE
from parley_relay.store.ask_row import AskRow
from parley_shared.outcomes import Cause, DraftFailure, Status
from tests.examples import examples

OWNER, ASKER = "owner", "asker"
ROW = AskRow("key", ASKER, OWNER, 0, 60, "node", question_digest=digest("token", "SAID question"))

HAPPY_PATH = [
    on.Submitted("SAID question", "token"),
    on.Accepted("laptop", False),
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
    st.builds(on.Submitted, words | st.just("SAID question"), st.sampled_from(["token", "token", "other"])),
    st.builds(on.Accepted, responders, st.booleans()),
    st.builds(on.Drafted, responders, words),
    st.builds(on.DraftFailed, responders, st.sampled_from(DraftFailure)),
    st.builds(on.CardPosted, cards),
    st.builds(on.Run, people, cards),
    st.builds(on.Approve, people, cards),
    st.builds(on.Deny, people, cards, st.none() | words),
    st.builds(on.RelayFailed, st.sampled_from([Cause.STORAGE_FAILED, Cause.BUS_DOWN])),
    st.sampled_from([on.Cancelled(), on.AskerGone(), on.Collected(), on.ResponderGone(), on.CardFailed()]),
    st.sampled_from([on.DeadlinePassed(), on.Severed(), on.MessagePosted(), on.Waiting()]),
)


@st.composite
def histories(draw):
    """Purely random events rarely pass a gate, so noise is mixed into a way that does."""
    history = []
    for event in HAPPY_PATH[: draw(st.integers(0, len(HAPPY_PATH)))]:
        history += [draw(events), event] if draw(st.integers(0, 3)) == 0 else [event]
    return history + draw(st.lists(events, max_size=8))


def play(history, resumed=None):
    """Each step's event, effects, and the ask that it left."""
    ask, effects = resumed or resume(replace(ROW, question_digest=""))
    steps = [(None, effects, ask)] if resumed else []
    for event in history:
        ask, effects = step(before := ask, event)
        check_what_the_asker_is_given(before, effects, ask)
        steps.append((event, effects, ask))
    return steps


def check_what_the_asker_is_given(before, effects, after):
    """They are given `Ask.ending`. Only Deliver sets it, and afterwards it can only lose its text."""
    if after.stage is Stage.FORGOTTEN:
        assert "SAID" not in repr(after.ending)
    elif after.stage is not Stage.LOST:
        assert [after.ending] == ([delivery.ending for delivery in only(do.Deliver, effects)] or [before.ending])


def only(kind, effects):
    return [effect for effect in effects if isinstance(effect, kind)]


def every(kind, steps):
    return only(kind, itertools.chain.from_iterable(effects for _, effects, _ in steps))


def card_shown_by(kind, steps):
    """The card that the latest effect of this kind became, once it had arrived."""
    *_, shown_at = (index for index, (_, effects, _) in enumerate(steps) if only(kind, effects))
    return next(event.card for event, _, _ in steps[shown_at + 1 :] if isinstance(event, on.CardPosted))


many = examples(500)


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
            assert [shown.draft.text for shown in every(do.ShowDraft, steps)] == [delivery.ending.answer]


def test_the_card_that_starts_a_handler_told_the_truth_about_its_sandbox():
    """Every order of six events, with each card arriving under a name of its own and Run tried on all of them."""
    takers = [on.Accepted("confined", True), on.Accepted("also confined", True), on.Accepted("unconfined", False)]
    started = set()
    for moves in itertools.product([*takers, "arrive", "run"], repeat=6):
        ask, _ = step(Ask(OWNER), on.Submitted("question", "token"))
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
    assert steps[-1][2].stage is Stage.FORGOTTEN
    card_is_up = False
    for _, effects, ask in steps:
        assert "SAID" not in repr(only(do.Commit | do.CloseCard | do.TellOwner | do.Forget, effects))
        for effect in only(do.ShowQuestion | do.ShowDraft | do.CloseCard, effects):
            assert isinstance(effect, do.CloseCard) or not card_is_up
            card_is_up = not isinstance(effect, do.CloseCard)
        if ask.ending:
            assert (ask.question, ask.draft, card_is_up) == ("", "", False)
        if ask.stage is Stage.FORGOTTEN:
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
            assert effects[0].passes_gate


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
    assert bool(only(do.ReleaseResponder, effects)) == (ending.answer is None)  # an answer is kept until collected
    later = every(do.Effect, steps[index + 1 :])
    assert later == only(do.CloseCard | do.RecordMessages | do.ReleaseResponder | do.Forget, later)


@many
@given(st.sampled_from(Cause), histories())
def test_an_ask_recalled_from_its_row_never_restarts(cause, history):
    steps = play(history, resume(replace(ROW, attempt=2, stage="ended", ending=cause)))
    assert every(do.OfferQuestion | do.ShowQuestion | do.StartHandler | do.Commit, steps) == []
    (delivery,) = every(do.Deliver, steps)
    assert delivery.ending.cause is (Cause.ANSWER_LOST if cause is Cause.APPROVED else cause)


# Restarts


RESTART = "restart"
COMING_BACK = [HAPPY_PATH[0], HAPPY_PATH[1], HAPPY_PATH[4]]  # the question, the acceptance and the draft


def play_with_restarts(history):
    """As `play`, but at each RESTART everything is lost except what Commit wrote."""
    row, steps = ROW, []
    ask, _ = resume(row)
    for event in history:
        before = Ask(OWNER) if event == RESTART else ask
        ask, effects = resume(replace(row, attempt=2)) if event == RESTART else step(ask, event)
        check_what_the_asker_is_given(before, effects, ask)
        for commit in only(do.Commit, effects):
            assert row.ending is None, "an ending is committed once, and nothing after it"
            row = written_into(row, ask, commit)
            assert "SAID" not in repr(row)
        steps.append((event, effects, ask))
    return steps


@st.composite
def restarted_histories(draw):
    """After a restart, the right text and the wrong text come back in any order, among the presses."""
    impostors = [
        on.Submitted("SAID other", "token"),
        on.Submitted("SAID question", "other"),
        on.Accepted("desktop", False),
        on.Drafted("laptop", "SAID other"),
        on.Drafted("desktop", "SAID draft"),
    ]
    noise = st.sampled_from([*HAPPY_PATH[:-1], *impostors]) | events
    history = []
    for event in HAPPY_PATH[:-1]:
        history.append(event)
        if draw(st.integers(0, 2)) == 0:
            history += [RESTART, *draw(st.lists(noise, max_size=2)), *draw(st.sampled_from([COMING_BACK[:2], []]))]
    return history + COMING_BACK


@examples(1_500)
@given(restarted_histories())
def test_across_restarts_only_what_a_pressed_card_showed_is_run_or_delivered(history):
    on_its_way, cards, pressed, runner = None, {}, {}, None
    for event, effects, _ in play_with_restarts(history):
        if isinstance(event, on.CardPosted) and only(do.Commit, effects):
            cards[event.card] = on_its_way
        if any(commit.passes_gate for commit in only(do.Commit, effects)):
            assert (event.by, type(event) in pressed) == (OWNER, False)
            pressed[type(event)] = cards[event.card]
        for effect in effects:
            match effect:
                case do.ShowQuestion() | do.ShowDraft():
                    on_its_way = effect
                case do.OfferQuestion(question):
                    assert (event, question) == (HAPPY_PATH[0], "SAID question")
                case do.FetchDraft(responder):
                    assert (event, responder) == (HAPPY_PATH[0], runner)
                case do.StartHandler(responder, confined):
                    assert pressed[on.Run] == do.ShowQuestion("SAID question", confined, None)
                    assert responder == (runner := runner or responder)
                    assert not any(isinstance(card, do.ShowDraft) for card in cards.values())
                case do.Deliver(ending) if ending.answer:
                    assert ending.answer == pressed[on.Approve].draft.text


@pytest.mark.parametrize("cut", range(1, len(HAPPY_PATH)))
def test_a_restart_after_any_event_repeats_no_gate_and_loses_no_answer(cut):
    again = [*COMING_BACK[: 3 if cut > 4 else 2], *HAPPY_PATH[cut:]]
    steps = play_with_restarts([*HAPPY_PATH[:cut], RESTART, *again])
    assert every(do.Deliver, steps)[-1].ending.answer == "SAID draft"
    assert [event.card for event, effects, _ in steps if isinstance(event, on.CardPosted) and effects] == [
        "card1",
        "card2",
    ]


# The table


def reached(*history):
    return play_with_restarts(history)[-1][2]


AT_GATE_2 = HAPPY_PATH[:6]
# By name: the stage, and after a slash any text that is missing.
STATES = {
    "/".join(part.name for part in (ask.stage, ask.missing) if part): ask
    for ask in [
        *(reached(*HAPPY_PATH[:count], *then) for count in range(1, 8) for then in ([], [RESTART])),
        reached(*HAPPY_PATH),
        reached(*HAPPY_PATH[:2], on.Accepted("tablet", confined=True)),
        reached(*AT_GATE_2, RESTART, HAPPY_PATH[0]),
        reached(*HAPPY_PATH[:7], RESTART, HAPPY_PATH[0]),
        reached(*AT_GATE_2, on.Paused()),
        reached(*AT_GATE_2, on.Lost()),
    ]
}

# Written out apart from the machine's own table: a state, or how the ask ends. What is not here changes nothing.
WHILE_OPEN = (
    "DeadlinePassed:timeout Cancelled:cancelled Severed:not_a_contact RelayFailed:bus_down AskerGone:abandoned "
    "QuestionChanged:question_changed Paused:PAUSED Lost:LOST"
)
LEFT = "ResponderGone:offline"
SENDING = f"CardFailed:undeliverable Waiting:SAME MessagePosted:SAME {WHILE_OPEN}"
UNTIL_COLLECTED = "Collected:FORGOTTEN AskerGone:FORGOTTEN Lost:LOST"
EXPECTED = {
    "OFFERING": f"Accepted:SENDING_QUESTION ResponderGone:offline {WHILE_OPEN}",
    "SENDING_QUESTION": f"CardPosted:GATE_1 Accepted:SAME SandboxChanged:SENDING_OUTDATED {LEFT} {SENDING}",
    "SENDING_OUTDATED": f"CardPosted:SENDING_QUESTION Accepted:SAME SandboxChanged:SAME {LEFT} {SENDING}",
    "GATE_1": f"Run:RUNNING Deny:denied Accepted:SAME SandboxChanged:SENDING_QUESTION {LEFT} {WHILE_OPEN}",
    "RUNNING": f"""Drafted:SENDING_DRAFT DraftFailed:declined Waiting:SAME Accepted:offline SandboxChanged:offline
        ResponderGone:offline {WHILE_OPEN}""",
    "SENDING_DRAFT": f"CardPosted:GATE_2 {SENDING}",
    "GATE_2": f"Approve:answered Deny:denied {WHILE_OPEN}",
    "OFFERING/QUESTION": f"Submitted:OFFERING {WHILE_OPEN}",
    "GATE_1/QUESTION": f"Submitted:GATE_1 Run:RUNNING/QUESTION Deny:denied {WHILE_OPEN}",
    "RUNNING/QUESTION": f"Submitted:RUNNING Waiting:SAME {WHILE_OPEN}",
    "GATE_2/QUESTION": f"Submitted:GATE_2/DRAFT Approve:APPROVED/QUESTION Deny:denied {WHILE_OPEN}",
    "GATE_2/DRAFT": f"""Drafted:GATE_2 Approve:APPROVED/DRAFT Deny:denied DraftFailed:offline ResponderGone:offline
        {WHILE_OPEN}""",
    "APPROVED/QUESTION": f"Submitted:APPROVED/DRAFT RelayFailed:answer_lost Paused:PAUSED {UNTIL_COLLECTED}",
    "APPROVED/DRAFT": f"""Drafted:answered DraftFailed:answer_lost ResponderGone:answer_lost RelayFailed:answer_lost
        Paused:PAUSED {UNTIL_COLLECTED}""",
    "ENDED": f"MessagePosted:SAME {UNTIL_COLLECTED}",
    "FORGOTTEN": "MessagePosted:SAME",
    "PAUSED": "MessagePosted:SAME",
    "LOST": "",
}


def one_of_each_event(ask):
    return [
        *COMING_BACK[::2],
        *(kind(OWNER, ask.card or "card1") for kind in (on.Run, on.Approve, on.Deny)),
        on.Accepted("desktop", ask.confined),
        on.SandboxChanged("desktop", not ask.confined),
        on.CardPosted("new"),
        on.DraftFailed("laptop", DraftFailure.EMPTY),
        on.RelayFailed(Cause.BUS_DOWN),
        *(on.ResponderGone(), on.CardFailed(), on.Collected(), on.DeadlinePassed(), on.Cancelled(), on.Severed()),
        *(on.AskerGone(), on.QuestionChanged(), on.Waiting(), on.MessagePosted(), on.Paused(), on.Lost()),
    ]


def test_the_expectations_leave_nothing_out():
    assert (STATES.keys(), {ask.stage for ask in STATES.values()}) == (EXPECTED.keys(), set(Stage))
    tried = {type(event) for event in one_of_each_event(STATES["GATE_1"])}
    assert tried | {on.ApproveWithoutDraft} == {kind for rules in TABLE.values() for kind in rules}


@pytest.mark.parametrize("state", EXPECTED)
def test_every_state_against_every_event(state):
    ask, expected = STATES[state], dict(pair.split(":") for pair in EXPECTED[state].split())
    for event in one_of_each_event(ask):
        after, effects = step(ask, event)
        wanted = expected.get(type(event).__name__)
        if wanted is None:
            assert (after, effects) == (ask, []), event
        elif wanted.isupper():
            like = STATES[state if wanted == "SAME" else wanted]
            assert (after.stage, after.missing) == (like.stage, like.missing), event
            assert after != ask or effects, event
        else:
            assert wanted in (after.ending.cause, after.ending.cause.status), event


@pytest.mark.parametrize("state", [name for name, ask in STATES.items() if ask.stage in OPEN])
@pytest.mark.parametrize(("event", "effect"), [(on.Paused(), do.Suspend()), (on.Lost(), do.LetGo())])
def test_pausing_or_losing_an_ask_drops_its_text_and_touches_nothing(state, event, effect):
    after, effects = step(STATES[state], event)
    assert (effects, "SAID" in repr(after), after.secret) == ([effect], False, "")


@pytest.mark.parametrize("state", STATES)
@pytest.mark.parametrize("kind", [on.Run, on.Approve, on.Deny])
def test_a_foreign_or_stale_press_changes_nothing(state, kind):
    ask = STATES[state]
    assert step(ask, kind(ASKER, ask.card or "card1")) == (ask, [])
    assert step(ask, kind(OWNER, "old")) == (ask, [])


@pytest.mark.parametrize("other", [on.Submitted("another question", "token"), on.Submitted("SAID question", "other")])
def test_another_question_or_token_ends_the_ask(other):
    ask, effects = step(STATES["GATE_1"], other)
    assert ask.stage is Stage.ENDED
    assert only(do.Deliver, effects) == [do.Deliver(do.Ending(Cause.QUESTION_CHANGED))]


def test_a_run_before_the_question_is_back_starts_the_handler_only_once_it_is():
    ran, effects = step(STATES["GATE_1/QUESTION"], HAPPY_PATH[3])
    assert (ran.missing, only(do.StartHandler, effects)) == (Missing.QUESTION, [])
    assert step(ran, HAPPY_PATH[0])[1] == [do.OfferQuestion("SAID question"), do.StartHandler("laptop", False)]


def test_a_denial_outlasts_a_restart_but_its_reason_does_not():
    _, effects, _ = play_with_restarts([*HAPPY_PATH[:3], on.Deny(OWNER, "card1", "Busy"), RESTART])[-1]
    assert only(do.Deliver, effects) == [do.Deliver(do.Ending(Cause.DENIED, reason_lost=True))]


def test_a_draft_is_taken_only_from_the_responder_that_ran():
    running = STATES["RUNNING"]
    assert step(running, on.Drafted("desktop", "mine")) == (running, [])
    assert step(running, on.Accepted("laptop", False)) == (running, [])


@pytest.mark.parametrize(
    ("reason", "then", "lines"),
    [
        (None, on.AskerGone(), [Cause.DENIED]),
        ("Busy", on.Collected(), [do.Note.REASON_SENT]),
        ("Busy", on.AskerGone(), [do.Note.REASON_SENT, do.Note.REASON_UNCOLLECTED]),
        ("Busy", on.AskerGone(was_told=True), [do.Note.REASON_SENT, do.Note.REASON_UNCONFIRMED]),
    ],
)
def test_a_denied_card_says_what_became_of_the_reason(reason, then, lines):
    steps = play([*HAPPY_PATH[:3], on.Deny(OWNER, "card1", reason), then])
    assert [closing.why for closing in every(do.CloseCard, steps)] == lines


def test_gate_1_is_replaced_when_something_new_stands_in_the_agents_way():
    *_, (_, effects, ask) = play([*HAPPY_PATH[:3], on.Accepted("laptop", False, "no_login")])
    assert (ask.stage, len(only(do.CloseCard, effects))) == (Stage.SENDING_QUESTION, 1)
    assert [shown.obstacle for shown in only(do.ShowQuestion, effects)] == ["no_login"]
