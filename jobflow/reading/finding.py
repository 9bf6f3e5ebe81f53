"""The files that a reader's URLs stand for, unpacked."""

import io
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

from jobflow.errors import JobflowError
from jobflow.reading.settings import ReaderSettings
from jobflow.storage import Files, patterns
from jobflow.storage.archives import Url, packing_of, unwrap

_TAR = re.compile(r"(?:tar|tgz):\((?:gzip:\((?P<packed>.+?)\)|(?P<file>.+?))\)(?:[!#]/?(?P<entry>.+))?")


class Opened(NamedTuple):
    """`path` is set if the stream holds just what that local file does.

    `given` has values for the fields that the content lacks.
    """

    name: str
    stream: IO[bytes]
    path: Path | None = None
    given: Mapping[str, Any] = {}


def open_files(
    files: Files, urls: Iterable[str], settings: ReaderSettings
) -> AbstractContextManager[Iterator[Opened]]:
    """Each file is open until the next is taken."""
    return closing(each for url in urls for each in _open_url(files, url, settings))


def _open_url(files: Files, text: str, settings: ReaderSettings) -> Iterator[Opened]:
    tar = _TAR.fullmatch(text)
    url = Url(tar["packed"] or tar["file"], "tar", tar["entry"] or "") if tar else unwrap(text)
    locations = files.expand(url.file, settings.connection)
    locations = [each for each in locations if not (each.listed and each.listed.is_directory)]
    if not locations and not settings.allow_empty:
        pattern = files.locate(url.file, settings.connection)
        raise JobflowError(f"No file matches {pattern}.", 'Set "allowEmpty" if that may happen.')
    for location in locations:
        path, packing = location.local_path, settings.unpack and (url.packing or packing_of(location.name))
        name = str(location).removeprefix(os.path.join(files.root, ""))
        with location.open_read() as stream:
            if packing == "zip":
                yield from _entries(Opened(name, stream, path), url.entry, settings.allow_empty)
            elif packing == "tar":
                yield from _members(Opened(name, stream), url.entry, settings.allow_empty)
            elif packing:
                yield from _gunzipped(name, stream)
            else:
                yield Opened(name, stream, path)


def _gunzipped(name: str, stream: IO[bytes]) -> Iterator[Opened]:
    import gzip

    if not cast(io.BufferedReader, stream).peek(1):
        raise JobflowError(f"{name} is empty, which no whole gzip file is.", "Fetch it again.")
    with gzip.GzipFile(fileobj=stream) as unpacked:
        yield Opened(name, cast(IO[bytes], unpacked))


def _entries(file: Opened, pattern: str, allow_empty: bool) -> Iterator[Opened]:
    import zipfile

    from jobflow.storage.strict_archives import open_zip

    try:
        with on_disk(file) as path, path.open("rb") as packed, open_zip(packed) as archive:
            entries = [each for each in archive.infolist() if _is_wanted(each.filename, pattern)]
            if not entries and not allow_empty:
                hint = f"It holds: {', '.join(archive.namelist()[:10]) or 'nothing'}."
                raise JobflowError(f"No file in {file.name} matches {pattern or '*'}.", hint)
            for entry in sorted(entries, key=lambda each: each.filename):
                with archive.open(entry) as stream:
                    yield Opened(f"{file.name}!{entry.filename}", stream)
    except (zipfile.BadZipFile, RuntimeError, OSError, ValueError) as error:
        raise _not_unpacked(file, error) from error


def _not_unpacked(file: Opened, error: Exception) -> JobflowError:
    return JobflowError(f"{file.name} cannot be unpacked: {str(error)[:150].rstrip('.')}.")


def _members(file: Opened, pattern: str, allow_empty: bool) -> Iterator[Opened]:
    """In the archive's order, as it is read only once."""
    import gzip
    import tarfile
    import zlib

    from jobflow.storage.strict_archives import StrictHeader

    # tarfile's own unpacking does not look at gzip's checksum.
    is_gzip = cast(io.BufferedReader, file.stream).peek(2).startswith(b"\x1f\x8b")
    stream = cast(IO[bytes], gzip.GzipFile(fileobj=file.stream)) if is_gzip else file.stream
    try:
        with tarfile.open(fileobj=stream, mode="r|*", tarinfo=StrictHeader) as archive:
            for member in archive:
                if member.isfile() and _is_wanted(member.name.removeprefix("./"), pattern):
                    allow_empty = True
                    yield Opened(f"{file.name}!{member.name}", cast(IO[bytes], archive.extractfile(member)))
        while stream.read(1 << 20):
            pass
    except (tarfile.TarError, gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise _not_unpacked(file, error) from error
    if not allow_empty:
        raise JobflowError(f"No file in {file.name} matches {pattern or '*'}.")


def _is_wanted(name: str, pattern: str) -> bool:
    """A pattern without a folder matches in any. What macOS adds to an archive is no data."""
    if name.endswith(("/", ".DS_Store")) or name.startswith("__MACOSX/"):
        return False
    if name == pattern:
        return True
    wanted = (pattern or "*").split("/")
    parts = name.split("/")[-1:] if len(wanted) == 1 and patterns.has_wildcard(wanted[0]) else name.split("/")
    return len(parts) == len(wanted) and all(map(patterns.matches, wanted, parts))


@contextmanager
def on_disk(file: Opened) -> Iterator[Path]:
    if file.path:
        yield file.path
        return
    import tempfile

    from jobflow.storage.spool import stream_on

    with tempfile.NamedTemporaryFile(suffix=Path(file.name).suffix[:10]) as copy:
        with stream_on(copy, file.name) as stream:
            shutil.copyfileobj(file.stream, stream, 1 << 20)
        yield Path(copy.name)
