from functools import partial

from pydantic import Field

from jobflow.api import (
    UNKNOWN,
    Check,
    DataComponent,
    JobflowError,
    Port,
    Ports,
    Record,
    Row,
    Sql,
    Stream,
)

from .binding import Bound, Values, check_sql, only_statement
from .reading import Reading
from .sessions import SMALL_BATCHES, DatabaseSettings, Session
from .syntax import selected_names


class DatabaseReader(DataComponent):
    """Read the rows of a query."""

    class Settings(DatabaseSettings):
        sql_query: Sql = Field(description="The query. `${NAME}` and `$in.0.field` in it are bound values.")
        by_position: bool = Field(
            False, description="Fill the fields in order, whatever the columns are called."
        )

    inputs = Ports(Port("in", "The query runs for each record. With no edge, it runs once."))
    outputs = Ports(Port("out", "The rows.", required=True))
    touches_outside = True
    needs_record = True

    def check(self, check: Check[Settings]) -> None:
        statements = check_sql(check, is_single=True)
        record = check.declared("out")
        if not record and statements:
            names = selected_names(statements[0])
            if names and len(set(names)) == len(names):
                record = Record.of(**dict.fromkeys(names, "string"))
            else:
                hint = 'Give its edge a "record", or list the columns and give each its own name with AS.'
                check.error("The fields of this query's rows are not known.", hint, setting="sqlQuery")
        self._record = record or UNKNOWN
        check.provide("out", self._record)

    def process(self, stream: Stream[Settings]) -> None:
        context = stream.context
        session = Session.of(context)
        statement = only_statement(stream.settings.sql_query, session.driver.dialect)
        writes = not statement.is_query and statement.verb not in ("show", "pragma", "explain", "describe")
        if writes:
            session.is_repeatable = False
        given = (row for batch in stream.batches() for row in batch.rows())
        for row in given if context.input else [Row()]:
            bind = partial(Bound, statement, lookup=Values(context, row))
            query = session.query(stream.check_cancelled, bind, writes=writes)
            if not query.columns:
                raise JobflowError("The statement gives no rows.", "Run it with DatabaseExecute.")
            reading = Reading(self._record, query.columns, context.zone, stream.settings.by_position)
            for number, rows in enumerate(query):
                is_large = context.is_graph and number >= SMALL_BATCHES
                stream.send(reading.frame(rows) if is_large else reading.rows(rows))
