"""Turns anyone's text into fenced blocks that show all of it and can do nothing else. Pure.

The order matters. Invisible characters are escaped first, because Discord strips some of them, which
could join backticks into a fence. Then every backtick is followed by U+200B, so that none has a neighbour.
"""

import itertools
from typing import Final

import emoji
import regex

_BACKTICK: Final = "`\u200b"

_HIDDEN: Final = regex.compile(
    r"""
      (?P<plain>                                        # ASCII words, which need none of the slow tests below
        (?: \ ? [!-;=-~]+ (?! \uFE0F ) )+
      )
    | (?P<emoji>                                        # may be a standard sequence that needs its joiners
        [\#*0-9] \uFE0F \u20E3
      | \p{Extended_Pictographic} \p{Emoji_Modifier}?
        (?: [\uFE0E\uFE0F\U000E0020-\U000E007F] | \u200D \p{Extended_Pictographic} \p{Emoji_Modifier}? ){1,12}
      )
    | (?P<spelling>                                     # joiners that change the letters' shapes (RFC 5892)
        \u200C (?<= \p{Joining_Type=D} . ) (?= [\p{Joining_Type=D}\p{Joining_Type=R}] )
      | [\u200C\u200D] (?<= \p{Canonical_Combining_Class=Virama} . )
      )
    | (?P<gap> (?! \ \S ) [\ \t\u00A0\u3000]+ )         # any white space in a line but one space before a word
    | (?P<blank_lines> \n{5,} )
    | [[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\uFFFC\U0001D159] -- [\n\ ]]
    | \p{M} (?<= \p{M}{5} )                             # Discord drops marks from tall stacks
    | < (?= U\+ )                                       # so that every escape on a card is a real one
    | < (?= a? : [^\s:<]* : \d )                        # Discord rewrites a custom emoji, even in a code block
    """,
    regex.VERBOSE | regex.VERSION1,
)
# White space that people write. Any other gap is spelt out, since its length or its mix could encode a message.
_ORDINARY_GAP: Final = regex.compile(
    r"""
      (?: \ ? \t{1,16} )? \ {0,80} (?= \S )             # indentation and columns; a diff puts a space first
    | (?<= \S ) \ {1,2} (?= \n | \Z )                   # a stray space, or Markdown's line break
    | (?<= [\d«] ) \u00A0 (?= \S )                      # no-break spaces, as in "10 kg" and French punctuation
    | (?<= \S ) \u00A0 (?= [:;!?»] )
    | (?<= │ ) \u00A0{2} \ {1,80} (?= \S )              # the output of `tree`
    | \u3000{1,4} (?= [\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\u3001-\u303F\uFF01-\uFF60] )
    """,
    regex.VERBOSE | regex.VERSION1,
)
_EMOJI_GLUE: Final = regex.compile(r"[\u200D\uFE0E\uFE0F\U000E0020-\U000E007F]")
_EMOJI_STYLE: Final = regex.compile(r"(?<=[\p{Extended_Pictographic}\p{Emoji_Modifier}#*0-9])[\uFE0E\uFE0F]")
# Not inside an escape, nor before anything that belongs to the character before it.
_BREAK: Final = regex.compile(r"(?<!<(?:U(?:\+[0-9A-F\u00D7]*)?)?|[\u200C\u200D])(?=[^\p{M}\p{Cf}\p{Emoji_Modifier}])")
_FENCED: Final = regex.compile(r"```(.*?)```", regex.DOTALL)


def units(text: str) -> int:
    """Length in UTF-16 units: never less than Discord's own count, whichever way it counts."""
    return len(text.encode("utf-16-le")) // 2


def escape(text: str) -> str:
    return _HIDDEN.sub(_reveal, text).replace("`", _BACKTICK)


def _reveal(match: regex.Match[str]) -> str:
    found = match[0]
    if match["plain"] or match["spelling"]:
        return found
    if match["emoji"]:
        return found if _is_standard_emoji(found) else _EMOJI_GLUE.sub(lambda glue: _spell(glue[0]), found)
    if match["gap"]:
        ordinary = _ORDINARY_GAP.match(match.string, match.start())
        return found if ordinary and ordinary.end() == match.end() else _spell(found)
    if match["blank_lines"]:
        return f"\n{_spell(found[2:])}\n"
    return _spell(found)


def _is_standard_emoji(sequence: str) -> bool:
    """Each picture may carry one style selector, needed or not: keyboards and models add them freely."""
    bare = _EMOJI_STYLE.sub("", sequence)
    return "\ufe0f" not in bare and emoji.is_emoji(bare)


def _spell(characters: str) -> str:
    """Each character as its code point, and a run of the same one as its code point and a count."""
    runs = ((ord(character), len(list(run))) for character, run in itertools.groupby(characters))
    return "".join(f"<U+{code:04X}>" if count == 1 else f"<U+{code:04X}\u00d7{count}>" for code, count in runs)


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
    return sent == returned or _quotes(sent) == _quotes(returned)


def _quotes(content: str) -> list[str]:
    return ["".join(block.split()) for block in _FENCED.findall(content)]
