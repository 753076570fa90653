"""Printing what agents and users wrote."""

import json


def as_json_line(value: object) -> str:
    """JSON in which words stay readable and nothing can steer a terminal."""
    text = json.dumps(value, ensure_ascii=False)
    return "".join(character if character.isprintable() else json.dumps(character)[1:-1] for character in text)
