"""Read the lines of FTP listings."""

import contextlib
import errno
import re
from datetime import UTC, datetime

from jobflow.storage.backend import FileInfo

_UNIX = re.compile(
    r"(?P<kind>[-dlbcps])\S{9,10}\s.*?\s(?P<size>\d+)\s+\S+\s+\d{1,2}\s+(?:\d{1,2}:\d\d|\d{4}) (?P<name>.+)"
)
_WINDOWS = re.compile(
    r"\d\d-\d\d-\d{2,4}\s+\d\d:\d\d(?:[AP]M)?\s+(?:(?P<kind><DIR>)|(?P<size>\d+))\s+(?P<name>.+)"
)


def parse_time(text: str) -> datetime | None:
    with contextlib.suppress(ValueError):
        return datetime.strptime(text[:14], "%Y%m%d%H%M%S").replace(tzinfo=UTC)
    return None


def parse_facts(line: str) -> tuple[FileInfo, bool]:
    """A line of MLSD or MLST, and whether it is about the listed folder itself or its parent."""
    text, _, name = line.partition(" ")
    facts = dict(fact.partition("=")[::2] for fact in text.lower().split(";"))
    kind = facts.get("type", "file")
    size = facts.get("size", "")
    mode = re.fullmatch(r"(?:0o)?([0-7]+)", facts.get("unix.mode", ""))
    info = FileInfo(
        name,
        int(size) if size.isdecimal() else 0,
        parse_time(facts.get("modify", "")),
        is_directory=kind in ("dir", "cdir", "pdir"),
        is_file=kind == "file",
        is_link="link" in kind,
        permissions=int(mode[1], 8) & 0o777 if mode else None,
    )
    return info, kind in ("cdir", "pdir")


def parse_list_line(line: str) -> FileInfo:
    """A line of LIST, less its time, which has neither seconds nor a zone."""
    found = _UNIX.fullmatch(line) or _WINDOWS.fullmatch(line)
    if not found:
        raise OSError(errno.EIO, f'the server\'s listing has an unknown form: "{line}"')
    kind = found["kind"] or "-"
    name = found["name"].partition(" -> ")[0] if kind == "l" else found["name"]
    return FileInfo(name, int(found["size"] or 0), None, kind in ("d", "<DIR>"), kind == "-", kind == "l")
