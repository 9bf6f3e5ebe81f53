import json
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from jobflow import JobflowError
from jobflow.alerts import Alert, send, sweep
from jobflow.journal.store import Journal
from jobflow.model.project import Project
from tests.projects import wait_until
from tests.runtime.parts import child, script
from tests.runtime.test_secrets import FORMS
from tests.servers.base import HOST

WAIT = "touch started; while [ ! -e go ]; do sleep 0.02; done"


@pytest.fixture
def events(project, web):
    project.write("jobflow.toml", f'[alerts]\nwebhook = "{web.url()}"\n')
    return lambda: [
        (body["event"], body["runId"]) for body in (json.loads(each.body) for each in web.requests)
    ]


def test_a_failure_sends_one_mail_and_one_webhook(project, web, smtp, monkeypatch):
    monkeypatch.setenv("JOBFLOW_SECRET_HOOK", web.url())
    monkeypatch.setenv("JOBFLOW_SECRET_PW", FORMS[0])
    project.write(
        "jobflow.toml",
        f"""[alerts]
        environment = "test"
        webhook = "${{secret:HOOK}}"
        mail = {{to = "dev@example.com", smtpServer = "{HOST}", smtpPort = {smtp.port}}}
        [profiles.live.alerts]
        environment = "LIVE"
        mail.to = ["ops@example.com", "nobody@example.com"]""",
    )
    project.job(
        {"s": script('echo "broken $X" >&2; exit 3', environmentVariables={"X": "${secret:PW}"})},
        name="child.json",
    )
    project.job({"c": child("child.json")})
    project.fail(profile="live")
    assert sweep(Project(project.root)) == []
    (message,), (request,) = smtp.messages, web.requests
    assert (message["Subject"], smtp.recipients) == ("[LIVE] Run 1 of job.json failed", [["ops@example.com"]])
    assert "broken ***" in message.get_content()
    assert "broken ***" in json.loads(request.body)["cause"]
    assert "nobody@example.com (550" in str(project.journal("SELECT message FROM logs"))
    project.resume()
    assert len(smtp.messages) == 2


def test_only_what_is_asked_for_is_sent(project, web, events):
    project.job({"s": script("true")})
    project.succeed()
    project.job({"s": script("false", onError="warn")})
    project.succeed()
    assert project.cli("test", project.write("job.test.json", "{}")).returncode == 0
    project.write("jobflow.toml", project.read("jobflow.toml") + 'events = ["failed"]')
    project.succeed()
    assert events() == [("warning", 2)]


def test_an_overlong_run_is_reported_while_it_runs(project, events):
    project.job({"s": script(WAIT)}, warnAfter="100ms")
    process = project.start("run", "job.json")
    wait_until(events)
    sweep(Project(project.root))
    project.write("go", "")
    assert (process.wait(), events()) == (0, [("overlong", 1)])


@pytest.mark.parametrize("loses_watcher", [False, True])
def test_a_dead_run_is_reported_once(project, events, loses_watcher):
    project.job({"s": script(WAIT)})
    process = project.start("run", "job.json")
    wait_until((project / "started").exists)
    if loses_watcher:
        os.kill(
            int(subprocess.check_output(["pgrep", "-P", str(process.pid), "-f", "jobflow-watcher"])),
            signal.SIGKILL,
        )
    process.kill()
    process.wait()
    if not loses_watcher:
        wait_until(events)
    project.write("go", "")
    project.succeed()
    assert events() == [("dead", 1)]


def test_a_daemon_alerts_by_itself(project, events):
    project.job({"s": script("false")}, name="child.json")
    project.job({"c": child("child.json", executionType="asynchronous", daemon=True)})
    project.succeed()
    assert wait_until(events) == [("failed", 2)]


def test_a_refused_job_alerts_when_nobody_watches(project, events):
    project.job({"s": {"type": "Nothing"}})
    assert project.cli("run", "job.json").returncode == 2
    send(Project(project.root), Alert("missed", "job.json", "The server was down."))
    assert events() == [("refused", None), ("missed", None)]


@pytest.mark.parametrize("hangs", [False, True])
def test_a_failing_channel_changes_nothing_and_is_tried_again(project, web, events, monkeypatch, hangs):
    monkeypatch.setattr("jobflow.alerts.channels.SEND_SECONDS", 1)
    web.on("/", web.stall if hangs else (500, ""))
    project.job({"s": script("false", onError="warn")})
    project.succeed()
    assert "will be tried again" in str(project.journal("SELECT message FROM logs"))
    web.on("/", (200, ""))
    web.requests.clear()
    for _ in range(2):
        assert sweep(Project(project.root)) == []
    assert events() == [("warning", 1)]


@pytest.mark.parametrize(
    ("text", "error"), [("webhok = 1", '"webhook"'), ('mail.to = "a@example.com"', "smtpServer")]
)
def test_mistakes_in_the_table_are_reported(project, text, error):
    project.write("jobflow.toml", f"[alerts]\n{text}")
    with pytest.raises(JobflowError, match=error):
        Project(project.root)


def test_sweeps_at_the_same_moment_send_one_alert(project, web, events):
    web.on("/", (500, ""))
    project.job({"s": script("false")})
    project.fail()
    web.on("/", (200, ""))
    web.requests.clear()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(sweep, [Project(project.root)] * 8))
    assert events() == [("failed", 1)]


def test_an_alert_that_was_held_up_says_what_became_of_the_run(project, web, events):
    web.on("/", (500, ""))
    project.job({"s": script("test -e go")})
    project.fail()
    project.write("go", "")
    assert project.resume().ok
    web.on("/", (200, ""))
    with Journal(project / ".jobflow") as journal, journal.transaction() as connection:
        connection.execute("UPDATE alerts SET due_time = 0")
    sweep(Project(project.root))
    text = json.loads(web.requests[-1].body)["text"]
    assert "failed, and has since succeeded" in text and "jobflow resume" not in text
