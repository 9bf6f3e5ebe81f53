"""Joins sorted inputs a stretch of keys at a time. Within a stretch, each key is replaced by its rank."""

from collections.abc import Callable, Iterator, Sequence

import polars as pl

from jobflow.api import Record, Type
from jobflow.ctl.types import LONG
from jobflow.frames import dtype_of, schema_of

from ..keys import SortKey
from .joining import Join, Slave
from .ordering import Order

# No field's name has a space.
_RANK, _IS_REAL = "the rank", "is real"


class _Input:
    """Its frames start with the key, in the types that all inputs share."""

    def __init__(
        self, frames: Iterator[pl.DataFrame], key: Sequence[SortKey], record: Record, types: dict[str, Type]
    ) -> None:
        self._frames = frames
        self._key = [(each.name, *alias) for each, alias in zip(key, types.items(), strict=True)]
        self.held = self._with_key(pl.DataFrame(schema=schema_of(record)))
        self.has_more = True
        self.read()

    def _with_key(self, frame: pl.DataFrame) -> pl.DataFrame:
        key = [frame[name].cast(dtype_of(type)).alias(alias) for name, alias, type in self._key]
        return pl.DataFrame([*key, *frame])

    def read(self) -> None:
        frame = next(self._frames, None)
        self.has_more = frame is not None
        if frame is not None:
            self.held = self.held.vstack(self._with_key(frame))

    def take(self, rows: int) -> pl.DataFrame:
        taken, self.held = self.held.head(rows), self.held.slice(rows)
        return taken


class MergedInputs:
    def __init__(
        self,
        inputs: list[tuple[Iterator[pl.DataFrame], list[SortKey]]],
        records: list[Record],
        types: list[Type],
    ) -> None:
        aliases = {f"key {n}": type for n, type in enumerate(types)}
        self._names = list(aliases)
        keys = [each._replace(name=alias) for each, alias in zip(inputs[0][1], aliases, strict=True)]
        self._order = Order(keys, self._names)
        self._inputs = [_Input(*each, record, aliases) for each, record in zip(inputs, records, strict=True)]

    def _stretches(self) -> Iterator[list[pl.DataFrame]]:
        """A frame from each input, such that no key is split between two stretches."""
        order = self._order
        while unread := [each for each in self._inputs if each.has_more]:
            behind = min(unread, key=lambda each: order.key_at(each.held, -1))
            bound = order.key_at(behind.held, -1)
            yield [each.take(order.rows_before(each.held, bound, or_equal=False)) for each in self._inputs]
            behind.read()
        yield [each.held for each in self._inputs]

    def _ranked(self, frames: list[pl.DataFrame]) -> list[pl.DataFrame]:
        """A key with a null has a rank of its own, so that it matches nothing."""
        keys = self._order.sort(
            frame[self._names].with_columns(input=pl.lit(n)) for n, frame in enumerate(frames)
        )
        key = pl.col(self._names)
        is_new = pl.any_horizontal(key.ne_missing(key.shift())) | pl.any_horizontal(key.is_null())
        keys = keys.select("input", rank=is_new.cast(pl.Int64).cum_sum())
        return [
            frame.drop(self._names).with_columns(keys.filter(input=n)["rank"].alias(_RANK))
            for n, frame in enumerate(frames)
        ]

    def pairs(
        self, carried: list[Record], kind: str, keep: str, reject: Callable[[pl.DataFrame], None] | None
    ) -> Iterator[list[pl.DataFrame]]:
        def reject_real(frame: pl.DataFrame) -> None:
            assert reject
            reject(frame.filter(pl.col(_IS_REAL)).drop(_RANK, _IS_REAL))

        for frames in (frames for frames in self._stretches() if any(each.height for each in frames)):
            masters, *others = self._ranked(frames)
            masters = masters.with_columns(pl.lit(True).alias(_IS_REAL))
            if kind == "full":
                # A master of nulls for each key that only slaves have puts those in their place.
                absent = pl.concat(each[[_RANK]] for each in others).unique().join(masters, _RANK, "anti")
                masters = pl.concat([masters, absent], how="diagonal").sort(_RANK, maintain_order=True)
            slaves = [
                Slave([frame], record, [(_RANK, _RANK, LONG)], keep)
                for frame, record in zip(others, carried[1:], strict=True)
            ]
            join = Join(carried[0], slaves, "inner" if kind == "inner" else "left")
            yield from join.pairs([masters] if masters.height else [], reject_real if reject else None)
