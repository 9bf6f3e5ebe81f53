import subprocess
import sys

from jobflow.journal.locks import Lock
from jobflow.journal.store import Journal
from tests.history.jobs import child, script, start_waiting, tokens

REMOVED = ("--query", "runIds")


def age(project, days):
    with Journal(project / ".jobflow") as journal:
        journal.write("UPDATE runs SET start_time = start_time - ?1, end_time = end_time - ?1", days * 86400)


def test_keep_age_and_job(project, ask):
    for name in "aaabb":
        project.run(project.job({"end": {"type": "Success"}}, name=f"{name}.json"))
    age(project, 10)
    project.run("b.json")
    assert ask("prune", "--keep", 1, "--dry-run", *REMOVED) == [1, 2, 4, 5]
    assert ask("prune", "--older-than", "11d", *REMOVED) == []
    assert ask("prune", "--older-than", "9d", "--keep", 2, *REMOVED) == [1, 4]
    assert ask("prune", "--older-than", "9d", "--job", "b", *REMOVED) == [5]
    assert ask("runs", "--query", "[].runId") == [6, 3, 2]
    assert "Say which" in ask("prune", code=2)
    assert "Give a unit" in ask("prune", "--older-than", 30, code=2)


def test_a_whole_tree_goes_and_its_space_comes_back(project, ask):
    project.job({"end": {"type": "Success"}}, name="child.json")
    big = script('touch "$RUN_DIR/x"; yes | head -c 3000000; false')
    project.job({"make": tokens(300), "call": child("child.json"), "big": big | {"phase": 1}}, "make > call")
    project.fail()
    assert (project / ".jobflow/runs/1").exists()
    assert ask("prune", "--keep", 0, *REMOVED) == [1]
    tables = project.journal(
        "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    )
    assert [name for (name,) in tables if project.journal(f"SELECT * FROM {name}")] == []
    assert not (project / ".jobflow/runs/1").exists()
    assert len(project.stored_bytes()) < 200_000
    assert project.run("child.json").run_id == 302


def test_watermarks_survive(project, ask):
    project.job(
        {
            "start": {"type": "GetJobInput"},
            "end": {"type": "Success", "mapping": "dictionary.n = dictionary.n + 1;"},
        },
        "start > end",
        dictionary={"n": {"type": "long", "default": 0, "persistent": True, "output": True}},
    )
    project.succeed()
    assert ask("prune", "--keep", 0, *REMOVED) == [1]
    assert project.succeed() == {"n": 2}


def test_live_and_locked_runs_stay(project, ask):
    engine = start_waiting(project)
    assert ask("prune", "--keep", 0, *REMOVED) == []
    engine.kill()
    engine.wait()
    lock = Lock.take(project / ".jobflow/locks/run-1")
    assert ask("prune", "--keep", 0, *REMOVED) == []
    lock.release()
    assert ask("prune", "--keep", 0, *REMOVED) == [1]


def test_an_interrupted_prune_is_finished_by_the_next(project, ask):
    project.fail(project.job({"a": script('touch "$RUN_DIR/x"; false')}))
    with Journal(project / ".jobflow") as journal:
        journal.write("DELETE FROM runs")
        journal.write("INSERT INTO pruned VALUES (1)")
    ask("prune", "--keep", 5)
    assert project.journal("SELECT * FROM steps") == [] and not (project / ".jobflow/runs/1").exists()


def test_retention(project, ask):
    project.write("jobflow.toml", 'retention = "30d"')
    project.job({"end": {"type": "Success"}})
    for days in (20, 20, 0):
        project.succeed()
        age(project, days)
    assert ask("runs", "--query", "[].runId") == [3, 2]
    project.write("jobflow.toml", 'retention = "1ms"')
    project.succeed()
    assert ask("runs", "--query", "[].runId") == [4]
    project.write("jobflow.toml", "retention = 90")
    assert "Give a unit" in ask("prune", code=2)


# Forks after the imports and releases all at once, so that they really do meet at the missing journal.
CROWD = """
import os, jobflow, jobflow.runtime.launch, jobflow.runtime.history
from jobflow.model.loader import Loader
from jobflow.model.project import Project
from pathlib import Path
Loader(Project(Path.cwd())).load(Path.cwd() / "job.json")
reading, writing = os.pipe()
for _ in range(20):
    if not os.fork():
        os.close(writing)
        os.read(reading, 1)
        for name in ("spare.json", "job.json", "spare.json"):
            result = jobflow.run(name)
            assert result.ok, result.error
        os._exit(0)
os.close(writing)
assert [os.wait()[1] for _ in range(20)] == [0] * 20
"""


def test_twenty_processes_run_while_prune_does(project, ask):
    project.write("work.py", "def work():\n    pass")
    project.job({"work": {"type": "ExecutePython", "function": "work:work"}}, name="child.json")
    for name in ("job.json", "spare.json"):
        project.job({"make": tokens(10), "call": child("child.json")}, "make > call", name=name)
    removed = []
    with subprocess.Popen([sys.executable, "-c", CROWD], cwd=project.root) as crowd:
        while crowd.poll() is None:
            removed += ask("prune", "--job", "spare.json", "--keep", 0, *REMOVED)
    removed += ask("prune", "--job", "spare.json", "--keep", 0, *REMOVED)
    assert crowd.returncode == 0
    assert len(set(removed)) == len(removed) == 40
    assert project.journal("SELECT job, status, count(*) FROM runs GROUP BY 1, 2") == [
        ("child.json", "FINISHED_OK", 200),
        ("job.json", "FINISHED_OK", 20),
    ]
    assert project.journal("SELECT component, status, count(*) FROM steps GROUP BY 1, 2") == [
        (component, "FINISHED_OK", count) for component, count in (("call", 200), ("work", 200))
    ]
    assert project.journal("SELECT count(*) FROM definitions") == [(2,)]
    assert project.journal("PRAGMA integrity_check") == [("ok",)]
