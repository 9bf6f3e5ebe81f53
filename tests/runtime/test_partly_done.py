"""Work that had partly taken effect when its run failed."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.runtime.parts import FAIL, FIXED, SEEN, count, keep, numbered, script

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


def blocked_move(project, **settings):
    for name in ("in/a", "in/b", "in/c", "done/b/obstacle"):
        project.write(name, "")
    return {"type": "MoveFiles", "targetURL": "done/", **settings}


def test_every_moved_file_is_passed_on_exactly_once(project):
    move = blocked_move(project, sourceURL="in/*", verboseOutput=True)
    tell = script('basename "$F" >> trace', inputMapping="$out.environment.F = $in.0.path;")
    project.job(
        {"move": move, "tell": tell, "failed": FAIL | {"phase": 1}}, "move > tell", "move:error > failed"
    )
    project.fail()
    shutil.rmtree(project / "done/b")
    assert project.resume().ok
    assert project.lines("trace") == ["a", "c", "b"]


def test_files_moved_before_the_job_failed_are_not_forgotten(project):
    move = blocked_move(project, sourceURL="in/*", verboseOutput=True)
    project.job({"move": move, "keep": keep("right($in.0.path, 1)")}, "move > keep", dictionary=SEEN)
    project.fail()
    shutil.rmtree(project / "done/b")
    assert project.resume().dictionary == {"seen": ["a", "b", "c"]}


def test_a_list_of_sources_can_be_finished(project):
    move = blocked_move(project, sourceURL=["in/a", "in/b"], retry={"attempts": 2, "delay": 0})
    delete = {"type": "DeleteFiles", "fileURL": ["in/c", "in/d"]}
    project.job(
        {"move": move, "delete": delete, "keep": keep("$in.0.fileCount")},
        "move > delete > keep",
        dictionary=SEEN,
    )
    assert "1 of 2 failed. Cannot move" in project.fail()
    shutil.rmtree(project / "done/b")
    assert "in/d" in project.resume().error
    project.write("in/d", "")
    assert project.resume().dictionary == {"seen": ["2"]}


@pytest.mark.parametrize("phase", [0, 1])
def test_records_are_added_again_after_a_step_that_may_have_emptied_the_target(project, phase):
    def job(emptying):
        write = {"type": "FlatFileWriter", "fileURL": "out.csv", "append": True, "phase": phase}
        empty = script(emptying, outputMapping="$out.0.i = 7;")
        components = {"empty": empty, "write": write, "last": script(FIXED, phase=2)}
        if phase:
            components["rows"] = count(1)
        project.job(components, "rows > write" if phase else "empty > write")

    job("rm -f out.csv")
    project.fail()
    written = project.lines("out.csv")
    job("rm out.csv; touch fixed")
    assert project.cli("resume", 1).returncode == 2
    assert project.resume(start_from="empty").ok
    assert project.lines("out.csv") == written


def test_steps_after_a_moved_file_run_again_with_a_step_before_the_move(project):
    move = blocked_move(project, sourceURL="in/*", verboseOutput=True)
    tell = script('basename "$F" >> trace', inputMapping="$out.environment.F = $in.0.path;")
    components = {"empty": script("rm -f trace"), "move": move, "tell": tell, "failed": FAIL | {"phase": 1}}
    project.job(components, "empty > move > tell", "move:error > failed")
    project.fail()
    shutil.rmtree(project / "done/b")
    assert project.cli("resume", 1, "--from", "empty").returncode == 0
    assert project.lines("trace") == ["a", "b", "c"]


DIE_AFTER_A_RENAME = """
import os

def arm():
    replace = os.replace
    os.replace = lambda *paths: (replace(*paths), os.kill(os.getpid(), 9))
"""


def test_a_file_moved_just_before_a_crash_is_not_forgotten(project):
    move = blocked_move(project, sourceURL=["in/a", "in/c"], verboseOutput=True)
    project.write("trap.py", DIE_AFTER_A_RENAME)
    components = {"arm": {"type": "ExecutePython", "function": "trap:arm"}, "move": move}
    project.job(components | {"keep": keep("right($in.0.path, 1)")}, "arm > move > keep", dictionary=SEEN)
    assert project.cli("run", "job.json").returncode == -9
    assert project.resume(in_doubt="rerun").dictionary == {"seen": ["a", "c"]}


@pytest.mark.parametrize("is_mapped", [False, True])
def test_a_move_keeps_its_plan_and_takes_the_new_options_of_its_url(project, new_place, is_mapped):
    place = new_place("sftp")

    def move(option):
        url = place.url("*")
        url += f"{'&' if '?' in url else '?'}{option}"
        source = {"inputMapping": f'$out.0.sourceURL = "{url}";'} if is_mapped else {"sourceURL": url}
        step = {"type": "MoveFiles", "targetURL": "done/", "verboseOutput": True, **source}
        project.job({"move": step, "keep": keep("$in.0.sourceURL")}, "move > keep", dictionary=SEEN)

    place.fill(dict.fromkeys("abc", "x"))
    project.write("done/b/obstacle", "")
    move("timeout=31")
    project.fail()
    shutil.rmtree(project / "done/b")
    move("timeout=32")
    seen = project.resume().dictionary["seen"]
    assert [url.partition("?")[0][-1] for url in seen] == ["a", "b", "c"]
    assert all("timeout=32" in url for url in seen)
