"""JSON text as values whose numbers keep every digit."""

import decimal
import json
import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import chain
from typing import Any, NamedTuple

from jobflow.api import Fault, InputFile, JobflowError
from jobflow.ctl.text.display import quoted

# The limits keep a numeral such as 1e999999999 from being written out.
_NUMBERS = decimal.Context(5000, Emin=-5000, Emax=5000, traps=[decimal.Inexact, decimal.Subnormal])
_SPACE = re.compile(r"[ \t\r\n]*")
_AFTER_ITEM = re.compile(r"[ \t\r\n]*([,\]]?)[ \t\r\n]*")
_FAILURES = (ValueError, ArithmeticError, RecursionError)


class Unreadable(NamedTuple):
    """Stands in the place of a record that could not be made."""

    fault: Fault


# A value, with its line and its text where they are known.
Parsed = tuple[Any, int | None, str | None]


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries = dict(pairs)
    if len(entries) < len(pairs):
        key = next(key for (key, _), kept in zip(pairs, [*entries, None], strict=False) if key != kept)
        raise ValueError(f'An object has the key "{key[:100]}" twice')
    return entries


_DECODER = json.JSONDecoder(
    parse_float=_NUMBERS.create_decimal, parse_constant=str, object_pairs_hook=_object
)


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


def values_of(file: InputFile[Any], is_lines: bool | None, splits_arrays: bool) -> Iterator[Parsed]:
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
    return _Documents(file, "".join([*start, text.read()])).values(splits_arrays)


def _are_lines(name: str, start: list[str]) -> bool:
    """No document goes on after a whole value, or has two whole objects with no comma between."""
    if re.search(r"\.(jsonl|ndjson)(\.gz)?$", name, re.IGNORECASE):
        return not start or start[0].strip() != "["
    if len(start) > 1 and not isinstance(parse(start[0]), Unreadable):
        return True
    return len(start) == 3 and all(type(parse(line)) is dict for line in start[1:])


def _lines(lines: Iterator[str], splits_arrays: bool) -> Iterator[Parsed]:
    for number, line in enumerate(lines, 1):
        if line.isspace():
            continue
        value = parse(line := line.removesuffix("\n"))
        if splits_arrays and type(value) is list:
            yield from ((item, number, None) for item in value)
        else:
            yield value, number, line


class _Documents:
    """One document or several in a row. An array is parsed item by item, which gives each its line."""

    def __init__(self, file: InputFile[Any], text: str) -> None:
        self._file, self._text = file, text
        self._at, self._line, self._counted = 0, 1, 0

    def values(self, splits_arrays: bool) -> Iterator[Parsed]:
        try:
            while first := self._next_character():
                if splits_arrays and first == "[":
                    yield from self._items()
                else:
                    yield self._value()
        except _FAILURES as error:
            raise self._located(error) from None

    def _located(self, error: Exception) -> JobflowError:
        self._file.line = getattr(error, "lineno", self._line)
        is_cut = getattr(error, "pos", 0) >= len(self._text.rstrip())
        return self._file.error(_reason(error), "The file is cut short. Fetch it again." if is_cut else None)

    def _next_character(self) -> str:
        self._at = _SPACE.match(self._text, self._at).end()  # type: ignore[union-attr]
        return self._text[self._at : self._at + 1]

    def _value(self) -> Parsed:
        self._line += self._text.count("\n", self._counted, self._at)
        self._counted = self._at
        value, self._at = _DECODER.raw_decode(self._text, self._at)
        return value, self._line, self._text[self._counted : self._at]

    def _items(self) -> Iterator[Parsed]:
        self._at += 1
        if self._next_character() == "]":
            self._at += 1
            return
        while True:
            yield self._value()
            after = _AFTER_ITEM.match(self._text, self._at)
            assert after
            self._at = after.end()
            if after[1] == "]":
                return
            if not after[1]:
                raise json.JSONDecodeError("Expecting ',' or ']'", self._text, self._at)
