"""One open connection, with the behaviour that most databases share."""

import math
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime, tzinfo
from enum import Enum
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from jobflow.api import JobflowError, Type, to_text

from ..syntax import Piece, Statement, scan, unquote

if TYPE_CHECKING:
    from ..binding import Bound
    from . import Address

Rows = Sequence[Sequence[Any]]
# Takes rows of prepared values or, if the driver `loads_frames`, a frame of them.
Load = Callable[[Any], None]

CONNECT_SECONDS = 30
# Unless the server has a limit of its own.
LOCK_WAIT_SECONDS = 3600
# The system finds a dead peer after the first of these and six of the second. Firewalls see signs of life.
KEEPALIVE_SECONDS, KEEPALIVE_INTERVAL, KEEPALIVE_COUNT = 60, 10, 6


class Trouble(Enum):
    """A failure that lies with the database and not with the work, and what to try."""

    LOST = "Check the server and the network."
    DEADLOCK = 'Give the step a "retry", or let the jobs change their tables and rows in the same order.'
    LOCKED = 'Another transaction holds a lock. End it, or raise the connection\'s "timeout".'
    FULL = "Free some space for the database."


def seconds(options: dict[str, Any], name: str, default: float) -> float:
    with suppress(TypeError, ValueError):
        if 0 <= (value := float(options.get(name, default))) < 1e9:
            return value
    raise JobflowError(f'The connection\'s "{name}" must be a number of seconds, not "{options[name]}".')


class Column(NamedTuple):
    """`kind` is set where the database would change a value silently, or needs it in some form.

    It is "exact" (a number with `scale`), "date", "timestamp" (no zone, `scale` digits of a second),
    "instant", "array", "bits", "other", or SQLite's "text", "double" and "affinity" (numeric).
    """

    name: str
    kind: str = "other"
    scale: int | None = None
    # The zone of its values, if that is not the project's.
    zone: tzinfo | None = None
    # Set if its values arrive as text.
    parse: Callable[[str], Any] | None = None


class Result(NamedTuple):
    columns: list[Column]
    fetch: Callable[[int], Rows]
    close: Callable[[], object]


class Driver:
    dialect: ClassVar[str]
    # Column types by kind of field. A decimal's is formatted with its precision and scale.
    types: ClassVar[dict[str, str]]
    # What `IN (...)` holds for an empty list.
    no_rows: ClassVar[str] = "SELECT NULL FROM DUAL WHERE 1 = 0"
    ddl_commits: ClassVar[bool] = False
    loads_frames: ClassVar[bool] = False
    name_mark: ClassVar[str] = '"'
    # Gives the schema in which a table is looked for first.
    home_schema_sql: ClassVar[str]
    # The seconds that a login may take, and after which a silent server is asked for one.
    patience = math.inf
    has_stalled = False

    def __init__(self, connection: Any, error: type[Exception], address: "Address", zone: tzinfo) -> None:
        self.connection = connection
        self.error = error
        self.address = address
        self.zone = zone

    def set_up(self) -> None:
        """Called once, to make the session's settings."""

    def open(self, may_create: bool) -> None:
        """Called before each use."""

    def close(self) -> None:
        """This rolls back what is not committed."""
        if self.connection:
            self.connection.close()

    def discard(self) -> None:
        with suppress(self.error):
            self.close()

    # A stalled server

    def log_in(self) -> Any:
        """Another connection of the library's, within `patience`."""
        raise NotImplementedError

    def fileno(self) -> int:
        raise NotImplementedError

    def server_answers(self) -> bool:
        """A prompt refusal is an answer: a server that is full or shutting down may yet finish our work."""
        started = time.monotonic()
        try:
            self.log_in().close()
        except Exception:
            return time.monotonic() - started < self.patience * 0.9
        return True

    def sever(self) -> None:
        """From another thread, make the wait for the server fail."""
        import socket

        self.has_stalled = True
        with suppress(OSError, self.error), socket.socket(fileno=os.dup(self.fileno())) as same:
            same.shutdown(socket.SHUT_RDWR)

    # Spelling

    def quote(self, name: str) -> str:
        mark = self.name_mark
        return mark + name.replace(mark, mark * 2) + mark

    def fold(self, name: str) -> str:
        """The name that a word without quotes stands for."""
        return name

    def table_name(self, written: str) -> list[str]:
        """The parts of `schema.table`. As in SQL, a part keeps its case if it is in quotes."""
        parts = [""]
        for piece in scan(written.strip(), "sqlite"):
            if piece.text == ".":
                parts.append("")
            else:
                parts[-1] += unquote(piece) if piece.kind == "name" else self.fold(piece.text)
        return parts

    def qualified(self, table: list[str]) -> str:
        return ".".join(map(self.quote, table))

    def identity(self, table: list[str]) -> str:
        """One spelling for all the ways to write a table's name."""
        is_at_home = len(table) == 2 and table[0] == self.run(self.home_schema_sql).fetchone()[0]
        return self.qualified(table[1:] if is_at_home else table)

    def placeholder(self, number: int) -> str:
        return "%s"

    def escape_placeholders(self, sql: str) -> str:
        return sql.replace("%", "%%")

    def can_bind(self, statement: Statement) -> bool:
        return True

    def rewrite_empty_lists(
        self, pieces: Sequence[Piece], is_empty: Callable[[Piece], bool]
    ) -> Sequence[Piece]:
        return pieces

    def text(self, value: Any) -> str:
        """A value as part of a string."""
        if isinstance(value, datetime):
            return value.astimezone(self.zone).replace(tzinfo=None).isoformat(" ")
        return to_text(value)

    def escape(self, text: str, kind: str) -> str:
        """Text for the inside of a string of this kind of token."""
        return (text.replace("\\", "\\\\") if kind == "escaped" else text).replace("'", "''")

    def literal(self, value: Any) -> str:
        raise NotImplementedError

    def adapt(self, value: Any) -> Any:
        """A value as the library takes it."""
        if isinstance(value, datetime):
            return value.astimezone(self.zone).replace(tzinfo=None)
        return to_text(value) if isinstance(value, list | dict) else value

    def adapt_start(self, moment: datetime) -> Any:
        """A moment that follows >=, < or BETWEEN."""
        return moment

    def explain(self, error: Exception) -> str:
        return str(error)

    def trouble(self, error: Any) -> Trouble | None:
        raise NotImplementedError

    def has_rolled_back(self, error: Any) -> bool:
        """Whether this error, which may be none of the library's, has cost the transaction its changes."""
        return isinstance(error, self.error) and self.trouble(error) is Trouble.LOST

    def is_row_fault(self, error: Any) -> bool:
        """Whether other rows might succeed where this one failed."""
        return any(each.__name__ in ("DataError", "IntegrityError") for each in type(error).__mro__)

    def holds(self, number: float) -> bool:
        """Whether it can store this infinity or NaN."""
        return True

    # Statements

    def run(self, sql: str, values: Sequence[Any] = ()) -> Any:
        """Run a statement, and give its cursor."""
        cursor = self.connection.cursor()
        cursor.execute(sql, *([[self.adapt(value) for value in values]] if values else []))
        return cursor

    def run_many(self, sql: str, rows: Rows) -> None:
        """The values are already adapted."""
        self.connection.cursor().executemany(sql, rows)

    def changed_rows(self, cursor: Any) -> int:
        return int(cursor.rowcount)

    def describe(self, cursor: Any) -> list[Column]:
        return [Column(each[0]) for each in cursor.description or ()]

    def query(self, bound: "Bound") -> Result:
        cursor = self.run(bound.sql, bound.values)
        return Result(self.describe(cursor), cursor.fetchmany, cursor.close)

    def disturbs_results(self, is_writing: bool) -> bool:
        """Whether open results must be read to their end before another statement runs."""
        return False

    def out_parameter(self, name: str, field_type: Type, bound: "Bound") -> str:
        """What stands for `$out.name` in a call."""
        bound.outputs[name] = None
        return "NULL"

    def out_values(self, bound: "Bound", cursor: Any) -> tuple[list[Column], Rows]:
        """The row that a statement hands back, if any."""
        return self.describe(cursor), cursor.fetchall() if cursor.description else []

    # Transactions

    def begin(self) -> None:
        """Raises if the connection has been lost."""
        self.run("BEGIN")

    def begin_writing(self) -> None:
        """Called before a transaction's first change."""

    def commit(self) -> None:
        self.connection.commit()

    def rollback(self) -> None:
        self.connection.rollback()

    def release(self, savepoint: str) -> None:
        self.run(f"RELEASE SAVEPOINT {savepoint}")

    def interrupt(self) -> None:
        """From another thread, end the running statement."""
        raise NotImplementedError

    # Tables

    def has_table(self, table: list[str]) -> bool:
        raise NotImplementedError

    def columns(self, table: list[str]) -> list[Column]:
        return self.describe(self.run(f"SELECT * FROM {self.qualified(table)} WHERE 1 = 0"))

    def columns_if_any(self, table: list[str]) -> list[Column]:
        """Empty if there is no such table."""
        return self.columns(table) if self.has_table(table) else []

    def column_type(self, field_type: Type, is_key: bool) -> str:
        return self.types.get(field_type.kind, self.types["string"]).format(
            field_type.precision or 38, 10 if field_type.scale is None else field_type.scale
        )

    def create_table(self, table: list[str], definitions: str) -> None:
        self.run(f"CREATE TABLE IF NOT EXISTS {self.qualified(table)} ({definitions})")

    def insert_sql(self, table: list[str], names: list[str]) -> str:
        head = f"INSERT INTO {self.qualified(table)} ({', '.join(map(self.quote, names))})"
        placeholders = ", ".join(self.placeholder(number) for number in range(1, len(names) + 1))
        return f"{self.escape_placeholders(head)} VALUES ({placeholders})"

    def on_conflict(self, names: list[str], key: list[str]) -> str:
        changes = [
            f"{name} = excluded.{name}" for name in map(self.quote, names) if name not in map(self.quote, key)
        ]
        action = f"UPDATE SET {', '.join(changes)}" if changes else "NOTHING"
        return f" ON CONFLICT ({', '.join(map(self.quote, key))}) DO {action}"

    def loader(self, table: list[str], names: list[str], key: list[str]) -> Load:
        """The fastest way to insert rows or, given a key, to upsert them."""
        sql = self.insert_sql(table, names)
        if key:
            sql += self.escape_placeholders(self.on_conflict(names, key))
        return lambda rows: self.run_many(sql, rows)
