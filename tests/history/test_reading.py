import json
import sqlite3
from contextlib import closing
from datetime import datetime

import pytest

from jobflow.journal.history import RunFilter
from jobflow.model.project import Project
from jobflow.runtime.history import open_history
from tests.history.jobs import child, script, start_waiting, tokens
from tests.projects import Folder

IDS = ("--query", "[].runId")


def test_reading_creates_no_journal(project, ask):
    assert ask("runs", "--json") == []
    assert ask("prune", "--keep", 0, "--json")["runIds"] == []
    for command in (("show", 1), ("kill", 1), ("backup", "copy")):
        assert "There are no runs" in ask(*command, code=2)
    assert list(project.root.iterdir()) == []


def test_runs_gives_the_objects_of_run(project, ask):
    project.job({"fail": script("exit 1")}, name="child.json")
    project.job({"call": child("child.json")})
    printed = json.loads(project.cli("run", "job.json", "--json").stdout)
    (listed,) = ask("runs", "--json")
    assert listed.keys() == printed.keys()
    assert all(listed[key] == printed[key] for key in ("runId", "status", "error", "dictionary", "warnings"))


def test_filters_and_limits(project, ask):
    project.write("jobflow.toml", 'timeZone = "Asia/Tokyo"')
    project.job({"end": {"type": "Success"}}, name="jobs/good.json")
    project.job({"end": script("false")}, name="bad.json")
    for name in ["bad.json"] + ["jobs/good.json"] * 22:
        project.run(name)
    with open_history(Project(project.root)) as history:
        moment = datetime.fromisoformat("2024-06-01T23:30+09:00").timestamp()
        history.journal.write("UPDATE runs SET start_time = ? + (id - 1) * 3600 WHERE id < 3", moment)
    assert ask("runs", *IDS) == list(range(23, 0, -1))
    assert "newest 20" in ask("runs")
    assert ask("runs", "--status", "error", *IDS) == [1]
    assert ask("runs", "--job", "good", "--limit", 2, *IDS) == [23, 22]
    assert ask("runs", "--until", "2024-06-01", *IDS) == [1]
    assert ask("runs", "--since", "2024-06-02", "--until", "1d", *IDS) == [2]
    assert "neither a date nor" in ask("runs", "--since", "7", code=2)
    assert "no job" in ask("runs", "--job", "goood", code=2)


def test_projects_that_share_a_home(project, ask, tmp_path, monkeypatch):
    monkeypatch.setenv("JOBFLOW_HOME", str(tmp_path / "home"))
    for each in (project, Folder(tmp_path / "other")):
        each.run(each.job({"end": {"type": "Success"}}))
    assert ask("runs", *IDS) == [1]
    assert ask("runs", "--all-projects", *IDS) == ask("runs", "-C", tmp_path, *IDS) == [2, 1]
    assert ask("prune", "--keep", 0, "--query", "runIds") == [1]


def test_a_dead_run(project, ask):
    engine = start_waiting(project)
    statuses = (
        "show",
        1,
        "--query",
        "[status, steps[0].children[0].status, steps[0].children[0].steps[0].status]",
    )
    assert ask(*statuses) == ["RUNNING"] * 3
    assert ask("runs", "--status", "DEAD", *IDS) == []
    engine.kill()
    engine.wait()
    assert ask(*statuses) == ["DEAD"] * 3
    assert (ask("runs", "--status", "DEAD", *IDS), ask("runs", "--status", "RUNNING", *IDS)) == ([1], [])


def test_a_run_that_ends_during_the_listing_is_not_dead(project):
    engine = start_waiting(project)
    project.run(project.job({"end": {"type": "Success"}}, name="quick.json"))
    with open_history(Project(project.root)) as history:
        listing = history.runs(RunFilter())
        next(listing)
        engine.terminate()
        engine.wait()
        assert next(listing)["status"] == "ABORTED"


def test_show_tries_attempts_and_output(project, ask):
    project.job(
        {
            "work": script(
                r'printf "said \033[2J$KEY\n"; test -e fixed', environmentVariables={"KEY": "${KEY}"}
            )
        },
        name="child.json",
        parameters={"KEY": {"secure": True}},
    )
    call = child("child.json", passParameters=["KEY"], retry={"attempts": 2, "delay": "1ms"})
    project.job({"first": script("true"), "call": call}, "first > call", parameters={"KEY": {"secure": True}})
    secret = {"parameters": {"KEY": "hunter2-key"}}
    project.fail(**secret)
    text = ask("show", 1, "--details", "--logs", "--tokens")
    assert "2 tries" in text and "Run 3 of child.json: ERROR" in text and r"said \x1b[2J***" in text
    project.write("fixed", "")
    assert project.resume(**secret).ok
    tree = ask("show", 1, "--json")
    assert "hunter2" not in text + json.dumps(tree)
    shape = [(s["component"], s["attempt"], [each["runId"] for each in s["children"]]) for s in tree["steps"]]
    assert shape == [("first", 1, []), ("call", 1, [2]), ("call", 2, [3])]
    assert "after: first (step 1)" in ask("show", 1, "--step", tree["steps"][-1]["step"])
    assert "has no step 2" in ask("show", 1, "--step", 2, code=2)
    assert "no run 9" in ask("show", 9, code=2)


@pytest.fixture
def many_steps(project):
    project.write("work.py", "def work(n):\n    return 1 // (n - 150)")
    work = {"type": "ExecutePython", "function": "work:work", "inputMapping": "$out.arguments.n = $in.0.n;"}
    components = {"make": tokens(250), "work": work | {"onError": "warn"}, "end": {"type": "Success"}}
    project.succeed(project.job(components, "make > work > end"))


def test_successes_are_folded(many_steps, ask):
    text = ask("show", 1)
    assert "work: 249 steps FINISHED_OK" in text and "ZeroDivisionError" in text and text.count("\n") < 15
    assert ask("show", 1, "--all").count(" work: ") == 250
    assert ask("show", 1, "--query", "steps[?component=='work'].input.arguments.n") == list(range(1, 251))


def test_a_tokens_path(many_steps, ask):
    token = ask("show", 1, "--query", "steps[?status=='ERROR'].token | [0]")
    path = ask("show", 1, "--token", token[:10], "--json")
    assert [each["record"]["n"] for each in path] == [150, 150]
    assert path[1]["parents"] == [token]
    assert ask("show", 1, "--token", path[1]["id"]).count("#150") == 2


@pytest.mark.parametrize("has_died", [False, True])
def test_a_duration_leaves_out_the_time_between_attempts(project, ask, has_died):
    project.job({"a": script("true"), "b": script("test -e fixed")}, "a > b", name="child.json")
    project.job({"call": child("child.json")})
    project.fail()
    with closing(sqlite3.connect(project / ".jobflow/journal.sqlite")) as connection, connection:
        # It worked for an hour, two days ago.
        for table in ("runs", "steps"):
            connection.execute(
                f"UPDATE {table} SET start_time = start_time - 172800, end_time = end_time - 169200"
            )
        if has_died:
            connection.execute("UPDATE runs SET status = 'RUNNING', end_time = NULL")
            connection.execute("UPDATE steps SET end_time = NULL WHERE run_id = 1")
    project.resume()
    project.write("fixed", "")
    assert project.resume().ok
    assert [ask("show", run, "--query", "duration") // 60_000 for run in (1, 2)] == [60, 60]


def test_json_is_written_as_it_is_read(project, ask):
    project.job({"a": script("true")}, name="child.json")
    project.succeed(project.job({"call": child("child.json")}))
    tree = ask("show", 1, "--query", "@")
    assert tree["steps"][0]["children"][0]["steps"][0]["component"] == "a"
    assert project.cli("show", 1, "--json").stdout == json.dumps(tree, indent=2) + "\n"
