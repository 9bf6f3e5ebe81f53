"""A script's output: kept in memory up to a limit, and in a file beyond it."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import IO

MAX_CAPTURED_BYTES = 4 * 1024 * 1024
TAIL_LINES = 5
TAIL_BYTES = 2000


class Capture:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._stream: IO[bytes] = io.BytesIO()
        self.size = 0

    @property
    def has_overflowed(self) -> bool:
        return self.size > MAX_CAPTURED_BYTES

    def write(self, data: bytes) -> None:
        if self.size <= MAX_CAPTURED_BYTES < self.size + len(data):
            import tempfile

            held, self._stream = self.reread().read(), tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
            self._stream.write(held)
        self._stream.write(data)
        self.size += len(data)

    def reread(self) -> IO[bytes]:
        self._stream.seek(0)
        return self._stream

    def text(self, charset: str) -> str | None:
        return None if self.has_overflowed else self.reread().read().decode(charset, "replace")

    def tail(self, charset: str, mask: Callable[[str], str]) -> str:
        """The last few lines. Masked before they are cut, as half a secret would not be recognised."""
        self._stream.seek(max(0, self.size - 32 * TAIL_BYTES))
        text = mask(self._stream.read().decode(charset, "replace"))
        return "\n".join(text.strip()[-TAIL_BYTES:].splitlines()[-TAIL_LINES:])

    def save_masked(self, path: Path, mask: Callable[[str], str]) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        source = self.reread()
        with path.open("wb") as file:
            while block := source.read(1 << 20) + source.readline(1 << 24):
                file.write(mask(block.decode(errors="surrogateescape")).encode(errors="surrogateescape"))

    def close(self) -> None:
        self._stream.close()
