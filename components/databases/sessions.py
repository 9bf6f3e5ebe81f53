"""Pooled connections, and the transaction that the components of one step share."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import chain, repeat
from typing import Any

from pydantic import Field

from jobflow import api
from jobflow.api import ROWS_PER_BATCH, ConnectionName, Context, JobflowError, Services, Step

from .binding import Bound
from .drivers import Address
from .drivers.base import Driver, Result, Rows
from .spool import spooled

POLL_SECONDS = 0.05
# A result counts as large after these. Its batches then grow, and are worth importing Polars for.
SMALL_BATCHES = 3
_SAVEPOINT = "jobflow_attempt"

# Raises once the work should stop.
CheckCancelled = Callable[[], None]


class DatabaseSettings(api.Settings):
    connection: ConnectionName = Field(description="The name of the database's connection.")


class Refused(JobflowError):
    """The database's own error."""


class _Addresses(dict[str, Address]):
    def close(self) -> None:
        self.clear()


class Pool:
    """The connections to one database. Its thread interrupts the statements of stopped steps."""

    def __init__(self, name: str, address: Address, services: Services) -> None:
        self.name, self.address = name, address
        self.zone, self.folder = services.zone, services.project.home
        self.idle: list[Driver] = []
        self.busy: set[Session] = set()
        self.known_tables: set[str] = set()
        self._closed = threading.Event()
        threading.Thread(target=self._watch, name="jobflow-database", daemon=True).start()

    @classmethod
    def of(cls, services: Services, name: str) -> "Pool":
        # A child job that runs for each file would work the same address out again and again.
        connection = services.connection(name)
        known = services.resource(_Addresses, _Addresses)
        if (key := f"{name} {connection!r}") not in known:
            known[key] = Address.of(name, connection, services.project.root)
        address = known[key]
        return services.resource((cls, address), lambda: cls(name, address, services))

    def connect(self) -> Driver:
        try:
            driver: Driver = self.address.connect(self.zone)
        except JobflowError:
            raise
        except Exception as error:
            reason = " ".join(str(error).split())
            raise JobflowError(f'Could not connect to the database "{self.name}": {reason}') from error
        return driver

    def begin(self) -> Driver:
        """A connection in a new transaction. The server may have closed an idle one."""
        with suppress(IndexError):
            while driver := self.idle.pop():
                with suppress(driver.error):
                    driver.begin()
                    return driver
                _discard(driver)
        driver = self.connect()
        driver.begin()
        return driver

    def _watch(self) -> None:
        while not self._closed.wait(POLL_SECONDS):
            for session in self.busy.copy():
                session.interrupt_if_stopped()

    def close(self) -> None:
        self._closed.set()
        while self.idle:
            _discard(self.idle.pop())


def _discard(driver: Driver) -> None:
    with suppress(driver.error):
        driver.close()


class Session:
    """One transaction. Components take turns on it with `using`, and never wait for a port meanwhile."""

    def __init__(self, pool: Pool, *, in_transaction: bool = True) -> None:
        self.pool = pool
        self.driver = pool.begin() if in_transaction else pool.connect()
        self.is_repeatable = True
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
    def of(cls, owner: Context[Any] | Step[Any]) -> "Session":
        """The transaction of the owner's step or phase, on the connection in its settings."""
        pool = Pool.of(owner, owner.settings.connection)
        return owner.effects.transaction(pool.address, lambda: cls(pool))

    @contextmanager
    def using(
        self, check_cancelled: CheckCancelled, *, writes: bool, fetches: bool = False
    ) -> Iterator[Driver]:
        while not self._turn.acquire(timeout=POLL_SECONDS):
            check_cancelled()
        self._check_cancelled = check_cancelled
        self.pool.busy.add(self)
        try:
            check_cancelled()
            with self.explaining():
                self._prepare(writes, fetches)
                yield self.driver
        except JobflowError:
            check_cancelled()
            raise
        finally:
            with self._interrupting:
                self._check_cancelled = None
            self.pool.busy.discard(self)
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
            raise Refused(f'The database "{self.pool.name}" says: {reason}.') from error

    def create_table(self, table: list[str], definitions: str) -> None:
        """Within `using`. Where this would commit the transaction, another connection does it."""
        if self.driver.ddl_commits:
            with closing(self.pool.connect()) as other:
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
                raise JobflowError(failure.message) from failure
            raise
        self.driver.release(_SAVEPOINT)

    def interrupt_if_stopped(self) -> None:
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
        with self._turn, self.explaining():
            self._require_intact()
            self.driver.commit()
            self._lost = "It is committed."
            for notify in self.on_commit:
                notify()
            (self.pool.idle.append if self.is_reusable else _discard)(self.driver)

    def rollback(self) -> None:
        with self._turn:
            self._lost = "It was rolled back."
            self._queries.clear()
            with suppress(self.driver.error):
                self.driver.rollback()
            _discard(self.driver)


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
