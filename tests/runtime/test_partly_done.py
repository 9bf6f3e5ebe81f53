"""Work that had partly taken effect when its run failed."""

import sqlite3
from contextlib import closing

from tests.runtime.parts import FAIL, count, numbered, script

FIX_ONE_AT_A_TIME = "test $I = 0 || test -e fixed$I"


def checked_then_written(project, writer, *edges, **keys):
    check = numbered("check", FIX_ONE_AT_A_TIME, stopOnFail=False, outputMapping="$out.0.i = $in.0.i % 2;")
    components = {"rows": count(3), "check": check, "write": writer, "failed": FAIL | {"phase": 1}}
    project.job(components, "rows > check > write", "check:error > failed", *edges, **keys)
    project.fail()


def test_an_append_adds_only_the_records_that_each_resume_brings(project):
    checked_then_written(project, {"type": "FlatFileWriter", "fileURL": "out.csv", "append": True})
    project.write("fixed1", "")
    assert not project.resume().ok
    assert project.lines("out.csv") == ["i", "0", "1"]
    project.write("fixed2", "")
    assert project.resume().ok
    assert project.lines("out.csv") == ["i", "0", "1", "0"]


def test_from_writes_them_all_again(project):
    checked_then_written(project, {"type": "FlatFileWriter", "fileURL": "out.csv", "append": True})
    (project / "out.csv").unlink()
    project.write("fixed1", "")
    project.cli("resume", 1, "--from", "write")
    project.write("fixed2", "")
    assert project.resume().ok
    assert project.lines("out.csv") == ["i", "0", "1", "0"]


def test_an_insert_repeats_no_row_and_tries_a_refused_one_again(project):
    writer = {"type": "DatabaseWriter", "connection": "db", "table": "t"}
    with closing(sqlite3.connect(project / "x.db", isolation_level=None)) as database:
        database.executescript("CREATE TABLE t (i INTEGER UNIQUE); INSERT INTO t VALUES (1)")
        project.write("fixed1", "")
        checked_then_written(project, writer, "write:error > failed", connections={"db": "sqlite:///x.db"})
        database.executescript(
            "CREATE TABLE u AS SELECT * FROM t WHERE i = 0; DROP TABLE t; ALTER TABLE u RENAME TO t"
        )
        project.write("fixed2", "")
        assert project.resume().ok
        assert database.execute("SELECT i FROM t").fetchall() == [(0,), (1,), (0,)]
