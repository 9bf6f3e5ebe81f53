"""Read archives that nobody vouches for."""

import contextlib
import gzip
import lzma
import os
import re
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Any, NamedTuple

from jobflow.storage import Location, StorageError
from jobflow.storage.spool import spool_for
from jobflow.storage.strict_archives import StrictHeader, open_zip

from .formats import Advance, Format, pour

MAX_NAME_PARTS = 200
_WINDOWS, _UNIX, _UTF8 = 0, 3, 0x800
_DAMAGE = (EOFError, OSError, ValueError, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, zlib.error)
_OUTSIDE = re.compile(r"^([A-Za-z]:)?[/\\]|(^|[/\\])\.\.($|[/\\])")


class Entry(NamedTuple):
    parts: tuple[str, ...]
    # None for a folder.
    open: Callable[[], Any] | None
    permissions: int | None


def _name_in_zip(entry: zipfile.ZipInfo) -> str:
    if entry.create_system == _WINDOWS:  # Some programs there separate folders with backslashes.
        return entry.filename.replace("\\", "/")
    if entry.create_system == _UNIX and not entry.flag_bits & _UTF8 and entry.filename == entry.orig_filename:
        # macOS and the zip command store a name's own bytes, which zipfile takes for code page 437.
        return os.fsdecode(entry.filename.encode("cp437"))
    return entry.filename


class Archive:
    """One source. Every reading of it is held to the limits, by the bytes that really come out."""

    def __init__(
        self, source: Location, kind: Format, max_size: int, max_entries: int, advance: Advance
    ) -> None:
        self._source, self._kind = source, kind
        self._max_size, self._max_entries = max_size, max_entries
        self._advance = advance
        self._size = 0

    def gunzip(self, target: Location) -> None:
        with (
            self._explaining(),
            self._source.open_read() as packed,
            target.open_write(permissions=self._source.describe().permissions) as sink,
        ):
            self.pour(gzip.GzipFile(fileobj=packed), sink.write)
            if not packed.tell():
                raise EOFError("it is empty")

    @contextlib.contextmanager
    def opened(self) -> Iterator[IO[bytes]]:
        """The archive as a local file, since it is read twice: to check all of it, and to unpack it."""
        with contextlib.ExitStack() as stack:
            file: IO[bytes] = stack.enter_context(self._source.open_read())
            if not self._source.is_local:
                spool = stack.enter_context(spool_for(self._source))
                with file:
                    pour(file, spool.write, self._advance)
                spool.flush()
                file = spool
            with self._explaining():
                yield file

    def survey(self, file: IO[bytes]) -> dict[tuple[str, ...], bool]:
        """Check everything. Gives whether each path is a file, with folders before what they hold."""
        found: dict[tuple[str, ...], bool] = {}
        for count, entry in enumerate(self.entries(file), 1):
            self._advance(0)
            for depth in range(1, len(entry.parts) + 1):
                is_file = bool(entry.open) and depth == len(entry.parts)
                if (path := entry.parts[:depth]) in found and (is_file or found[path]):
                    raise self.refusal(f'it holds "{"/".join(path)}" twice')
                found[path] = is_file
            if max(count, len(found)) > self._max_entries:
                raise self.refusal(f"it has more than {self._max_entries} entries", 'Raise "maxEntries".')
            if entry.open:
                self.pour(entry.open(), len)
        return found

    def entries(self, file: IO[bytes]) -> Iterator[Entry]:
        file.seek(0)
        self._size = 0
        return self._zip_entries(file) if self._kind == "zip" else self._tar_entries(file)

    def pour(self, stream: Any, write: Callable[[bytes], object]) -> None:
        with stream:
            pour(stream, write, self._count)

    def refusal(self, reason: str, hint: str | None = None) -> StorageError:
        return StorageError(f"Cannot extract {self._source}: {reason}.", hint)

    def _count(self, size: int) -> None:
        self._size += size
        self._expect(0)
        self._advance(size)

    def _expect(self, more: int) -> None:
        if self._size + more > self._max_size:
            raise self.refusal(f"it unpacks to more than {self._max_size:,} bytes", 'Raise "maxSize".')

    def _zip_entries(self, file: IO[bytes]) -> Iterator[Entry]:
        with open_zip(file) as archive:
            self._expect(sum(each.file_size for each in archive.infolist()))
            for each in archive.infolist():
                if each.flag_bits & 1:
                    raise self.refusal("it is protected by a password", "Ask for OpenPGP encryption instead.")
                name, mode = _name_in_zip(each), each.external_attr >> 16
                # The zip command marks what it read from a pipe as one, but stores the content.
                is_plain = stat.S_IFMT(mode) in (0, stat.S_IFREG, stat.S_IFDIR, stat.S_IFIFO)
                yield self._entry(
                    name, is_plain, None if name.endswith("/") else partial(archive.open, each), mode
                )

    def _tar_entries(self, file: IO[bytes]) -> Iterator[Entry]:
        stream: Any = gzip.GzipFile(fileobj=file, mode="rb") if self._kind == "tar.gz" else file
        with tarfile.TarFile(fileobj=stream, tarinfo=StrictHeader) as archive:
            for each in archive:
                self._expect(each.size)
                opener = None if each.isdir() else partial(archive.extractfile, each)
                yield self._entry(each.name, each.isreg() or each.isdir(), opener, each.mode)
        # Gzip's checksum comes after the padding.
        self._size -= tarfile.RECORDSIZE
        pour(stream, self._check_padding, self._count)

    def _check_padding(self, block: bytes) -> None:
        if block.strip(b"\0"):
            raise tarfile.ReadError("there is data after its end")

    def _entry(self, name: str, is_plain: bool, opener: Callable[[], Any] | None, mode: int) -> Entry:
        parts = tuple(part for part in name.split("/") if part not in ("", "."))
        if _OUTSIDE.search(name):
            raise self.refusal(f"its entry {name!r} would land outside the target")
        if not is_plain:
            raise self.refusal(f"its entry {name!r} is a link or a device")
        if "\0" in name or len(parts) > MAX_NAME_PARTS or (opener and not parts):
            raise self.refusal(f"its entry {name[:200]!r} has no usable name")
        return Entry(parts, opener, mode & 0o777 or None)

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except NotImplementedError as error:
            raise self.refusal(str(error).lower(), "Ask for a zip file that uses deflate.") from error
        except _DAMAGE as error:
            raise self.refusal(
                f"it is cut short, damaged or not {self._kind} ({error or 'it ends early'})",
                "Check that all of the file has arrived, or ask for it again.",
            ) from error
