"""Masks what a Python function prints while it runs in the engine's process."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TextIO

_mask: ContextVar[Callable[[str], str] | None] = ContextVar("mask", default=None)


class _Masked:
    """The streams are shared by all threads, so this one changes only what such a function writes."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        mask = _mask.get()
        self._stream.write(mask(text) if mask else text)
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def masked_by(mask: Callable[[str], str]) -> Iterator[None]:
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is not None and not isinstance(stream, _Masked):
            setattr(sys, name, _Masked(stream))
    before = _mask.set(mask)
    try:
        yield
    finally:
        _mask.reset(before)
