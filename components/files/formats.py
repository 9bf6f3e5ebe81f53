"""The kinds of archive, and how each is written."""

import contextlib
import gzip
import io
import stat
import tarfile
import tempfile
import zipfile
from collections.abc import Callable
from datetime import UTC, datetime, tzinfo
from typing import IO, Any, Literal

from jobflow.storage import Location, StorageError

Format = Literal["gzip", "zip", "tar", "tar.gz"]
# Called with the number of bytes just handled. It may raise to stop the work.
Advance = Callable[[int], None]

BLOCK_SIZE = 1 << 20
# Longer ones first. A format's first suffix is the one that new files get.
_SUFFIXES: dict[str, Format] = {
    ".tar.gz": "tar.gz",
    ".tgz": "tar.gz",
    ".gz": "gzip",
    ".gzip": "gzip",
    ".zip": "zip",
    ".tar": "tar",
}
_SIGNATURES = {
    "gzip": (0, b"\x1f\x8b"),
    "tar.gz": (0, b"\x1f\x8b"),
    "zip": (0, b"PK"),
    "tar": (257, b"ustar"),
}
_ZIP_YEARS = range(1980, 2108)
_LEVEL = 6  # As the gzip command does. Python's 9 is several times slower and gains little.


def format_of(name: str) -> Format | None:
    return next((kind for suffix, kind in _SUFFIXES.items() if name.lower().endswith(suffix)), None)


def suffix_of(kind: Format) -> str:
    return next(suffix for suffix, each in _SUFFIXES.items() if each == kind)


def is_named_as(name: str, kind: Format) -> bool:
    return format_of(name) == kind or (kind, format_of(name)) == ("gzip", "tar.gz")


def starts_as(file: Location, kind: Format) -> bool:
    offset, signature = _SIGNATURES[kind]
    with file.open_read() as stream:
        return stream.read(offset + len(signature))[offset:] == signature


def gunzipped_name(name: str) -> str:
    stem, _, suffix = name.rpartition(".")
    if not (stem.strip(".") and is_named_as(name, "gzip")):
        return name
    return f"{stem}.tar" if suffix.lower() == "tgz" else stem


def pour(stream: IO[bytes] | io.BufferedIOBase, write: Callable[[bytes], object], advance: Advance) -> int:
    size = 0
    while block := stream.read(BLOCK_SIZE):
        advance(len(block))
        write(block)
        size += len(block)
    return size


def pack(
    kind: Format, members: dict[str, Location], target: Location, zone: tzinfo, advance: Advance
) -> None:
    """Write one archive of files and folders, which `members` has by their names inside it."""
    modes = [each.describe().permissions for each in members.values() if each.describe().is_file]
    is_private = any(mode is not None and not mode & 0o077 for mode in modes)
    with (
        target.open_write(permissions=0o600 if is_private else None) as sink,
        contextlib.ExitStack() as stack,
    ):
        out: Any = sink
        if kind in ("gzip", "tar.gz"):
            out = stack.enter_context(gzip.GzipFile("", "wb", _LEVEL, sink, mtime=0))
        if kind == "zip":
            out = stack.enter_context(zipfile.ZipFile(sink, "w"))
        for name, member in members.items():
            if kind == "gzip":
                _copy(member, out, advance)
            elif kind == "zip":
                with _zip_entry(out, name, member, zone) as entry:
                    _copy(member, entry, advance)
            else:
                _add_to_tar(out, name, member, advance)
        if kind in ("tar", "tar.gz"):
            out.write(bytes(tarfile.RECORDSIZE))


def _copy(member: Location, out: IO[bytes], advance: Advance) -> None:
    if member.describe().is_file:
        with member.open_read() as stream:
            size, expected = pour(stream, out.write, advance), member.describe().size
            # A web server need not say how large a file is.
            if expected and size != expected:
                raise StorageError(
                    f"Cannot compress {member}: it changed while it was read, or not all of it arrived.",
                    "Try again when its writer has finished.",
                )


def _mode(member: Location) -> int:
    info = member.describe()
    return info.permissions or (0o755 if info.is_directory else 0o644)


def _zip_entry(archive: zipfile.ZipFile, name: str, member: Location, zone: tzinfo) -> IO[bytes]:
    info = member.describe()
    if name != name.encode(errors="replace").decode():
        raise StorageError(f"Cannot compress {member}: its name is not UTF-8.", "Rename it, or use tar.")
    entry = zipfile.ZipInfo(f"{name}/" if info.is_directory else name)
    if info.modified and (moment := info.modified.astimezone(zone)).year in _ZIP_YEARS:
        entry.date_time = moment.timetuple()[:6]
    entry.external_attr = (_mode(member) | (stat.S_IFDIR if info.is_directory else stat.S_IFREG)) << 16
    if info.is_file:
        entry.compress_type, entry.file_size = zipfile.ZIP_DEFLATED, info.size
    return archive.open(entry, "w")


def _add_to_tar(out: IO[bytes], name: str, member: Location, advance: Advance) -> None:
    """TarFile.addfile would pull the content itself, without progress or a check that it is all there."""
    info, entry = member.describe(), tarfile.TarInfo(name)
    entry.type, entry.size = (tarfile.DIRTYPE, 0) if info.is_directory else (tarfile.REGTYPE, info.size)
    entry.mode, entry.mtime = _mode(member), int((info.modified or datetime.now(UTC)).timestamp())
    if entry.size or info.is_directory:
        out.write(entry.tobuf())
        _copy(member, out, advance)
    else:
        # The size comes first, and only reading tells an empty file from one of unknown size.
        with tempfile.SpooledTemporaryFile(BLOCK_SIZE) as held:
            _copy(member, held, advance)
            entry.size = held.tell()
            held.seek(0)
            out.write(entry.tobuf())
            pour(held, out.write, lambda _: advance(0))
    out.write(bytes(-entry.size % tarfile.BLOCKSIZE))
