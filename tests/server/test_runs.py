import json
import os
import signal
import sqlite3
from contextlib import closing

from tests.projects import wait_until
from tests.runtime.parts import script


def test_a_run_is_started_watched_and_read(project, serve):
    project.job({"inner": script("echo '<script>'")}, name="jobs/child.json")
    project.job(
        {
            "greet": script('echo "hello $NAME"'),
            "call": {"type": "ExecuteJobflow", "jobURL": "jobs/child.json"},
            "done": {"type": "Success", "mapping": "dictionary.twice = dictionary.n * 2;"},
        },
        "greet > call > done",
        parameters={"NAME": "world"},
        dictionary={
            "n": {"type": "long", "input": True, "required": True},
            "twice": {"type": "long", "output": True},
        },
    )
    server = serve()
    form = server.get("/api/jobs/job.json/interface")
    assert [
        (each["name"], each["default"], each["required"]) for each in form["parameters"] + form["dictionary"]
    ] == [
        ("NAME", "world", False),
        ("n", None, True),
    ]
    run = server.ended(server.start(parameters={"NAME": "Ada"}, dictionary={"n": "21"})["runId"])
    assert (run["status"], run["dictionary"], run["startedBy"]) == (
        "FINISHED_OK",
        {"twice": 42},
        "token admin",
    )
    assert run["tracking"]["components"]["greet"]["status"] == "FINISHED_OK"

    before = project.read("job.json")
    project.job({})
    definition = server.get("/api/runs/1/definition")
    assert definition["text"] == before
    edge = definition["edges"][0]["name"]
    assert [each["edge"] for each in server.get("/api/runs/1/tokens", edge=edge)["items"]] == [
        "greet:out>call:in"
    ]

    first = server.get("/api/runs/1/steps", limit=1)
    assert [each["component"] for each in first["items"]] == ["greet"]
    assert server.get("/api/runs/1/steps", after=first["next"])["items"][0]["component"] == "call"
    (call,) = server.get("/api/runs/1/steps", component="call")["items"]
    assert server.get(f"/api/runs/1/steps/{call['step']}")["children"][0]["job"] == "jobs/child.json"
    assert server.get(f"/api/runs/1/steps/{first['next']}")["results"][0]["stdOut"] == "hello Ada\n"
    assert [each["runId"] for each in server.get("/api/runs/1/children")["items"]] == [2]
    timeline = server.get("/api/runs/1/timeline")
    assert [(each["component"], each["depth"]) for each in timeline["spans"]][:3] == [
        ("greet", 0),
        ("call", 0),
        ("inner", 1),
    ]
    assert server.get("/api/runs/1/timeline", limit=1)["truncated"]
    assert [each["duration"] for each in server.get("/api/runs/durations", job="job.json")["items"]] == [
        run["duration"]
    ]
    assert server.get("/api/runs")["items"][0]["startedBy"] == "token admin"
    assert server.get("/api/files") == {"items": [], "next": None}
    for path in ("/api/runs/9", "/api/runs/1/steps/99", "/api/files/1", "/api/queue/9"):
        assert server.client().get(path).status_code == 404
    assert "/api/runs" in server.get("/api/openapi.json")["paths"]
    assert server.errors() == ""


def test_kill_then_resume_with_a_secure_value(project, serve):
    waits = script('echo "$KEY" >> seen; test -e go || sleep 60', environmentVariables={"KEY": "${KEY}"})
    project.job(
        {"first": script("echo x >> once"), "wait": waits},
        "first > wait",
        parameters={"KEY": {"secure": True, "required": True}},
    )
    server = serve()
    operator = server.login("operator")
    started = operator.post("/api/runs", json={"job": "job.json", "parameters": {"KEY": "hunter2-xyz"}})
    assert (started.status_code, started.json()["runId"]) == (201, 1)
    wait_until(lambda: project.lines("seen"))
    assert operator.post("/api/runs/1/resume").status_code == 422
    assert operator.post("/api/runs/1/kill").json()["status"] == "ABORTED"

    assert operator.post("/api/runs/1/resume/plan").json()["needs"] == ["KEY"]
    assert "never stored" in operator.post("/api/runs/1/resume").json()["message"]
    again = {"parameters": {"KEY": "hunter2-xyz"}}
    plan = operator.post("/api/runs/1/resume/plan", json=again).json()["plan"]
    assert {each["component"]: each["action"] for each in plan} == {"first": "reuse", "wait": "run"}
    project.write("go", "")
    assert operator.post("/api/runs/1/resume", json=again).json()["runId"] == 1
    assert server.ended(1)["status"] == "FINISHED_OK"
    assert (project.lines("once"), project.lines("seen")) == (["x"], ["hunter2-xyz"] * 2)

    audit = server.get("/api/audit", user="operator", subject="job.json")["items"]
    assert [each["action"] for each in audit] == ["resume", "kill", "start"]
    assert "hunter2" not in json.dumps([audit, server.get("/api/runs/1"), server.get("/api/runs/1/logs")])
    server.close()
    assert b"hunter2" not in project.stored_bytes()


def test_a_step_in_doubt_needs_a_choice(project, serve):
    project.job({"s": script("echo x >> log; sleep 60")})
    server = serve()
    server.start()
    wait_until(lambda: project.lines("log"))
    os.kill(server.get("/api/runs/1")["pid"], signal.SIGKILL)
    assert server.ended(1)["status"] == "DEAD"
    client = server.client("operator")
    assert client.post("/api/runs/1/resume/plan").json()["inDoubt"]
    assert "in doubt" in client.post("/api/runs/1/resume").json()["message"]
    assert client.post("/api/runs/1/resume", json={"from": "absent"}).status_code == 422
    assert client.post("/api/runs/1/resume", json={"inDoubt": "skip"}).status_code == 201
    assert (server.ended(1)["status"], project.lines("log")) == ("FINISHED_OK", ["x"])


def test_runs_from_the_command_line_are_filtered_and_paged_with_their_files(project, serve):
    project.write("jobflow.toml", 'timeZone = "Asia/Tokyo"')
    project.write("incoming/orders.csv", "x")
    inline = {"components": {"inner": script("true")}}
    project.job(
        {"each": {"type": "ProcessFiles", "incomingURL": "incoming", "archiveURL": "done", "job": inline}}
    )
    project.job({"s": script("echo '<script>' >&2; false")}, name="bad.json")
    project.succeed()
    project.fail("bad.json")
    project.fail("bad.json")
    with closing(sqlite3.connect(project / ".jobflow/journal.sqlite")) as journal, journal:
        journal.execute("UPDATE runs SET start_time = unixepoch('2024-05-31 16:00') WHERE id = 3")
    server = serve()

    def ids(**query):
        return [each["runId"] for each in server.get("/api/runs", **query)["items"]]

    assert (ids(), ids(job="job.json"), ids(status=["ERROR", "DEAD"])) == ([4, 3, 1], [1], [4, 3])
    assert (ids(since="2024-06-01", until="2024-06-01"), ids(since="2024-05-31T16:00:01Z")) == ([3], [4, 1])
    assert ids(before=server.get("/api/runs", limit=2)["next"]) == [1]
    for query in ({"since": "soon"}, {"status": "FINE"}, {"limit": 0}, {"before": 2**64}):
        assert server.client().get("/api/runs", params=query).status_code == 422
    assert server.get("/api/runs/jobs") == ["bad.json", "job.json"]
    assert "<script>" in server.get("/api/runs/4/logs")["items"][-1]["message"]
    assert json.loads(server.get("/api/runs/2/definition")["text"]) == {"kind": "jobflow", **inline}
    (file,) = server.get("/api/files", name="orders")["items"]
    assert {each["rootRunId"] for each in server.get(f"/api/files/{file['fileId']}")["events"]} == {1}
    assert server.get("/api/files", name="*.xml")["items"] == []


def test_files_of_one_name_are_told_apart_by_their_source(project, serve):
    child = {"components": {"done": {"type": "Success"}}}
    for partner in ("acme", "bolt"):
        project.write(f"{partner}/orders.csv", "id\n1\n")
        folders = {"incomingURL": partner, "archiveURL": f"done-{partner}"}
        project.job({"intake": {"type": "ProcessFiles", **folders, "job": child}})
        project.succeed()
    server = serve()
    listed = server.get("/api/files")["items"]
    for files in (listed, [server.get(f"/api/files/{each['fileId']}") for each in listed]):
        assert [(each["source"], each["name"]) for each in files] == [
            ("bolt", "orders.csv"),
            ("acme", "orders.csv"),
        ]
    assert server.get("/api/files", name="acme/")["items"] == listed[1:]
