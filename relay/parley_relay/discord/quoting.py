"""Turns anyone's text into fenced blocks that show all of it and can do nothing else. Pure.

The order matters. Invisible characters are escaped first, because Discord strips some of them, which
could join backticks into a fence. Then every backtick is followed by U+200B, so that none has a neighbour.
"""

from typing import Final

import emoji
import regex

_BACKTICK: Final = "`\u200b"

_HIDDEN: Final = regex.compile(
    r"""
      (?P<emoji>                                        # may be a standard sequence that needs its joiners
        [\#*0-9] \uFE0F \u20E3
      | \p{Extended_Pictographic} \p{Emoji_Modifier}?
        (?: \uFE0F | [\U000E0020-\U000E007F] | \u200D \p{Extended_Pictographic} \p{Emoji_Modifier}? ){1,12}
      )
    | (?P<spelling>                                     # joiners that change the letters' shapes (RFC 5892)
        \u200C (?<= \p{Joining_Type=D} . ) (?= [\p{Joining_Type=D}\p{Joining_Type=R}] )
      | [\u200C\u200D] (?<= \p{Canonical_Combining_Class=Virama} . )
      )
    | [[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\uFFFC\U0001D159] -- [\n\t\ \u00A0\u3000]]
    | \p{M} (?<= \p{M}{5} )                             # Discord drops marks from tall stacks
    | < (?= U\+ )                                       # so that every escape on a card is a real one
    """,
    regex.VERBOSE | regex.VERSION1,
)
_EMOJI_GLUE: Final = regex.compile(r"[\u200D\uFE0F\U000E0020-\U000E007F]")
# Not inside an escape, nor before anything that belongs to the character before it.
_BREAK: Final = regex.compile(r"(?<!<(?:U(?:\+[0-9A-F]*)?)?|[\u200C\u200D])(?=[^\p{M}\p{Cf}\p{Emoji_Modifier}])")
_FENCED: Final = regex.compile(r"```(.*?)```", regex.DOTALL)


def units(text: str) -> int:
    """Length in UTF-16 units: never less than Discord's own count, whichever way it counts."""
    return len(text.encode("utf-16-le")) // 2


def escape(text: str) -> str:
    return _HIDDEN.sub(_reveal, text).replace("`", _BACKTICK)


def _reveal(match: regex.Match[str]) -> str:
    found = match[0]
    if match["spelling"] or (match["emoji"] and emoji.is_emoji(found)):
        return found
    return _EMOJI_GLUE.sub(_code_point, found) if match["emoji"] else _code_point(match)


def _code_point(match: regex.Match[str]) -> str:
    return f"<U+{ord(match[0]):04X}>"


def take(escaped: str, room: int) -> str:
    """The longest start of `escaped` that fits in `room` units and ends at a natural break."""
    fits = escaped[:room].encode("utf-16-le")[: 2 * room].decode("utf-16-le", errors="ignore")
    if len(fits) == len(escaped):
        return fits
    earliest = len(fits) * 9 // 10
    for separator in "\n ":
        if (found := fits.rfind(separator, earliest)) >= 0:
            return fits[: found + 1]
    breaks = (match.start() for match in _BREAK.finditer(escaped, earliest, len(fits) + 1))
    return fits[: max(breaks, default=len(fits))]


def fence(escaped: str) -> str:
    # The first newline keeps the first word from being read as a language.
    return f"```\n{escaped}\n```"


def same_quotes(sent: str, returned: str) -> bool:
    """Whether Discord kept the quoted text as it was, white space aside."""
    return _quotes(sent) == _quotes(returned)


def _quotes(content: str) -> list[str]:
    return ["".join(block.split()) for block in _FENCED.findall(content)]
