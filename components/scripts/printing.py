"""Masks what Python functions, their threads and their subprocesses print from the engine's process.

Nothing tells whose a thread or a write to a descriptor is, so the secrets of every run that has called a
function are masked in all that the process prints.
"""

import fcntl
import os
import select
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, ClassVar, TextIO

Mask = Callable[[str], str]

STREAMS = {"stdout": 1, "stderr": 2}
# Also the size of a pipe: native code that fills it while holding the interpreter lock would wait for ever.
BLOCK_BYTES = 1 << 20
# How long an unfinished line, which may end in half a secret, waits for its rest.
PATIENCE_SECONDS = 0.5


def _masked(text: str, masks: Iterable[Mask]) -> str:
    for mask in list(masks):
        text = mask(text)
    return text


class _Stream:
    """In a notebook, or under the live tree, sys.stdout does not lead to the descriptor."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write(_masked(text, Screen.masks.values()))
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class _Relay:
    """Puts a pipe in a descriptor's place, and passes on what comes through it."""

    def __init__(self, descriptor: int, masks: Iterable[Mask]) -> None:
        self._descriptor, self._masks = descriptor, masks
        self._original = os.dup(descriptor)
        self._marker = os.urandom(16).hex().encode()
        self._has_caught_up = threading.Event()
        self._reading, self._writing = os.pipe()
        with suppress(AttributeError, OSError):
            fcntl.fcntl(self._writing, fcntl.F_SETPIPE_SZ, BLOCK_BYTES)
        os.dup2(self._writing, descriptor)
        threading.Thread(target=self._serve, name="jobflow-relay", daemon=True).start()

    def _serve(self) -> None:
        held, waiter = b"", select.poll()
        waiter.register(self._reading, select.POLLIN)
        while True:
            if held and not waiter.poll(PATIENCE_SECONDS * 1000):
                held = self._pass_on(held, len(held))
            if not (data := os.read(self._reading, BLOCK_BYTES)):
                break
            before, marker, after = (held + data).partition(self._marker)
            if marker:
                self._pass_on(before, len(before))
                self._has_caught_up.set()
            held = after if marker else before
            whole_lines = max(held.rfind(b"\n"), held.rfind(b"\r")) + 1
            held = self._pass_on(held, whole_lines or (len(held) if len(held) > BLOCK_BYTES else 0))
        self._pass_on(held, len(held))
        os.close(self._reading)
        os.close(self._original)

    def _pass_on(self, data: bytes, size: int) -> bytes:
        """Write the first `size` bytes, and give the rest."""
        text = _masked(data[:size].decode(errors="surrogateescape"), self._masks)
        # A reader that has left must not hold up the writers.
        with suppress(OSError), open(self._original, "wb", closefd=False) as target:
            target.write(text.encode(errors="surrogateescape"))
        return data[size:]

    def catch_up(self) -> None:
        """Wait for what is in the pipe. Its end may never come, as a background process can keep it open."""
        self._has_caught_up.clear()
        os.write(self._writing, self._marker)
        self._has_caught_up.wait()

    def close(self) -> None:
        os.dup2(self._original, self._descriptor)
        os.close(self._writing)


class Screen:
    """One run's part in the masking, from its first call of a function to its end."""

    masks: ClassVar[dict["Screen", Mask]] = {}
    _relays: ClassVar[list[_Relay]] = []
    _guard = threading.Lock()

    def __init__(self, mask: Mask) -> None:
        with self._guard:
            self.masks[self] = mask

    def cover(self, *, descriptors: bool) -> None:
        with self._guard:
            for name in STREAMS:
                stream = getattr(sys, name)
                if stream is not None and not isinstance(stream, _Stream):
                    setattr(sys, name, _Stream(stream))
            if descriptors and not self._relays:
                for descriptor in STREAMS.values():
                    with suppress(OSError):
                        self._relays.append(_Relay(descriptor, self.masks.values()))

    def close(self) -> None:
        with self._guard:
            for name in STREAMS:
                with suppress(AttributeError, OSError, ValueError):
                    getattr(sys, name).flush()
            for relay in self._relays:
                relay.catch_up()
            if len(self.masks) > 1:
                del self.masks[self]
                return
            while self._relays:
                self._relays.pop().close()
            # The relays keep the old ones, for processes that carry on.
            Screen.masks = {}
