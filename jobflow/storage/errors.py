"""Turn what the operating system or a server reports into a message for the user."""

import errno

from jobflow.errors import JobflowError

_HINTS = {
    errno.ENOENT: "Check the path, and that its folder exists.",
    errno.EACCES: "Check the permissions of the file and of its folder.",
    errno.EPERM: "Check the permissions of the file and of its folder.",
    errno.ENOSPC: "Free some space there.",
    errno.EDQUOT: "Free some space there, or have the quota raised.",
    errno.EROFS: "Choose a place that can be written to.",
    errno.EISDIR: "Name a file, not a folder.",
    errno.ENOTDIR: "A part of the path is a file, not a folder.",
}


class StorageError(JobflowError):
    """A file operation failed. `errno` is the operating system's code for the cause, if it has one."""

    errno: int | None = None
    # Set if the connection was lost during a rename or a deletion, which the server may have done.
    may_have_acted = False

    @property
    def is_lost_connection(self) -> bool:
        return isinstance(self, ConnectError) or isinstance(self.__cause__, ConnectionError | TimeoutError)


class ConnectError(StorageError):
    """No session with the server could be opened."""


def explain(action: str, error: OSError) -> StorageError:
    hint = _HINTS.get(error.errno or 0)
    if isinstance(error, TimeoutError):
        hint = 'Check the server and the network, or raise the connection\'s "timeout".'
    elif isinstance(error, ConnectionError):
        hint = 'Check the server and the network; "retry" repeats the step on a new connection.'
    explained = StorageError(f"Cannot {action}: {cause_of(error)}.", hint)
    explained.errno = error.errno
    return explained


def cause_of(error: BaseException) -> str:
    if isinstance(error, TimeoutError):
        return "the server did not answer in time"
    return str(getattr(error, "strerror", None) or error).rstrip(".") or "the connection was closed"
