import fcntl
import os
import resource
import signal
import sqlite3
import sys
from contextlib import closing

import pytest

from jobflow.model.project import Project
from jobflow.server.context import Server
from tests.projects import wait_until
from tests.runtime.parts import script


def test_a_runner_killed_before_it_marks_its_entry_leaves_no_empty_run(project):
    project.job({"s": script("echo ran >> log")})
    with Server(Project.around(project.root)) as server:
        server.queue.submit("job.json", {}, {}, None, "ada")
        server.queue.dispatch()
        # While this is held, the runner can enter its run but not mark its entry.
        with (project / ".jobflow/server.lock").open() as gate:
            fcntl.flock(gate, fcntl.LOCK_EX)
            ((pid,),) = wait_until(lambda: project.journal("SELECT pid FROM runs"))
            os.kill(pid, signal.SIGKILL)
        wait_until(lambda: not (server.queue.dispatch() or server.queue.unfinished()))
    assert (project.journal("SELECT status FROM runs"), project.lines("log")) == ([("FINISHED_OK",)], ["ran"])


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_full_disk_refuses_changes_and_loses_nothing(project, serve):
    project.job({"s": script("echo ran >> log")})
    server = serve()
    client, before = server.client(), project.read("job.json")
    server.get("/api/schedule")
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
    start = client.post("/api/runs", json={"job": "job.json", "key": "a"})
    assert (start.status_code, "free space" in start.json()["hint"]) == (503, True)
    assert client.post("/api/schedule/pause").status_code == 503
    saved = client.put("/api/jobs/job.json", json={"text": "{}", "force": True})
    assert ("Cannot write" in saved.json()["message"], project.read("job.json")) == (True, before)
    assert (server.get("/api/runs")["items"], server.get("/api/schedule")["pause"]) == ([], None)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    assert server.ended(server.start(key="a")["runId"])["status"] == "FINISHED_OK"
    assert project.lines("log") == ["ran"]


def test_a_damaged_database_is_left_alone_and_named(project):
    path = project.write(".jobflow/server.sqlite", b"no database" * 1000)
    for command in (("serve", "--port", 0), ("users", "list"), ("schedule",)):
        result = project.cli(*command)
        assert (result.returncode, "backup --server" in result.stderr) == (2, True), result.stderr
    assert path.read_bytes() == b"no database" * 1000


@pytest.mark.parametrize("name", ["server.sqlite", "journal.sqlite"])
def test_health_notices_damage_behind_the_servers_cache(project, serve, name):
    client, path = serve().anonymous(), project / ".jobflow" / name
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    assert client.get("/health").status_code == 200
    sound = path.read_bytes()
    path.write_bytes(sound[:4096].ljust(len(sound), b"x"))
    assert client.get("/health").status_code == 503
    path.write_bytes(sound)
    assert client.get("/health").status_code == 200


def test_refusals_name_no_option_of_the_command_line(project, serve):
    secure = {"KEY": {"secure": True, "required": True}}
    project.job({"s": script("kill -9 $PPID")}, parameters=secure)
    project.job({"s": script("true")}, name="entry.json", dictionary={"a": {"input": True, "required": True}})
    server = serve()
    post, values = server.client().post, {"parameters": {"KEY": "hunter2"}}
    dead = server.ended(server.start(**values)["runId"])["runId"]
    done = server.ended(server.start("entry.json", dictionary={"a": "x"})["runId"])["runId"]
    for reply in (
        post("/api/runs", json={"job": "job.json"}),
        post("/api/runs", json={"job": "entry.json"}),
        post(f"/api/runs/{dead}/resume"),
        post(f"/api/runs/{dead}/resume", json=values),
        post(f"/api/runs/{done}/resume"),
    ):
        hint = reply.json()["hint"]
        assert (reply.status_code, " -" in hint, "`jobflow" in hint) == (422, False, False), hint
    assert len(server.get("/api/runs", since="0001-01-01", until="9999-12-31")["items"]) == 2


def test_a_component_that_is_no_object_has_an_empty_scope(serve):
    text = '{"kind": "jobflow", "components": {"a": "Success"}}'
    draft = {"path": "a.json", "text": text, "component": "a", "setting": "mapping"}
    assert serve().client().post("/api/design/scope", json=draft).json() == {"reads": [], "writes": []}
