"""Components that work on batches with ordinary blocking code, each in a thread of its own."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from copy import copy
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from jobflow.ctl.types import Row
from jobflow.model.settings import SettingsT
from jobflow.runtime.component import Component
from jobflow.runtime.context import Context
from jobflow.runtime.ports import ROWS_PER_BATCH
from jobflow.runtime.step import GRACE_SECONDS
from jobflow.runtime.threads import Mailbox
from jobflow.runtime.tokens import Batch
from jobflow.runtime.turns import outlast

if TYPE_CHECKING:
    import polars as pl

T = TypeVar("T")


class Stream(Generic[SettingsT]):
    """A component's ports for blocking code. Any thread may use them; they raise once the job stops."""

    def __init__(self, context: Context[SettingsT]) -> None:
        self.context = context
        self.settings = context.settings
        self._requests: Mailbox[tuple[Callable[[], Awaitable[Any]], Future[Any]] | None] = Mailbox()
        self._waiting: set[Future[Any]] = set()
        self._last_send: Future[None] | None = None
        self._is_stopped = False

    def check_cancelled(self) -> None:
        if self._is_stopped:
            raise asyncio.CancelledError

    def _ask(self, request: Callable[[], Awaitable[T]]) -> Future[T]:
        answer: Future[T] = Future()
        self._waiting.add(answer)
        self.check_cancelled()
        self._requests.put((request, answer))
        return answer

    def batches(self, port: str = "in") -> Iterator[Batch]:
        """The batches of an input, until it ends. None are empty."""
        if source := self.context.inputs.get(port):
            while not source.has_ended and (batch := self._ask(source.batch).result()) is not None:
                yield batch
            self.check_cancelled()

    def send(self, data: "list[Row] | pl.DataFrame | Batch", port: str = "out") -> None:
        output = self.context.output(port)
        batch = data if isinstance(data, Batch) else Batch(output.record, copy(data))
        earlier, latest = self._last_send, self._ask(lambda: output.send_batch(batch))
        self._last_send = latest
        # The sender may be one small batch ahead, so a small file's reader never waits for the event loop.
        may_go_on = self.context.is_graph and len(batch) <= ROWS_PER_BATCH
        if awaited := earlier if may_go_on else latest:
            awaited.result()

    async def serve(self, function: Callable[[], None]) -> None:
        """Call `function` in a thread, and meanwhile use the ports on its behalf."""
        work = self.context.run.session.threads.start(function, then=lambda: self._requests.put(None))
        try:
            while request := await self._requests.get():
                request[1].set_result(await request[0]())
                self._waiting.discard(request[1])
        finally:
            self._is_stopped = True
            for answer in list(self._waiting):
                if not answer.done():
                    answer.set_exception(asyncio.CancelledError())
            if not work.is_done:
                await outlast({work.future()}, GRACE_SECONDS)
        work.result()


class DataComponent(Component):
    def process(self, stream: Stream[Any]) -> None:
        """Read batches from the stream and send batches to it."""
        raise NotImplementedError

    async def run(self, context: Context[Any]) -> None:
        stream = Stream(context)
        await stream.serve(lambda: self.process(stream))
