"""Keeps a writer that appends or inserts from adding the same records twice in one run.

A resume can bring it more records than it had when it finished, so that its step runs again.
"""

from collections import Counter
from collections.abc import Iterator
from hashlib import blake2b
from typing import Any

from jobflow.journal import status
from jobflow.runtime.context import Context

HASH_BYTES = 12


class Additions:
    def __init__(self, context: Context[Any]) -> None:
        self._run = run = context.run
        self._prefix = f"{context.component}/added/"
        self._definition = context.definition.hex()
        self._flow = context.flow
        # What each earlier step wrote, by its sequence.
        self._earlier: dict[int, Counter[bytes]] = {}
        self._new = bytearray()
        recall = run.session.recall
        recorded = recall.step(run.id, context.component, context.origin.id) if run.replay else None
        self._is_forced = bool(recorded and recorded.redo == status.REDO_FORCED)
        if recorded and not self._is_forced:
            for number, sequence in recall.succeeded(run.id, context.component):
                for hashes in recall.fact(run.id, self._key(number)):
                    self._earlier[sequence] = Counter(_split(bytes.fromhex(hashes)))

    @property
    def has_earlier(self) -> bool:
        return bool(self._earlier)

    def _key(self, step: int) -> str:
        return f"{self._prefix}{self._definition}/{step}"

    def is_new(self, encoded_row: bytes, epoch: int) -> bool:
        """A record is new again once a step before it has run again, as that may have emptied the target."""
        hashed = blake2b(encoded_row, digest_size=HASH_BYTES).digest()
        for sequence, written in self._earlier.items():
            if written[hashed] and sequence >= max(epoch, self._flow.epoch):
                written[hashed] -= 1
                return False
        self._new += hashed
        return True

    def begin(self) -> None:
        if self._is_forced:
            self._run.recorder.forget_facts(self._prefix)

    def record(self, step: int, refused: set[int]) -> None:
        """`refused` counts the new records from 1. The note counts only once the step has succeeded."""
        hashes = _split(bytes(self._new))
        kept = b"".join(each for number, each in enumerate(hashes, 1) if number not in refused)
        self._run.recorder.fact(self._key(step), kept.hex())


def _split(hashes: bytes) -> Iterator[bytes]:
    return (hashes[start : start + HASH_BYTES] for start in range(0, len(hashes), HASH_BYTES))
