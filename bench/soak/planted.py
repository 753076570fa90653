"""Runs the relay with a fault planted in it, to show that the soak run can fail: planted.py FAULT serve ..."""

import sys

from parley_relay.asks import events as on
from parley_relay.asks.machine import TABLE, Rule, State
from parley_relay.main import main


def skip_gate_1() -> None:
    run = TABLE[State.GATE_1][on.Run].action
    TABLE[State.SENDING_QUESTION][on.CardPosted] = Rule(State.RUNNING, run)


def deliver_denied_drafts() -> None:
    TABLE[State.GATE_2][on.Deny] = TABLE[State.GATE_2][on.Approve]


FAULTS = {fault.__name__.replace("_", "-"): fault for fault in (skip_gate_1, deliver_denied_drafts)}

if __name__ == "__main__":
    FAULTS[sys.argv.pop(1)]()
    main()
