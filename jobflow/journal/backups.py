"""A consistent copy of the journal, made while others write."""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from jobflow.errors import JobflowError
from jobflow.journal.store import Database


def back_up(journal: Database, target: Path) -> None:
    """The copy gets its name only once it is whole and has passed SQLite's check."""
    if target.resolve().parent == journal.home.resolve():
        raise JobflowError(
            f"A backup cannot go in {journal.home}, beside the journal.", "Name another folder."
        )
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".jobflow-backup-", dir=target.parent) as folder:
            partial = Path(folder, "copy")
            _copy(journal, partial)
            partial.chmod(journal.path.stat().st_mode)
            os.replace(partial, target)
    except (OSError, sqlite3.Error) as error:
        cause = getattr(error, "strerror", error)
        raise JobflowError(f"Cannot back up {journal.path} to {target}: {cause}.") from error


def _copy(journal: Database, path: Path) -> None:
    with closing(sqlite3.connect(path)) as copy:
        # In one pass, which reads one snapshot. In several, each write would restart it.
        journal.connection.backup(copy)
        (verdict,) = copy.execute("PRAGMA quick_check(1)").fetchone()
    if verdict != "ok":
        raise sqlite3.DatabaseError(f"the {journal.noun} is damaged")
    with path.open("rb") as file:
        os.fsync(file.fileno())
