"""Prints the ask's state machine as the Mermaid diagram in SPEC.md.

scripts/uv run scripts/state_diagram.py
"""

from collections import defaultdict
from collections.abc import Iterator

from parley_relay.asks.machine import TABLE, WHILE_OPEN, Rules, State


def arrows(source: str, rules: Rules) -> Iterator[str]:
    events: defaultdict[State, list[str]] = defaultdict(list)
    for event, rule in rules.items():
        events[rule.target].append(event.__name__)
    for target, names in events.items():
        yield f"    {source} --> {target.name}: {', '.join(names)}"


def diagram() -> Iterator[str]:
    yield "stateDiagram-v2"
    yield f"    [*] --> {State.NEW.name}"
    for state, rules in TABLE.items():
        yield from arrows(state.name, {event: rule for event, rule in rules.items() if WHILE_OPEN.get(event) != rule})
    yield '    state "any state before ENDED" as OPEN'
    yield from arrows("OPEN", WHILE_OPEN)
    yield f"    {State.FORGOTTEN.name} --> [*]"


if __name__ == "__main__":
    print(*diagram(), sep="\n")
