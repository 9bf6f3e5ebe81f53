import re
from collections.abc import Iterable
from functools import partial
from typing import Any, Literal

from pydantic import Field

from jobflow.api import (
    UNKNOWN,
    Batch,
    Check,
    DataComponent,
    JobflowError,
    Port,
    Ports,
    Record,
    RecordField,
    Sql,
    Stream,
    Url,
    did_you_mean,
    parse_type,
)

from .binding import Values, check_sql, only_statement
from .drivers.base import Column, Driver
from .ledger import OnChanged, Twin
from .loading import Loader, Reject, load, statement_loader, table_loader
from .loading_once import feeding_reader, file_of, is_due
from .pool import Pool
from .reader import DatabaseReader
from .reading import Names
from .reporting import report
from .sessions import DatabaseSettings, Session
from .spool import spooled
from .writing import Target

_REJECT_FIELDS = Record.of(rowNumber="long", errorMessage="string")
_NAME_FROM_PARAMETER = re.compile(r'["`]\w*\$\{')
_TABLE_SETTINGS = ("table", "mode", "key", "createTable", "fields", "fieldMap")


class DatabaseWriter(DataComponent):
    """Write records to a table, all or none."""

    class Settings(DatabaseSettings):
        table: str = Field("", description="`name` or `schema.name`, spelt as in SQL.")
        mode: Literal["insert", "replace", "upsert"] = Field(
            "insert",
            description='"replace" empties the table first; "upsert" updates the rows that `key` finds.',
        )
        key: list[str] | str = Field([], description="The fields that identify a row.")
        create_table: bool = Field(
            False, description="Create the table if it is missing, with `key` as its key."
        )
        fields: list[str] = Field([], description="The fields to write. By default, all.")
        field_map: dict[str, str] = Field({}, description="The column of each field that has another name.")
        sql_query: Sql = Field("", description="In place of `table`: a statement to run for each record.")
        file_id_column: str = Field("", description="A column that gets the id of the file being loaded.")
        ledger: bool | None = Field(
            None,
            description='Load each file once. On by default under ProcessFiles, except in mode "replace".',
        )
        on_changed: OnChanged = Field("fail", description="What to do with new content under a loaded name.")
        ledger_part: str = Field("", description="Tells apart several loads of one file by this writer.")
        file_url: Url | None = Field(
            None,
            description="The file being loaded, if it is neither ProcessFiles' nor that of the one reader.",
        )
        file_source: str | None = Field(
            None, description="Outside ProcessFiles: a name for the file's sender. By default, its folder."
        )

        @property
        def keys(self) -> list[str]:
            return [self.key] if isinstance(self.key, str) else self.key

    inputs = Ports(Port("in", "The records.", required=True))
    outputs = Ports(Port("error", "Refused records. With no edge, the first one fails the job."))
    touches_outside = True

    def adds_to_target(self, settings: Settings) -> bool:
        return settings.mode == "insert"

    def check(self, check: Check[Settings]) -> None:
        settings, written = check.settings, check.node.written
        self._record = check.input or UNKNOWN
        check.provide("error", self._record + _REJECT_FIELDS)
        if settings.sql_query:
            check_sql(check, is_single=True)
            for name in written.keys() & _TABLE_SETTINGS:
                check.error(f'"{name}" has no effect beside "sqlQuery".', "Remove one of them.", setting=name)
        elif "table" not in written:
            check.error('"table" or "sqlQuery" is required.', code="missing")
        elif settings.mode == "upsert" and not settings.keys and "key" not in check.unknown:
            check.error('An upsert needs "key".', "Name the fields that identify a row.", setting="mode")
        if settings.mode == "upsert" and settings.on_changed == "replace":
            check.warning(
                "Replacing a file also deletes the rows of earlier files that it had updated.",
                'If a key can come in several files, set "onChanged" to "append": an upsert doubles nothing.',
                setting="onChanged",
            )
        if self._record is not UNKNOWN:
            self._check_field_names(check)
        self._check_readers(check)
        self._reader = feeding_reader(check)
        if settings.file_id_column:
            self._record += Record([RecordField(settings.file_id_column, parse_type("long"))])

    def _check_field_names(self, check: Check[Settings]) -> None:
        settings, known = check.settings, self._record.fields
        for setting, names in (
            ("fields", settings.fields),
            ("key", settings.keys),
            ("fieldMap", settings.field_map),
        ):
            for name in () if setting in check.unknown else names:
                if name not in known:
                    hint = did_you_mean(name, known)
                    check.error(f'No field "{name}" comes in.', hint, setting=setting, code="unknown-field")
                elif settings.fields and name not in settings.fields:
                    check.error(f'"{name}" is not among "fields".', setting=setting)

    def _check_readers(self, check: Check[Settings]) -> None:
        """A reader that does not feed this writer might find the table before or after it is emptied."""
        node, settings = check.node, check.settings
        self._readers = [
            other
            for other in check.job.nodes.values()
            if isinstance(other.component, DatabaseReader)
            and other.enabled
            and other.phase == node.phase
            and check.job.kind == "graph"
        ]
        for other in self._readers if settings.mode == "replace" and settings.table else ():
            is_same = other.written.get("connection") == node.written.get("connection")
            feeds = any(edge.target is node for edge in other.downstream("out"))
            if is_same and not feeds and _mentions(other.written.get("sqlQuery", ""), settings.table):
                message = f'"{other.id}" reads this table while it is being replaced.'
                check.error(message, 'Give the two different "phase" numbers.', setting="table")

    def process(self, stream: Stream[Settings]) -> None:
        session, batches = Session.of(stream.context), stream.batches()
        if self._reads_own_table(stream):
            # The readers must be done before the table changes, and a second run would start from the result.
            session.is_repeatable = False
            held = spooled(
                (each.frame() if each.is_columnar else each.rows() for each in batches), session.pool.folder
            )
            batches = (Batch(self._record, data) for data in held)
        settings, file = stream.settings, file_of(stream, self._reader)
        try:
            is_loaded = file and _is_ledgered(stream) and not is_due(stream, session, file, self._record)
        except Twin:
            # Two senders' files with nothing but a header are alike, and neither can double a row.
            if next(batches, None):
                raise
            is_loaded = False
        if file and is_loaded:
            report(stream.context, f"{file.name} was loaded before, so its rows were not loaded again.", 0)
            return
        if file and settings.file_id_column:
            batches = (
                _with_column(batch, self._record, settings.file_id_column, file.id) for batch in batches
            )
        self.write(stream, session, batches)

    def _reads_own_table(self, stream: Stream[Settings]) -> bool:
        context, table = stream.context, stream.settings.table
        own = Pool.of(context, stream.settings.connection)
        readers: list[Any] = [
            reader.resolve(context.parameters, context.dictionary) for reader in self._readers if table
        ]
        return any(
            _mentions(each.sql_query, table) or _NAME_FROM_PARAMETER.search(each.sql_query)
            for each in readers
            if Pool.of(context, each.connection) is own
        )

    def write(self, stream: Stream[Settings], session: Session, batches: Iterable[Batch]) -> None:
        loader, done, refused = None, 0, 0
        for batch in batches:
            loader = loader or self.open(stream, session)
            data, places, rejects = loader.prepare(batch)
            has_port = bool(stream.context.output("error"))
            with session.using(stream.check_cancelled, writes=True):
                for reject in load(session, loader, data, places):
                    rejects.append(reject)
                    if not has_port:
                        break
                    stream.check_cancelled()
            if rejects:
                self._reject(stream, batch, sorted(rejects, key=lambda each: each.place), done)
            done += len(batch)
            refused += len(rejects)
        if not loader:
            self.open(stream, session)
        counts = f"{done - refused:,} written" + (f", {refused:,} refused" if refused else "")
        report(
            stream.context, f"{stream.settings.table or stream.context.component}: {counts}.", done - refused
        )

    def _reject(self, stream: Stream[Settings], batch: Batch, rejects: list[Reject], done: int) -> None:
        rows, refused = batch.rows(), []
        for place, error, column in rejects:
            where = f"Row {done + place + 1}" + (f', column "{column}"' if column else "")
            if not stream.context.output("error"):
                raise JobflowError(f"{where}: {error.message}", error.hint)
            refused.append(rows[place] | {"rowNumber": done + place + 1, "errorMessage": f"{where}: {error}"})
        stream.send(refused, "error")

    def open(self, stream: Stream[Settings], session: Session) -> Loader:
        """Make the table ready, within the transaction. This waits until the first records have come."""
        settings = stream.settings
        if settings.mode == "insert" and not _is_ledgered(stream):
            session.is_repeatable = False
        with session.using(stream.check_cancelled, writes=True) as driver:
            if settings.sql_query:
                statement = only_statement(settings.sql_query, driver.dialect)
                return statement_loader(driver, statement, partial(Values, stream.context))
            table = driver.table_name(settings.table)
            names = [*settings.fields, settings.file_id_column] if settings.fields else self._record.fields
            fields = [self._record[name] for name in dict.fromkeys(names) if name]
            if not (columns := driver.columns_if_any(table)):
                _create(session, table, fields, settings)
                columns = driver.columns(table)
            targets = _targets(driver, columns, fields, settings)
            key = [each.column.name for each in targets if each.is_required]
            loader = table_loader(driver, table, targets, key)
            if settings.mode == "replace" and (name := driver.qualified(table)) not in session.emptied:
                session.emptied.add(name)
                driver.run(f"DELETE FROM {name}")
            return loader


def _is_ledgered(stream: Stream[DatabaseWriter.Settings]) -> bool:
    settings = stream.settings
    by_default = bool(stream.context.file or settings.file_url) and settings.mode != "replace"
    return by_default if settings.ledger is None else settings.ledger


def _with_column(batch: Batch, record: Record, name: str, value: int) -> Batch:
    if not batch.is_columnar:
        return Batch(record, [row | {name: value} for row in batch.rows()])
    import polars as pl

    return Batch(record, batch.frame().with_columns(pl.lit(value, pl.Int64).alias(name)))


def _mentions(sql: str, table: str) -> bool:
    name = table.rpartition(".")[2].strip('"`[]')
    return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", sql, re.IGNORECASE))


def _create(
    session: Session, table: list[str], fields: list[RecordField], settings: DatabaseWriter.Settings
) -> None:
    driver, keys = session.driver, settings.keys
    if not settings.create_table:
        raise JobflowError(f'There is no table "{".".join(table)}".', 'To make it, set "createTable": true.')
    names = {
        each.name: driver.quote(settings.field_map.get(each.name) or driver.fold(each.name))
        for each in fields
    }
    definitions = [
        f"{names[field.name]} {driver.column_type(field.type, field.name in keys)}"
        + ("" if field.nullable and field.name not in keys else " NOT NULL")
        for field in fields
    ]
    if keys:
        definitions.append(f"PRIMARY KEY ({', '.join(names[name] for name in keys)})")
    session.create_table(table, ", ".join(definitions))


def _targets(
    driver: Driver, columns: list[Column], fields: list[RecordField], settings: DatabaseWriter.Settings
) -> list[Target]:
    names = [column.name for column in columns]
    index = Names(names)
    targets: dict[int, Target] = {}
    for field in fields:
        wanted = settings.field_map.get(field.name, field.name)
        if (place := index.find(wanted)) is None:
            hint = did_you_mean(wanted, names) or f"Its columns are: {', '.join(names)}."
            raise JobflowError(
                f'The table "{settings.table}" has no column "{wanted}".',
                f'{hint} Name the field\'s column in "fieldMap", or choose the "fields" to write.',
            )
        if place in targets:
            raise JobflowError(
                f'"{targets[place].field.name}" and "{field.name}" both go to "{names[place]}".'
            )
        is_key = settings.mode == "upsert" and field.name in settings.keys
        targets[place] = Target(field, columns[place], driver, is_key)
    return list(targets.values())
