"""The connections to one database, and the watch on those that wait for it."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from jobflow.api import JobflowError, Services

from .drivers import Address
from .drivers.base import Driver

POLL_SECONDS = 0.05


class _Addresses(dict[str, Address]):
    def close(self) -> None:
        self.clear()


class Pool:
    """Its thread interrupts the statements of stopped steps, and ends the wait for a stalled server."""

    def __init__(self, name: str, address: Address, services: Services) -> None:
        self.name, self.address = name, address
        self.zone, self.folder = services.zone, services.project.home
        self.idle: list[Driver] = []
        self.known_tables: set[str] = set()
        # Since when each has been in use, and what to call meanwhile.
        self._busy: dict[Driver, tuple[float, Callable[[], None] | None]] = {}
        self._last_sign_of_life = 0.0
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

    def connect(self, *, in_transaction: bool = False) -> Driver:
        try:
            with ExitStack() as on_failure:
                driver: Driver = self.address.connect(self.zone)
                on_failure.callback(driver.discard)
                with self.watching(driver):
                    driver.set_up()
                    if in_transaction:
                        driver.begin()
                on_failure.pop_all()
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
                with suppress(driver.error), self.watching(driver):
                    driver.begin()
                    return driver
                driver.discard()
                if driver.has_stalled:
                    break  # Each of the others would take as long.
        return self.connect(in_transaction=True)

    @contextmanager
    def watching(self, driver: Driver, meanwhile: Callable[[], None] | None = None) -> Iterator[None]:
        self._busy[driver] = time.monotonic(), meanwhile
        try:
            yield
        finally:
            self._busy.pop(driver, None)

    def _watch(self) -> None:
        while not self._closed.wait(POLL_SECONDS):
            for driver, use in self._busy.copy().items():
                since, meanwhile = use
                if meanwhile:
                    meanwhile()
                is_overdue = time.monotonic() - max(since, self._last_sign_of_life) > driver.patience
                if is_overdue and self._busy.get(driver) is use and not driver.has_stalled:
                    self._give_up_if_stalled(driver)

    def _give_up_if_stalled(self, overdue: Driver) -> None:
        """Only a second connection can tell a long statement from a server that has stopped."""
        waiting = self._busy.copy()
        if overdue.server_answers():
            self._last_sign_of_life = time.monotonic()
            return
        for driver, use in waiting.items():
            if self._busy.get(driver) is use:
                driver.sever()

    def close(self) -> None:
        self._closed.set()
        while self.idle:
            self.idle.pop().discard()
