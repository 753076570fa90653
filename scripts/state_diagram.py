"""Prints the ask's state machine as the two Mermaid diagrams in SPEC.md.

scripts/uv run scripts/state_diagram.py
"""

from collections import defaultdict
from collections.abc import Iterator

from parley_relay.asks.machine import TABLE, WHILE_OPEN, Rules, State

AFTER_A_TAKEOVER = {state for state in State if state.name.startswith(("RESUMED", "FETCHING"))}


def arrows(source: str, rules: Rules) -> Iterator[str]:
    events: defaultdict[State, list[str]] = defaultdict(list)
    for event, rule in rules.items():
        events[rule.target].append(event.__name__)
    for target, names in events.items():
        if target.name != source:
            yield f"    {source} --> {target.name}: {', '.join(names)}"


def particular_arrows(*, resuming: bool) -> Iterator[str]:
    """Those that WHILE_OPEN does not cover: either the ones that have to do with a takeover, or the others."""
    for state, rules in TABLE.items():
        chosen = {
            event: rule
            for event, rule in rules.items()
            if WHILE_OPEN.get(event) != rule and bool({state, rule.target} & AFTER_A_TAKEOVER) == resuming
        }
        yield from arrows(state.name, chosen)


def life() -> Iterator[str]:
    yield f"    [*] --> {State.NEW.name}"
    yield from particular_arrows(resuming=False)
    yield '    state "any open state" as OPEN'
    yield from arrows("OPEN", WHILE_OPEN)
    yield f"    {State.FORGOTTEN.name} --> [*]"


if __name__ == "__main__":
    diagrams = life(), particular_arrows(resuming=True)
    print(*("\n".join(["stateDiagram-v2", *lines]) for lines in diagrams), sep="\n\n")
