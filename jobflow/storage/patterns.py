"""Wildcards: "*" and "?" match within one path segment, and everything else is literal."""

import errno
import re
from collections.abc import Callable

from jobflow.storage.errors import StorageError
from jobflow.storage.location import Location


def has_wildcard(text: str) -> bool:
    return "*" in text or "?" in text


def matches(segment: str, name: str) -> bool:
    return bool(_compile(segment, str).fullmatch(name))


def find_matches(base: Location, pattern: str, decode: Callable[[str], str]) -> list[Location]:
    """What matches the relative `pattern` below `base`, sorted by name at each level."""
    segments = [segment for segment in pattern.split("/") if segment not in ("", ".")]
    found = [base]
    for depth, segment in enumerate(segments, 1):
        if has_wildcard(segment):
            fits = _compile(segment, decode).fullmatch
            found = [child for folder in found for child in _children(folder) if fits(child.name)]
        else:
            found = [folder / decode(segment) for folder in found]
            for location in found:
                location.listed = location.stat()
        only_folders = depth < len(segments) or pattern.endswith("/")
        found = [each for each in found if each.listed and (each.listed.is_directory or not only_folders)]
    return found


def _children(folder: Location) -> list[Location]:
    try:
        return folder.children()
    except StorageError as error:
        if error.errno in (errno.ENOENT, errno.ENOTDIR):
            return []
        raise


def _compile(segment: str, decode: Callable[[str], str]) -> re.Pattern[str]:
    first, *rest = (
        ".".join(re.escape(decode(text)) for text in run.split("?")) for run in segment.split("*")
    )
    # Atomic groups keep many stars from backtracking.
    middle = "".join(f"(?>.*?{run})" for run in rest[:-1])
    return re.compile(f"{first}{middle}.*{rest[-1]}" if rest else first, re.DOTALL)
