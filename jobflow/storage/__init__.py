"""Files by URL, local or remote, behind one blocking and thread-safe interface."""

from jobflow.storage.backend import FileInfo
from jobflow.storage.errors import ConnectError, StorageError
from jobflow.storage.files import Files
from jobflow.storage.location import Location
from jobflow.storage.staging import Pending, Staged
from jobflow.storage.transfer import (
    Progress,
    copy_file,
    in_flight,
    may_cross_file_systems,
    move_file,
    same_file,
)

__all__ = [
    "ConnectError",
    "FileInfo",
    "Files",
    "Location",
    "Pending",
    "Progress",
    "Staged",
    "StorageError",
    "copy_file",
    "in_flight",
    "may_cross_file_systems",
    "move_file",
    "same_file",
]
