"""The two ends of an edge at run time."""

import asyncio
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, Self

from jobflow.ctl.types import Record, Row
from jobflow.errors import JobflowError
from jobflow.journal.recorder import MAX_TRACED_TOKENS, Recorder
from jobflow.model.job import Edge
from jobflow.runtime.tokens import Batch, Group, Lineage, Token, digest
from jobflow.runtime.turns import Turns, Waiter

if TYPE_CHECKING:
    import polars as pl

    from jobflow.runtime.spill import Spill

# An edge holds this many tokens, or three batches, before its writer has to wait.
CAPACITY = 256
BATCH_WEIGHT = CAPACITY // 3 + 1
ROWS_PER_BATCH = 4096
# A task that never has to wait still lets signals and timers through this often.
BREATHE_EVERY = 256

Item = Token | Batch


def _weight(item: Item) -> int:
    return 1 if type(item) is Token else BATCH_WEIGHT


class Sink(Protocol):
    def put(self, item: Item) -> Waiter | None:
        """Take an item. If this gives a waiter, await it at once."""

    def close(self) -> None: ...


class Input:
    """Where the edges into one port meet. `async for` gives tokens, whatever was sent."""

    def __init__(self, record: Record, turns: Turns, writers: int, folder: Path, *, may_spill: bool) -> None:
        self.record = record
        # While its phase has not begun, nobody reads, so it must never block.
        self.is_unbounded = True
        # The ancestry of all that was read as batches.
        self.consumed: Group | None = None
        self.last_read_at = 0
        self._turns = turns
        self._open_writers = writers
        self._folder = folder
        self._may_spill = may_spill
        self._items: deque[Item] = deque()
        self._load = 0
        self._spill: Spill | None = None
        self._readers: deque[Waiter] = deque()
        self._writers: list[Waiter] = []
        self._unpacked: deque[Token] = deque()
        self._rows_unpacked = 0
        self._unbroken_reads = 0
        self._is_abandoned = False

    def put(self, item: Item) -> Waiter | None:
        if self._is_abandoned:
            return None
        if self._spill or (self.is_unbounded and self._load >= CAPACITY):
            self._spill_over(item)
        else:
            self._items.append(item)
            self._load += _weight(item)
        while self._readers and not self._turns.wake(self._readers.popleft()):
            pass
        if self._load < CAPACITY or self.is_unbounded:
            return None
        self._writers.append(waiter := self._turns.waiter())
        if self._may_spill:
            self._turns.blocked[self] = self._unblock
        return self._turns.park(waiter)

    def _spill_over(self, item: Item) -> None:
        from jobflow.runtime.spill import Spill

        self._spill = self._spill or Spill(self._folder)
        self._spill.put(item)

    def _unblock(self) -> None:
        self.is_unbounded = True
        self._wake_writers()

    def _wake_writers(self) -> None:
        self._turns.blocked.pop(self, None)
        for waiter in self._writers:
            self._turns.wake(waiter)
        self._writers.clear()

    def close(self) -> None:
        self._open_writers -= 1
        while self._readers and self._open_writers <= 0:
            self._turns.wake(self._readers.popleft())

    @property
    def has_ended(self) -> bool:
        """Whether all has been read. Its reader may ask from another thread, between two reads."""
        return self._open_writers <= 0 and not self._items

    def abandon(self) -> None:
        """Drop what is left and what is still to come."""
        self._is_abandoned = True
        self._items.clear()
        if self._spill:
            self._spill.close()
            self._spill = None
        if self._writers:
            self._wake_writers()

    def _take(self) -> Item:
        item = self._items.popleft()
        self._load -= _weight(item)
        if self._load <= CAPACITY * 2 // 3:
            while self._spill and self._load < CAPACITY:
                self._items.append(restored := self._spill.take())
                self._load += _weight(restored)
                if not self._spill.count:
                    self._spill.close()
                    self._spill = None
            if self._writers:
                self._wake_writers()
        return item

    async def item(self, *, or_stall: bool = False) -> Item | None:
        """The next token or batch, as it was sent. None at the end.

        With `or_stall`, also None once nothing in the phase can go on, so that nothing will come.
        """
        self._unbroken_reads += 1
        if self._unbroken_reads > BREATHE_EVERY:
            self._unbroken_reads = 0
            await asyncio.sleep(0)
        while not self._items:
            if self._open_writers <= 0:
                return None
            self._unbroken_reads = 0
            self._readers.append(waiter := self._turns.waiter())
            if or_stall:
                self._turns.hopeful.append(waiter)
            await self._turns.park(waiter)
            if or_stall:
                if waiter not in self._turns.hopeful:
                    return None
                self._turns.hopeful.remove(waiter)
        self.last_read_at = self._turns.tick()
        return self._take()

    async def token(self, *, or_stall: bool = False) -> Token | None:
        while not self._unpacked:
            item = await self.item(or_stall=or_stall)
            if not isinstance(item, Batch):
                return item
            for row in item.rows():
                self._rows_unpacked += 1
                self._unpacked.append(Token(b"%012d" % self._rows_unpacked, row, Lineage()))
        return self._unpacked.popleft()

    async def batch(self) -> Batch | None:
        """The next batch. Single tokens are gathered into one."""
        rows: list[Row] = []
        while len(rows) < ROWS_PER_BATCH and (item := await self.item()) is not None:
            if isinstance(item, Batch):
                return Batch(self.record, rows + item.rows()) if rows else item
            if self.consumed:
                self.consumed.add(item)
            rows.append(item.row)
        return Batch(self.record, rows) if rows else None

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Token:
        token = await self.token()
        if token is None:
            raise StopAsyncIteration
        return token


class Route:
    """One edge, as its source sees it."""

    def __init__(self, edge: Edge, sink: Sink, tracer: Recorder | None) -> None:
        self.edge = edge
        self.sink = sink
        self.tracer = tracer
        self.key = edge.name.encode()
        self.count = 0

    def adapted(self, batch: Batch) -> Batch:
        adapt, target = self.edge.adapt, self.edge.target.inputs[self.edge.input]
        if adapt is None:
            return batch
        if not batch.is_columnar:
            return Batch(target, [adapt(row) for row in batch.rows()], batch.origin)
        from jobflow.runtime.frames import adapt_frame

        return Batch(target, adapt_frame(batch.frame(), batch.record, target, adapt), batch.origin)

    def misfit(self, error: JobflowError) -> JobflowError:
        return JobflowError(f'On the edge to "{self.edge.target.id}": {error.message}', error.hint)


class Output:
    """An output port. Every edge that leaves it gets every token; with no edge, tokens are dropped."""

    def __init__(self, record: Record, routes: list[Route], origin: Callable[[], Token] | None) -> None:
        self.record = record
        self.routes = routes
        # Set where batches must become tokens: gives their common parent.
        self._origin = origin
        self._sent = 0
        self._is_closed = False

    def __bool__(self) -> bool:
        return bool(self.routes)

    async def send(self, row: Row, parent: Token) -> None:
        """Send a row with every field of `record`. For several rows from one parent, use `parent.nth`."""
        self._sent += 1
        if self.record.mandatory:
            self.record.require_values(row)
        for route in self.routes:
            adapt = route.edge.adapt
            try:
                token = Token(digest(parent.id + route.key), adapt(row) if adapt else row, parent.lineage)
            except JobflowError as error:
                raise route.misfit(error) from error
            route.count += 1
            if route.tracer and route.count <= MAX_TRACED_TOKENS:
                parents = parent.id if parent.parents is None else parent.parents
                route.tracer.token(route.edge.name, route.count, token.id, parents, token.row)
            if waiter := route.sink.put(token):
                await waiter
        if not self._sent % BREATHE_EVERY:
            await asyncio.sleep(0)

    async def send_batch(self, data: "list[Row] | pl.DataFrame | Batch") -> None:
        """Send rows, or a frame with the columns of `record`. In a jobflow they become tokens."""
        batch = data if isinstance(data, Batch) else Batch(self.record, data)
        if not len(batch):
            return
        if self._origin:
            origin = self._origin()
            for row in batch.rows():
                await self.send(row, origin.nth(self._sent))
            return
        for route in self.routes:
            try:
                adapted = route.adapted(batch)
            except JobflowError as error:
                raise route.misfit(error) from error
            route.count += len(batch)
            if waiter := route.sink.put(adapted):
                await waiter
        await asyncio.sleep(0)

    async def forward(self, item: Item) -> None:
        """Pass on a token or batch as it came."""
        await (self.send(item.row, item) if isinstance(item, Token) else self.send_batch(item))

    def close(self) -> None:
        """Nothing more will be sent. The runtime calls this when the component ends."""
        for route in () if self._is_closed else self.routes:
            route.sink.close()
        self._is_closed = True


class Diverted(Output):
    """An output whose records go to a function, in place of edges."""

    def __init__(self, record: Record, take: Callable[[Batch], None]) -> None:
        super().__init__(record, [], None)
        self._take = take

    def __bool__(self) -> bool:
        return True

    async def send(self, row: Row, parent: Token) -> None:
        await self.send_batch([row])

    async def send_batch(self, data: "list[Row] | pl.DataFrame | Batch") -> None:
        self._take(data if isinstance(data, Batch) else Batch(self.record, data))
