"""MariaDB and MySQL."""

import math
import socket
from collections.abc import Sequence
from contextlib import closing, suppress
from datetime import datetime, timedelta, timezone, tzinfo
from typing import TYPE_CHECKING, Any

from jobflow.api import JobflowError, Type, import_extra

from . import Address, base
from .base import Column, Driver, Load, Result, Rows, Trouble, seconds

if TYPE_CHECKING:
    from ..binding import Bound

pymysql = import_extra("pymysql", "mysql")

_TIMESTAMP, _BIT = 7, 16
_KINDS = {_TIMESTAMP: "timestamp", 12: "timestamp", 10: "date", _BIT: "bits"} | dict.fromkeys(
    (0, 1, 2, 3, 8, 9, 246), "exact"
)
_OTHER_KEY = 1242
# The errors that the library does not class as faults of the data: bad dates, checks and signals.
_ROW_FAULTS = (_OTHER_KEY, 1292, 1364, 1644, 3140, 3819, 4025)
_TROUBLES = {
    **dict.fromkeys((1053, 1927, 2006, 2013, 4031), Trouble.LOST),
    **dict.fromkeys((1020, 1213), Trouble.DEADLOCK),
    1205: Trouble.LOCKED,
    **dict.fromkeys((1021, 1114), Trouble.FULL),
}
# By default, the server drops a reader that has taken no rows for a minute, as when its graph is busy.
_WRITE_WAIT_SECONDS = 86_400


def _open(address: Address) -> Any:
    """The library's `connect_timeout` does not cover the login, so this one's reads have that limit too."""
    options = {name: _option(name, value) for name, value in address.options if name != "timeout"}
    options["read_timeout"] = options.setdefault("connect_timeout", base.CONNECT_SECONDS)
    return pymysql.connect(
        host=address.host,
        port=address.port or 3306,
        user=address.user,
        password=(address.password or "").encode(),
        database=address.database or None,
        autocommit=True,
        # So that an update counts the rows that it finds, as elsewhere.
        client_flag=pymysql.constants.CLIENT.FOUND_ROWS,
        **options,
    )


def _option(name: str, value: Any) -> Any:
    if name.endswith("_timeout"):
        return seconds({name: value}, name, 0)
    return {"true": True, "false": False}.get(value, value) if isinstance(value, str) else value


def connect(address: Address, zone: tzinfo) -> Driver:
    return Mysql(address, zone)


class Mysql(Driver):
    dialect = "mysql"
    home_schema_sql = "SELECT DATABASE()"
    types = {
        "integer": "INT",
        "long": "BIGINT",
        "number": "DOUBLE",
        "decimal": "DECIMAL({},{})",
        "string": "LONGTEXT CHARACTER SET utf8mb4",
        "boolean": "BOOLEAN",
        "date": "DATETIME(6)",
        "byte": "LONGBLOB",
    }
    ddl_commits = True
    name_mark = "`"

    def __init__(self, address: Address, zone: tzinfo) -> None:
        options = dict(address.options)
        self.patience = seconds(options, "connect_timeout", base.CONNECT_SECONDS)
        self._lock_wait = max(math.ceil(seconds(options, "timeout", base.LOCK_WAIT_SECONDS)), 1)
        super().__init__(_open(address), pymysql.Error, address, zone)
        self.connection._read_timeout = seconds(options, "read_timeout", 0) or None
        self._is_upserting = False
        self._stream: Any = None
        # The zone of TIMESTAMP columns, where the server lacks the project's.
        self._offset: tzinfo | None = None

    def set_up(self) -> None:
        self._keep_alive()
        wait, zone = self._lock_wait, self.zone
        locks = (
            f"lock_wait_timeout = {wait}, innodb_lock_wait_timeout = {wait}"
            if "timeout" in dict(self.address.options)
            else f"lock_wait_timeout = IF(@@lock_wait_timeout < {wait}, @@lock_wait_timeout, {wait})"
        )
        self.run(
            "SET sql_mode = CONCAT(@@sql_mode, ',STRICT_ALL_TABLES'),"
            f" net_write_timeout = {_WRITE_WAIT_SECONDS}, {locks}"
        )
        self.run("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
        try:
            self.run("SET time_zone = %s", ["+00:00" if str(zone) == "UTC" else str(zone)])
        except pymysql.OperationalError:
            now = datetime.now(zone)
            self.run("SET time_zone = %s", [now.isoformat()[-6:]])
            self._offset = timezone(now.utcoffset() or timedelta())

    def _keep_alive(self) -> None:
        # macOS has another name for the first, and a Unix socket has none of them.
        idle = getattr(socket, "TCP_KEEPIDLE", None) or getattr(socket, "TCP_KEEPALIVE", 0)
        for option, value in (
            (idle, base.KEEPALIVE_SECONDS),
            (socket.TCP_KEEPINTVL, base.KEEPALIVE_INTERVAL),
            (socket.TCP_KEEPCNT, base.KEEPALIVE_COUNT),
        ):
            with suppress(OSError):
                self.connection._sock.setsockopt(socket.IPPROTO_TCP, option, value)

    def log_in(self) -> Any:
        return _open(self.address)

    def fileno(self) -> int:
        return int(sock.fileno()) if (sock := self.connection._sock) else -1

    def escape(self, text: str, kind: str) -> str:
        is_plain = (
            self.connection.server_status & pymysql.constants.SERVER_STATUS.SERVER_STATUS_NO_BACKSLASH_ESCAPES
        )
        return super().escape(text, "string" if is_plain else kind)

    def literal(self, value: Any) -> str:
        return f" {self.connection.escape(self.adapt(value))}"

    def explain(self, error: Exception) -> str:
        if error.args[:1] == (_OTHER_KEY,) and self._is_upserting:
            return "The row clashes with another one on a unique key other than the upsert's"
        return str(error.args[-1]) or "The connection is closed"

    def holds(self, number: float) -> bool:
        return False

    def trouble(self, error: Any) -> Trouble | None:
        return _TROUBLES.get(error.args[0]) if self.connection.open else Trouble.LOST

    def has_rolled_back(self, error: Any) -> bool:
        trouble = self.trouble(error) if isinstance(error, self.error) else None
        if trouble is Trouble.LOCKED:
            with suppress(self.error):
                return bool(self.run("SELECT @@innodb_rollback_on_timeout").fetchone()[0])
        return trouble is not None

    def is_row_fault(self, error: Any) -> bool:
        return super().is_row_fault(error) or error.args[0] in _ROW_FAULTS

    def run_many(self, sql: str, rows: Rows) -> None:
        match = pymysql.cursors.RE_INSERT_VALUES.match(sql)
        # The library's multi-row form binds nothing outside VALUES.
        if match and "%" in match[1] + match[3]:
            cursor = self.connection.cursor()
            for row in rows:
                cursor.execute(sql, row)
        else:
            super().run_many(sql, rows)

    def describe(self, cursor: Any) -> list[Column]:
        return [
            Column(name, _KINDS.get(code, "other"), scale, self._offset if code == _TIMESTAMP else None)
            for name, code, _, _, _, scale, _ in cursor.description or ()
        ]

    def query(self, bound: "Bound") -> Result:
        cursor = self._stream = self.connection.cursor(pymysql.cursors.SSCursor)
        cursor.execute(bound.sql, [self.adapt(value) for value in bound.values] or None)
        return Result(self.describe(cursor), cursor.fetchmany, cursor.close)

    @property
    def _is_streaming(self) -> bool:
        return bool(self._stream and self._stream._result and self._stream._result.unbuffered_active)

    def close(self) -> None:
        # Or the library would try to read the rest of an abandoned result from the closed socket.
        if self._is_streaming:
            self._stream._result.unbuffered_active = False
            self._stream.connection = None
        super().close()

    def disturbs_results(self, is_writing: bool) -> bool:
        return True

    def out_parameter(self, name: str, field_type: Type, bound: "Bound") -> str:
        bound.outputs[name] = f"@jobflow_{name}"
        return f"@jobflow_{name}"

    def out_values(self, bound: "Bound", cursor: Any) -> tuple[list[Column], Rows]:
        returned = super().out_values(bound, cursor)
        # A procedure's error can follow its results.
        while cursor.nextset():
            returned = super().out_values(bound, cursor) if cursor.description else returned
        if bound.outputs:
            selected = ", ".join(
                f"{variable} AS {self.quote(name)}" for name, variable in bound.outputs.items()
            )
            return super().out_values(bound, self.run(f"SELECT {selected}"))
        return returned

    def begin(self) -> None:
        # Unlike BEGIN, this lasts beyond DDL.
        self.run("SET autocommit = 0")

    def rollback(self) -> None:
        # It would first read all of an open result. Closing rolls back too.
        if not self._is_streaming:
            super().rollback()

    def interrupt(self) -> None:
        with closing(self.log_in()) as other:
            other.cursor().execute(f"KILL QUERY {self.connection.thread_id():d}")

    def _about(self, table: list[str], sql: str) -> Rows:
        where = "table_schema = COALESCE(%s, DATABASE()) AND table_name = %s"
        rows: Rows = self.run(sql.format(where), [table[0] if table[1:] else None, table[-1]]).fetchall()
        return rows

    def has_table(self, table: list[str]) -> bool:
        return bool(self._about(table, "SELECT 1 FROM information_schema.tables WHERE {}"))

    def column_type(self, field_type: Type, is_key: bool) -> str:
        if is_key and field_type.kind == "string":
            # The default collation would take "a", "A" and "a " for one key.
            collation = "nopad_bin" if "MariaDB" in self.connection.get_server_info() else "0900_bin"
            return f"VARCHAR(255) COLLATE utf8mb4_{collation}"
        return (
            "VARBINARY(255)"
            if is_key and field_type.kind == "byte"
            else super().column_type(field_type, is_key)
        )

    def on_conflict(self, names: list[str], key: list[str]) -> str:
        # Any unique key sets this clause off. For the wrong one, the subquery raises an error.
        same = " AND ".join(f"{name} = VALUES({name})" for name in map(self.quote, key))
        first = self.quote(key[0])
        changes = [f"{self.quote(name)} = VALUES({self.quote(name)})" for name in names if name not in key]
        guard = f"{first} = IF({same}, {first}, (SELECT 1 UNION SELECT 2))"
        return f" ON DUPLICATE KEY UPDATE {', '.join([guard, *changes])}"

    def loader(self, table: list[str], names: list[str], key: list[str]) -> Load:
        engines = "information_schema.tables JOIN information_schema.engines USING (engine)"
        if found := self._about(table, f"SELECT engine FROM {engines} WHERE {{}} AND transactions = 'NO'"):
            message = (
                f'A failed load of "{table[-1]}" could not be undone: {found[0][0]} has no transactions.'
            )
            raise JobflowError(message, "Convert it with ALTER TABLE ... ENGINE=InnoDB.")
        if key and set(key) not in self._unique_keys(table):
            message = f'The table "{table[-1]}" has no primary or unique key on {", ".join(key)}.'
            raise JobflowError(message, "An upsert needs one.")
        self._is_upserting |= bool(key)
        return super().loader(table, names, key)

    def _unique_keys(self, table: list[str]) -> Sequence[set[str]]:
        keys: dict[str, set[str]] = {}
        sql = "SELECT index_name, column_name FROM information_schema.statistics WHERE {} AND NOT non_unique"
        for index, column in self._about(table, sql):
            keys.setdefault(index, set()).add(column)
        return list(keys.values())
