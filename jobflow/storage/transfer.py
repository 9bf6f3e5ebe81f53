"""Copy and move single files between any two places, and keep several of them in flight."""

import errno
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol, TypeVar

from jobflow.storage.errors import ConnectError, StorageError
from jobflow.storage.location import Location
from jobflow.storage.streams import BLOCK_SIZE

T = TypeVar("T")

# Called with the bytes done and the total. It may raise to cancel.
Progress = Callable[[int, int], None]

IN_FLIGHT = 4
# More sessions pay off only for many files. OpenSSH starts refusing at 10 logins at once.
MANY, MANY_IN_FLIGHT = 100, 8
# Otherwise a server that stalls on every file would cost a timeout for each.
LOSSES_IN_A_ROW = 2


class Converter(Protocol):
    """Changes a stream block by block, as a cipher does."""

    def update(self, data: bytes, /) -> bytes: ...

    def finalize(self) -> bytes: ...


def copy_file(
    source: Location, target: Location, progress: Progress | None = None, converter: Converter | None = None
) -> int:
    """Copy one file and give its size. The target changes only if all of it arrives."""
    info = source.describe()
    if info.is_directory:
        raise source.error("read", errno.EISDIR)
    done = 0
    with source.open_read() as stream, target.open_write(permissions=info.permissions) as sink:
        while True:
            if progress:
                progress(done, max(done, info.size))
            if not (block := stream.read(BLOCK_SIZE)):
                break
            sink.write(converter.update(block) if converter else block)
            done += len(block)
        if done < info.size and done < (now := source.stat() or info).size:
            raise StorageError(f"Cannot copy {source}: only {done} of its {now.size} bytes arrived.")
        if converter:
            sink.write(converter.finalize())
    return done


def move_file(source: Location, target: Location, progress: Progress | None = None) -> None:
    """Move one file. Where a rename cannot do it, the source is deleted once the target is whole."""
    if same_file(source, target):
        raise StorageError(f"Cannot move {source} to {target}: they are the same file.")
    # A relative link would point elsewhere from its new folder, so its content is copied.
    if source.shares_server(target) and not source.describe().is_link:
        try:
            return source.rename(target)
        except StorageError as error:
            if not may_cross_file_systems(source, error):
                raise
    source.listed = None
    source.listed = before = source.describe()
    copied = copy_file(source, target, progress)
    after = source.stat()
    if after and (after.size, after.modified) != (copied, before.modified):
        raise StorageError(
            f"{source} changed while it was being moved to {target}, so it was not deleted.",
            "Move it again when its writer has finished.",
        )
    return source.unlink(missing_ok=True)


def may_cross_file_systems(source: Location, refusal: StorageError) -> bool:
    """Whether copying could succeed where this rename failed. Servers give no code for that cause."""
    return refusal.errno == errno.EXDEV or (
        not source.is_local and refusal.errno in (errno.EIO, errno.ENOTSUP)
    )


def same_file(one: Location, other: Location) -> bool:
    """Whether both name one existing file or folder, even through links or two routes to one disk."""
    theirs = other.stat()
    if theirs is None:
        return False
    ours = one.describe()
    if ours.is_directory != theirs.is_directory or (ours.is_file and ours.size != theirs.size):
        return False
    if one.local_path and other.local_path:
        return one.local_path.exists() and other.local_path.exists() and one.local_path.samefile(other.path)
    one, other = one.resolve(), other.resolve()
    if one == other:
        return True
    if one.name.casefold() != other.name.casefold():
        return False
    # Two host names or protocols can lead to one folder. A file put in one then shows in the other.
    if one.is_local:
        one, other = other, one
    probe = other.temporary_sibling()
    try:
        probe.open_in_place().close()
    except StorageError as error:
        if error.is_lost_connection:
            raise
        return False
    try:
        shared = (one.parent / probe.name).stat() is not None
    finally:
        probe.unlink(missing_ok=True)
    return shared and (one.name == other.name or not _lists_both(one, other))


def _lists_both(one: Location, other: Location) -> bool:
    return {one.name, other.name} <= {child.name for child in one.parent.children()}


def in_flight(items: Sequence[T], work: Callable[[T], object]) -> list[StorageError | None]:
    """Do `work` on every item, several at once, and give each one's failure or None.

    Any other exception, such as a cancellation, stops all of it and is raised here.
    """
    outcomes: dict[int, StorageError | None] = {}
    fatal: list[BaseException] = []

    def drain(indexes: Iterable[int]) -> StorageError | None:
        """Gives the reason, if it gives up."""
        losses = 0
        for index in indexes:
            try:
                if fatal:
                    break
                work(items[index])
                outcomes[index], losses = None, 0
            except StorageError as error:
                if isinstance(error, ConnectError) and not error.may_have_acted:
                    return error
                outcomes[index] = error
                losses = losses + 1 if error.is_lost_connection else 0
                if losses == LOSSES_IN_A_ROW:
                    return ConnectError(f"It was not tried, after this: {error.message}", error.hint)
            except BaseException as error:
                fatal.append(error)
        return None

    shared = iter(range(len(items)))
    width = MANY_IN_FLIGHT if len(items) >= MANY else min(IN_FLIGHT, len(items))
    threads = [threading.Thread(target=drain, args=(shared,)) for _ in range(width - 1)]
    for thread in threads:
        thread.start()
    refusal = drain(shared)
    for thread in threads:
        thread.join()
    if threads:
        # A server that limits sessions turns some threads away; what they left is done alone.
        refusal = drain([index for index in range(len(items)) if index not in outcomes])
    if fatal:
        raise fatal[0]
    return [outcomes.get(index, refusal) for index in range(len(items))]
