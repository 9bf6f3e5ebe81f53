"""Reads the ranges of a Partition."""

import re
from collections.abc import Sequence
from datetime import tzinfo
from typing import Any, NamedTuple

from jobflow.api import JobflowError, RecordField, coerce

_RANGE = re.compile(r"([<\[(])([^,]*),([^,]*)([>\])])")


class Range(NamedTuple):
    """A bound of None is open."""

    low: Any
    high: Any
    has_low: bool
    has_high: bool


def read_ranges(
    texts: Sequence[str], key: Sequence[RecordField], ports: list[int], zone: tzinfo
) -> list[Range]:
    if len(key) != 1:
        raise JobflowError('Ranges need exactly one field in "partitionKey".')
    if len(texts) != len(ports):
        raise JobflowError(f"There are {len(texts)} ranges for {len(ports)} connected outputs.")
    return [_read(text, key[0], zone) for text in texts]


def _read(text: str, field: RecordField, zone: tzinfo) -> Range:
    match = _RANGE.fullmatch(text.strip())
    if not match:
        hint = (
            'Write it like "[0,5)": a square or angle bracket includes its bound, and a bound may be empty.'
        )
        raise JobflowError(f'"{text}" is not a range.', hint)
    low, high = (coerce(bound.strip() or None, field.type, zone) for bound in (match[2], match[3]))
    if low is not None and high is not None and low > high:
        raise JobflowError(f'The range "{text}" ends before it starts.')
    return Range(low, high, match[1] != "(", match[4] != ")")
