"""Finds the references in SQL, and turns them into bound or quoted values. Nothing is ever pasted."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any, NamedTuple

from jobflow.api import UNKNOWN, Check, JobflowError, Row, Services, did_you_mean

from .drivers import dialect_of
from .drivers.base import Driver
from .syntax import BRACED, BadSql, Piece, Statement, scan, split

_IN_TEXT = re.compile(BRACED)
# A backslash takes the next character with it, or it would escape the first one of a value.
_IN_ESCAPED_TEXT = re.compile(rf"\\.|{BRACED}", re.DOTALL)
_STARTS_RANGE = re.compile(r"(> =| <| between)$")
_SCRIPT_HINT = "Run scripts with DatabaseExecute."
_QUOTED_KINDS = ("string", "escaped", "name", "dollars", "alternative")


class Reference(NamedTuple):
    # "parameter", "dictionary", "field" or "out".
    source: str
    name: str

    @classmethod
    def of(cls, text: str) -> "Reference":
        name = text.strip("${}")
        if text.startswith("${"):
            source = "dictionary" if name.startswith("dictionary.") else "parameter"
        else:
            source = "out" if name.startswith("out.") else "field"
        return cls(source, name.rpartition(".")[2])


class Values:
    """What references stand for."""

    def __init__(self, services: Services, row: Row) -> None:
        self.services, self.row = services, row

    def __call__(self, reference: Reference) -> Any:
        services = self.services
        sources = {"parameter": services.parameters, "dictionary": services.dictionary, "field": self.row}
        try:
            return sources.get(reference.source, {})[reference.name]
        except KeyError:
            raise JobflowError(f'The SQL uses "{reference.name}", which has no value here.') from None


def _pattern(piece: Piece) -> re.Pattern[str]:
    return _IN_ESCAPED_TEXT if piece.kind == "escaped" else _IN_TEXT


def _is_reference(text: str) -> bool:
    return text.startswith("$") and text != "$${"


def _body(piece: Piece) -> tuple[str, int]:
    """What is between the marks of a dollar-quoted or q'[...]' string, and its offset."""
    if piece.kind == "alternative":
        start = piece.text.index("'") + 2
        return piece.text[start:-2], start
    start = piece.text.index("$", 1) + 1
    return piece.text[start:-start], start


def references(statement: Statement) -> Iterator[tuple[Reference, int, int]]:
    """Each reference, with its offsets in the SQL."""
    for piece in statement.pieces:
        if piece.kind == "reference" and _is_reference(piece.text):
            yield Reference.of(piece.text), piece.start, piece.start + len(piece.text)
        elif piece.kind in _QUOTED_KINDS:
            text, offset = _body(piece) if piece.kind == "dollars" else (piece.text, 0)
            offset += piece.start
            for match in _pattern(piece).finditer(text):
                if _is_reference(match[0]):
                    yield Reference.of(match[0]), offset + match.start(), offset + match.end()


def check_sql(
    check: Check[Any], delimiter: str = ";", outputs: Row | None = None, *, is_single: bool = False
) -> list[Statement]:
    """Report what is wrong with `sqlQuery`, and give its statements."""
    source = check.source("sqlQuery")
    url = check.interface.connections.get(check.settings.connection, {}).get("url", "")
    # Where a parameter holds the URL, the SQL passes if it suits any database.
    dialects = [dialect] if (dialect := dialect_of(url)) else ["postgresql", "mysql", "oracle"]
    mistakes = []
    for dialect in dialects:
        try:
            statements = split(source.text, dialect, delimiter)
        except BadSql as mistake:
            mistakes.append(mistake)
            continue
        for statement in statements:
            for reference, start, end in references(statement):
                _check_reference(check, reference, start, end, outputs or {})
        if is_single and len(statements) > 1:
            check.error("This must be one statement.", _SCRIPT_HINT, setting="sqlQuery")
        return statements
    first = mistakes[0]
    check.report(source.place(first.start, first.end), "bad-value", first.message, first.hint, "sqlQuery")
    return []


def _check_reference(check: Check[Any], reference: Reference, start: int, end: int, outputs: Row) -> None:
    source, name = reference
    if source == "parameter":
        check.refer(name, "sqlQuery", start, end)
        return
    known, message = {
        "dictionary": (check.interface.dictionary.fields, f'The dictionary has no entry "{name}".'),
        "field": (check.input.fields if check.input else {}, f'No field "{name}" comes in.'),
        "out": (outputs, f'"outputFields" has no field "{name}".'),
    }[source]
    if name not in known and not (source == "field" and check.input is UNKNOWN):
        place = check.source("sqlQuery").place(start, end)
        check.report(place, "unknown-field", message, did_you_mean(name, known), "sqlQuery")


def only_statement(text: str, dialect: str) -> Statement:
    statements = split(text, dialect)
    if len(statements) != 1:
        message = f'"sqlQuery" must be one statement, not {len(statements)}.'
        raise JobflowError(message, _SCRIPT_HINT)
    return statements[0]


class Bound:
    """A statement as the driver takes it. Without `values` it is not to be searched for placeholders."""

    def __init__(self, statement: Statement, driver: Driver, lookup: Callable[[Reference], Any]) -> None:
        self.statement = statement
        self.values: list[Any] = []
        # The out parameters, in order.
        self.outputs: dict[str, Any] = {}
        self._driver, self._lookup = driver, lookup
        self._can_bind = driver.can_bind(statement)
        pieces = driver.rewrite_empty_lists(statement.pieces, self._is_empty_list)
        # The last two tokens.
        self._before = ""
        parts = [self._render(piece, self._value) for piece in pieces]
        self.sql = "".join(
            driver.escape_placeholders(text) if self.values and piece.kind != "reference" else text
            for piece, text in zip(pieces, parts, strict=True)
        )

    def _is_empty_list(self, piece: Piece) -> bool:
        is_reference = piece.kind == "reference" and _is_reference(piece.text)
        return is_reference and self._lookup(Reference.of(piece.text)) == []

    def _render(self, piece: Piece, render_value: Callable[[Any], str]) -> str:
        text = self._reference(piece, render_value) if piece.kind == "reference" else self._quoted(piece)
        if piece.kind not in ("space", "comment"):
            self._before = f"{self._before.rpartition(' ')[2]} {piece.text.lower()}"
        return text

    def _quoted(self, piece: Piece) -> str:
        if piece.kind not in _QUOTED_KINDS or "${" not in piece.text:
            return piece.text
        driver = self._driver
        if piece.kind == "name":
            mark = piece.text[-1]
            return driver.quote(self._fill(_IN_TEXT, piece.text[1:-1].replace(mark * 2, mark), str))
        if piece.kind in ("string", "escaped"):
            return self._fill(_pattern(piece), piece.text, lambda text: driver.escape(text, piece.kind))
        body, _ = _body(piece)
        if piece.kind == "dollars" and self.statement.is_routine:
            return driver.literal("".join(map(self._render_in_routine, scan(body, driver.dialect))))
        return driver.literal(self._fill(_IN_TEXT, body, str))

    def _render_in_routine(self, piece: Piece) -> str:
        if piece.kind == "reference" and "{" not in piece.text:
            return piece.text
        return self._render(piece, self._driver.literal)

    def _reference(self, piece: Piece, render_value: Callable[[Any], str]) -> str:
        if not _is_reference(piece.text):
            return "${"
        reference = Reference.of(piece.text)
        if reference.source == "out":
            return self._driver.out_parameter(reference.name, self._lookup(reference), self)
        value = self._lookup(reference)
        if isinstance(value, datetime) and _STARTS_RANGE.search(self._before):
            value = self._driver.adapt_start(value)
        if not isinstance(value, list):
            return render_value(value)
        items = ", ".join(map(render_value, value)) or self._driver.no_rows
        return f"({items})" if self._before.endswith(" in") else items

    def _value(self, value: Any) -> str:
        return self.bind(value) if self._can_bind else self._driver.literal(value)

    def bind(self, value: Any) -> str:
        self.values.append(value)
        return self._driver.placeholder(len(self.values))

    def _fill(self, pattern: re.Pattern[str], text: str, escape: Callable[[str], str]) -> str:
        def replace(match: re.Match[str]) -> str:
            if not _is_reference(match[0]):
                return "${" if match[0] == "$${" else match[0]
            return escape(self._driver.text(self._lookup(Reference.of(match[0]))))

        return pattern.sub(replace, text)
