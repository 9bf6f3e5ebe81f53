"""MergeJoin, CrossJoin and DataIntersection: other ways to pair records than HashJoin's."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from pydantic import Field

from jobflow.api import Check, Port, Ports, Record, RecordField, Stream
from jobflow.ctl.types import LONG

from .hash_join import HashJoin
from .joiner import Joiner, JoinKey, JoinSettings, KeySettings, TransformSettings, check_join_keys, key_type
from .keys import SortKey, sort_key
from .sort import HoldingSettings

if TYPE_CHECKING:
    import polars as pl

    from .tables.spilling import Room

_SAME = "#same key"


class MergeJoin(Joiner):
    """Join inputs that are sorted by the key, holding little more than one key's records.

    Results are in key order, and a null key matches nothing. A record that is out of order fails the job.
    """

    class Settings(JoinSettings):
        pass

    inputs, outputs = HashJoin.inputs, HashJoin.outputs

    def find_keys(self, check: Check[Any], master: Record, slaves: list[Record]) -> list[JoinKey]:
        descending: dict[str, bool] = {}

        def plain(record: Record, item: str) -> str:
            name, is_descending = sort_key(record, item)
            if record is master:
                descending[name] = descending.get(name, False) or is_descending
            return name

        keys = check_join_keys(check, master, slaves, plain)
        if not all(keys):
            return keys
        if len({tuple(name for name, _, _ in key) for key in keys}) > 1:
            message = "The master has one order, so every slave must be joined on the same master fields."
            check.error(message, "Use a HashJoin.", setting="joinKey")
            return [[] for _ in keys]
        self._descending = [descending[name] for name, _, _ in keys[0]]
        self._types = [type for _, _, type in keys[0]]
        for key in keys[1:]:
            self._types = [key_type(one, each[2]) or one for one, each in zip(self._types, key, strict=True)]
        return keys

    def pairs(self, stream: Stream[Any], room: "Room") -> "Iterator[list[pl.DataFrame]]":
        from .tables.holding import key_aliases
        from .tables.merge_joining import MergedInputs, Sorted, with_key
        from .tables.ordering import Order, sorted_frames

        aliases = key_aliases(len(self._types))
        key = Record(map(RecordField, aliases, self._types))
        names = [
            [name for name, _, _ in self._keys[0]],
            *([name for _, name, _ in key] for key in self._keys),
        ]
        inputs = []
        for port, fields, carried in zip(self._ports, names, self._carried, strict=True):
            frames = sorted_frames(stream, port, list(map(SortKey, fields, self._descending)), "joinKey")
            inputs.append(Sorted(with_key(frames, fields, key), key, carried))
        merged = MergedInputs(inputs, Order(list(map(SortKey, aliases, self._descending))), room)
        return merged.pairs(self._kind, stream.settings.slave_duplicates, self.sender(stream, "unmatched"))


class CrossJoin(Joiner):
    """Join each record of the first input to every record of the others, which are held in memory."""

    class Settings(TransformSettings):
        pass

    inputs = HashJoin.inputs
    outputs = Ports(Port("out"))

    def find_keys(self, check: Check[Any], master: Record, slaves: list[Record]) -> list[JoinKey]:
        return [[(_SAME, _SAME, LONG)] for _ in slaves]

    def pairs(self, stream: Stream[Any], room: "Room") -> "Iterator[list[pl.DataFrame]]":
        import polars as pl

        from .tables.holding import bytes_of, frames_of, pick
        from .tables.joining import Join, Key, Slave
        from .tables.spilling import COPIES

        size = 0

        def keyed(port: str, carried: Record, *, is_held: bool) -> Iterator[pl.DataFrame]:
            nonlocal size
            for frame in frames_of(stream, port):
                same = pl.repeat(0, frame.height, eager=True).alias(_SAME)
                frame = pl.DataFrame([*pick(frame, carried.fields), same])
                size += bytes_of(frame) * is_held
                room.require(size * COPIES, "The slaves", "Make the largest input the first.")
                yield frame

        slaves = [
            Slave(keyed(port, carried, is_held=True), carried, Key.of(key), "all")
            for port, carried, key in zip(self._ports[1:], self._carried[1:], self._keys, strict=True)
        ]
        masters = keyed(self._ports[0], self._carried[0], is_held=False)
        return Join(self._carried[0], slaves, "inner").pairs(masters, room.budget, None)


class DataIntersection(Joiner):
    """Compare two inputs by a key: records only in A, pairs that are in both, and records only in B.

    The inputs need not be sorted. `transform` fills `both` as `$out.0`.
    """

    class Settings(HoldingSettings, KeySettings):
        equal_null: bool = Field(
            True, alias="equalNULL", description="Whether a null key matches a null key."
        )

    inputs = Ports(Port("a", required=True), Port("b", required=True))
    outputs = Ports(Port("onlyA"), Port("both"), Port("onlyB"))
    result_port, unmatched_port = "both", "onlyA"

    def check(self, check: Check[Any]) -> None:
        super().check(check)
        check.provide("onlyB", check.inputs["b"])

    def pairs(self, stream: Stream[Any], room: "Room") -> "Iterator[list[pl.DataFrame]]":
        from .tables.hash_joining import HashedInputs, Side
        from .tables.holding import frames_of, pick
        from .tables.joining import Key

        settings, only_b = stream.settings, self.sender(stream, "onlyB")
        held = stream.context.inputs["b"].record if only_b else self._carried[1]
        slave = Side(frames_of(stream, "b"), held, Key.of(self._keys[0], nulls_match=settings.equal_null))
        inputs = HashedInputs([slave], "inner", settings.slave_duplicates, room)
        masters, only_a = frames_of(stream, "a"), self.sender(stream, "onlyA")
        for left, right in inputs.pairs(masters, self._carried[0], only_a, only_b):
            yield [left, pick(right, self._carried[1].fields)]
