"""How Discord measures and alters text."""

import re
import unicodedata
from itertools import groupby

# The real list is unpublished. It is known to hold U+202E and some controls, and to spare U+200B.
STRIPPED = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\u202e]")
MAX_COMBINING_RUN = 8
# A custom emoji that the bot cannot use is reduced to its name, even in a code block. This bot can use none.
CUSTOM_EMOJI = re.compile(r"<a?(:\w+:)\d+>")


def utf16_length(text: str) -> int:
    """Sources disagree on what Discord counts. This is the stricter reading."""
    return len(text.encode("utf-16-le")) // 2


def as_stored(text: str) -> str:
    text = CUSTOM_EMOJI.sub(r"\1", STRIPPED.sub("", text))
    if not text.isascii():
        text = "".join(
            "".join(run)[: MAX_COMBINING_RUN if combining else None] for combining, run in groupby(text, _is_combining)
        )
    return text.strip()


def _is_combining(character: str) -> bool:
    return unicodedata.category(character).startswith("M")
