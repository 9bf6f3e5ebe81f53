"""Strings"""

from collections.abc import Sized
from typing import Any

from jobflow.ctl.environment import Environment
from jobflow.ctl.functions.guards import generated_length, guarded, overloads
from jobflow.ctl.functions.table import function
from jobflow.ctl.text.display import display, display_entries

MAX_EDIT_DISTANCE_PAIRS = 10_000_000


@function(*overloads("integer length(@ value)", "string byte list[T] map[K,V]"))
def length(value: Sized | None) -> int:
    """The number of characters, bytes or items; 0 for null."""
    return 0 if value is None else len(value)


@function("string lowerCase(string text)")
def lower_case(text: str | None) -> str | None:
    """The text in lower case."""
    return text and text.lower()


@function("string upperCase(string text)")
def upper_case(text: str | None) -> str | None:
    """The text in upper case; ß becomes SS."""
    return text and text.upper()


@function("string concat(string... texts)")
def concat(*texts: str | None) -> str:
    """The texts joined; a null is written as `null`."""
    return "".join(["null" if text is None else text for text in texts])


@guarded("string concatWithSeparator(string between, string... item)")
def concat_with_separator(between: str, *texts: str | None) -> str:
    """The texts that are not null, with a separator between them."""
    return between.join([text for text in texts if text is not None])


@guarded(*overloads("string join(string separator, @ items)", "list[T] map[K,V]"), environment=True)
def join(environment: Environment, separator: str | None, items: Any) -> str:
    """The items as text, with a separator between them; a map's are written `key=value`."""
    if isinstance(items, dict):
        return (separator or "").join(display_entries(items, environment.zone))
    return (separator or "").join([display(item, environment.zone) for item in items])


@guarded("string substring(string text, integer start, integer length?)", null=None)
def substring(text: str, start: int, length: int | None = None) -> str:
    """Up to `length` characters from position `start`, counted from 0."""
    if start < 0 or (length is not None and length < 0):
        raise ValueError("the start and the length cannot be negative")
    return text[start:] if length is None else text[start : start + length]


@guarded("string left(string text, integer length, boolean pad?)", null=None)
def left(text: str, length: int, pad: bool = False) -> str:
    """The first characters; `pad` fills a short text with spaces on the right."""
    return rpad(text[:length], length if pad or length < 0 else 0)


@guarded("string right(string text, integer length, boolean pad?)", null=None)
def right(text: str, length: int, pad: bool = False) -> str:
    """The last characters; `pad` fills a short text with spaces on the left."""
    return lpad(text[max(len(text) - length, 0) :], length if pad or length < 0 else 0)


@guarded("string lpad(string text, integer length, string filler?)", null=None)
def lpad(text: str, length: int, filler: str = " ") -> str:
    """The text filled on the left to `length` characters; never shortened."""
    return text.rjust(_padded_length(length, filler), filler)


@guarded("string rpad(string text, integer length, string filler?)", null=None)
def rpad(text: str, length: int, filler: str = " ") -> str:
    """The text filled on the right to `length` characters; never shortened."""
    return text.ljust(_padded_length(length, filler), filler)


def _padded_length(length: int, filler: str) -> int:
    if length < 0:
        raise ValueError("the length cannot be negative")
    if len(filler) != 1:
        raise ValueError("the filler must be one character")
    return generated_length(length)


@guarded("string charAt(string text, integer position)")
def char_at(text: str, position: int) -> str:
    """The character at a position, counted from 0; fails for null."""
    if not 0 <= position < len(text):
        raise ValueError(f"the text has {len(text)} characters, counted from 0")
    return text[position]


@guarded("list[string] cut(string text, list[integer] spans)", null=None)
def cut(text: str, spans: list[int]) -> list[str]:
    """The substrings for `[start, length, start, length, ...]`."""
    if len(spans) % 2 or None in spans:
        raise ValueError("every start needs a length, and neither can be null")
    return [substring(text, *span) for span in zip(spans[::2], spans[1::2], strict=True)]


@guarded("integer indexOf(string text, string part, integer start?)", null=-1)
def index_of(text: str, part: str, start: int = 0) -> int:
    """The first position of `part` from `start` on; -1 if there is none or the text is null."""
    return text.find(part, min(max(start, 0), len(text)))


@guarded("integer lastIndexOf(string text, string part, integer start?)", null=-1)
def last_index_of(text: str, part: str, start: int | None = None) -> int:
    """The last position of `part` up to `start`; -1 if there is none or the text is null."""
    if start is None:
        return text.rfind(part)
    return -1 if start < 0 else text.rfind(part, 0, start + len(part))


@guarded("boolean startsWith(string text, string part)", null=False)
def starts_with(text: str, part: str) -> bool:
    """Whether the text starts with `part`."""
    return text.startswith(part)


@guarded("boolean endsWith(string text, string part)", null=False)
def ends_with(text: str, part: str) -> bool:
    """Whether the text ends with `part`."""
    return text.endswith(part)


@guarded("boolean contains(string text, string part)", null=False)
def contains(text: str, part: str) -> bool:
    """Whether the text contains `part`."""
    return part in text


@guarded("integer countChar(string text, string character)", null=0)
def count_char(text: str, character: str) -> int:
    """How often the first character of `character` occurs; 0 for null."""
    return text.count(char_at(character, 0))


@function("boolean isEmpty(string text)")
def is_empty(text: str | None) -> bool:
    """Whether the text is null or has no characters."""
    return not text


@function("boolean isBlank(string value)", "boolean isBlank(variant value)")
def is_blank(value: object) -> bool:
    """Whether the value is null, empty, or only white space."""
    if isinstance(value, str):
        return not value or value.isspace()
    return value is None or (isinstance(value, Sized) and not value)


@function("boolean isAscii(string text)")
def is_ascii(text: str | None) -> bool:
    """Whether the text has only ASCII characters; true for null."""
    return text is None or text.isascii()


@function("string reverse(string text)", "string reverseChars(string text)")
def reverse(text: str | None) -> str | None:
    """The characters in reverse order."""
    return text and text[::-1]


@guarded("integer codePointAt(string text, integer position)")
def code_point_at(text: str, position: int) -> int:
    """The Unicode number of the character at a position; fails for null."""
    return ord(char_at(text, position))


@guarded("string codePointToChar(integer code)")
def code_point_to_char(code: int) -> str:
    """The character with a Unicode number; fails for null."""
    if not is_valid_code_point(code) or 0xD800 <= code <= 0xDFFF:
        raise ValueError("no character has that number")
    return chr(code)


@guarded("integer codePointLength(integer code)")
def code_point_length(code: int) -> int:
    """The positions that a character takes in a string: always 1, as strings count code points."""
    return len(code_point_to_char(code))


@guarded("boolean isValidCodePoint(integer code)", null=False)
def is_valid_code_point(code: int) -> bool:
    """Whether the number is in Unicode's range."""
    return 0 <= code <= 0x10FFFF


@guarded("integer editDistance(string text, string target)")
def edit_distance(text: str, other: str) -> int:
    """The fewest characters to insert, delete or change to turn one text into the other; fails for null."""
    if len(text) * len(other) > MAX_EDIT_DISTANCE_PAIRS:
        raise ValueError(f"the product of the two lengths may be at most {MAX_EDIT_DISTANCE_PAIRS:,}")
    costs = list(range(len(other) + 1))
    for row, character in enumerate(text, 1):
        above, costs = costs, [row]
        for column, partner in enumerate(other):
            costs.append(min(above[column] + (character != partner), above[column + 1] + 1, costs[-1] + 1))
    return costs[-1]
