"""Runs blocking work off the event loop.

The threads are daemons, since one cannot be killed and must not keep the process alive. There is no
limit on their number: components wait for each other, so a queue could deadlock.
"""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, Generic, TypeVar

from jobflow.errors import JobflowError

T = TypeVar("T")

# Waiting this long in place spares short work a trip through the event loop's selector.
QUICK_SECONDS = 0.0004
# For so long in all, a thread's first messages are waited for in place.
QUICK_START_SECONDS = 0.002


class Work(Generic[T]):
    __slots__ = ("_error", "_finished", "_function", "_future", "_result", "_then", "is_done")

    def __init__(self, function: Callable[[], T], then: Callable[[], None] | None) -> None:
        self._function = function
        self._then = then
        self._finished = threading.Lock()
        self._finished.acquire()
        self._future: asyncio.Future[None] | None = None
        self._error: BaseException | None = None
        self.is_done = False

    def run(self) -> None:
        try:
            self._result = self._function()
        except (Exception, asyncio.CancelledError) as error:
            self._error = error
        except BaseException as error:
            self._error = JobflowError(f"{type(error).__name__}: {error}")
            self._error.__cause__ = error

    def announce(self) -> None:
        self.is_done = True
        self._finished.release()
        if self._then:
            self._then()
        if self._future:
            # The loop is closed if the run gave up on this thread.
            with suppress(RuntimeError):
                self._future.get_loop().call_soon_threadsafe(self._resolve)

    def _resolve(self) -> None:
        if self._future and not self._future.done():
            self._future.set_result(None)

    def ends_quickly(self) -> bool:
        return self._finished.acquire(timeout=QUICK_SECONDS)

    def future(self) -> asyncio.Future[None]:
        """Done when the work is. Wait for it in a way that does not cancel it."""
        if self._future is None:
            self._future = asyncio.get_running_loop().create_future()
            if self.is_done:
                self._resolve()
        return self._future

    @property
    def has_succeeded(self) -> bool:
        return self.is_done and self._error is None

    def result(self) -> T:
        if self._error:
            raise self._error
        return self._result


class Mailbox(Generic[T]):
    """Carries messages from threads to one task.

    At first the task waits for them in place. The parts of a small job then run one after another, which
    is faster than contending for the interpreter lock.
    """

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._messages: SimpleQueue[T] = SimpleQueue()
        self._patience = QUICK_START_SECONDS
        self._arrival: asyncio.Event | None = None

    def put(self, message: T) -> None:
        self._messages.put(message)
        if self._arrival:
            # The loop is closed if the run gave up on this thread.
            with suppress(RuntimeError):
                self._loop.call_soon_threadsafe(self._arrival.set)

    async def get(self) -> T:
        if self._patience > 0:
            started = self._loop.time()
            try:
                with suppress(Empty):
                    return self._messages.get(timeout=self._patience)
            finally:
                self._patience -= self._loop.time() - started
        self._arrival = self._arrival or asyncio.Event()
        while self._messages.empty():
            await self._arrival.wait()
            self._arrival.clear()
        return self._messages.get()


class Threads:
    def __init__(self) -> None:
        self._idle: list[SimpleQueue[Work[Any] | None]] = []

    def start(self, function: Callable[[], T], then: Callable[[], None] | None = None) -> Work[T]:
        """The thread calls `then` once the work is done, however it ended."""
        if self._idle:
            inbox = self._idle.pop()
        else:
            inbox = SimpleQueue()
            threading.Thread(target=self._serve, args=(inbox,), name="jobflow-worker", daemon=True).start()
        inbox.put(work := Work(function, then))
        return work

    def _serve(self, inbox: SimpleQueue[Work[Any] | None]) -> None:
        while work := inbox.get():
            work.run()
            self._idle.append(inbox)
            work.announce()
            del work

    async def call(self, function: Callable[[], T]) -> T:
        """If the caller is cancelled, the work carries on unheeded."""
        work = self.start(function)
        if not work.ends_quickly():
            await asyncio.shield(work.future())
        return work.result()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().put(None)
