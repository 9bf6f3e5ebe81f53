import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from jobflow.journal.schema import MIGRATIONS
from jobflow.journal.store import Journal, JournalError
from tests.history.jobs import script, start_waiting


def test_a_backup_of_a_live_journal_restores_and_resumes(project, ask):
    engine = start_waiting(project)
    assert "To restore" in ask("backup", "saved/copy.sqlite")
    assert [path.name for path in (project / "saved").iterdir()] == ["copy.sqlite"]
    assert "--overwrite" in ask("backup", "saved/copy.sqlite", code=2)
    assert "beside the journal" in ask("backup", ".jobflow/journal.sqlite", "--overwrite", code=2)
    engine.terminate()
    engine.wait()
    for path in (project / ".jobflow").glob("journal.sqlite*"):
        path.unlink()
    shutil.copy(project / "saved/copy.sqlite", project / ".jobflow/journal.sqlite")
    assert ask("runs", "--query", "[].status") == ["DEAD"]
    assert project.journal("PRAGMA journal_mode") == [("wal",)]
    assert project.resume(in_doubt="skip").ok


def test_a_damaged_journal(project, ask):
    project.succeed(project.job({"a": script("true")}))
    whole = (project / ".jobflow/journal.sqlite").read_bytes()
    project.write("copy", "the last good backup")
    for damaged in (b"not a database" * 100, whole[:12288] + b"\xff" * (len(whole) - 12288)):
        project.write(".jobflow/journal.sqlite", damaged)
        assert "Restore it from a backup" in ask("runs", code=2)
        ask("backup", "copy", "--overwrite", code=2)
        assert project.read("copy") == "the last good backup"
        assert (project / ".jobflow/journal.sqlite").read_bytes() == damaged


def test_a_newer_journal_is_refused(project, ask):
    Journal(project / ".jobflow").close()
    project.journal(f"PRAGMA user_version = {len(MIGRATIONS) + 1}")
    assert "Upgrade jobflow" in ask("runs", code=2)


def test_a_migration_is_atomic_and_runs_once(project, monkeypatch):
    home, addition = project / ".jobflow", "CREATE TABLE added (x); INSERT INTO added VALUES (1)"
    Journal(home).close()
    monkeypatch.setattr(Journal, "migrations", [*MIGRATIONS, f"{addition}; DROP TABLE absent"])
    with pytest.raises(JournalError, match="absent"):
        Journal(home)
    assert project.journal("PRAGMA user_version") == [(len(MIGRATIONS),)]
    monkeypatch.setattr(Journal, "migrations", [*MIGRATIONS, addition])
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: Journal(home).close(), range(8)))
    assert project.journal("SELECT * FROM added") == [(1,)]


def test_a_version_1_journal_shows_and_resumes(project, ask):
    """Once version 1 is released, its dump never changes."""
    (project / ".jobflow").mkdir()
    with closing(sqlite3.connect(project / ".jobflow/journal.sqlite")) as connection:
        connection.executescript(Path(__file__).with_name("journal-v1.sql").read_text())
    for name, text in project.journal(
        "SELECT DISTINCT job, text FROM runs JOIN definitions ON digest = definition"
    ):
        project.write(name, text)
    assert "work: ERROR" in ask("show", 1)
    project.write("fixed", "")
    assert project.resume().ok
    assert project.lines("done") == ["2", "3"]
