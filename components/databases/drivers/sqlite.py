import re
import sqlite3
import time
from collections.abc import Sequence
from datetime import datetime, tzinfo
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import Any
from weakref import WeakSet

from jobflow.api import JobflowError, Type

from ..syntax import Statement
from . import Address
from .base import Column, Driver, Trouble, seconds

LOCK_WAIT_SECONDS = 300
# The digits that survive a column of numeric affinity, which holds floating-point numbers.
_EXACT_DIGITS = 15


def connect(address: Address, zone: tzinfo) -> Driver:
    options = dict(address.options)
    lock_wait = seconds(options, "timeout", LOCK_WAIT_SECONDS)
    options.pop("timeout", None)
    if options:
        raise JobflowError(f'A SQLite connection has no option "{min(options)}".', 'It takes only "timeout".')
    if address.database == ":memory:":
        raise JobflowError("A SQLite database needs a file.", "Write its URL as sqlite:///data/shop.db.")
    return Sqlite(address, zone, lock_wait)


class Sqlite(Driver):
    dialect = "sqlite"
    home_schema_sql = "SELECT 'main'"
    types = {
        "integer": "INTEGER",
        "long": "BIGINT",
        "number": "DOUBLE",
        "decimal": "DECIMAL({},{})",
        "string": "TEXT",
        "boolean": "BOOLEAN",
        "date": "TIMESTAMP",
        "byte": "BLOB",
    }
    no_rows = ""
    # An unknown name in double quotes would be taken for a string.
    name_mark = "`"

    def __init__(self, address: Address, zone: tzinfo, lock_wait: float) -> None:
        super().__init__(None, sqlite3.Error, address, zone)
        self._lock_wait = lock_wait
        self._is_writing = False
        self._is_interrupted = False
        self._cursors: WeakSet[sqlite3.Cursor] = WeakSet()

    def open(self, may_create: bool) -> None:
        """The file is opened late, so that only a writer creates it."""
        if self.connection:
            return
        path = Path(self.address.database)
        if may_create:
            path.parent.mkdir(parents=True, exist_ok=True)
        elif not path.exists():
            raise JobflowError(f'The SQLite database "{path}" does not exist.')
        # SQLite's own wait for a lock cannot be interrupted. Beside a reader, it also slows each new page.
        self.connection = sqlite3.connect(path, timeout=0, isolation_level=None, check_same_thread=False)

    def identity(self, table: list[str]) -> str:
        # SQLite ignores the case of ASCII letters only.
        return super().identity([part.encode().lower().decode() for part in table])

    def placeholder(self, number: int) -> str:
        return "?"

    def escape_placeholders(self, sql: str) -> str:
        return sql

    def can_bind(self, statement: Statement) -> bool:
        return statement.is_about_rows

    def literal(self, value: Any) -> str:
        self.open(may_create=True)
        return f" {self.run('SELECT quote(?)', [value]).fetchone()[0]}"

    def adapt(self, value: Any) -> Any:
        if isinstance(value, datetime):
            local = value.astimezone(self.zone)
            # Only its offset tells the second of a repeated hour from the first.
            return (local if local.fold else local.replace(tzinfo=None)).isoformat(" ")
        if isinstance(value, Decimal):
            if value == value.to_integral_value() and abs(value) < 2**63:
                return int(value)
            return number if Decimal(repr(number := float(value))) == value else format(value, "f")
        return super().adapt(value)

    def adapt_start(self, moment: datetime) -> Any:
        # Dates are compared as text, and a day without a time sorts before its own midnight.
        return self.adapt(moment).removesuffix(" 00:00:00")

    def holds(self, number: float) -> bool:
        return number == number

    def trouble(self, error: Any) -> Trouble | None:
        # The library gives extended codes, such as SQLITE_BUSY_RECOVERY.
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        return {sqlite3.SQLITE_BUSY: Trouble.LOCKED, sqlite3.SQLITE_FULL: Trouble.FULL}.get(code)

    def has_rolled_back(self, error: Any) -> bool:
        return self._is_writing and not self.connection.in_transaction

    def run(self, sql: str, values: Sequence[Any] = ()) -> Any:
        self._is_interrupted, deadline = False, time.monotonic() + self._lock_wait
        while True:
            try:
                self._cursors.add(cursor := super().run(sql, values))
                return cursor
            except sqlite3.OperationalError as error:
                is_locked = self.trouble(error) is Trouble.LOCKED
                if not is_locked or self._is_interrupted or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    def changed_rows(self, cursor: Any) -> int:
        # The cursor does not count a statement that starts with WITH.
        return int(self.run("SELECT changes()").fetchone()[0])

    def disturbs_results(self, is_writing: bool) -> bool:
        # A query would see the new rows, and its lock could deadlock with another writer.
        return is_writing

    def begin(self) -> None:
        """Reading takes no lasting lock: two transactions that both read and then write would deadlock."""

    def begin_writing(self) -> None:
        self.run("BEGIN IMMEDIATE")
        self._is_writing = True

    def commit(self) -> None:
        if self.connection and self.connection.in_transaction:
            self.run("COMMIT")
        self._is_writing = False

    def rollback(self) -> None:
        # An unfinished query keeps its lock even after the connection is closed.
        for cursor in list(self._cursors):
            cursor.close()
        if self.connection:
            super().rollback()

    def interrupt(self) -> None:
        self._is_interrupted = True
        self.connection.interrupt()

    def has_table(self, table: list[str]) -> bool:
        return bool(self.columns(table))

    def columns(self, table: list[str]) -> list[Column]:
        schema = table[0] if table[1:] else None
        found = self.run("SELECT name, upper(type) FROM pragma_table_info(?, ?)", [table[-1], schema])
        return [_column(name, declared) for name, declared in found]

    def columns_if_any(self, table: list[str]) -> list[Column]:
        return self.columns(table)

    def column_type(self, field_type: Type, is_key: bool) -> str:
        declared = super().column_type(field_type, is_key)
        is_long = field_type.kind == "decimal" and (field_type.precision or 38) > _EXACT_DIGITS
        return declared.replace("DECIMAL", "DECIMAL_TEXT") if is_long else declared


@lru_cache(maxsize=4096)
def _column(name: str, declared: str) -> Column:
    if declared == "DATE":
        return Column(name, "date")
    if not declared or re.search("CHAR|CLOB|TEXT|BLOB|ANY", declared):
        return Column(name, "text")
    return Column(name, "double" if re.search("REAL|FLOA|DOUB", declared) else "affinity")
