import json
import os
import random
import signal
import threading
from contextlib import suppress

import httpx
import pytest

from jobflow import JobflowError
from jobflow.journal.locks import holder_of
from jobflow.model.project import Project
from jobflow.server.context import Server
from tests.projects import wait_until
from tests.runtime.parts import script

HOLD = 'echo "$N$KEY" >> log; while [ ! -e go ]; do sleep 0.02; done'


def holding_job(project, **keys):
    parameters = {"N": "", "KEY": {"secure": True, "default": ""}}
    project.job({"s": script(HOLD, environmentVariables={"KEY": "${KEY}"})}, parameters=parameters, **keys)


def test_waiting_runs_keep_their_order_through_a_restart(project, serve):
    project.write("jobflow.toml", "[server]\nmaxRuns = 1")
    holding_job(project)
    server = serve()
    values = [{"N": "1"}, {"N": "2", "KEY": "-hunter2"}, {"N": "3"}, {"N": "4"}, {"N": "5", "KEY": "-lost"}]
    entries = [server.start(parameters=each, key=each["N"]) for each in values]
    assert [each["state"] for each in entries] == ["STARTED"] + ["WAITING"] * 4
    assert [server.client().delete(f"/api/queue/{id}").status_code for id in (1, 3)] == [409, 200]
    server.kill()
    os.kill(int(holder_of(project / ".jobflow/locks/server-5")), signal.SIGKILL)
    assert b"hunter2" not in project.stored_bytes()

    server = serve()
    assert server.start(key="4")["id"] == 4
    assert [each["state"] for each in server.get("/api/queue")] == [
        "STARTED",
        "WAITING",
        "WAITING",
        "WAITING",
    ]
    project.write("go", "")
    wait_until(lambda: not server.get("/api/queue"))
    assert project.lines("log") == ["1", "2-hunter2", "4"]
    assert [each["status"] for each in server.get("/api/runs")["items"]] == ["FINISHED_OK"] * 3
    assert "secure values" in server.get("/api/queue/5")["refusal"]["message"]


def test_killing_the_server_at_any_moment_neither_loses_nor_doubles_a_run(project, serve):
    project.job({"s": script('echo "$N" >> log')}, parameters={"N": ""})
    chance, asked = random.Random(6), 0
    for _ in range(int(os.environ.get("JOBFLOW_KILLS", 3))):
        server = serve("--max-runs", 2)
        server.get("/api/me")
        timer = threading.Timer(chance.uniform(0, 0.6), server.process.kill)
        timer.start()
        # A request that got no answer is repeated with its key, after the restart.
        with suppress(httpx.TransportError):
            for _ in range(2):
                server.start(parameters={"N": asked}, key=str(asked))
                asked += 1
        timer.join()
        server.kill()
    server = serve()
    server.start(parameters={"N": asked}, key=str(asked))
    wait_until(lambda: not server.get("/api/queue"))
    assert sorted(map(int, project.lines("log"))) == list(range(asked + 1))
    assert project.journal("SELECT status, count(*) FROM runs GROUP BY 1") == [("FINISHED_OK", asked + 1)]


def test_a_run_that_cannot_start_in_its_turn_is_refused_and_alerted(project, serve, web):
    project.write("jobflow.toml", f'[alerts]\nwebhook = "{web.url()}"')
    holding_job(project, exclusive=True)
    project.job({"s": script("true")}, name="later.json")
    server = serve("--max-runs", 2)
    server.start()
    refusal = server.client().post("/api/runs", json={"job": "job.json"})
    assert (refusal.status_code, "exclusive" in refusal.json()["message"]) == (422, True)
    server.kill()

    server = serve("--max-runs", 1)
    entry = server.start("later.json")
    (project / "later.json").unlink()
    project.write("go", "")
    assert "no job file" in wait_until(lambda: server.get(f"/api/queue/{entry['id']}")["refusal"])["message"]
    server.kill()
    serve()
    wait_until(lambda: web.requests)
    assert {(body["event"], body["job"]) for body in (json.loads(each.body) for each in web.requests)} == {
        ("refused", "later.json")
    }


def test_an_entry_can_wait_for_the_jobs_other_runs(project):
    holding_job(project)
    with Server(Project(project.root)) as server:
        queue = server.queue
        assert not queue.is_busy("job.json")
        by_hand = project.start("run", "job.json", "-p", "N=1")
        wait_until(lambda: queue.is_alive("job.json"))
        entry = queue.submit("job.json", {"N": 2}, {}, None, "cron", "at noon", alone=True)
        assert (queue.await_start(entry.id, 60).state, queue.is_waiting("job.json")) == ("WAITING", True)
        project.write("go", "")
        by_hand.wait()
        assert queue.await_start(entry.id, 60).run_id == 2
        wait_until(lambda: queue.dispatch() or not queue.unfinished())
        assert (project.lines("log"), queue.is_busy("job.json")) == (["1", "2"], False)


def test_a_job_starts_only_from_its_own_root(project):
    project.job({}, name="sub/job.json")
    with Server(Project(project.root)) as server:
        with pytest.raises(JobflowError, match="it may be empty"):
            server.queue.submit("sub/job.json", {}, {}, None, "ada")
        project.write("jobflow.toml", "")
        assert server.queue.submit("sub/job.json", {}, {}, None, "ada").state == "WAITING"
        project.write("sub/jobflow.toml", "")
        with pytest.raises(JobflowError, match="Serve that folder"):
            server.queue.submit("sub/job.json", {}, {}, None, "ada")
