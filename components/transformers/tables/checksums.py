"""The aggregates that digest a group's values. These cannot be merged, so each group keeps a running one."""

import base64
import hashlib
import zlib
from collections.abc import Iterator
from itertools import islice
from typing import Any

import polars as pl

from jobflow.api import to_text

# For a group's key, its entry in the dictionary and its hash object.
_BYTES_PER_GROUP = 400


class _Crc32:
    __slots__ = ("value",)

    def __init__(self) -> None:
        self.value = 0

    def update(self, data: bytes) -> None:
        self.value = zlib.crc32(data, self.value)


class Checksums:
    """Over a group's values in order, nulls left out: bytes as they are, and anything else as UTF-8 text."""

    def __init__(self, keys: list[str], column: str, function: str) -> None:
        self._keys = keys
        self._column = column
        self._function = function
        self._new: Any = (
            _Crc32
            if function == "crc32"
            else hashlib.new(function.removesuffix("sum"), usedforsecurity=False).copy
        )
        self._sums: dict[tuple[Any, ...], Any] = {}
        self._untaken: Iterator[Any] | None = None

    def add(self, piece: pl.DataFrame) -> None:
        groups = (
            piece[self._keys]
            .with_columns(data=_as_bytes(piece[self._column]))
            .group_by(self._keys, maintain_order=True)
            .agg(pl.col("data").drop_nulls())
        )
        sums = self._sums
        for key, values in zip(groups[self._keys].iter_rows(), groups["data"].to_list(), strict=True):
            checksum = sums[key] = sums.get(key) or (self._new() if values else None)
            if checksum:
                checksum.update(b"".join(values))

    @property
    def size(self) -> int:
        return len(self._sums) * _BYTES_PER_GROUP

    def take(self, count: int) -> pl.Series:
        """The results of the next groups, in the order in which they were first seen."""
        self._untaken = self._untaken or iter(self._sums.values())
        return pl.Series([checksum and self._value(checksum) for checksum in islice(self._untaken, count)])

    def _value(self, checksum: Any) -> Any:
        if self._function == "crc32":
            return checksum.value
        return (
            base64.b64encode(checksum.digest()).decode() if self._function == "md5" else checksum.hexdigest()
        )


def _as_bytes(values: pl.Series) -> pl.Series:
    if values.dtype == pl.Binary:
        return values
    if values.dtype == pl.String or values.dtype.is_integer():
        return values.cast(pl.String).cast(pl.Binary)
    return pl.Series(
        [None if each is None else to_text(each).encode() for each in values.to_list()], dtype=pl.Binary
    )
