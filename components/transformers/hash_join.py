from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from jobflow.api import Port, Ports, Stream

from .joiner import Joiner, JoinSettings
from .sort import HoldingSettings

if TYPE_CHECKING:
    import polars as pl

    from .tables.spilling import Room


class HashJoin(Joiner):
    """Join each record of the first input, the master, to the records of the others that have its key.

    The inputs need not be sorted. Results keep the master's order, and a null key matches nothing.
    """

    class Settings(HoldingSettings, JoinSettings):
        pass

    inputs = Ports(Port("in", "The master.", required=True), Port("slave", required=True), more=True)
    outputs = Ports(Port("out"), Port("unmatched", "The masters for which a slave has no match."))

    def pairs(self, stream: Stream[Any], room: "Room") -> "Iterator[list[pl.DataFrame]]":
        from .tables.hash_joining import HashedInputs, Side
        from .tables.holding import frames_of
        from .tables.joining import Key

        slaves = [
            Side(frames_of(stream, port), carried, Key.of(key))
            for port, carried, key in zip(self._ports[1:], self._carried[1:], self._keys, strict=True)
        ]
        inputs = HashedInputs(slaves, self._kind, stream.settings.slave_duplicates, room)
        masters, reject = frames_of(stream, self._ports[0]), self.sender(stream, self.unmatched_port)
        return inputs.pairs(masters, self._carried[0], reject)
