"""Lookup tables and sequences, as a program uses them."""

from collections.abc import Iterator
from typing import Any

from jobflow.ctl.conversion import deep_copy
from jobflow.ctl.environment import CtlError, Environment
from jobflow.ctl.numbers import INTEGER_RANGE
from jobflow.ctl.types import INTEGER, STRING, Row, Type

# For each table, the matches of the last search that have not been read yet.
Cursors = dict[str, Iterator[Row]]


def count_matches(environment: Environment, cursors: Cursors, name: str, *key: Any) -> int:
    rows = environment.lookups[name].find(key)
    cursors[name] = iter(rows)
    return len(rows)


def first_match(environment: Environment, cursors: Cursors, name: str, *key: Any) -> Any:
    count_matches(environment, cursors, name, *key)
    return next_match(cursors, name)


def next_match(cursors: Cursors, name: str) -> Any:
    if name not in cursors:
        raise CtlError(f"lookup({name}).next() needs a get() before it.")
    return deep_copy(next(cursors[name], None))


def put(environment: Environment, name: str, row: Row | None) -> bool:
    if row is None:
        raise CtlError(f'A null record cannot be put into the lookup table "{name}".')
    environment.lookups[name].put(row)
    return True


def sequence_value(environment: Environment, name: str, advances: bool, type: Type) -> int | str:
    sequence = environment.sequences[name]
    value = sequence.next() if advances else sequence.current()
    if type == INTEGER and not INTEGER_RANGE[0] <= value <= INTEGER_RANGE[1]:
        raise CtlError(f"{value} is too large for an integer.", f"Use sequence({name}, long).")
    return str(value) if type == STRING else value


def reset_sequence(environment: Environment, name: str) -> None:
    environment.sequences[name].reset()
