import math
from collections.abc import Callable, Sequence
from datetime import datetime, tzinfo
from decimal import Decimal
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, Any

from jobflow.api import ROWS_PER_BATCH, import_extra

from ..syntax import Piece
from . import Address, base
from .base import Column, Driver, Load, Result, Trouble, seconds

if TYPE_CHECKING:
    from ..binding import Bound

psycopg = import_extra("psycopg", "postgresql")

_KINDS = {1082: "date", 1114: "timestamp", 1184: "instant", 1700: "exact"}
_PARSERS: dict[int, Callable[[str], Any]] = {
    1114: datetime.fromisoformat,
    1184: datetime.fromisoformat,
    1700: Decimal,
}
_TEXT = 25
_WHOLE_NUMBERS = (20, 21, 23)
_TROUBLES = {
    **dict.fromkeys(("57P01", "57P02", "57P03"), Trouble.LOST),
    **dict.fromkeys(("40001", "40P01"), Trouble.DEADLOCK),
    "55P03": Trouble.LOCKED,
    "53100": Trouble.FULL,
}
_DEFAULTS = {
    "application_name": "jobflow",
    "client_encoding": "UTF8",
    "connect_timeout": base.CONNECT_SECONDS,
    "keepalives_idle": base.KEEPALIVE_SECONDS,
    "keepalives_interval": base.KEEPALIVE_INTERVAL,
    "keepalives_count": base.KEEPALIVE_COUNT,
}
_numbers = count()


def _open(address: Address) -> Any:
    given = {"host": address.host, "port": address.port, "user": address.user, "password": address.password}
    options = _DEFAULTS | given | {"dbname": address.database or None} | dict(address.options)
    options.pop("timeout", None)
    # The library binds values itself: the server cannot tell the type of a parameter in `$1 IS NULL`.
    return psycopg.connect(**options, autocommit=True, cursor_factory=psycopg.ClientCursor)


def connect(address: Address, zone: tzinfo) -> Driver:
    return Postgresql(address, zone)


class Postgresql(Driver):
    dialect = "postgresql"
    home_schema_sql = "SELECT current_schema()"
    types = {
        "integer": "integer",
        "long": "bigint",
        "number": "double precision",
        "decimal": "numeric({},{})",
        "string": "text",
        "boolean": "boolean",
        "date": "timestamptz",
        "byte": "bytea",
    }

    loads_frames = True

    def __init__(self, address: Address, zone: tzinfo) -> None:
        options = dict(address.options)
        self.patience = seconds(options, "connect_timeout", base.CONNECT_SECONDS) or math.inf
        self._lock_wait = seconds(options, "timeout", base.LOCK_WAIT_SECONDS)
        super().__init__(_open(address), psycopg.Error, address, zone)

    def set_up(self) -> None:
        # With fewer digits, which a server may be set to, a double precision value would be read rounded.
        self.run(
            "SET TIME ZONE %s; SET DateStyle = ISO; SET standard_conforming_strings = on;"
            "SET extra_float_digits = 3;"
            "SELECT set_config('lock_timeout', %s, false) WHERE %s OR current_setting('lock_timeout') = '0'",
            [
                str(self.zone),
                f"{max(self._lock_wait * 1000, 1):.0f}",
                "timeout" in dict(self.address.options),
            ],
        )

    def log_in(self) -> Any:
        return _open(self.address)

    def fileno(self) -> int:
        return int(self.connection.fileno())

    def fold(self, name: str) -> str:
        return name.lower()

    def rewrite_empty_lists(
        self, pieces: Sequence[Piece], is_empty: Callable[[Piece], bool]
    ) -> Sequence[Piece]:
        """No empty subquery suits every type, but an empty array does."""
        changed = list(pieces)
        places = [place for place, piece in enumerate(pieces) if piece.kind not in ("space", "comment")]
        for index, place in enumerate(places):
            if not is_empty(pieces[place]):
                continue
            before = places[:index]
            is_bracketed = bool(before) and pieces[before[-1]].text == "("
            words = [pieces[each].text.lower() for each in before[: len(before) - is_bracketed]]
            if words[-1:] == ["in"]:
                at = len(words) - 1
                is_negated = words[-2:-1] == ["not"]
                if is_negated:
                    changed[before[at - 1]] = Piece("word", "", 0)
                changed[before[at]] = Piece("word", "<> ALL" if is_negated else "= ANY", 0)
                changed[place] = Piece("word", "'{}'" if is_bracketed else "('{}')", 0)
            else:
                changed[place] = Piece("word", "", 0)
        return changed

    def escape(self, text: str, kind: str) -> str:
        if self.connection.info.parameter_status("standard_conforming_strings") == "off":
            kind = "escaped"
        if "\0" in text:
            raise psycopg.DataError("PostgreSQL text cannot contain NUL (0x00) bytes")
        return super().escape(text, kind)

    def literal(self, value: Any) -> str:
        return f" {psycopg.sql.Literal(self.adapt(value)).as_string(self.connection)}"

    def adapt(self, value: Any) -> Any:
        return value if isinstance(value, datetime) else super().adapt(value)

    def explain(self, error: Any) -> str:
        diag = error.diag
        parts = (diag.message_primary, diag.message_detail, diag.message_hint)
        if diag.context and diag.context.startswith("COPY") and ", column " in diag.context:
            return f'{parts[0]} (column "{diag.context.partition(", column ")[2].partition(":")[0]}")'
        return ". ".join(part.rstrip(".") for part in parts if part) or str(error)

    def trouble(self, error: Any) -> Trouble | None:
        return Trouble.LOST if self.connection.closed else _TROUBLES.get(error.sqlstate)

    def has_rolled_back(self, error: Any) -> bool:
        # COMMIT would then roll back without a word.
        return bool(self.connection.info.transaction_status != psycopg.pq.TransactionStatus.INTRANS)

    def is_row_fault(self, error: Any) -> bool:
        return super().is_row_fault(error) or isinstance(error, psycopg.errors.RaiseException)

    def describe(self, cursor: Any) -> list[Column]:
        return [_column(each) for each in cursor.description or ()]

    def query(self, bound: "Bound") -> Result:
        if not bound.statement.is_query:
            return super().query(bound)
        name = f"jobflow_{next(_numbers)}"
        cursor = self.run(
            f"DECLARE {name} NO SCROLL CURSOR FOR {bound.sql}\n; FETCH 0 FROM {name}", bound.values
        )
        cursor.nextset()
        # Polars parses whole columns of text much faster than it takes Python's objects.
        parsers = [_PARSERS.get(each.type_code) for each in cursor.description]
        for code in _PARSERS:
            cursor.adapters.register_loader(code, cursor.adapters.get_loader(_TEXT, psycopg.pq.Format.TEXT))
        return Result(
            [each._replace(parse=parse) for each, parse in zip(self.describe(cursor), parsers, strict=True)],
            lambda size: cursor.execute(f"FETCH {size} FROM {name}").fetchall(),
            lambda: cursor.execute(f"CLOSE {name}"),
        )

    def interrupt(self) -> None:
        self.connection.cancel_safe(timeout=5)

    def has_table(self, table: list[str]) -> bool:
        return self.run("SELECT to_regclass(%s)", [self.qualified(table)]).fetchone()[0] is not None

    def create_table(self, table: list[str], definitions: str) -> None:
        # Two transactions that both create it would collide in the catalogue.
        self.run("SELECT pg_advisory_xact_lock(hashtext(%s))", [self.qualified(table)])
        super().create_table(table, definitions)

    def loader(self, table: list[str], names: list[str], key: list[str]) -> Load:
        target, columns = self.qualified(table), ", ".join(map(self.quote, names))
        if not key:
            return partial(self._copy, f"{target} ({columns})")
        stage, keys = f"jobflow_{next(_numbers)}", ", ".join(map(self.quote, key))
        self.run(
            f"CREATE TEMPORARY TABLE {stage} ON COMMIT DROP AS SELECT {columns} FROM {target} WITH NO DATA;"
            f"ALTER TABLE {stage} ADD jobflow_order bigint GENERATED ALWAYS AS IDENTITY"
        )

        insert, conflict = (
            f"INSERT INTO {target} ({columns}) OVERRIDING SYSTEM VALUE",
            self.on_conflict(names, key),
        )
        at_once = f"{insert} SELECT {columns} FROM {stage}{conflict}"
        values = ", ".join(f"jobflow_row.{self.quote(name)}" for name in names)
        one_by_one = "DO" + self.literal(
            "#variable_conflict use_column\nDECLARE jobflow_row record; BEGIN"
            f" FOR jobflow_row IN SELECT * FROM {stage} ORDER BY jobflow_order"
            f" LOOP {insert} VALUES ({values}){conflict}; END LOOP; END"
        )

        def upsert(data: Any) -> None:
            self._copy(f"{stage} ({columns})", data)
            # One statement cannot change a row twice.
            repeated = self.run(
                f"SELECT 1 FROM {stage} GROUP BY {keys} HAVING count(*) > 1 LIMIT 1"
            ).fetchone()
            self.run(f"{one_by_one if repeated else at_once}; TRUNCATE {stage}")

        return upsert

    def _copy(self, target: str, data: Any) -> None:
        if isinstance(data, list):
            with self.connection.cursor().copy(f"COPY {target} FROM STDIN") as stream:
                for row in data:
                    stream.write_row(row)
        else:
            from ..columnar import as_csv

            with self.connection.cursor().copy(f"COPY {target} FROM STDIN (FORMAT csv)") as stream:
                # The server parses one part while the next is written.
                for part in data.iter_slices(ROWS_PER_BATCH):
                    stream.write(as_csv(part))


def _column(described: Any) -> Column:
    if described.type_code in _WHOLE_NUMBERS:
        return Column(described.name, "exact", 0)
    if described.type_display.endswith("[]"):
        return Column(described.name, "array")
    kind = _KINDS.get(described.type_code, "other")
    return Column(described.name, kind, described.scale if kind == "exact" else described.precision)
