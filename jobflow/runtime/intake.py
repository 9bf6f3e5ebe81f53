"""The file that a run is working on, for the audit, the ledger and the error policy."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Literal
from urllib.parse import unquote, urlsplit

from jobflow.journal import audit

if TYPE_CHECKING:
    from jobflow.runtime.run import Run
    from jobflow.storage import Location

Policy = Literal["die", "skip", "ignore"]

# What compression and encryption add to a name.
WRAPPINGS = (".gz", ".zip", ".bz2", ".xz", ".pgp", ".gpg", ".asc", ".enc")
_WRAPPED = re.compile(rf"(?<=.)(?:{'|'.join(map(re.escape, WRAPPINGS))})+\Z", re.IGNORECASE)
_BLOCK_BYTES = 1 << 20
# Content that unpacks to more than this is hashed as it is, so that a bomb cannot stall the intake.
MAX_EXPANSION = 2000


def canonical_name(name: str) -> str:
    """`a.csv.gz` and `a.csv` are one file."""
    return _WRAPPED.sub("", name)


def file_ids(run: "Run", canonical_names: Sequence[str], source: str = "") -> list[int]:
    scope = run.session.project.scope
    return run.session.journal.call(audit.identify, scope, source, canonical_names, _test_for(run, source))


def _test_for(run: "Run", source: str) -> Callable[[str], bool]:
    project = run.session.project
    return partial(_is_in, source, f"{project.root}/", f"{project.home}/")


def _is_in(source: str, root: str, home: str, path: str) -> bool:
    """Whether a file's recorded path or URL may have been in a source's folder."""
    if "://" in path:
        theirs, ours = (urlsplit(each) for each in (path, source))
        places = [(each.username, each.hostname, each.port) for each in (theirs, ours)]
        return places[0] == places[1] and unquote(theirs.path).rpartition("/")[0] == ours.path
    folder = os.path.dirname(path)
    if path.startswith(root) or os.path.isabs(source):
        return path.startswith(home) or folder == os.path.normpath(os.path.join(root, source))
    return folder.endswith(f"/{source}")  # The project has moved.


def _blocks(stream: IO[bytes] | Any) -> Iterator[bytes]:
    while block := stream.read(_BLOCK_BYTES):
        yield block


def _unpacked(name: str, stream: IO[bytes]) -> Iterator[bytes]:
    if name.lower().endswith(".gz"):
        import gzip

        yield from _blocks(gzip.GzipFile(fileobj=stream))
        return
    import shutil
    import tempfile
    import zipfile

    with tempfile.TemporaryFile() as seekable:
        shutil.copyfileobj(stream, seekable)
        archive = zipfile.ZipFile(seekable)
        for member in sorted(archive.namelist()):
            yield from _blocks(archive.open(member))


def content_hash(file: "Location", check_cancelled: Callable[[], None]) -> str:
    """SHA-256 of what a gzip or zip file holds, or of any other file as it is."""
    if file.name.lower().endswith((".gz", ".zip")):
        import zipfile
        import zlib

        allowed, hash = file.describe().size * MAX_EXPANSION, sha256()
        try:
            with file.open_read() as stream:
                for block in _unpacked(file.name, stream):
                    check_cancelled()
                    hash.update(block)
                    if (allowed := allowed - len(block)) < 0:
                        raise EOFError
            return hash.hexdigest()
        except (OSError, EOFError, zlib.error, zipfile.BadZipFile, RuntimeError):
            pass  # Whoever reads it will say what is wrong with it.
    hash = sha256()
    with file.open_read() as stream:
        for block in _blocks(stream):
            check_cancelled()
            hash.update(block)
    return hash.hexdigest()


class IntakeFile:
    """Shared by a child run of ProcessFiles and by all runs below it."""

    def __init__(
        self,
        id: int,
        name: str,
        canonical_name: str,
        content_hash: str,
        policy: Policy = "die",
        connections: Callable[[], Mapping[str, Any]] = dict,
        source: str = "",
        is_source_named: bool = False,
    ) -> None:
        self.id = id
        self.name = name
        self.canonical_name = canonical_name
        self.content_hash = content_hash
        # Its folder, or else the name that the job gave its sender.
        self.source = source
        self.is_source_named = is_source_named
        self.policy = policy
        # Those of the job that found it, without which a remote file's URL may not open.
        self.connections = connections
        # The `onError` of the step that failed the child, if it has one of its own.
        self.overriding_policy: Policy | None = None
        self.ignored_failures: list[str] = []
        # Set once a database has failed in a way that no file is to blame for.
        self.has_met_outage = False
        # For each load of the file, the run that did it.
        self.loads: dict[object, object] = {}
        # The child's RUN_DIR, if that holds the file and so must stay until the file has been put away.
        self.scratch: Path | None = None
        # Takes a folder's URL and a name, and raises if writing there would cost another incoming file.
        self.before_write: Callable[[str, str], None] = lambda *_: None
        self.before_load: Callable[[], None] = lambda: None

    @property
    def full_name(self) -> str:
        return audit.full_name(self.source, self.canonical_name)

    def was_loaded_as(self, run: "Run", shared_id: int, second: float) -> bool | None:
        """Whether the load in that second, under an id that namesakes shared, came from this file's source.

        None if the history no longer has that load, or if the job then also loaded another source's with
        other parameters, perhaps into another table.
        """
        loads, is_ours = run.session.journal.call(audit.loads, shared_id), _test_for(run, self.source)
        loads = [each for each in loads if each.start - 1 < second <= each.end]
        for place, load in enumerate(loads):
            if is_ours(load.path):
                since = {each.parameters for each in loads[:place] if each.job == load.job}
                return None if since and load.parameters not in since else not since
        return False if loads else None

    def later_run(self, run: "Run") -> int | None:
        """A newer run that has processed the file since `run` last had it."""
        return run.session.journal.call(audit.later_run, self.id, run.id, run.root_id)

    def can_wait(self, run: "Run", child_id: int) -> bool:
        """Whether its child run failed through no fault of the file's, and a new run can take it."""
        journal = run.session.journal
        return self.has_met_outage and journal.call(audit.can_wait, self.id, self.name, child_id)

    def __getstate__(self) -> dict[str, Any]:
        """The hooks stay with the coordinator, and a worker calls them there."""
        return {name: value for name, value in vars(self).items() if not name.startswith("before_")}

    def take_over(self, other: "IntakeFile") -> None:
        """Take what a worker's copy has learnt."""
        self.overriding_policy = other.overriding_policy or self.overriding_policy
        self.ignored_failures += [
            each for each in other.ignored_failures if each not in self.ignored_failures
        ]
        self.loads |= other.loads
        self.has_met_outage |= other.has_met_outage
