import resource
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from jobflow.journal.schema import MIGRATIONS
from jobflow.journal.store import Journal, JournalError
from tests.history.jobs import script, start_waiting, tokens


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


def test_an_emptied_journal_is_not_taken_for_a_new_one(project, ask):
    project.succeed(project.job({"a": script("echo ran >> trace")}))
    project.write(".jobflow/journal.sqlite", "")
    with pytest.raises(JournalError, match="is empty"):
        project.run()
    (project / ".jobflow/journal.sqlite").unlink()
    project.succeed()
    assert project.lines("trace") == ["ran", "ran"]


def test_a_log_that_was_deleted_after_a_crash_is_missed(project, ask):
    engine = start_waiting(project)
    engine.kill()
    engine.wait()
    log = (project / ".jobflow/journal.sqlite-wal").rename(project / "log")
    assert "journal.sqlite-wal is missing" in ask("resume", 1, "--dry-run", code=2)
    log.rename(project / ".jobflow/journal.sqlite-wal")
    assert ask("runs", "--query", "[].status") == ["DEAD"]


def test_a_new_history_does_not_inherit_the_files_of_the_old(project):
    project.job({"a": script('ls "$RUN_DIR" >> trace; touch "$RUN_DIR/stale"; false')})
    project.fail()
    (project / ".jobflow/journal.sqlite").unlink()
    assert project.run().run_id == 2
    assert project.lines("trace") == [] and list(project.root.glob(".jobflow/runs/1/*/stale"))


def test_a_damaged_record_is_named_and_hides_no_other_run(project, ask):
    project.job({"a": script("true"), "b": script("false")}, "a > b")
    project.fail()
    project.fail()
    with closing(sqlite3.connect(project / ".jobflow/journal.sqlite")) as connection, connection:
        connection.execute("UPDATE runs SET failure = '{\"pa' WHERE id = 1")
        connection.execute("UPDATE steps SET results = '[1]' WHERE run_id = 2")
    second, first = ask("runs", "--json")
    assert "damaged" in first["warnings"][0] and "status 1" in second["error"]
    assert "record in the journal is damaged" in ask("show", 2, code=2)
    assert "record in the journal is damaged" in project.resume(2).error
    assert ask("prune", "--keep", 0, "--query", "runIds") == [1, 2]


def test_a_transaction_left_open_in_another_program(project, ask, monkeypatch):
    monkeypatch.setattr("jobflow.journal.store.BUSY_SECONDS", 0.05)
    project.succeed(project.job({"a": script("echo ran >> trace")}))
    with closing(sqlite3.connect(project / ".jobflow/journal.sqlite")) as browser:
        browser.execute("BEGIN IMMEDIATE")
        with pytest.raises(JournalError, match="database browser"):
            project.run()
        assert ask("runs", "--query", "[].runId") == [1]
    assert project.lines("trace") == ["ran"]


def test_a_disk_that_fills_up_leaves_a_run_to_resume(project):
    each = script("echo $N >> trace; seq 3000", inputMapping="$out.environment.N = $in.0.n;", repeatable=True)
    project.job({"make": tokens(30), "each": each}, "make > each")
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (600_000, 600_000))
    done = project.cli("run", "job.json", "-q", preexec_fn=limit)
    assert (done.returncode, "Check the free space" in done.stderr) == (1, True), done.stderr
    assert project.resume().ok
    assert len(project.lines("trace")) <= 31 and len(set(project.lines("trace"))) == 30
