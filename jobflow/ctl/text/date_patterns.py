"""Date patterns of all three dialects, cut into pieces of one vocabulary."""

import re
from typing import NamedTuple

from jobflow.ctl.environment import CtlError
from jobflow.ctl.text.display import quoted

_JAVA_LETTERS = {letter: letter for letter in "GyYMLwWDdFEuaHkKhmsSzZX"}
_JODA_LETTERS = {letter: letter for letter in "GyMwDdEaHkKhmszZ"} | {"Y": "y", "x": "Y", "e": "u", "S": "f"}
_ISO_PATTERNS = {
    "": "yyyy-MM-dd'T'HH:mm:ss.SSSXXX",
    "dateTime": "yyyy-MM-dd'T'HH:mm:ss.SSSXXX",
    "date": "yyyy-MM-dd",
    "time": "HH:mm:ss.SSSXXX",
}


class Piece(NamedTuple):
    """A SimpleDateFormat letter repeated `width` times or, where `letter` is "", literal `text`.

    Joda adds three letters: f is a fraction of a second, x an offset as +01:00, V a zone's id.
    """

    letter: str
    width: int = 0
    text: str = ""

    @property
    def is_name(self) -> bool:
        return self.letter in ("E", "a", "G") or (self.letter in ("M", "L") and self.width > 2)

    @property
    def is_zone(self) -> bool:
        return self.letter in ("z", "Z", "X", "x", "V")

    @property
    def is_number(self) -> bool:
        return bool(self.letter) and not self.is_name and not self.is_zone


def split_pattern(pattern: str) -> tuple[str, list[Piece]]:
    """The dialect ("java", "joda" or "iso-8601") and the pieces."""
    dialect, colon, body = pattern.partition(":")
    dialect = dialect.lower()
    if not colon or dialect not in ("java", "joda", "iso-8601"):
        dialect, body = "java", pattern
    if dialect == "iso-8601":
        if body not in _ISO_PATTERNS:
            raise _invalid(pattern, 'only dateTime, date or time can follow "iso-8601:"')
        body = _ISO_PATTERNS[body]
    pieces = []
    for match in re.finditer(r"([a-zA-Z])\1*|''|'((?:[^']|'')++)'|[^a-zA-Z']+|'", body):
        if match[0] == "'":
            raise _invalid(pattern, "a quote is not closed")
        if match[1]:
            pieces.append(_field(pattern, dialect, match[1], len(match[0])))
        else:
            pieces.append(Piece("", text=(match[2] or match[0]).replace("''", "'")))
    if dialect == "java" and [piece.letter for piece in pieces if piece.letter] == ["M"]:
        pieces = [piece._replace(letter="L") if piece.letter else piece for piece in pieces]
    return dialect, pieces


def _field(pattern: str, dialect: str, letter: str, width: int) -> Piece:
    letters = _JODA_LETTERS if dialect == "joda" else _JAVA_LETTERS
    if letter not in letters:
        raise _invalid(pattern, f"{letter} is not a pattern letter", f"Put plain text in quotes: '{letter}'.")
    if letter == "X" and width > 3:
        raise _invalid(pattern, "X may be repeated at most three times")
    if dialect == "joda" and letter == "Z" and width > 1:
        return Piece("x" if width == 2 else "V", 3)
    return Piece(letters[letter], width)


def _invalid(pattern: str, reason: str, hint: str | None = None) -> CtlError:
    return CtlError(f"{quoted(pattern)} is not a valid date pattern: {reason}.", hint)


def likely_slip(pattern: str) -> tuple[str, str | None] | None:
    """A message and a hint, if the pattern is invalid or is unlikely to mean what its author thinks."""
    if re.search("%[YymdH]", pattern):
        return f"{quoted(pattern)} is in the style of strftime.", 'Write it like "yyyy-MM-dd HH:mm:ss".'
    try:
        _, pieces = split_pattern(pattern)
    except CtlError as error:
        return error.message, error.hint
    order = "".join(piece.letter for piece in pieces).replace("L", "M")
    has = set(order).issuperset
    slips = [
        (has("YM") and not has("w"), "Y is the year of the week, which differs around 1 January", "yyyy"),
        (has("DM") and not has("d"), "D is the day of the year", "dd"),
        (has("ydm") and not has("M"), "m is the minute", "MM for the month"),
        (re.search("[Hh]M", order) and not has("m"), "M is the month", "mm for the minute"),
        (has("h") and not has("a"), "h runs from 1 to 12, and there is no a for AM or PM", "HH"),
        (
            any(piece.letter == "S" and piece.width > 3 for piece in pieces),
            "S counts milliseconds, so .123456 is written .000123",
            'the prefix "joda:" for a fraction of a second',
        ),
    ]
    found = [(reason, remedy) for is_made, reason, remedy in slips if is_made]
    if not found:
        return None
    reasons, remedies = zip(*found, strict=True)
    return f"In {quoted(pattern)}, {'; '.join(reasons)}.", f"Use {', and '.join(remedies)}."
