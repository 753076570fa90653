"""How an ask's ending is told: to a person, to a program, and as an exit status."""

from typing import Final

from parley_cli.base import terminal
from parley_shared import wire
from parley_shared.outcomes import Cause, Status

EXIT_CODES: Final = {
    Status.ANSWERED: 0,
    Status.ERROR: 1,
    Status.DECLINED: 3,
    Status.OFFLINE: 4,
    Status.TIMEOUT: 5,
    Status.NOT_A_CONTACT: 6,
    Status.UNDELIVERABLE: 7,
}

_WORDS: Final[dict[str, str]] = {
    Cause.DENIED: "{} declined.",
    Cause.HANDLER_FAILED: "{}'s agent failed to draft. No person refused, and they have been told. Try again later.",
    Cause.NO_RESPONDER: "{} is offline. Try again later.",
    Cause.RESPONDER_LEFT: "{} went offline before there was a reply. Try again later.",
    Cause.TIMEOUT: "Timed out with no answer from {}. Ask again, perhaps with a longer --timeout.",
    Cause.NOT_A_CONTACT: "That name is not among your contacts. See `parley contacts`, or swap an invite first.",
    Cause.UNDELIVERABLE: (
        "Discord did not deliver the card to {}, so the question ended. Nobody refused. "
        "Try again later, or ask them to run `parley doctor`."
    ),
    Cause.CANCELLED: "Cancelled.",
    Cause.ABANDONED: "This machine was out of touch for too long, so the relay dropped the question. Ask again.",
    Cause.ANSWER_LOST: "{} approved a reply, but it was lost before it reached you: the relay keeps none. Ask again.",
    Cause.QUESTION_CHANGED: "The question came back changed, or from another login, and was dropped. Ask again.",
}
_WORDS_TO_YOURSELF: Final[dict[str, str]] = _WORDS | {
    Cause.DENIED: "You declined.",
    Cause.HANDLER_FAILED: "Your agent failed to draft. Your Discord DM says why, and `parley logs` has any error.",
    Cause.NO_RESPONDER: "Your responder is offline. Start it with `parley install` or `parley listen`.",
    Cause.RESPONDER_LEFT: "Your responder went offline before there was a reply. See `parley status`.",
    Cause.TIMEOUT: "Timed out before you approved a reply. Ask again, perhaps with a longer --timeout.",
    Cause.UNDELIVERABLE: "Discord did not deliver the card to you, so the question ended. Run `parley doctor`.",
    Cause.ANSWER_LOST: "You approved a reply, but it was lost on its way here: the relay keeps none. Ask again.",
}
_OTHER_FAULT: Final = "The relay had a fault and dropped the question. Nobody refused. Ask again."


def tell_person(ending: wire.Ended, own_name: str | None) -> None:
    own = ending.contact is not None and ending.contact == own_name
    if ending.status is Status.ANSWERED:
        terminal.say_verbatim(ending.answer or "")
    elif ending.cause == Cause.DENIED and ending.reason:
        terminal.say_verbatim(f"{'You' if own else ending.contact} declined: {ending.reason}", to_stderr=True)
    else:
        terminal.note(_explain(ending, own=own))


def pending_join(inviter: str) -> wire.Ended:
    advice = f"To wait for that, run `parley contacts --wait {inviter}`."
    detail = f"{inviter} is not a contact yet: your request is pending until they press Connect. {advice}"
    return wire.Ended.because(Cause.NOT_A_CONTACT, detail=detail)


def tell_program(ending: wire.Ended) -> None:
    if ending.status is Status.ERROR or ending.detail:
        terminal.note(_explain(ending))
    terminal.say_json(
        {
            "status": ending.status,
            "contact": ending.contact,
            "answer": ending.answer,
            "reason": ending.reason,
            "cause": None if ending.status is Status.ANSWERED else ending.cause,
        }
    )


def _explain(ending: wire.Ended, *, own: bool = False) -> str:
    words = _WORDS_TO_YOURSELF if own else _WORDS
    usual = words.get(ending.cause, _OTHER_FAULT).format(ending.contact or "your contact")
    if ending.cause == Cause.DENIED and ending.detail:  # that there was a reason, and it was lost
        return f"{usual} {ending.detail}"
    return ending.detail or usual
