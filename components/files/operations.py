"""Find, list, delete and create files."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from jobflow.api import JobflowError
from jobflow.storage import Files, Location, StorageError


class Outcome(NamedTuple):
    """What became of one matched file or folder."""

    source: Location
    error: StorageError | None = None
    result: Location | None = None
    skipped: bool = False
    # How many files it counts as: those in an archive, or else one.
    files: int = 1
    # An earlier attempt of the step moved or deleted it.
    done_earlier: bool = False


def as_list(urls: str | list[str]) -> list[str]:
    return [urls] if isinstance(urls, str) else urls


def find(files: Files, urls: str | list[str], connection: str | None, allow_empty: bool) -> list[Location]:
    """What the URLs match, in their order, each place once."""
    found: list[Location] = []
    for url in as_list(urls):
        matches = files.expand(url, connection)
        if not matches and not allow_empty:
            raise JobflowError(
                f"No file matches {files.locate(url, connection)}.",
                'Check the pattern, or set "allowEmpty" if that is expected.',
            )
        found += matches
    if not found and not allow_empty:
        raise JobflowError("The list of URLs is empty.", 'Set "allowEmpty" if that is expected.')
    return list(dict.fromkeys(found))


def list_entries(location: Location, contents: bool, recursive: bool) -> Iterator[Location]:
    location.listed = location.describe()
    if not (contents and location.listed.is_directory):
        yield location
    else:
        yield from location.walk() if recursive else location.children()


def delete(location: Location, recursive: bool, project: Location) -> None:
    location.listed = info = location.describe()
    if info.is_directory and not info.is_link:
        if not recursive:
            raise StorageError(f"Cannot delete {location}: it is a folder.", 'Set "recursive" to delete it.')
        if holds_too_much(location, project):
            raise StorageError(
                f"Refusing to delete {location}: it is a top folder or holds the project.",
                "Name what to delete inside it.",
            )
    location.delete(recursive)


def holds_too_much(folder: Location, project: Location) -> bool:
    """An empty parameter in "${FOLDER}/" must not cost everything."""
    return folder.parent == folder or folder.path == "/~" or contains(folder, project)


def create(location: Location, directory: bool, make_parents: bool, modified: datetime | None) -> None:
    directory = directory or location.trailing_slash
    old = location.stat()
    if old and old.is_directory and not directory:
        raise StorageError(f"Cannot create the file {location}: a folder has that name.")
    if make_parents and not old:
        location.parent.mkdir(parents=True)
    if directory:
        location.mkdir()
    if modified or not directory:
        location.touch(modified)
    elif old:
        _touch_folder(location)


def _touch_folder(folder: Location) -> None:
    try:
        folder.touch()
    except StorageError:
        if not folder.stat():  # Many servers cannot date a folder; that it exists is what was asked.
            raise


def contains(folder: Location, other: Location) -> bool:
    """Whether `other` is the folder or lies below it."""
    if not folder.shares_server(other):
        return False
    pairs = ((folder, other), (folder.resolve(), other.resolve()))
    return any(f"{inner.path}/".startswith(f"{outer.path.rstrip('/')}/") for outer, inner in pairs)
