"""A table of mergeable states by key, which goes to disk when it outgrows its share of the memory."""

import polars as pl

from .holding import Cursor, bytes_of
from .ordering import Order, stretches
from .sorting import Runs
from .spilling import Room
from .totals import State

# In what comes back from disk, the order in which the keys first came.
SEEN = "#first seen"


def reduced(frame: pl.DataFrame, keys: list[str], **columns: pl.Expr) -> pl.DataFrame:
    return frame.lazy().group_by(keys, maintain_order=True).agg(**columns).collect()


class StateTable:
    """In memory, it lists keys in the order in which they were first seen."""

    def __init__(self, keys: list[str], states: dict[str, State], room: Room) -> None:
        self._keys = keys
        self._starts = {name: state.start for name, state in states.items()}
        self._merges = {name: state.merge(pl.col(name)) for name, state in states.items()}
        self._parts: list[pl.DataFrame] = []
        self._runs = Runs(Order.by(*keys), room)
        self._spilled_rows = 0

    @property
    def has_spilled(self) -> bool:
        return self._spilled_rows > 0

    @property
    def is_empty(self) -> bool:
        return not (self._parts or self.has_spilled)

    def add(self, piece: pl.DataFrame, budget: int) -> None:
        self._parts.append(reduced(piece, self._keys, **self._starts))
        if sum(map(bytes_of, self._parts)) > budget:
            if 2 * bytes_of(self.merged()) > budget:
                self._spill()
        # Waiting until the rest outweighs what is merged keeps the time linear with many groups.
        elif sum(part.height for part in self._parts[1:]) >= 2 * self._parts[0].height:
            self.merged()

    def merged(self) -> pl.DataFrame:
        if len(self._parts) > 1:
            self._parts = [reduced(pl.concat(self._parts), self._keys, **self._merges)]
        return self._parts[0]

    def _spill(self) -> None:
        first = self._spilled_rows
        self._spilled_rows += self.merged().height
        self._parts[0] = self._parts[0].with_columns(pl.int_range(first, self._spilled_rows).alias(SEEN))
        self._runs.add(self._parts)

    def by_key(self) -> Cursor:
        """The merged states in the order of their keys."""
        if self._parts:
            self._spill()
        merges = self._merges | {SEEN: pl.col(SEEN).first()}
        whole_keys = stretches([Cursor(self._runs.merged())], Order.by(*self._keys))
        return Cursor(reduced(frame, self._keys, **merges) for (frame,) in whole_keys)
