from collections.abc import Sequence
from datetime import datetime, tzinfo
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from jobflow.api import ROWS_PER_BATCH, Type, import_extra

from ..syntax import Statement
from . import Address
from .base import Column, Driver, Load, Rows, Trouble

if TYPE_CHECKING:
    from ..binding import Bound

oracledb = import_extra("oracledb", "oracle")

_NO_SUCH_TABLE, _NAME_IS_TAKEN = 942, 955
_TROUBLES = {
    60: Trouble.DEADLOCK,
    **dict.fromkeys((54, 30006), Trouble.LOCKED),
    **dict.fromkeys((1536, 1653, 1654, 1691), Trouble.FULL),
}
_ROW_FAULTS = (1407, 1438, 1722, 12899, *range(1830, 1862), *range(20000, 21000))
_WHOLE_VALUES = {
    oracledb.DB_TYPE_CLOB: oracledb.DB_TYPE_LONG,
    oracledb.DB_TYPE_NCLOB: oracledb.DB_TYPE_LONG_NVARCHAR,
    oracledb.DB_TYPE_BLOB: oracledb.DB_TYPE_LONG_RAW,
}
_OUT_TYPES = {"date": oracledb.DB_TYPE_TIMESTAMP, "byte": bytes, "string": str, "boolean": bool}


def connect(address: Address, zone: tzinfo) -> Driver:
    place = {"host": address.host, "port": address.port or 1521, "service_name": address.database or None}
    # The minutes between two keepalive probes, of which there are none by default.
    options = {"expire_time": 1} | dict(address.options)
    dsn = options.pop("dsn", None)
    parameters = oracledb.ConnectParams(**options if dsn else place | options)
    if dsn:
        parameters.parse_connect_string(dsn)
    connection = oracledb.connect(user=address.user, password=address.password, params=parameters)
    connection.autocommit, connection.outputtypehandler = True, _fetch_exactly
    return Oracle(connection, oracledb.Error, address, zone)


def _fetch_exactly(cursor: Any, column: Any) -> Any:
    """By default, the library gives floats for numbers and handles for long values."""
    if column.type_code in (oracledb.DB_TYPE_TIMESTAMP_TZ, oracledb.DB_TYPE_TIMESTAMP_LTZ):
        raise oracledb.NotSupportedError(
            f'The driver would drop the zone of "{column.name}". Select CAST(column AT LOCAL AS TIMESTAMP)'
        )
    wanted = Decimal if column.type_code is oracledb.DB_TYPE_NUMBER else _WHOLE_VALUES.get(column.type_code)
    return wanted and cursor.var(wanted, arraysize=cursor.arraysize)


class Oracle(Driver):
    dialect = "oracle"
    home_schema_sql = "SELECT SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA') FROM DUAL"
    types = {
        "integer": "NUMBER(10)",
        "long": "NUMBER(19)",
        "number": "BINARY_DOUBLE",
        "decimal": "NUMBER({},{})",
        "string": "VARCHAR2(4000)",
        "boolean": "NUMBER(1)",
        "date": "TIMESTAMP(6)",
        "byte": "BLOB",
    }
    ddl_commits = True

    def set_up(self) -> None:
        self.run(f"ALTER SESSION SET TIME_ZONE = {self.literal(str(self.zone))}")

    def fold(self, name: str) -> str:
        return name.upper()

    def placeholder(self, number: int) -> str:
        return f":{number}"

    def escape_placeholders(self, sql: str) -> str:
        return sql

    def can_bind(self, statement: Statement) -> bool:
        return statement.is_about_rows or statement.verb in ("begin", "declare")

    def literal(self, value: Any) -> str:
        value = self.adapt(value)
        if isinstance(value, datetime):
            return f" TIMESTAMP '{value}'"
        if isinstance(value, bytes):
            return f" HEXTORAW('{value.hex()}')"
        if isinstance(value, str):
            return f" '{self.escape(value, 'string')}'"
        return " NULL" if value is None else f" {value}"

    def adapt(self, value: Any) -> Any:
        return int(value) if isinstance(value, bool) else super().adapt(value)

    def trouble(self, error: Any) -> Trouble | None:
        is_lost = getattr(error.args[0], "is_session_dead", False) or not self.connection.is_healthy()
        return Trouble.LOST if is_lost else _TROUBLES.get(_code(error) or 0)

    def is_row_fault(self, error: Any) -> bool:
        return super().is_row_fault(error) or _code(error) in _ROW_FAULTS

    def _cursor(self, rows: Rows) -> Any:
        cursor = self.connection.cursor()
        cursor.arraysize = ROWS_PER_BATCH
        if any(types := list(map(_bind_type, zip(*rows, strict=True)))):
            cursor.setinputsizes(*types)
        return cursor

    def run(self, sql: str, values: Sequence[Any] = ()) -> Any:
        adapted = [self.adapt(value) for value in values]
        cursor = self._cursor([adapted])
        cursor.execute(sql, adapted)
        return cursor

    def run_many(self, sql: str, rows: Rows) -> None:
        self._cursor(rows).executemany(sql, list(rows))

    def describe(self, cursor: Any) -> list[Column]:
        return [_column(each) for each in cursor.description or ()]

    def columns(self, table: list[str]) -> list[Column]:
        cursor = self.connection.cursor()
        cursor.outputtypehandler = lambda cursor, column: None
        cursor.execute(f"SELECT * FROM {self.qualified(table)} WHERE 1 = 0")
        return self.describe(cursor)

    def out_parameter(self, name: str, field_type: Type, bound: "Bound") -> str:
        if name not in bound.outputs:
            bound.outputs[name] = self.connection.cursor().var(_OUT_TYPES.get(field_type.kind, Decimal))
        return bound.bind(bound.outputs[name])

    def out_values(self, bound: "Bound", cursor: Any) -> tuple[list[Column], Rows]:
        if not bound.outputs:
            return super().out_values(bound, cursor)
        values = [variable.getvalue() for variable in bound.outputs.values()]
        # RETURNING ... INTO gives a list of values for each variable.
        rows = list(zip(*values, strict=True)) if isinstance(values[0], list) else [values]
        return [Column(name) for name in bound.outputs], rows

    def begin(self) -> None:
        self.connection.ping()
        self.connection.autocommit = False

    def release(self, savepoint: str) -> None:
        """The next savepoint of that name replaces it."""

    def interrupt(self) -> None:
        self.connection.cancel()

    def has_table(self, table: list[str]) -> bool:
        try:
            return bool(self.columns(table))
        except oracledb.DatabaseError as error:
            if _code(error) != _NO_SUCH_TABLE:
                raise
            return False

    def create_table(self, table: list[str], definitions: str) -> None:
        try:
            self.run(f"CREATE TABLE {self.qualified(table)} ({definitions})")
        except oracledb.DatabaseError as error:
            if _code(error) != _NAME_IS_TAKEN:  # Otherwise a parallel run was quicker.
                raise

    def loader(self, table: list[str], names: list[str], key: list[str]) -> Load:
        if not key:
            return super().loader(table, names, key)
        quoted, keys = list(map(self.quote, names)), list(map(self.quote, key))
        given = ", ".join(f":{number} {name}" for number, name in enumerate(quoted, 1))
        same = " AND ".join(f"t.{name} = s.{name}" for name in keys)
        changes = ", ".join(f"t.{name} = s.{name}" for name in quoted if name not in keys)
        sql = (
            f"MERGE INTO {self.qualified(table)} t USING (SELECT {given} FROM DUAL) s ON ({same})"
            + (f" WHEN MATCHED THEN UPDATE SET {changes}" if changes else "")
            + f" WHEN NOT MATCHED THEN INSERT ({', '.join(quoted)}) VALUES (s.{', s.'.join(quoted)})"
        )
        return lambda rows: self.run_many(sql, rows)


def _bind_type(values: Sequence[Any]) -> Any:
    """The library binds a datetime as a DATE, without its fraction, and a float as a NUMBER, of less range."""
    if any(isinstance(value, datetime) for value in values):
        return oracledb.DB_TYPE_TIMESTAMP
    if any(isinstance(value, float) and value and not 1e-129 < abs(value) < 1e126 for value in values):
        return oracledb.DB_TYPE_BINARY_DOUBLE
    return None


def _code(error: Exception) -> int | None:
    return getattr(error.args[0], "code", None)


def _column(described: Any) -> Column:
    code = described.type_code
    if code is oracledb.DB_TYPE_NUMBER:
        # A NUMBER with no stated scale has -127.
        return Column(described.name, "exact", described.scale if described.scale != -127 else None)
    if code is oracledb.DB_TYPE_DATE:
        return Column(described.name, "timestamp", 0)
    if code in (oracledb.DB_TYPE_TIMESTAMP, oracledb.DB_TYPE_TIMESTAMP_LTZ, oracledb.DB_TYPE_TIMESTAMP_TZ):
        return Column(described.name, "timestamp", described.scale)
    return Column(described.name)
