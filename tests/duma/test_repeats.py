"""The inbox's side of repeated and withdrawn questions."""

from contextlib import closing

import pytest

from duma.drafts import Edit
from duma.errors import Conflict, Refused
from duma.inbox import Inbox
from duma.questions import Response, Status
from duma.store import Store

QUESTION = {"agent_id": "agent", "title": "Go?", "body": "Context.", "options": ["Yes"], "high_priority": False}


@pytest.fixture
def inbox(tmp_path):
    with closing(Store(tmp_path / "duma.db")) as store:
        yield Inbox(store)


def ask(inbox, **changes):
    return inbox.ask(**QUESTION | changes)


def test_a_repeat_has_the_same_agent_words_and_options(inbox):
    first, again = ask(inbox), ask(inbox, body="Context.\n", high_priority=True)
    others = [ask(inbox, agent_id="other"), ask(inbox, title="Go!"), ask(inbox, body="More."), ask(inbox, options=[])]
    assert [inbox.question(id).repeats for id in (first, again)] == [[again], [first]]
    assert {row.id for row in inbox.store.page(0, 50) if row.repeated} == {first, again}
    for stranger in *others, "no such id":
        with pytest.raises(Refused, match="Only a repeat"):
            inbox.respond(first, Response(["Yes"], also=[stranger]))

    inbox.respond(first, Response(["Yes"]))
    left = inbox.question(again)
    assert (left.status, left.repeated, left.answered_before) == ("pending", False, first)


def test_one_send_answers_the_repeats_that_are_still_pending(inbox):
    first, again, withdrawn, answered = (ask(inbox) for _ in range(4))
    inbox.withdraw("agent", withdrawn)
    inbox.respond(answered, Response([], "earlier"))
    inbox.respond(first, Response(["Yes"], "both", also=[again, again, withdrawn, answered]))
    assert [inbox.outcome(id).text_response for id in (first, again, answered)] == ["both", "both", "earlier"]
    assert (inbox.summary(withdrawn).status, inbox.store.count(Status.PENDING)) == ("withdrawn", 0)


def test_repeats_share_one_transcript_and_cannot_be_withdrawn_while_it_is_made(inbox):
    first, again = ask(inbox), ask(inbox)
    inbox.respond(first, Response([], also=[again]), "en")
    inbox.withdraw("agent", again)
    assert inbox.outcome(again) is None
    inbox.settle_transcript(first, "Go ahead")
    assert [inbox.outcome(id).voice_transcript for id in (first, again)] == ["Go ahead"] * 2


def test_a_withdrawn_question_is_last_and_read_only_but_keeps_its_draft(inbox):
    collected, withdrawn = ask(inbox), ask(inbox, high_priority=True)
    inbox.respond(collected, Response(["Yes"]))
    inbox.mark_retrieved(collected)
    inbox.edit_draft(withdrawn, Edit("half a thought"))
    inbox.withdraw("agent", withdrawn)
    assert [row.id for row in inbox.store.page(0, 50)] == [collected, withdrawn]
    assert inbox.question(withdrawn).draft.text == "half a thought"
    with pytest.raises(Conflict, match="withdrawn"):
        inbox.respond(withdrawn, Response(["Yes"]))
