"""A text file as large pieces of UTF-8 that end where lines do."""

import codecs
import re

from jobflow.api import CHARSET_HINT, InputFile, JobflowError

from .flat_file_settings import FlatFileSettings

CHUNK_BYTES = 8 << 20
MAX_RECORD_BYTES = 16 << 20
_DOS_END = b"\x1a"
LINE_END = r"\r\n?|\n"


def _mark_undecodable(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return "\udcff", error.end


# Such a byte becomes invalid UTF-8, so that it is reported like one, with its line.
codecs.register_error("jobflow-mark", _mark_undecodable)


class Chunks:
    """`line` is the number of the line that comes next. Whoever uses a chunk keeps it up to date."""

    def __init__(self, file: InputFile[FlatFileSettings]) -> None:
        self._file, self._encoding = file, file.encoding()
        is_utf8 = self._encoding == "utf-8"
        self._decoder = None if is_utf8 else codecs.getincrementaldecoder(self._encoding)("jobflow-mark")
        self._ending = file.settings.record_delimiter
        if self._ending in ("\n", "\r\n", "\r"):
            self._ending = None
        self.has_lines = self._ending is None
        self.ends = re.compile(LINE_END if not self._ending else re.escape(self._ending))
        self._pending = self._footer = b""
        self._is_drained = False
        self.line = 1

    @property
    def is_last(self) -> bool:
        return self._is_drained and not self._pending

    def ends_within(self, size: int) -> bool:
        return self._is_drained and len(self._pending) <= size

    def take(self, size: int | None = None) -> bytes:
        """What was given back, and about `size` bytes more. Empty at the end."""
        size = size or CHUNK_BYTES
        while block := self._read(size):
            if cut := self._last_end(block):
                chunk = b"".join((self._pending, memoryview(block)[:cut]))
                self._pending = block[cut:]
                return chunk
            self._pending += block
            if len(self._pending) > MAX_RECORD_BYTES:
                hint = 'If records end in another way, set "recordDelimiter".'
                raise self.error(f"A line is longer than the limit of {MAX_RECORD_BYTES >> 20} MB.", hint)
            size = max(size, len(self._pending))
        chunk, self._pending = self._pending, b""
        return chunk

    def give_back(self, rest: bytes) -> None:
        self._pending = rest + self._pending

    def _read(self, size: int) -> bytes:
        block = b""
        while not block and not self._is_drained:
            block = self._file.stream.read(size)
            self._is_drained = len(block) < size
            if self._decoder:
                block = self._decoder.decode(block, self._is_drained).encode(errors="surrogatepass")
            if self._file.settings.skip_footer_rows:
                block = self._before_footer(self._footer + block)
        return block

    def _before_footer(self, block: bytes) -> bytes:
        """Hold back the lines that are the footer if the file ends here."""
        settings, at = self._file.settings, len(block)
        ending = self._ending.encode() if self._ending else b"\n" if b"\n" in block else b"\r"
        blanks = b" \t\r\n" + _DOS_END + (settings.delimiter or ",;|").encode()
        # The last line of a block may be a part of one.
        left = settings.skip_footer_rows + (not self._is_drained)
        while left and at > 0:
            at, end = max(block.rfind(ending, 0, at), 0), at
            left -= bool(block[at:end].removeprefix(ending).strip(blanks))
        at += len(ending) * bool(at)
        self._footer = block[at:]
        if len(self._footer) > MAX_RECORD_BYTES:
            raise self.error(f"The footer is longer than the limit of {MAX_RECORD_BYTES >> 20} MB.")
        return block[:at]

    def release_footer(self) -> None:
        """Once all else is taken, let the footer come next."""
        self._pending, self._footer = self._footer.rstrip(b"\r\n" + _DOS_END), b""

    def _last_end(self, block: bytes) -> int:
        if self._is_drained:
            return len(block)
        if self._ending:
            at = block.rfind(self._ending.encode())
            return at + len(self._ending.encode()) if at >= 0 else 0
        if self._ending == "":
            # Any place will do that is not inside a character.
            return next((at for at in range(len(block) - 1, 0, -1) if block[at] & 0xC0 != 0x80), 0)
        return block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1

    def decode(self, chunk: bytes) -> str:
        try:
            return chunk.decode()
        except UnicodeDecodeError as error:
            self.line += len(self.ends.findall(chunk[: error.start].decode()))
            raise self.error(f"This is not {self._encoding.upper()} text.", CHARSET_HINT) from None

    def error(self, message: str, hint: str | None = None) -> JobflowError:
        self._file.line = self.line
        return self._file.error(message, hint)
