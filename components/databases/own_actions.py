"""The way for a project's own action into its step's database transaction."""

from collections.abc import Iterable, Mapping
from itertools import count, islice
from typing import Any

from jobflow.api import ROWS_PER_BATCH, JobflowError, Step

from .ledger import OnChanged
from .loading_once import claim
from .sessions import Session
from .syntax import scan


class Database:
    """All that it does is committed when the step succeeds, and rolled back otherwise."""

    def __init__(self, step: Step[Any], connection: str) -> None:
        self._step = step
        self._session = Session.of(step, connection)
        self._session.is_repeatable &= step.is_repeatable

    def execute(self, sql: str, *values: Any) -> list[tuple[Any, ...]]:
        """Run one statement with a value for each `?`, and give its rows."""
        self._session.is_reusable = False
        with self._session.using(self._step.check_cancelled, writes=True) as driver:
            numbers = count(1)
            marked = "".join(
                driver.placeholder(next(numbers))
                if each.text == "?"
                else driver.escape_placeholders(each.text)
                for each in scan(sql, driver.dialect)
            )
            cursor = driver.run(marked if values else sql, values)
            return list(map(tuple, cursor.fetchall())) if cursor.description else []

    def insert(self, table: str, rows: Iterable[Mapping[str, Any]]) -> int:
        """Insert rows that all have the same keys, which name the columns. Gives their number."""
        remaining, total = iter(rows), 0
        while batch := list(islice(remaining, ROWS_PER_BATCH)):
            names = list(batch[0])
            if any(row.keys() != batch[0].keys() for row in batch):
                raise JobflowError(f"The rows for {table} do not all have the same keys.")
            with self._session.using(self._step.check_cancelled, writes=True) as driver:
                sql = driver.insert_sql(driver.table_name(table), list(map(driver.fold, names)))
                driver.run_many(sql, [[driver.adapt(row[name]) for name in names] for row in batch])
            total += len(batch)
        return total

    def claim_file(self, table: str, on_changed: OnChanged = "fail", file_id_column: str = "file_id") -> bool:
        """Enter the step's file in the ledger. False if it has been loaded into this table before."""
        step = self._step
        if not step.file:
            raise JobflowError("There is no file to enter in the ledger.", "Run this under ProcessFiles.")
        step.file.before_load()
        with self._session.using(step.check_cancelled, writes=True) as driver:
            target, column = driver.identity(driver.table_name(table)), driver.fold(file_id_column)
            load = (step.run.caller_token, step.token.id)
            return claim(
                step, self._session, step.file, target, "", load, on_changed, lambda: driver.quote(column)
            )
