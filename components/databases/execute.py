from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from pydantic import Field

from jobflow.api import (
    UNKNOWN,
    Action,
    ActionSettings,
    Check,
    JobflowError,
    Record,
    Row,
    Sql,
    Step,
)

from .binding import Bound, Reference, Values, check_sql, references
from .drivers import dialect_of
from .drivers.base import Column, Rows
from .pool import Pool
from .reading import Reading
from .sessions import DatabaseSettings, Session
from .syntax import Statement, split

_BOUNDARY_WORDS = {
    "begin",
    "start",
    "commit",
    "end",
    "transaction",
    "work",
    "deferred",
    "immediate",
    "exclusive",
}


class DatabaseExecute(Action):
    """Run SQL statements, or call a stored procedure."""

    class Settings(ActionSettings, DatabaseSettings):
        sql_query: Sql = Field(description="The statements. `${NAME}` and `$in.0.field` in them are values.")
        sql_statement_delimiter: str = Field(";", pattern=r"^\S+$", description="What ends a statement.")
        in_transaction: bool = Field(
            True, description="If false, each statement takes effect at once, as VACUUM needs."
        )
        output_fields: dict[str, str] = Field(
            {},
            description="More result fields, with their types. They come from out parameters, written "
            "`$out.name`, or else from the row that the last statement gives.",
        )

    result = Record.of(updateCount="long")

    def check(self, check: Check[Settings]) -> None:
        settings = check.settings
        check_sql(check, settings.sql_statement_delimiter, settings.output_fields)
        try:
            self._outputs = Record.of(**settings.output_fields)
        except JobflowError as error:
            check.error(error.message, error.hint, setting="outputFields")
            self._outputs = UNKNOWN
        for name in ("status", "startTime", "endTime", "duration", "errorMessage", "updateCount"):
            if name in self._outputs:
                check.error(
                    f'The result has its own "{name}".', "Choose another name.", setting="outputFields"
                )
        self.result += self._outputs
        self._is_in_graph = check.job.kind == "graph"
        super().check(check)

    def depends_on(self, step: Step[Settings]) -> Any:
        try:
            used = [found[0] for statement in _statements(step) for found in references(statement)]
            values = Values(step, step.token.row)
            return [values(each) for each in used if each.source in ("field", "dictionary")] or None
        except JobflowError:
            return None  # The step reports it.

    def work(self, step: Step[Settings]) -> Row:
        result: Row = {"updateCount": 0}
        with self._session(step) as session:
            statements = _statements(step)
            if step.settings.in_transaction:
                statements = _without_boundaries(statements)
            step.require_secrets(self.depends_on(step))
            # In a graph, the phase's transaction outlives a failure that the job handles.
            is_shared = self._is_in_graph and step.settings.in_transaction
            with (
                session.using(step.check_cancelled, writes=True),
                session.attempt() if is_shared else nullcontext(),
            ):
                returned: tuple[list[Column], Rows] = [], []
                for statement in statements:
                    step.check_cancelled()
                    with _naming(statement, len(statements) > 1), session.explaining():
                        count, row = self._run(statement, session, step)
                    result["updateCount"] += count
                    returned = row if row[0] else returned
                    if is_shared and session.driver.ddl_commits and not statement.is_about_rows:
                        session.mark()
                return result | self._output_values(*returned, step)

    @contextmanager
    def _session(self, step: Step[Settings]) -> Iterator[Session]:
        if step.settings.in_transaction:
            session = Session.of(step)
            session.is_repeatable &= step.is_repeatable
            yield session
        else:
            session = Session(Pool.of(step, step.settings.connection), step.file, in_transaction=False)
            try:
                yield session
            finally:
                step.may_have_acted |= session.may_have_committed
                session.driver.discard()

    def _run(
        self, statement: Statement, session: Session, step: Step[Settings]
    ) -> tuple[int, tuple[list[Column], Rows]]:
        values, driver = Values(step, step.token.row), session.driver

        def lookup(reference: Reference) -> Any:
            is_output = reference.source == "out" and reference.name in self._outputs
            return self._outputs[reference.name].type if is_output else values(reference)

        session.is_reusable &= statement.is_about_rows
        bound = Bound(statement, driver, lookup)
        cursor = driver.run(bound.sql, bound.values)
        returned = driver.out_values(bound, cursor)
        return max(driver.changed_rows(cursor), 0) if statement.is_change else 0, returned

    def _output_values(self, columns: list[Column], rows: Rows, step: Step[Settings]) -> Row:
        if not len(self._outputs):
            return {}
        if not columns:
            raise JobflowError(
                'No statement gave values for "outputFields".', "Write $out.name, or end with a query."
            )
        if len(rows) > 1:
            message = f'The statement gave {len(rows)} rows, but "outputFields" holds one.'
            raise JobflowError(message, "Read many rows with DatabaseReader.")
        reading = Reading(self._outputs, columns, step.zone)
        return reading.rows(rows)[0] if rows else {}


def _statements(step: Step[DatabaseExecute.Settings]) -> list[Statement]:
    settings = step.settings
    dialect = dialect_of(step.connection(settings.connection)["url"]) or "postgresql"
    return split(settings.sql_query or "", dialect, settings.sql_statement_delimiter)


def _without_boundaries(statements: list[Statement]) -> list[Statement]:
    """The step is the transaction, so a script's own BEGIN and COMMIT are left out."""
    for statement in statements:
        if statement.verb == "rollback" and "to" not in statement.words:
            message = f"The ROLLBACK on line {statement.line} would end the step's transaction."
            raise JobflowError(message, 'To manage transactions in the script, set "inTransaction": false.')
    return [statement for statement in statements if not _BOUNDARY_WORDS.issuperset(statement.words)]


@contextmanager
def _naming(statement: Statement, is_one_of_many: bool) -> Iterator[None]:
    try:
        yield
    except JobflowError as error:
        if not is_one_of_many:
            raise
        place = f"The {statement.verb.upper()} on line {statement.line} of the SQL failed."
        raise JobflowError(f"{place} {error.message}", error.hint) from error
