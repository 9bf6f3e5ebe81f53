"""Compares what a run did with what its case expects."""

import filecmp
import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta, tzinfo
from decimal import Decimal
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from jobflow.ctl.types import Row, Type
from jobflow.errors import JobflowError
from jobflow.journal import status
from jobflow.model.diagnostics import Place
from jobflow.model.document import Pointer
from jobflow.model.values import coerce, format_duration, parse_duration, to_json, to_text
from jobflow.runtime.results import RunResult
from jobflow.testing.cases import Case
from jobflow.testing.scratch import as_text
from jobflow.testing.stand_ins import CaseSession, Tap
from jobflow.testing.testfile import ExpectedFile, ExpectedTokens, Fields

MAX_SHOWN = 1000


class Mismatch(NamedTuple):
    place: Place
    subject: str
    detail: str

    def __str__(self) -> str:
        return f"{self.place}: {self.subject}\n" + "\n".join(f"  {line}" for line in self.detail.split("\n"))


def equals(expected: Any, actual: Any, zone: tzinfo) -> bool:
    """Whether a JSON value stands for a typed one."""
    if isinstance(actual, dict):
        keyed = {to_text(key): item for key, item in actual.items()}
        has_keys = isinstance(expected, dict) and expected.keys() == keyed.keys()
        return has_keys and all(equals(expected[key], item, zone) for key, item in keyed.items())
    if isinstance(actual, list | tuple):
        has_length = isinstance(expected, list) and len(expected) == len(actual)
        return has_length and all(equals(*pair, zone) for pair in zip(expected, actual, strict=True))
    if isinstance(expected, bool) != isinstance(actual, bool):
        return False
    try:
        if isinstance(actual, datetime):
            return bool(coerce(expected, Type("date"), zone) == actual)
        if isinstance(actual, Decimal):
            return Decimal(str(expected)) == actual
        if isinstance(actual, timedelta):
            return parse_duration(expected) == actual
    except (JobflowError, ArithmeticError, ValueError):
        return False
    return bool(expected == to_json(actual))


def _plain(value: object) -> str:
    return format_duration(value) if isinstance(value, timedelta) else str(value)


def _shown(value: Any) -> str:
    text = json.dumps(to_json(value), ensure_ascii=False, default=_plain)
    return text if len(text) <= MAX_SHOWN else f"{text[:MAX_SHOWN]}..."


def _named(expected: Fields, actual: Row) -> Row:
    """The fields of a row that an expectation names."""
    return {name: actual[name] for name in expected if name in actual}


def _named_in_call(expected: Fields, actual: Row) -> Row:
    """Of parameters, arguments and the token, too, only the named fields count."""
    return {
        name: _named(expected[name], value)
        if isinstance(value, dict) and isinstance(expected[name], dict)
        else value
        for name, value in _named(expected, actual).items()
    }


class Comparison:
    def __init__(self, case: Case, session: CaseSession) -> None:
        self._case = case
        self._expect = case.spec.expect
        self._session = session
        self._zone = session.project.zone

    def _differs(self, pointer: Pointer, subject: str, expected: Any, actual: Any, how: str = "") -> Mismatch:
        detail = f"expected: {how}{_shown(expected)}\nactual:   {_shown(actual)}"
        return Mismatch(self._case.place(("expect", *pointer)), subject, detail)

    def mismatches(self, result: RunResult, dictionary: Row) -> Iterator[Mismatch]:
        expect, session = self._expect, self._session
        yield from self._outcome(result)
        for name, value in expect.dictionary.items():
            if not equals(value, dictionary[name], self._zone):
                yield self._differs(("dictionary", name), f'entry "{name}"', value, dictionary[name])
        for index, (tokens, tap) in enumerate(zip(expect.tokens, session.taps, strict=True)):
            yield from self._tokens(("tokens", index), tokens, tap)
        for name, calls in expect.calls.items():
            pointer, subject, made = ("calls", name), f'calls of "{name}"', session.calls[name]
            if isinstance(calls, list):
                yield from self._in_order(pointer, subject, calls, made, _named_in_call)
            elif calls != len(made):
                yield self._differs(pointer, f"number of {subject}", calls, len(made))
        for name, file in expect.files.items():
            yield from self._file(("files", name), f'file "{name}"', file, session.project.root / name)

    def _outcome(self, result: RunResult) -> Iterator[Mismatch]:
        expect = self._expect
        wanted = expect.status or (status.ERROR if expect.error else status.FINISHED_OK)
        if result.status != wanted:
            found = self._differs(("status",), "status", wanted, result.status)
            yield found._replace(detail=f"{found.detail}\n{result.error}") if result.error else found
            return
        for text in expect.error:
            if text not in (result.error or ""):
                yield self._differs(("error",), "error", text, result.error, "text that holds ")
        if expect.warnings is not None and not (
            len(expect.warnings) == len(result.warnings)
            and all(text in warning for text, warning in zip(expect.warnings, result.warnings, strict=True))
        ):
            yield self._differs(("warnings",), "warnings", expect.warnings, result.warnings)

    def _tokens(self, pointer: Pointer, expected: ExpectedTokens, tap: Tap) -> Iterator[Mismatch]:
        ends = (("from", expected.from_), ("to", expected.to))
        subject = " ".join(["tokens", *(f'{side} "{end}"' for side, end in ends if end)])
        if expected.count not in (None, tap.count):
            yield self._differs((*pointer, "count"), f"number of {subject}", expected.count, tap.count)
        if expected.records is not None:
            rows = self._rearranged(expected.records, tap.rows) if expected.any_order else tap.rows
            yield from self._in_order((*pointer, "records"), subject, expected.records, rows, _named)

    def _in_order(
        self,
        pointer: Pointer,
        subject: str,
        expected: list[Fields],
        actual: list[Row],
        select: Callable[[Fields, Row], Row],
    ) -> Iterator[Mismatch]:
        if len(expected) != len(actual):
            named = {name: value for fields in expected for name, value in fields.items()}
            rows = [select(named, row) if named else row for row in actual[:MAX_SHOWN]]
            yield self._differs(pointer, f"{subject}: {len(actual)}, not {len(expected)}", expected, rows)
            return
        for index, (fields, row) in enumerate(zip(expected, actual, strict=True)):
            if not equals(fields, selected := select(fields, row), self._zone):
                yield self._differs((*pointer, index), f"{subject}, number {index + 1}", fields, selected)
                return

    def _rearranged(self, expected: list[Fields], actual: list[Row]) -> list[Row]:
        """The rows in the order that fits best. One row may fit several, as only named fields count."""
        if len(expected) != len(actual):
            return actual
        import networkx

        size = len(actual)
        # Only rows that agree in their plain fields are compared, or else all pairs would be.
        keys = [
            name
            for name in (expected[0] if expected else ())
            if all(type(row.get(name)) in (str, int) for row in (*expected, *actual))
        ]
        alike = defaultdict(list)
        for given, row in enumerate(actual):
            alike[tuple(row[name] for name in keys)].append(given)
        graph: networkx.Graph[int] = networkx.empty_graph(2 * size)
        graph.add_edges_from(
            (wanted, size + given)
            for wanted, fields in enumerate(expected)
            for given in alike[tuple(fields[name] for name in keys)]
            if equals(fields, _named(fields, actual[given]), self._zone)
        )
        pairs = networkx.bipartite.maximum_matching(graph, range(size))
        spare = (given for given in range(size, 2 * size) if given not in pairs)
        return [actual[(pairs.get(wanted) or next(spare)) - size] for wanted in range(size)]

    def _file(self, pointer: Pointer, subject: str, expected: ExpectedFile, path: Path) -> Iterator[Mismatch]:
        has_content = expected.text is not None or expected.contains or expected.same_as
        if (os.path.isfile if has_content else os.path.exists)(path) != expected.exists:
            names = sorted(os.listdir(path.parent)) if os.path.isdir(path.parent) else []
            beside = ", ".join(names[:20]) or "nothing"
            detail = (
                "expected: a file\nactual:   none" if expected.exists else "expected: none\nactual:   a file"
            )
            yield Mismatch(
                self._case.place(("expect", *pointer)), subject, f"{detail}; its folder holds {beside}"
            )
            return
        if not (has_content and expected.exists):
            return
        text = path.read_bytes().decode(errors="backslashreplace")
        if expected.text is not None:
            actual = text if isinstance(expected.text, str) else _with_plain_line_ends(text)
            yield from self._first_difference(pointer, subject, as_text(expected.text), actual)
        for part in expected.contains:
            if part not in text:
                yield self._differs((*pointer, "contains"), subject, part, text, "text that holds ")
        if expected.same_as and not filecmp.cmp(model := self._case.root / expected.same_as, path, False):
            wanted = model.read_bytes().decode(errors="backslashreplace")
            yield from self._first_difference((*pointer, "sameAs"), subject, wanted, text)

    def _first_difference(
        self, pointer: Pointer, subject: str, expected: str, actual: str
    ) -> Iterator[Mismatch]:
        lines = zip_longest(expected.splitlines(keepends=True), actual.splitlines(keepends=True))
        for number, (wanted, found) in enumerate(lines, 1):
            if wanted != found:
                yield self._differs(pointer, f"{subject}, line {number}", wanted, found)
                return


def _with_plain_line_ends(text: str) -> str:
    return text and text.replace("\r\n", "\n").removesuffix("\n") + "\n"
