import re
from contextlib import suppress
from datetime import UTC, date
from decimal import Decimal
from itertools import pairwise
from typing import Any, NamedTuple

from pydantic import Field

from jobflow import ctl
from jobflow.api import (
    Action,
    ActionSettings,
    Check,
    ConnectionName,
    JobflowError,
    Record,
    Row,
    Step,
    Type,
    coerce,
    did_you_mean,
    parse_type,
)

from .binding import Bound
from .drivers.base import Column, Driver
from .reading import Names, Reading
from .scales import MAX_SLICES, Scale, is_span, scale_of
from .sessions import Session
from .syntax import split

_KINDS = ("integer", "long", "decimal", "number", "date")
_WAYS = ({"start", "end"}, {"connection", "table", "column"})
_REFERENCE = re.compile(r"\$\{(dictionary\.)?(\w+)\}")
_TYPE_HINT = 'Set "valueType" to "long", "decimal(12,2)", "number" or "date", as the values need.'


class SplitRange(Action):
    """Send a token for each slice of a range of numbers or dates, with no gap or overlap.

    A slice holds the values from `start` up to, but not including, `end`. A column's nulls are a
    last slice of their own, with `isNull` set.
    """

    class Settings(ActionSettings):
        start: Any = Field(None, description="The first value of the range.")
        end: Any = Field(None, description="The first value beyond the range.")
        connection: ConnectionName | None = Field(None, description="The database that has `table`.")
        table: str | None = Field(None, description="A table or view, in place of `start` and `end`.")
        column: str | None = Field(None, description="The column whose values are to be covered.")
        count: int | None = Field(None, ge=1, le=MAX_SLICES, description="How many slices of equal width.")
        size: Any = Field(None, description='The width of a slice: a number, "6h", "1 day" or "3 months".')
        value_type: str | None = Field(
            None,
            description="`integer`, `long`, `decimal(p,s)`, `number` or `date`. "
            "By default that of the bounds, of `size` or of the edge's record, or else `long`.",
        )

    family = "control"
    repeatable = True

    def check(self, check: Check[Settings]) -> None:
        self._type = parse_type("long")
        try:
            self._type = _value_type(check)
        except JobflowError as error:
            check.error(error.message, error.hint, setting="valueType")
        bound = str(self._type)
        self.result = Record.of(
            index="integer", start=bound, end=bound, isNull="boolean", sliceCount="integer"
        )
        super().check(check)
        given = check.node.written.keys() | self.assigned(0)
        if given & (_WAYS[0] | _WAYS[1]) not in _WAYS:
            check.error('Give either "start" and "end", or "connection", "table" and "column".')
        if len(given & {"count", "size"}) != 1:
            check.error('Give either "count" or "size".')
        if "valueType" in self.assigned(0):
            check.error('A mapping cannot set "valueType", which types the tokens.', setting="inputMapping")
        if not (check.unknown or self.assigned(0) or check.settings.table):
            _check_bounds(check, self._type)

    def work(self, step: Step[Settings]) -> list[Row]:
        settings = step.settings
        extent = (_extent if settings.table else _given)(step, self._type)
        slices = [{"start": a, "end": b, "isNull": False} for a, b in pairwise(_edges(settings, extent))]
        if extent.has_nulls:
            slices.append({"start": None, "end": None, "isNull": True})
        return [each | {"index": index, "sliceCount": len(slices)} for index, each in enumerate(slices)]


Settings = SplitRange.Settings


class _Extent(NamedTuple):
    scale: Scale
    # None if there are no values.
    bounds: tuple[Any, Any] | None
    has_nulls: bool = False


def _value_type(check: Check[Settings]) -> Type:
    settings = check.settings
    if settings.value_type:
        if (declared := parse_type(settings.value_type)).kind not in _KINDS:
            raise JobflowError(f"A range of {declared} cannot be split.", _TYPE_HINT)
        return declared
    texts = [str(each).strip() for each in (settings.start, settings.end, settings.size)]
    known = [*_referenced_types(check), *_mapped_types(check)]
    wanted = None if settings.output_mapping else check.declared("out")
    if wanted and "start" in wanted and wanted["start"].type.kind in ("date", "decimal", "number"):
        return wanted["start"].type
    is_date = any(each.kind == "date" for each in known) or any(re.match(r"\d{4}-\d", text) for text in texts)
    if is_date or is_span(settings.size):
        return parse_type("date")
    digits = max([*(len(text.partition(".")[2]) for text in texts), *(each.scale or 0 for each in known)])
    return parse_type(f"decimal(38,{digits})" if digits else "long")


def _referenced_types(check: Check[Settings]) -> list[Type]:
    """Those of the parameters and entries that are the bounds, whose values only a run may know."""
    entries = {field.name: field.type for field in check.interface.dictionary}
    matches = (_REFERENCE.fullmatch(str(check.node.written.get(name))) for name in ("start", "end"))
    types = (
        (entries if each[1] else check.interface.parameter_types).get(each[2]) for each in matches if each
    )
    return [each for each in types if each]


def _mapped_types(check: Check[Settings]) -> list[Type]:
    """What the input mapping assigns to the bounds. Its mistakes are reported when it is compiled for use."""
    if not check.settings.input_mapping:
        return []
    interface, outputs = check.interface, {0: ctl.Slot(Record(), open=True)}
    scope = ctl.Scope(
        check.input_slots(), outputs, interface.dictionary, interface.parameter_types, interface.records
    )
    assigned = ctl.compile_program(check.source("inputMapping").text, scope).outputs.get(0) or Record()
    return [field.type for field in assigned if field.name in ("start", "end")]


def _check_bounds(check: Check[Settings], value_type: Type) -> None:
    """The rest depends on the run's time zone."""
    for name in ("start", "end"):
        try:
            coerce(getattr(check.settings, name), value_type, UTC)
        except JobflowError as error:
            check.error(error.message, error.hint, setting=name)


def _given(step: Step[Settings], value_type: Type) -> _Extent:
    settings, scale = step.settings, scale_of(value_type, step.zone)
    start, end = (coerce(each, scale.type, scale.zone) for each in (settings.start, settings.end))
    if start is None or end is None:
        raise JobflowError('"start" and "end" both need a value.')
    if scale.position(start) > scale.position(end):
        raise JobflowError(f'"start" ({settings.start}) is after "end" ({settings.end}).', "Swap them.")
    return _Extent(scale, (start, end))


def _edges(settings: Settings, extent: _Extent) -> list[Any]:
    if extent.bounds is None:
        return []
    if settings.count:
        return extent.scale.by_count(*extent.bounds, settings.count)
    if settings.size is None:
        raise JobflowError('"count" or "size" needs a value.')
    return extent.scale.by_size(*extent.bounds, settings.size)


def _extent(step: Step[Settings], value_type: Type) -> _Extent:
    settings, session = step.settings, Session.of(step)
    with session.using(step.check_cancelled, writes=False) as driver:
        table = driver.table_name(settings.table or "")
        if not driver.has_table(table):
            raise JobflowError(f'The database "{settings.connection}" has no table "{settings.table}".')
        columns = driver.columns(table)
        wanted, names = settings.column or "", [each.name for each in columns]
        if (place := Names(names).find(wanted)) is None:
            raise JobflowError(f'"{settings.table}" has no column "{wanted}".', did_you_mean(wanted, names))
        column = _TableColumn(driver, table, names[place])
        scale = scale_of(value_type, step.zone, has_times=columns[place].kind != "date")
        return _Extent(scale, column.bounds(scale), column.has_nulls())


def _type_hint(column: Column, value: Any) -> str:
    if column.kind in ("date", "timestamp", "instant") or isinstance(value, date):
        return 'Set "valueType" to "date".'
    if column.kind == "exact" and column.scale and isinstance(value, str | Decimal):
        return f'Set "valueType" to "decimal(38,{column.scale})".'
    return _TYPE_HINT


class _TableColumn:
    def __init__(self, driver: Driver, table: list[str], name: str) -> None:
        self._driver, self._name = driver, name
        self._table, self._column = driver.qualified(table), driver.quote(name)

    def _first(self, condition: str, order: str = "") -> str:
        one = "FETCH FIRST 1 ROWS ONLY" if self._driver.dialect == "oracle" else "LIMIT 1"
        return f"SELECT {self._column} FROM {self._table} WHERE {self._column} {condition} {order} {one}"

    def has_nulls(self) -> bool:
        return bool(self._driver.run(self._first("IS NULL")).fetchall())

    def _extremes(self, scale: Scale, within: tuple[Any, Any] | None = None) -> list[Any]:
        return [self._extreme(direction, scale, within) for direction in ("ASC", "DESC")]

    def _extreme(self, direction: str, scale: Scale, within: tuple[Any, Any] | None) -> Any:
        """It binds as a reader's query does. MariaDB's MIN and MAX would round the bounds to suit an index."""
        driver, column = self._driver, self._column
        condition = f">= $start AND {column} < $end" if within else "IS NOT NULL"
        sql = self._first(condition, f"ORDER BY {column} {direction}")
        [statement] = split(sql.replace("${", "$${"), driver.dialect)
        values = dict(zip(("start", "end"), within or (), strict=False))
        result = driver.query(Bound(statement, driver, lambda reference: values[reference.name]))
        rows = result.fetch(2)
        result.close()
        if not rows:
            return None
        if isinstance(rows[0][0], str) and not result.columns[0].parse and scale.type.kind != "date":
            raise JobflowError(
                f'The column "{self._name}" holds text, which does not sort as numbers do.',
                'For dates, set "valueType" to "date". Otherwise split a view that casts it.',
            )
        try:
            [row] = Reading(Record.of(value=str(scale.type)), result.columns, scale.zone).rows(rows)
        except JobflowError as error:
            message = error.message.replace("Row 1, column", "The column")
            raise JobflowError(message, _type_hint(result.columns[0], rows[0][0])) from None
        return row["value"]

    def bounds(self, scale: Scale) -> tuple[Any, Any] | None:
        low, high = extremes = self._extremes(scale)
        if low is None or high is None:
            return None
        for each in extremes:
            scale.position(each)  # Refuses NaN and infinity.

        # The database may compare otherwise than we do: dates as text, or in single precision.
        if low <= high and self._extremes(scale, bounds := (low, scale.after(high))) == extremes:
            return bounds
        with suppress(OverflowError):
            bounds = scale.around(min(extremes), max(extremes))
            if self._extremes(scale, bounds) == extremes:
                return bounds
        raise JobflowError(
            f'The database does not find all values of "{self._name}" between their least and greatest.',
            'If those rows have just changed, try again. Otherwise give "start" and "end".',
        )
