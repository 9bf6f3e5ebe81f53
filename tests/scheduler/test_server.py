"""The scheduler within a real `jobflow serve`."""

import hmac
import json
import random
import time
from datetime import datetime
from itertools import pairwise

from tests.projects import wait_until

DONE = {"done": {"type": "Success"}}
SECRET = {"JOBFLOW_SECRET_HOOK": "s3cret-of-the-hook"}
BEARER = {"Authorization": "Bearer s3cret-of-the-hook"}


def firings(server, **query):
    return server.get("/api/schedule/firings", **query)["items"][::-1]


def hook_job(project, **trigger):
    return project.job(
        DONE,
        triggers=[{"webhook": "go", "secret": "${secret:HOOK}", **trigger}],
        parameters={"REGION": {"required": True}, "OUT": "out"},
        dictionary={"day": {"type": "integer", "input": True}},
    )


def test_kills_and_restarts_neither_lose_nor_double_a_firing(project, serve):
    note = {
        "note": {
            "type": "ExecuteScript",
            "script": 'echo "$SCHEDULED_TIME$TRIGGER_FILE_NAME" >> "$TRIGGER_NAME.log"',
        }
    }
    triggers = [
        {"name": "times", "cron": "*/2 * * * * *", "missed": "all", "overlap": "allow"},
        {"name": "files", "file": "in/*.csv", "settle": "0s", "pollInterval": "100ms"},
    ]
    project.job(
        note,
        triggers=triggers,
        parameters=dict.fromkeys(("SCHEDULED_TIME", "TRIGGER_FILE_NAME", "TRIGGER_NAME"), ""),
    )
    chance = random.Random(1)
    for round in range(4):
        project.write(f"in/{round}.csv", "x")
        server = serve()
        time.sleep(0.1 + chance.random())
        server.process.terminate() if round == 2 else server.kill()
        server.process.wait()
    server = serve()
    restarted = time.time()
    wait_until(
        lambda: any(
            datetime.fromisoformat(each).timestamp() > restarted for each in project.lines("times.log")
        )
    )
    wait_until(lambda: len(project.lines("files.log")) >= 4)
    project.job(note, parameters=dict.fromkeys(("SCHEDULED_TIME", "TRIGGER_FILE_NAME", "TRIGGER_NAME"), ""))
    wait_until(lambda: not server.get("/api/schedule")["jobs"])
    wait_until(lambda: {each["runStatus"] for each in firings(server)} == {"FINISHED_OK"})
    times = sorted(datetime.fromisoformat(each).timestamp() for each in project.lines("times.log"))
    assert len(times) == len(firings(server, trigger="times")) >= 2
    assert {later - earlier for earlier, later in pairwise(times)} == {2}
    assert sorted(project.lines("files.log")) == ["0.csv", "1.csv", "2.csv", "3.csv"]
    assert "Traceback" not in server.errors()


def test_operators_pause_and_the_pause_is_audited_and_outlives_the_server(project, serve):
    project.job(
        DONE,
        triggers=[{"cron": "30 2 * * *", "timeZone": "America/Chicago"}, {"webhook": "go"}],
        expectBy="06:00",
    )
    server = serve()
    (job,) = server.client("viewer").get("/api/schedule?count=2").json()["jobs"]
    assert (len(job["triggers"][0]["next"]), job["expectBy"]["cron"]) == (2, "0 6 * * *")
    assert server.anonymous().get("/api/schedule").status_code == 401
    assert server.client("viewer").post("/api/schedule/pause").status_code == 403
    operator, one = server.client("operator"), {"job": "job.json", "trigger": "go"}
    assert operator.post("/api/schedule/pause", json=one | {"trigger": "og"}).status_code == 404
    assert operator.post("/api/schedule/pause", json=one).status_code == 200
    assert operator.post("/api/schedule/pause").json()["pause"]["by"] == "token operator"
    server.kill()

    server = serve()
    operator = server.client("operator")
    assert [each["paused"] for each in server.get("/api/schedule")["jobs"][0]["triggers"]] == [True, True]
    assert operator.post("/api/webhooks/go").status_code == 409
    (job,) = operator.post("/api/schedule/unpause").json()["jobs"]
    assert [each["paused"] for each in job["triggers"]] == [False, True]
    assert json.loads(project.cli("schedule", "--query", "[?paused].name").stdout) == ["go"]
    audit = [
        (each["action"], each["subject"]) for each in server.get("/api/audit", user="token operator")["items"]
    ]
    assert audit == [("unpause", ""), ("pause", ""), ("pause", "job.json")]


def test_a_webhook_admits_only_its_callers_and_its_values(project, serve):
    hook_job(project)
    server = serve(env=SECRET)
    body = json.dumps({"parameters": {"REGION": "eu"}, "dictionary": {"day": 3}})
    post = server.anonymous().post

    def call(headers=BEARER, content=body, name="go"):
        return post(f"/api/webhooks/{name}", headers=headers, content=content)

    signed = {
        "X-Jobflow-Signature": "sha256="
        + hmac.new(b"s3cret-of-the-hook", body.encode(), "sha256").hexdigest()
    }
    for refused in (
        call({}),
        call({"Authorization": b"Bearer \xe9"}),
        call(signed, body + " "),
        call(name="other"),
    ):
        assert refused.status_code == 401
    assert server.client("viewer").post("/api/webhooks/go", content=body).status_code == 403
    for bad in (
        "", "[]", "{", "[" * 100_000, '{"REGION": "eu"}',
        '{"parameters": {"REGION": "eu", "OUT": "elsewhere"}}',
        '{"parameters": {"REGION": "eu"}, "dictionary": {"day": "soon"}}',
        '{"parameters": {"REGION": "ftp://me:password@localhost/"}}',
    ):  # fmt: skip
        assert call(content=bad).status_code == 422, bad[:80]
    assert call(content=" " * (2 << 20)).status_code == 413
    assert call(content=body.replace("eu", "../elsewhere")).status_code == 403
    assert firings(server) == []

    keyed = BEARER | {"Idempotency-Key": "a"}
    first, again = call(keyed), call(keyed)
    assert (first.status_code, again.status_code, again.json()["id"]) == (202, 200, first.json()["id"])
    assert call(keyed, body.replace("eu", "us")).status_code == 409
    assert (
        call(signed).status_code
        == server.client("operator").post("/api/webhooks/go", content=body).status_code
        == 202
    )
    wait_until(lambda: [each["runStatus"] for each in firings(server)] == ["FINISHED_OK"] * 3)
    run = server.get("/api/runs/1")
    assert (run["parameters"], run["inputs"], run["startedBy"]) == (
        {"REGION": "eu"},
        {"day": 3},
        "trigger go",
    )
    assert [each["subject"] for each in firings(server)] == ["webhook go", "webhook go", "token operator"]
    assert 429 in {call({"Authorization": "Bearer wrong"}).status_code for _ in range(65)}
    assert b"s3cret" not in project.stored_bytes()
