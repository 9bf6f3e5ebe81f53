"""Staged files, with their compression and character set."""

import codecs
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, TYPE_CHECKING, cast

from jobflow.api import Effects, JobflowError
from jobflow.storage import Staged

from .errors import BadSetting, BadValue
from .targets import Target

if TYPE_CHECKING:
    from zipfile import ZipFile

GZIP_LEVEL = 6


def find_charset(name: str) -> str:
    """Python's name for a character set."""
    try:
        "".encode(name)
    except (LookupError, ValueError):
        hint = 'Use a name such as "UTF-8", "windows-1252" or "ISO-8859-2".'
        raise BadSetting("charset", f'There is no character set "{name}".', hint) from None
    return codecs.lookup(name).name


class OutputFile:
    """What a format writes to."""

    def __init__(self, target: Target, staged: Staged, archive: "ZipFile | None", is_appended: bool) -> None:
        self.target = target
        self.is_appended = is_appended
        self._staged, self._archive = staged, archive
        self._packer: IO[bytes] | None = None

    @property
    def stream(self) -> IO[bytes]:
        if not self.target.packing:
            return self._staged.stream
        if self._packer is None:
            self._packer = self._zip_entry(self._archive) if self._archive else self._gzip_member()
        return self._packer

    def _zip_entry(self, archive: "ZipFile") -> IO[bytes]:
        from zipfile import ZIP_DEFLATED, ZipInfo

        info = ZipInfo(self.target.entry, time.localtime()[:6])
        info.compress_type, info.external_attr = ZIP_DEFLATED, 0o644 << 16
        return archive.open(info, "w", force_zip64=True)

    def _gzip_member(self) -> IO[bytes]:
        from gzip import GzipFile

        return cast(IO[bytes], GzipFile("", "wb", GZIP_LEVEL, self._staged.stream, mtime=0))

    def end_heading(self) -> None:
        """What was written so far belongs only at the top of a file, so an append leaves it out."""
        if self.is_appended:
            self.close()
            self._staged.heading = self._staged.stream.tell()

    def close(self) -> None:
        packer, self._packer = self._packer, None
        if packer:
            packer.close()


class TextOutput:
    def __init__(self, file: OutputFile, charset: str, errors: str = "strict") -> None:
        self.file = file
        self._charset = charset
        self._encoder = codecs.getincrementalencoder(charset)(errors)

    def start(self, heading: str = "") -> None:
        """Write what only the top of a file has, a byte order mark included."""
        self.write(heading)
        self.file.end_heading()

    def write(self, text: str | bytes) -> None:
        """Bytes are UTF-8."""
        if isinstance(text, bytes) and self._charset == "utf-8":
            self.file.stream.write(text)
            return
        try:
            self.file.stream.write(self._encoder.encode(text if isinstance(text, str) else text.decode()))
        except UnicodeEncodeError as error:
            raise BadValue.of_character(error, self._charset, 'Choose another "charset".') from None

    def write_lines(self, texts: Iterable[str | bytes], ending: str, *, ends_last: bool = True) -> bool:
        """Write texts that each end with `ending`. False if there were none."""
        owed = ending if self._lacks_ending(ending) else ""
        held_back = "" if ends_last else ending
        has_any = False
        for text in texts:
            self.write(owed)
            self.write(
                text.removesuffix(held_back)
                if isinstance(text, str)
                else text.removesuffix(held_back.encode())
            )
            owed, has_any = held_back, True
        return has_any

    def _lacks_ending(self, ending: str) -> bool:
        """Whether this is an append to text whose last line is not finished."""
        location = self.file.target.location
        old = location.stat() if self.file.is_appended and not self.file.target.packing else None
        mark = "".encode(self._charset)
        if not old or old.size <= len(mark) or not ending:
            return False
        last = ending[-1].encode(self._charset).removeprefix(mark)
        with location.open_read(max(old.size - len(last), 0)) as stream:
            return stream.read(len(last)) != last

    def old_start(self, size: int) -> str:
        """In an append, about `size` characters from the top of the file."""
        location = self.file.target.location
        if not (self.file.is_appended and (old := location.stat()) and old.size):
            return ""
        with location.open_read() as stream:
            if not self.file.target.packing:
                return stream.read(size * 4).decode(self._charset, "replace")
            from gzip import BadGzipFile, GzipFile

            try:
                return GzipFile(fileobj=stream).read(size * 4).decode(self._charset, "replace")
            except (BadGzipFile, EOFError):
                raise JobflowError(f"Cannot append to {location}: it is not a whole gzip file.") from None


class Outputs(ExitStack):
    """Opens a writer's files one after another. Entries of one zip file must follow each other."""

    def __init__(self, effects: Effects, *, append: bool, make_dirs: bool, are_many: bool) -> None:
        super().__init__()
        self._effects, self._append, self._make_dirs, self._are_many = effects, append, make_dirs, are_many
        self._current: tuple[Target, Staged, ZipFile | None] | None = None
        self._used: set[Target] = set()

    @contextmanager
    def open(self, target: Target) -> Iterator[OutputFile]:
        if target in self._used:
            hint = 'Put a character such as "-" between "#" and "$".'
            raise JobflowError(f"Two parts of the output would both be named {target}.", hint)
        self._used.add(target)
        if self._current is None or self._current[0].location != target.location:
            self.close()
            self._current = target, *self.enter_context(self._stage(target))
        file = OutputFile(target, *self._current[1:], self._append)
        with closing_quietly(file.close):
            yield file

    @contextmanager
    def _stage(self, target: Target) -> "Iterator[tuple[Staged, ZipFile | None]]":
        staged = self._effects.stage(target.location, append=self._append, make_dirs=self._make_dirs)
        if target.packing == "zip":
            from zipfile import ZipFile

            archive = ZipFile(staged.stream, "w")
            with closing_quietly(archive.close):
                yield staged, archive
        else:
            yield staged, None
        if self._are_many:
            staged.seal()


@contextmanager
def closing_quietly(close: Callable[[], object]) -> Iterator[None]:
    """Close after the block. If the block fails, that error is the one to report."""
    try:
        yield
    except BaseException:
        with suppress(Exception):
            close()
        raise
    close()
