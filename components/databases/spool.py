import pickle
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

_MEMORY_BYTES = 4 << 20


def spooled(items: Iterable[T], folder: Path) -> Iterator[T]:
    """Take all the items now, to a nameless file if they are many, and give them back later."""
    file = tempfile.SpooledTemporaryFile(_MEMORY_BYTES, dir=str(folder))  # noqa: SIM115
    count = 0
    for item in items:
        pickle.dump(item, file, pickle.HIGHEST_PROTOCOL)
        count += 1

    def read() -> Iterator[T]:
        with file:
            file.seek(0)
            for _ in range(count):
                yield pickle.load(file)

    return read()
