import os
from collections.abc import Iterator

from pydantic import Field

from jobflow.api import Record, Row, Step
from jobflow.storage import Location

from .base import FILE_RESULT, FileAction, FileSettings
from .operations import find, list_entries

_ACCESS = {"canRead": os.R_OK, "canWrite": os.W_OK, "canExecute": os.X_OK}


class ListFiles(FileAction):
    """Send a token for each file and folder, sorted by name. A wildcard that matches nothing sends none."""

    class Settings(FileSettings):
        recursive: bool = Field(False, description="List subfolders too, each before what it holds.")
        list_directory_contents: bool = Field(True, description="With false, describe a folder itself.")

    result = (
        Record.of(URL="string", name="string", size="long", lastModified="date")
        + Record.of(**dict.fromkeys([*_ACCESS, "isDirectory", "isFile", "isHidden"], "boolean"))
        + FILE_RESULT
    )
    repeatable = True

    def work(self, step: Step[Settings]) -> Iterator[Row]:
        settings = step.settings
        for match in find(step.files, settings.file_url, settings.connection, allow_empty=True):
            for entry in list_entries(match, settings.list_directory_contents, settings.recursive):
                step.check_cancelled()
                yield describe_entry(entry)


def describe_entry(entry: Location) -> Row:
    info = entry.describe()
    return {
        "result": True,
        "URL": entry.url,
        "path": entry.path,
        "name": entry.name,
        "size": info.size,
        "lastModified": info.modified,
        "isDirectory": info.is_directory,
        "isFile": info.is_file,
        "isHidden": entry.name.startswith("."),
        **{name: _may(entry, access) for name, access in _ACCESS.items()},
    }


def _may(entry: Location, access: int) -> bool | None:
    """A server does not say who we are to a file, so there the owner's bits stand in."""
    if entry.is_local:
        return os.access(entry.path, access)
    permissions = entry.describe().permissions
    return None if permissions is None else bool(permissions >> 6 & access)
