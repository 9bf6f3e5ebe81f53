"""Passes take turns at one folder and pattern, or each would move files from under the other."""

import asyncio
from typing import Any

from jobflow.api import Context, JobflowError
from jobflow.storage import Location

POLL_SECONDS = 0.02


class _Holders(dict[Location, "Turn"]):
    def close(self) -> None:
        self.clear()


class Turn:
    """Within a run, a pass waits as long as it takes. It waits in a step, so that the rest of the run goes on."""

    def __init__(self, context: Context[Any], folder: Location, pattern: str) -> None:
        self._context, self._folder = context, folder
        self._key = folder / f"[{pattern}]".replace("/", "_")
        self._holders = context.resource(_Holders, _Holders)
        self._taking = asyncio.Lock()
        self._is_claimed = False

    def reserve(self) -> bool:
        """Keep this run's other passes out, if none is in. A resumed pass thus goes on before any other."""
        return self._holders.setdefault(self._key, self) is self

    async def take(self) -> None:
        async with self._taking:
            while not self.reserve():
                self._refuse_own_child()
                await asyncio.sleep(POLL_SECONDS)
            if not self._is_claimed:
                try:
                    await self._context.compute(self._key.pool.claim, self._key)
                except JobflowError as error:
                    raise JobflowError(
                        f"It is not this run's turn at {self._folder}: {error.message}"
                    ) from None
                self._is_claimed = True

    def _refuse_own_child(self) -> None:
        holder, run = self._holders.get(self._key), self._context.run
        while holder and run.parent:
            if (run.parent, run.path[-1]) == (holder._context.run, holder._context.component):
                raise JobflowError(
                    f"This job was called for a file of {self._folder}, so it cannot wait for that folder.",
                    'Give it another folder or "pattern".',
                )
            run = run.parent

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        if self._holders.get(self._key) is self:
            self._key.pool.release(self._key)
            del self._holders[self._key]
