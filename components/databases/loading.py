"""Sends batches to the database, and finds out which rows it refuses."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from jobflow.api import Batch, JobflowError, Row

from .binding import Bound, Reference, Values, references
from .drivers.base import Driver, Load
from .sessions import Refused, Session
from .syntax import Statement
from .writing import Target

if TYPE_CHECKING:
    import polars as pl


class Reject(NamedTuple):
    # Within its batch.
    place: int
    error: JobflowError
    column: str | None = None


class Prepared(NamedTuple):
    """A batch that is ready to load. `data` is a frame or a list, without the rejected rows."""

    data: Any
    places: Sequence[int]
    rejects: list[Reject]


class Loader(NamedTuple):
    # It does not use the connection.
    prepare: Callable[[Batch], Prepared]
    load: Load


def load(session: Session, loader: Loader, data: Any, places: Sequence[int]) -> Iterator[Reject]:
    """Load the rows in order. Those that fail are undone and halved, down to each row at fault."""
    if not places:
        return
    try:
        with session.attempt():
            loader.load(data)
    except Refused as error:
        if not session.driver.is_row_fault(error.__cause__):
            raise
        if len(places) == 1:
            yield Reject(places[0], error)
            return
        middle = len(places) // 2
        yield from load(session, loader, data[:middle], places[:middle])
        yield from load(session, loader, data[middle:], places[middle:])


def table_loader(driver: Driver, table: list[str], targets: list[Target], key: list[str]) -> Loader:
    def prepare(batch: Batch) -> Prepared:
        rejects: dict[int, Reject] = {}
        if batch.is_columnar:
            frame = batch.frame()
            columns = [_from_frame(target, frame, rejects) for target in targets]
            if driver.loads_frames and not any(isinstance(column, list) for column in columns):
                return Prepared(type(frame)(columns), range(len(batch)), [])
            columns = [column if isinstance(column, list) else column.to_list() for column in columns]
        else:
            rows = batch.rows()
            columns = [
                _prepare(target, [row[target.field.name] for row in rows], rejects) for target in targets
            ]
        data = list(zip(*columns, strict=True))
        if not rejects:
            return Prepared(data, range(len(data)), [])
        places = [place for place in range(len(data)) if place not in rejects]
        return Prepared([data[place] for place in places], places, list(rejects.values()))

    return Loader(prepare, driver.loader(table, [target.column.name for target in targets], key))


def _from_frame(target: Target, frame: "pl.DataFrame", rejects: dict[int, Reject]) -> Any:
    from jobflow.frames import to_values

    from . import columnar

    series = columnar.write(target, frame[target.field.name])
    if series is not None:
        return series
    return _prepare(target, to_values(frame[target.field.name], target.field.type), rejects)


def _prepare(target: Target, values: list[Any], rejects: dict[int, Reject]) -> list[Any]:
    if target.is_plain and not (target.is_required and None in values):
        return values
    prepared = []
    for place, value in enumerate(values):
        try:
            prepared.append(target.prepare(value))
        except JobflowError as error:
            rejects.setdefault(place, Reject(place, error, target.column.name))
            prepared.append(None)
    return prepared


def statement_loader(driver: Driver, statement: Statement, lookup: Callable[[Row], Values]) -> Loader:
    """Runs the user's statement for each row."""
    fields = [each for each, _, _ in references(statement) if each.source == "field"]
    fixed = lookup({})
    # One text for all rows, in which each field's reference stands in for its value.
    shape = None
    if statement.is_change and "returning" not in statement.words:
        shape = Bound(statement, driver, lambda each: each if each.source == "field" else fixed(each))

    def run(rows: Sequence[Any]) -> None:
        if (
            shape
            and shape.values
            and not any(isinstance(row[each.name], list) for row in rows for each in fields)
        ):
            given = [
                [
                    driver.adapt(row[each.name] if isinstance(each, Reference) else each)
                    for each in shape.values
                ]
                for row in rows
            ]
            driver.run_many(shape.sql, given)
            return
        for row in rows:
            bound = Bound(statement, driver, lookup(row))
            driver.out_values(bound, driver.run(bound.sql, bound.values))

    return Loader(lambda batch: Prepared(batch.rows(), range(len(batch)), []), run)
