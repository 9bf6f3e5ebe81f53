"""The journal's lossless JSON encoding of CTL values, with secrets held as references."""

import json
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from typing import Any

from jobflow.ctl.types import Row
from jobflow.journal.store import DamagedRecord
from jobflow.masking import Masker, mask_references

_PLAIN = frozenset((int, bool, float, type(None)))
_dumps = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class Codec:
    """Field names stay readable; every other string goes through the masker."""

    def __init__(self, masker: Masker) -> None:
        self._conceal = masker.conceal
        self._reveal = masker.reveal

    def encode(self, row: Row) -> str:
        return _dumps(self._pack_row(row)) if row else "{}"

    def encode_all(self, rows: list[Row]) -> str:
        return _dumps([self._pack_row(row) for row in rows])

    def decode(self, text: str) -> Row:
        row: Row = _decode(text, self._reveal)
        return row

    def decode_all(self, text: str) -> list[Row]:
        rows: list[Row] = _decode(text, self._reveal)
        return rows

    def _pack_row(self, row: Row) -> Row:
        return {name: value if type(value) in _PLAIN else self._pack(value) for name, value in row.items()}

    def _pack(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._conceal(value)
        if isinstance(value, datetime):
            return {"$date": value.isoformat()}
        if isinstance(value, dict):
            if all(isinstance(key, str) and not key.startswith("$") for key in value):
                return {self._conceal(key): self._pack(item) for key, item in value.items()}
            return {"$map": [[self._pack(key), self._pack(item)] for key, item in value.items()]}
        if isinstance(value, list | tuple):
            return [self._pack(item) for item in value]
        if isinstance(value, Decimal):
            return {"$decimal": str(value)}
        if isinstance(value, bytes):
            # As text, so that a secret that was turned into bytes is still recognised.
            return {"$bytes": self._conceal(value.decode(errors="surrogateescape"))}
        return value


def _unpack_row(row: Row, restore: Callable[[str], str]) -> Row:
    return {name: _unpack(value, restore) for name, value in row.items()}


def _unpack(value: Any, restore: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return restore(value)
    if isinstance(value, list):
        return [_unpack(item, restore) for item in value]
    if not isinstance(value, dict):
        return value
    if "$date" in value:
        return datetime.fromisoformat(value["$date"])
    if "$decimal" in value:
        return Decimal(value["$decimal"])
    if "$bytes" in value:
        return restore(value["$bytes"]).encode(errors="surrogateescape")
    pairs = value["$map"] if "$map" in value else value.items()
    return {_unpack(key, restore): _unpack(item, restore) for key, item in pairs}


def _decode(text: str, restore: Callable[[str], str]) -> Any:
    stored = parse_stored(text)
    try:
        if isinstance(stored, list):
            return [_unpack_row(row, restore) for row in stored]
        return _unpack_row(stored, restore)
    except (ValueError, TypeError, AttributeError, ArithmeticError) as error:
        raise DamagedRecord from error


def parse_stored(text: str) -> Any:
    """A column that holds JSON."""
    try:
        return json.loads(text)
    except (ValueError, TypeError) as error:
        raise DamagedRecord from error


def decode_masked(text: str | None) -> Any:
    """A stored row, or list of rows, for people to see."""
    return _decode(text, mask_references) if text else None
