"""One suite for all three executors."""

import json
import os
import signal
import sqlite3
from contextlib import closing

import pytest

from jobflow import JobflowError
from tests.projects import is_running, wait_until
from tests.runtime.parts import FIXED, SEEN, child, count, keep, note, numbered, script

LINGER = "echo $$ > pid.new; mv pid.new pid; exec sleep 600"
WORK = "import os\ndef pid():\n    return os.getpid()\n"
NUMBER = {"i": {"type": "long", "input": True}}
PASS_NUMBER = "$out.dictionary.i = $in.0.i;"


@pytest.fixture(params=["inline", "processes", "dask"])
def executor(request, project):
    name = request.getfixturevalue("dask").address if request.param == "dask" else request.param
    project.write("jobflow.toml", f'executor = "{name}"\n')
    return name


def elsewhere(executor):
    if executor == "inline":
        pytest.skip("inline has no worker")


def test_values_counts_warnings_and_logs_come_back(project, executor):
    project.write("lib/work.py", WORK)
    project.write(
        "twice.ctl",
        'printLog(info, "hello from " + dictionary.i); $out.0.twice = ${FACTOR} * dictionary.i; $out.0.pid = $in.0.value;',
    )
    project.job(
        {
            "pid": {"type": "ExecutePython", "function": "work:pid", "returns": "long"},
            "odd": script("false", onError="warn"),
            "set": {"type": "SetJobOutput", "mapping": {"file": "twice.ctl"}},
        },
        "pid > odd > set",
        name="inner.json",
        parameters={"FACTOR": {"type": "decimal(3,1)", "default": 1}},
        dictionary=NUMBER
        | {"twice": {"type": "decimal(5,1)", "output": True}, "pid": {"type": "long", "output": True}},
    )
    mapping = f'$out.0.all = $in.2.twice + "/" + $in.3.outputPort_0_odd_totalRecords + "/" + ($in.2.pid == {os.getpid()});'
    call = child(
        "inner.json",
        executorsNumber=2,
        jobParameters={"FACTOR": "2.5"},
        inputMapping=PASS_NUMBER,
        outputMapping=mapping,
    )
    project.job(
        {"count": count(3), "call": call, "keep": keep("$in.0.all")}, "count > call > keep", dictionary=SEEN
    )
    result = project.run()
    assert result.ok, result.error
    here = str(executor == "inline").lower()
    assert sorted(result.dictionary["seen"]) == [f"{each}/1/{here}" for each in ("0.0", "2.5", "5.0")]
    assert len(result.warnings) == 3
    assert project.journal("SELECT count(*) FROM steps WHERE run_id > 1") == [(6,)]
    assert project.cli("show", 1, "--json").stdout.count("hello from") == 3
    assert project.cli("run", "job.json").stderr.count("call[FACTOR=2.5, i=1]/set: hello from 1") == 1


def test_a_failure_deep_inside_names_its_path_and_resumes_there(project, executor):
    project.job(
        {"get": {"type": "GetJobInput"}, "a": numbered("a"), "b": numbered("b", f'test "$I" = 0 || {FIXED}')},
        "get > a > b",
        name="c.json",
        dictionary=NUMBER,
        exclusive=True,
    )
    project.job(
        {"inner": child("c.json", inputMapping="$out.dictionary.i = dictionary.i;")},
        name="b.json",
        dictionary=NUMBER,
    )
    project.job({"count": count(2), "middle": child("b.json", inputMapping=PASS_NUMBER)}, "count > middle")
    assert (
        "job.json > middle (ExecuteJobflow) > b.json > inner (ExecuteJobflow) > c.json > b (ExecuteScript): "
        in project.fail()
    )
    project.write("fixed", "")
    done = project.cli("resume", 1)
    assert (done.returncode, "middle/inner/a" in done.stderr) == (0, True), done.stderr
    assert project.lines("trace") == ["a0", "b0", "a1", "b1", "b1"]
    assert project.journal("SELECT DISTINCT status FROM runs") == [("FINISHED_OK",)]


def test_secrets_arrive_but_are_not_recorded(project, executor):
    variables = {"A": "${secret:A}", "B": "${PLAIN}"}
    project.job(
        {"use": script('echo "$A $B" | tee got', environmentVariables=variables)},
        name="inner.json",
        parameters={"PLAIN": ""},
    )
    project.job(
        {"call": child("inner.json", jobParameters={"PLAIN": "${B}"})}, parameters={"B": {"secure": True}}
    )
    assert (
        project.cli(
            "run", "job.json", "-p", "B=second-secret", env={"JOBFLOW_SECRET_A": "first-secret"}
        ).returncode
        == 0
    )
    assert project.read("got") == "first-secret second-secret\n"
    assert b"-secret" not in project.stored_bytes()


def test_a_timeout_ends_the_childs_scripts(project, executor):
    project.job({"wait": script(LINGER)}, name="inner.json")
    project.job({"warm": child("warm.json"), "call": child("inner.json", timeout="3s")}, "warm > call")
    project.job({}, name="warm.json")
    assert "timeout" in project.fail()
    assert project.journal("SELECT status FROM runs WHERE job = 'inner.json'") == [("TIMEOUT",)]
    assert not (project / "pid").exists() or not is_running(project.read("pid").strip())


@pytest.mark.parametrize("how", ["kill", "kill the child", "SIGKILL"])
def test_stopping_the_coordinator_leaves_nothing_running(project, executor, how):
    project.job(
        {"a": note("a"), "wait": script(f"{FIXED} || {{ {LINGER}; }}")}, "a > wait", name="inner.json"
    )
    project.job({"call": child("inner.json")})
    engine = project.start("run", "job.json")
    wait_until((project / "pid").exists)
    if how == "SIGKILL":
        engine.kill()
    else:
        assert project.cli("kill", 1 if how == "kill" else 2).returncode == 0
    assert engine.wait() == {"kill": 130, "kill the child": 1, "SIGKILL": -9}[how]
    wait_until(lambda: not is_running(project.read("pid").strip()), 20)
    project.write("fixed", "")
    assert project.resume(in_doubt="rerun" if how == "SIGKILL" else None).ok
    assert project.lines("trace") == ["a"]


def test_background_children_can_be_monitored_and_killed(project, executor):
    project.job({"wait": script(LINGER)}, name="inner.json")
    project.job(
        {
            "call": child("inner.json", executionType="asynchronous"),
            "ready": script("until test -e pid; do sleep 0.02; done"),
            "kill": {"type": "KillJobflow"},
            "keep": keep("$in.0.status"),
        },
        "call > ready > kill > keep",
        dictionary=SEEN,
    )
    assert project.succeed()["seen"] == ["ABORTED"]
    assert not is_running(project.read("pid").strip())


@pytest.mark.parametrize("retry", [None, {"attempts": 2, "delay": 0}])
def test_a_lost_worker_is_a_failed_attempt(project, executor, retry):
    elsewhere(executor)
    project.job(
        {"act": note("act", "test -e killed || { touch killed; kill -9 $PPID; sleep 600; }")},
        name="inner.json",
    )
    project.job({"call": child("inner.json", retry=retry)})
    result = project.run()
    assert (result.ok, project.lines("trace")) == (bool(retry), ["act"] * (2 if retry else 1))
    if not retry:
        assert "worker that ran it was lost" in result.error
        with pytest.raises(JobflowError, match="in doubt"):
            project.resume()
        assert project.resume(in_doubt="skip").ok


def test_killing_a_worker_and_then_the_coordinator_loads_each_row_once(project, executor):
    files = 200
    for number in range(files):
        project.write(f"in/{number:03}.csv", f"n\n{2 * number}\n{2 * number + 1}\n")
    project.write(
        "lib/work.py", "import os\ndef note(folder):\n    open(f'{folder}/{os.getpid()}.pid', 'w').close()\n"
    )
    load = {
        "kind": "graph",
        "components": {
            "pid": {
                "type": "ExecutePython",
                "function": "work:note",
                "arguments": {"folder": str(project.root)},
                "repeatable": True,
            },
            "read": {"type": "FlatFileReader", "fileURL": "dict:path"},
            "load": {"type": "DatabaseWriter", "connection": "db", "table": "t", "createTable": True},
        },
        "edges": [{"from": "read", "to": "load", "record": "Row"}],
    }
    intake = {
        "type": "ProcessFiles",
        "incomingURL": "in",
        "archiveURL": "done",
        "failURL": "bad",
        "executorsNumber": 2,
        "job": load,
    }
    project.job({"intake": intake}, records={"Row": {"n": "long"}}, connections={"db": "sqlite:///db.sqlite"})

    def archived():
        return len(list((project / "done").glob("*")))

    engine = project.start("run", "job.json", "-q")
    wait_until(lambda: archived() > 30)
    os.kill(int(next(project.root.glob("*.pid")).stem), signal.SIGKILL)
    wait_until(lambda: engine.poll() is not None or archived() > 80)
    if engine.poll() is not None:
        engine = project.start("resume", 1, "-q")
    wait_until(lambda: archived() > 100 or engine.poll() is not None)
    engine.kill()
    assert engine.wait() == -9, engine.stderr.read()
    done = project.cli("resume", 1, "--json", "-q")
    assert json.loads(done.stdout)["status"] == "FINISHED_OK", done.stderr
    with closing(sqlite3.connect(project / "db.sqlite")) as database:
        assert sorted(n for (n,) in database.execute("select n from t")) == list(range(2 * files))
    assert (archived(), list(project.root.glob("in/*")), list(project.root.glob("bad/*"))) == (files, [], [])


def test_the_component_wins_over_the_command_line_and_that_over_the_project(project):
    project.write("jobflow.toml", 'executor = "tcp://127.0.0.1:1"\n')
    project.job({"say": script("echo $PPID >> trace")}, name="inner.json")
    project.job(
        {
            "own": script("echo $PPID >> trace"),
            "a": child("inner.json", executor="inline"),
            "b": child("inner.json"),
        },
        "own > a > b",
    )
    assert project.cli("run", "job.json", "--executor", "processes").returncode == 0
    own, first, second = project.lines("trace")
    assert own == first != second
    refused = project.cli("run", "job.json", "--executor", "threads")
    assert (refused.returncode, "is no executor" in refused.stderr) == (2, True)


def test_a_resume_keeps_the_executor_until_it_is_given_another(project):
    project.job({"say": script("echo $PPID >> trace; false")}, name="inner.json")
    project.job({"call": child("inner.json")})
    project.fail(executor="processes")
    project.resume()
    project.cli("resume", 1, "--executor", "inline")
    project.resume()
    assert [pid == str(os.getpid()) for pid in project.lines("trace")] == [False, False, False, True]


def test_a_frozen_worker_does_not_outlive_the_run(project, monkeypatch):
    monkeypatch.setattr("jobflow.runtime.executors.coordinator.STOP_SECONDS", 0.1)
    monkeypatch.setattr("jobflow.runtime.executors.pool.POLL_SECONDS", 600)
    project.job(
        {"freeze": script("echo $PPID > pid.new; mv pid.new pid; kill -STOP $PPID")}, name="inner.json"
    )
    fail = script("until test -e pid; do sleep 0.02; done; false")
    project.job({"call": child("inner.json", executor="processes"), "fail": fail})
    project.fail()
    wait_until(lambda: not is_running(project.read("pid").strip()), 10)


def test_a_child_uses_a_plugin_of_the_project(project, executor):
    project.write(
        "lib/marks.py",
        "from jobflow.api import Action\n"
        "class Mark(Action):\n"
        '    """Leave a mark."""\n'
        "    def work(self, step):\n"
        "        (step.project.root / 'mark').touch()\n"
        "        return {}\n",
    )
    project.job({"call": {"type": "ExecuteJobflow", "job": {"components": {"mark": {"type": "Mark"}}}}})
    done = project.cli("run", "job.json")
    assert (done.returncode, (project / "mark").exists()) == (0, True), done.stderr


def test_a_child_written_in_place_stays_as_it_was_checked(project, executor):
    inner = {"components": {"note": script("echo old >> trace")}}
    project.job(
        {
            "edit": script("sed -i.bak s/ol[d]/newer/ job.json"),
            "call": {"type": "ExecuteJobflow", "job": inner},
        },
        "edit > call",
    )
    project.succeed()
    assert project.lines("trace") == ["old"]
