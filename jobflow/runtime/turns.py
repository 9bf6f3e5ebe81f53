"""Decides whose turn it is among one run's tasks, so that a run can be replayed exactly.

A step's result is let in only when every task is waiting. All that follows from it, mappings
and the order of arrival included, then happens before the next result is seen. So the order of
results, which the journal holds, is the only thing that a resume has to repeat. Knowing when all
tasks wait also shows when a full edge must spill, and when a job can go no further.
"""

import asyncio
import heapq
import itertools
from collections import deque
from collections.abc import Callable, Coroutine
from typing import Any

Waiter = asyncio.Future[None]


async def outlast(
    futures: "set[asyncio.Future[Any]] | set[asyncio.Task[Any]]", seconds: float | None = None
) -> bool:
    """Wait while cleaning up, whatever further cancellations arrive. True if all are done."""
    loop = asyncio.get_running_loop()
    deadline = None if seconds is None else loop.time() + seconds
    while pending := {future for future in futures if not future.done()}:
        if deadline is not None and loop.time() >= deadline:
            return False
        try:
            await asyncio.wait(pending, timeout=None if deadline is None else deadline - loop.time())
        except asyncio.CancelledError:
            continue
    return True


class Turns:
    def __init__(self, *, is_ordered: bool) -> None:
        self._loop = asyncio.get_running_loop()
        self._is_ordered = is_ordered
        self._tasks: set[asyncio.Task[None]] = set()
        self._done: Waiter | None = None
        self._busy = 0
        self._outside = 0
        self.tick = itertools.count(1).__next__
        self._recorded: list[tuple[float, int, Waiter]] = []
        self._arrived: deque[Waiter] = deque()
        # Each frees the writers of one full edge by letting it spill.
        self.blocked: dict[object, Callable[[], None]] = {}
        # Readers that want to know if nothing can ever arrive. The latest is told first.
        self.hopeful: list[Waiter] = []

    def waiter(self) -> Waiter:
        return self._loop.create_future()

    def park(self, waiter: Waiter) -> Waiter:
        """To be awaited at once. The task counts as waiting until somebody calls `wake`."""
        self._rest()
        return waiter

    def wake(self, waiter: Waiter) -> bool:
        if waiter.done():
            return False
        self._busy += 1
        waiter.set_result(None)
        return True

    def _stir(self) -> None:
        self._busy += 1

    def _rest(self) -> None:
        self._busy -= 1
        while not self._busy and self._tasks:
            if self.blocked:
                self.blocked.popitem()[1]()
            elif self._recorded:
                self.wake(heapq.heappop(self._recorded)[2])
            elif self._arrived:
                self.wake(self._arrived.popleft())
            elif self.hopeful and not self._outside:
                self.wake(self.hopeful.pop())
            else:
                return

    def in_recorded_order(self, sequence: float) -> Waiter:
        """Wait until the results recorded before `sequence` have been let in."""
        waiter = self.waiter()
        heapq.heappush(self._recorded, (sequence, self.tick(), waiter))
        return self.park(waiter)

    def leave(self) -> None:
        """The task goes off to act on the outside world."""
        self._outside += 1
        self._rest()

    async def enter(self) -> None:
        """The task is back with a result, and waits for its turn."""
        self._outside -= 1
        if self._busy and self._is_ordered:
            self._arrived.append(waiter := self.waiter())
            await waiter
        else:
            self._busy += 1

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        self._stir()
        task = self._loop.create_task(self._guard(work))
        # A task that is cancelled before it starts never awaits its work.
        task.add_done_callback(lambda _: work.close())
        self._tasks.add(task)

    async def _guard(self, work: Coroutine[Any, Any, None]) -> None:
        assert self._done
        try:
            await work
        except Exception as error:
            if not self._done.done():
                self._done.set_exception(error)
                self._cancel_all()
            return
        self._tasks.discard(asyncio.current_task())
        if self._done.done():
            return
        if not self._tasks:
            self.wake(self._done)
        self._rest()

    def _cancel_all(self) -> None:
        for task in self._tasks:
            if not task.cancelling() and task is not asyncio.current_task():
                task.cancel()

    def _hand_over(self) -> None:
        """Whoever called `run_all` now waits for the tasks."""

    async def run_all(self, works: list[Coroutine[Any, Any, None]]) -> None:
        """Run these, and all that they spawn, to the end. The first error stops the others."""
        self._done = self.waiter()
        self._busy = self._outside = 0
        for work in works:
            self.spawn(work)
        self._hand_over()
        try:
            await self._done
        finally:
            if self._tasks:
                self._cancel_all()
                await outlast(self._tasks)
                for leftovers in (self._tasks, self._recorded, self._arrived, self.blocked, self.hopeful):
                    leftovers.clear()


class InnerTurns(Turns):
    """A subgraph's tasks. They end and fail as a group, but count as busy or waiting among their caller's."""

    def __init__(self, outer: Turns) -> None:
        super().__init__(is_ordered=False)
        self._outer = outer
        self.tick, self.blocked, self.hopeful = outer.tick, outer.blocked, outer.hopeful

    def wake(self, waiter: Waiter) -> bool:
        return self._outer.wake(waiter)

    def _stir(self) -> None:
        self._outer._stir()

    def _rest(self) -> None:
        self._outer._rest()

    _hand_over = _rest

    def leave(self) -> None:
        self._outer.leave()

    async def enter(self) -> None:
        await self._outer.enter()
