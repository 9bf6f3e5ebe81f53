"""What edges carry: single tokens, or batches of rows."""

from collections.abc import Callable, Iterable
from hashlib import blake2b
from typing import TYPE_CHECKING, Any, NamedTuple

from jobflow.ctl.types import Record, Row

if TYPE_CHECKING:
    import polars as pl

ID_BYTES = 12
MAX_TRACED_PARENTS = 100


def digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=ID_BYTES).digest()


class Lineage(NamedTuple):
    """What a resume needs to know about where a token came from."""

    # The sequence of the latest step before it. A step recorded earlier than that is out of date.
    epoch: int = 0
    # The steps whose failures it reports. If it fails the job, a resume runs them again.
    failures: tuple[int, ...] = ()
    cause: str | None = None


class Token:
    """`row` may be shared with other tokens: never change it."""

    __slots__ = ("id", "lineage", "parents", "row")

    def __init__(self, id: bytes, row: Row, lineage: Lineage, parents: bytes | None = None) -> None:
        self.id = id
        self.row = row
        self.lineage = lineage
        # Set if it never crossed an edge: the ids of the tokens it stands for, joined.
        self.parents = parents

    def nth(self, ordinal: int | str) -> "Token":
        """The parent for one of several tokens that come from this one. Equal ordinals give equal ids."""
        id = digest(self.id + str(ordinal).encode(errors="surrogatepass"))
        return Token(id, self.row, self.lineage, self.id if self.parents is None else self.parents)

    def following(self, other: "Token") -> "Token":
        """This identity, with the row and the history of `other`."""
        return Token(self.id, other.row, other.lineage, other.id)

    def reporting(self, failures: tuple[int, ...], cause: str) -> "Token":
        """This token, as the bearer of these steps' failures."""
        return Token(self.id, self.row, Lineage(self.lineage.epoch, failures, cause), self.parents)

    def cleared(self) -> "Token":
        """This token, with the failures that it reports counted as dealt with."""
        return Token(self.id, self.row, Lineage(self.lineage.epoch), self.parents)


class Group:
    """Gathers any number of tokens, in constant memory, into one parent for what comes from them."""

    def __init__(self, tokens: Iterable[Token] = ()) -> None:
        self.count = 0
        self._hash = blake2b(digest_size=ID_BYTES)
        self._parents = b""
        self._epoch = 0
        self._failures: dict[int, None] = {}
        self._cause: str | None = None
        for token in tokens:
            self.add(token)

    def add(self, token: Token) -> None:
        self.count += 1
        self._hash.update(token.id)
        if self.count <= MAX_TRACED_PARENTS:
            self._parents += token.id
        epoch, failures, cause = token.lineage
        self._epoch = max(self._epoch, epoch)
        self._failures |= dict.fromkeys(failures)
        self._cause = self._cause or cause

    def token(self) -> Token:
        lineage = Lineage(self._epoch, tuple(self._failures), self._cause)
        return Token(self._hash.digest(), {}, lineage, self._parents)


class Origin(NamedTuple):
    """Where a reader found a record."""

    file: str | None
    line: int | None
    number: int | None
    unit: str = "line"

    def __str__(self) -> str:
        parts = (self.file, self.line and f"{self.unit} {self.line}", self.number and f"record {self.number}")
        return ", ".join(part for part in parts if part)


class Batch:
    """Rows of one record, held as a list of dicts or as a Polars frame and converted on demand."""

    __slots__ = ("_frame", "_rows", "origin", "record")

    def __init__(
        self, record: Record, data: "list[Row] | pl.DataFrame", origin: Callable[[int], Origin] | None = None
    ) -> None:
        self.record = record
        # Gives the place of the row at a position, if the batch is as a reader sent it.
        self.origin = origin
        self._rows = data if isinstance(data, list) else None
        self._frame = None if isinstance(data, list) else data

    def __reduce__(self) -> tuple[Any, ...]:
        origin = self.origin and list(map(self.origin, range(len(self)))).__getitem__
        return Batch, (self.record, self._rows if self._frame is None else self._frame, origin)

    def __len__(self) -> int:
        return len(self._rows or ()) if self._frame is None else self._frame.height

    @property
    def is_columnar(self) -> bool:
        return self._frame is not None

    def rows(self) -> list[Row]:
        """The rows may be shared with other batches: never change them."""
        if self._frame is None:
            return self._rows or []
        from jobflow.runtime.frames import to_rows

        return to_rows(self._frame, self.record)

    def frame(self) -> "pl.DataFrame":
        if self._frame is not None:
            return self._frame
        from jobflow.runtime.frames import to_frame

        return to_frame(self._rows or [], self.record)
