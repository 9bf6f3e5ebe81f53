"""The transaction that the components of one step share."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import chain, repeat
from typing import Any

from pydantic import Field

from jobflow import api
from jobflow.api import ROWS_PER_BATCH, ConnectionName, Context, IntakeFile, JobflowError, Step

from .binding import Bound
from .drivers.base import Driver, Result, Rows, Trouble
from .pool import POLL_SECONDS, Pool
from .spool import spooled

# A result counts as large after these. Its batches then grow, and are worth importing Polars for.
SMALL_BATCHES = 3
_SAVEPOINT = "jobflow_attempt"

# Raises once the work should stop.
CheckCancelled = Callable[[], None]


class DatabaseSettings(api.Settings):
    connection: ConnectionName = Field(description="The name of the database's connection.")


class Refused(JobflowError):
    """The database's own error."""


class Session:
    """One transaction. Components take turns on it with `using`, and never wait for a port meanwhile."""

    def __init__(self, pool: Pool, file: IntakeFile | None, *, in_transaction: bool = True) -> None:
        self.pool, self._file = pool, file
        try:
            self.driver = pool.begin() if in_transaction else pool.connect()
        except JobflowError:
            self._excuse_file()
            raise
        self.is_repeatable = True
        # Set if the connection was lost while the database may have been committing.
        self.may_have_committed = False
        self._in_transaction, self._is_committing = in_transaction, not in_transaction
        # Unset once a statement may have left settings or temporary tables on the connection.
        self.is_reusable = True
        # The tables that have been emptied, so that several writers can fill one.
        self.emptied: set[str] = set()
        self.on_commit: list[Callable[[], None]] = []
        self._is_writing = not in_transaction
        self._turn = threading.RLock()
        self._interrupting = threading.Lock()
        self._check_cancelled: CheckCancelled | None = None
        self._queries: set[Query] = set()
        self._lost: str | None = None

    @classmethod
    def of(cls, owner: Context[Any] | Step[Any], connection: str | None = None) -> "Session":
        """The transaction of the owner's step or phase; by default, on the connection in its settings."""
        pool = Pool.of(owner, connection or owner.settings.connection)
        return owner.effects.transaction(pool.address, lambda: cls(pool, owner.file))

    def _excuse_file(self) -> None:
        if self._file:
            self._file.has_met_outage = True

    @contextmanager
    def using(
        self, check_cancelled: CheckCancelled, *, writes: bool, fetches: bool = False
    ) -> Iterator[Driver]:
        while not self._turn.acquire(timeout=POLL_SECONDS):
            check_cancelled()
        self._check_cancelled = check_cancelled
        try:
            check_cancelled()
            with self.pool.watching(self.driver, self._interrupt_if_stopped), self.explaining():
                self._prepare(writes, fetches)
                yield self.driver
        except JobflowError as error:
            # If the job handles the error, what follows must not commit as though the rest had been kept.
            if self._in_transaction and not self._lost and self.driver.has_rolled_back(error.__cause__):
                self._lost = error.message
            check_cancelled()
            raise
        finally:
            with self._interrupting:
                self._check_cancelled = None
            self._turn.release()

    def _prepare(self, writes: bool, fetches: bool) -> None:
        self._require_intact()
        self.driver.open(may_create=writes)
        if not fetches and self.driver.disturbs_results(writes):
            while self._queries:
                self._queries.pop().set_aside()
        if writes and not self._is_writing:
            self.driver.begin_writing()
            self._is_writing = True

    def _require_intact(self) -> None:
        if self._lost:
            raise JobflowError(f'The transaction on "{self.pool.name}" has ended early: {self._lost}')

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except self.driver.error as error:
            reason = " ".join(self.driver.explain(error).split()).rstrip(".")
            message, trouble = f'The database "{self.pool.name}" says: {reason}.', self.driver.trouble(error)
            if self.driver.has_stalled:
                message = (
                    f'The database "{self.pool.name}" has stopped answering: '
                    f"it let no new connection in for {self.driver.patience:g} seconds."
                )
            elif trouble is Trouble.LOST:
                message = f'The connection to the database "{self.pool.name}" was lost: {reason}.'
            if trouble:
                self._excuse_file()
            hint = trouble and trouble.value
            if trouble is Trouble.LOST and self._is_committing:
                self.may_have_committed, hint = True, "It is not known whether the changes were committed."
            raise Refused(message, hint) from error

    def create_table(self, table: list[str], definitions: str) -> None:
        """Within `using`. Where this would commit the transaction, another connection does it."""
        if self.driver.ddl_commits:
            with closing(self.pool.connect()) as other, self.pool.watching(other):
                other.create_table(table, definitions)
        else:
            self.driver.create_table(table, definitions)

    def mark(self) -> None:
        """Move the point to which a failed `attempt` goes back."""
        self.driver.run(f"SAVEPOINT {_SAVEPOINT}")

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Within `using`: work that is undone if it fails, while the transaction goes on."""
        self.mark()
        try:
            with self.explaining():
                yield
        except BaseException as failure:
            with self._interrupting:
                try:
                    self.driver.run(f"ROLLBACK TO SAVEPOINT {_SAVEPOINT}")
                    self.driver.release(_SAVEPOINT)
                except self.driver.error:
                    self._lost = str(failure) or "A statement was stopped."
            if self._lost and isinstance(failure, Refused):
                raise JobflowError(failure.message, failure.hint) from failure
            raise
        self.driver.release(_SAVEPOINT)

    def _interrupt_if_stopped(self) -> None:
        with self._interrupting:
            try:
                if self._check_cancelled:
                    self._check_cancelled()
            except BaseException:
                self.is_reusable = False
                with suppress(Exception):
                    self.driver.interrupt()

    def query(
        self, check_cancelled: CheckCancelled, bind: Callable[[Driver], Bound], *, writes: bool
    ) -> "Query":
        with self.using(check_cancelled, writes=writes) as driver:
            query = Query(self, driver.query(bind(driver)), check_cancelled)
            self._queries.add(query)
        return query

    def forget(self, query: "Query") -> None:
        self._queries.discard(query)

    def commit(self) -> None:
        with self._turn:
            with self.pool.watching(self.driver), self.explaining():
                self._require_intact()
                if self._is_writing and not self.is_repeatable:
                    self.mark()  # A connection that was lost earlier fails here, which leaves no doubt.
                self._is_committing = self._is_writing
                self.driver.commit()
            self._lost = "It is committed."
            for notify in self.on_commit:
                notify()
            (self.pool.idle.append if self.is_reusable else Driver.discard)(self.driver)

    def rollback(self) -> None:
        with self._turn:
            self._lost = "It was rolled back."
            self._queries.clear()
            with suppress(self.driver.error), self.pool.watching(self.driver):
                self.driver.rollback()
            self.driver.discard()


class Query:
    """A result that is being read. Between two batches, others may use the connection."""

    def __init__(self, session: Session, result: Result, check_cancelled: CheckCancelled) -> None:
        self.columns = result.columns
        self._session, self._result, self._check_cancelled = session, result, check_cancelled
        self._batches = self._fetch()

    def _fetch(self) -> Iterator[Rows]:
        sizes = chain([ROWS_PER_BATCH] * SMALL_BATCHES, repeat(ROWS_PER_BATCH * 4))
        while self.columns and len(rows := self._result.fetch(size := next(sizes))) == size:
            yield rows
            self._check_cancelled()
        self._result.close()
        self._session.forget(self)
        if self.columns and rows:
            yield rows

    def set_aside(self) -> None:
        self._batches = spooled(self._batches, self._session.pool.folder)

    def __iter__(self) -> Iterator[Rows]:
        while True:
            with self._session.using(self._check_cancelled, writes=False, fetches=True):
                rows = next(self._batches, None)
            if rows is None:
                return
            yield rows
