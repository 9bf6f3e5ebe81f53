"""JSON text as values whose numbers keep every digit."""

import decimal
import json
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import cache
from itertools import chain, islice
from typing import Any, NamedTuple

from jobflow.api import Fault, InputFile, JobflowError
from jobflow.ctl.text.display import quoted

# The limits keep a numeral such as 1e999999999 from being written out.
_NUMBERS = decimal.Context(5000, Emin=-5000, Emax=5000, traps=[decimal.Inexact, decimal.Subnormal])
_SPACE = re.compile(r"[ \t\r\n]*")
_ITEM_END = re.compile(r"\}(?=[ \t\n]*,[ \t\n]*\{)")
_NESTED = re.compile(r'":\s*[\[{]')
_PIECE_LINES, _PIECE_LENGTH = 8192, 1 << 19
_FAILURES = (ValueError, ArithmeticError, RecursionError)


class Unreadable(NamedTuple):
    """Stands in the place of a record that could not be made."""

    fault: Fault


class Piece(NamedTuple):
    """Values that follow each other. `place` gives the line and the text of the one at an index."""

    values: list[Any]
    place: Callable[[int], tuple[int | None, str | None]]
    is_lines: bool = False


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries = dict(pairs)
    if len(entries) < len(pairs):
        key = next(key for (key, _), kept in zip(pairs, [*entries, None], strict=False) if key != kept)
        raise ValueError(f'An object has the key "{key[:100]}" twice')
    return entries


_DECODER = json.JSONDecoder(
    parse_float=_NUMBERS.create_decimal, parse_constant=str, object_pairs_hook=_object
)
_LAX_DECODER = json.JSONDecoder(parse_float=_NUMBERS.create_decimal, parse_constant=str)


def _objects(text: str, decode: Callable[[json.JSONDecoder], list[Any]]) -> list[Any] | None:
    """None unless all values are valid objects. For flat ones, counting keys rules out repeats sooner."""
    is_flat = not _NESTED.search(text, 0, 2000) and not any(
        f"{space}:" in text for space in " \t\n" if space in text
    )
    try:
        values = decode(_LAX_DECODER if is_flat else _DECODER)
        if set(map(type, values)) != {dict}:
            return None
        return decode(_DECODER) if is_flat and text.count('":') != sum(map(len, values)) else values
    except _FAILURES:
        return None


def _reason(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        before, found = error.doc[: error.pos].rstrip()[-1:], error.doc[error.pos : error.pos + 20]
        if before == "," and found[:1] in ("]", "}"):
            return f'This is not valid JSON: a comma comes before the "{found[0]}" at column {error.colno}.'
        shown = quoted(found.splitlines()[0]) if found else "the end"
        return f"This is not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}, which is {shown}."
    if isinstance(error, RecursionError):
        return "The JSON is nested too deeply."
    is_number = isinstance(error, ArithmeticError) or str(error).startswith("Exceeds")
    return "A number has thousands of digits." if is_number else f"{error}."


def parse(text: str) -> Any:
    """The value, or else an Unreadable."""
    try:
        return _DECODER.decode(text)
    except _FAILURES as error:
        return Unreadable(Fault(_reason(error)))


def as_variant(value: Any) -> Any:
    """A fraction becomes a number, unless that would lose digits."""
    if type(value) is Decimal:
        return number if Decimal(repr(number := float(value))) == value else value
    if type(value) is list:
        return list(map(as_variant, value))
    return {key: as_variant(item) for key, item in value.items()} if type(value) is dict else value


def pieces_of(file: InputFile[Any], is_lines: bool | None, splits_arrays: bool) -> Iterator[Piece]:
    """The documents or lines of a file. With `splits_arrays`, an array gives its items instead."""
    text, start, filled = file.text(), list[str](), list[str]()
    while len(filled) < 3 and (line := text.readline()):
        start.append(line)
        filled += [line] * (not line.isspace())
    is_document = re.search(r"\.json(\.gz)?$", file.name, re.IGNORECASE) if is_lines is None else not is_lines
    if is_document and not (filled or file.settings.allow_empty):
        raise file.error(
            "The file is empty, which no JSON document is.", 'Set "allowEmpty" if that may happen.'
        )
    if _are_lines(file.name, filled) if is_lines is None else is_lines:
        return _lines(chain(start, text), splits_arrays)
    return _Documents(file, "".join([*start, text.read()])).pieces(splits_arrays)


def _are_lines(name: str, start: list[str]) -> bool:
    """No document goes on after a whole value, or has two whole objects with no comma between."""
    if re.search(r"\.(jsonl|ndjson)(\.gz)?$", name, re.IGNORECASE):
        return not start or start[0].strip() != "["
    if len(start) > 1 and not isinstance(parse(start[0]), Unreadable):
        return True
    return len(start) == 3 and all(type(parse(line)) is dict for line in start[1:])


def _lines(lines: Iterator[str], splits_arrays: bool) -> Iterator[Piece]:
    first = 1
    while texts := list(islice(lines, _PIECE_LINES)):
        yield _plain_lines(texts, first) or _any_lines(texts, first, splits_arrays)
        first += len(texts)


def _plain_lines(texts: list[str], first: int) -> Piece | None:
    """The usual case, in which each line is an object and nothing else."""

    def decode(decoder: json.JSONDecoder) -> list[Any]:
        values, length, scan = [], whole.count("\n"), decoder.raw_decode
        for text in texts:
            value, end = scan(text)
            values.append(value)
            length += end
        return values if length == len(whole) else []

    values = _objects(whole := "".join(texts), decode)
    return (
        Piece(values, lambda at: (first + at, texts[at].removesuffix("\n")), is_lines=True)
        if values
        else None
    )


def _any_lines(texts: list[str], first: int, splits_arrays: bool) -> Piece:
    values, places = list[Any](), list[tuple[int, str | None]]()
    for number, line in enumerate(texts, first):
        if not line.isspace():
            value = parse(line := line.removesuffix("\n"))
            is_split = splits_arrays and type(value) is list
            values += value if is_split else [value]
            places += [(number, None)] * len(value) if is_split else [(number, line)]
    return Piece(values, places.__getitem__, is_lines=True)


class _Documents:
    """One document or several in a row. An array is parsed a piece at a time."""

    def __init__(self, file: InputFile[Any], text: str, at: int = 0, line: int = 1) -> None:
        self._file, self._text = file, text
        self._at, self._line, self._counted = at, line, at

    def pieces(self, splits_arrays: bool) -> Iterator[Piece]:
        try:
            while first := self._next_character():
                if splits_arrays and first == "[":
                    yield from self._array()
                else:
                    yield self._documents(splits_arrays)
        except _FAILURES as error:
            raise self._located(error) from None

    def _located(self, error: Exception) -> JobflowError:
        self._file.line = getattr(error, "lineno", self._line)
        is_cut = getattr(error, "pos", 0) >= len(self._text.rstrip())
        return self._file.error(_reason(error), "The file is cut short. Fetch it again." if is_cut else None)

    def _next_character(self) -> str:
        self._at = _SPACE.match(self._text, self._at).end()  # type: ignore[union-attr]
        return self._text[self._at : self._at + 1]

    def _count_lines(self) -> int:
        self._line += self._text.count("\n", self._counted, self._at)
        self._counted = self._at
        return self._line

    def _take(self, values: list[Any], places: list[tuple[int, str]]) -> None:
        line, start = self._count_lines(), self._at
        value, self._at = _DECODER.raw_decode(self._text, start)
        values.append(value)
        places.append((line, self._text[start : self._at]))

    def _documents(self, splits_arrays: bool) -> Piece:
        values, places, end = list[Any](), list[tuple[int, str]](), self._at + _PIECE_LENGTH
        while self._at < end and (first := self._next_character()) and not (splits_arrays and first == "["):
            self._take(values, places)
        return Piece(values, places.__getitem__)

    def _array(self) -> Iterator[Piece]:
        self._at += 1
        while self._next_character() != "]":
            yield self._items_at_once() or self._items(self._at + _PIECE_LENGTH)
        self._at += 1

    def _items_at_once(self) -> Piece | None:
        """Guess where an item ends. The guess is right if the text up to there makes a whole array."""
        start, line = self._at, self._count_lines()
        if not (guess := _ITEM_END.search(self._text, start + _PIECE_LENGTH, start + 2 * _PIECE_LENGTH)):
            return None
        array = f"[{self._text[start : guess.end()]}]"
        if not (values := _objects(array, lambda decoder: decoder.decode(array))):
            return None
        self._at = guess.end()
        self._pass_comma()
        again = cache(lambda: _Documents(self._file, self._text, start, line)._items(guess.end()))
        return Piece(values, lambda at: again().place(at))

    def _items(self, end: int) -> Piece:
        values, places = list[Any](), list[tuple[int, str]]()
        while self._at < end:
            self._take(values, places)
            if not self._pass_comma():
                break
        return Piece(values, places.__getitem__)

    def _pass_comma(self) -> bool:
        """Move to the next item, or else to the array's end."""
        after = self._next_character()
        self._at += after == ","
        if after not in (",", "]") or (after == "," and self._next_character() == "]"):
            raise json.JSONDecodeError("Expecting ',' or ']'", self._text, self._at)
        return after == ","
