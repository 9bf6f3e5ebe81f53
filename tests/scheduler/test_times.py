import json
from datetime import UTC, datetime, timedelta

import pytest

from jobflow.server.scheduler.store import Key
from tests.projects import wait_until

DONE = {"done": {"type": "Success"}}


def timed(project, cron="*/5 * * * *", name="job.json", components=DONE, **trigger):
    entry = {"scheduledTime": {"type": "date", "input": True}}
    project.job(components, name=name, dictionary=entry, triggers=[{"name": "t", "cron": cron, **trigger}])


def times(rig):
    return [each["scheduledTime"][11:16] for each in rig.drain()]


@pytest.mark.parametrize(
    ("cron", "day", "expected"),
    [("30 2 * * *", "2024-03-10", "03:00"), ("30 1 * * *", "2024-11-03", "01:30")],
)
def test_one_run_on_a_night_when_the_clock_changes_even_with_restarts(project, rig, cron, day, expected):
    timed(project, cron, timeZone="America/Chicago", overlap="allow")
    rig.start(f"{day}T05:00Z")
    for _ in range(12):
        rig.step(minutes=20)
        rig.start()
    assert times(rig) == [expected]


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ({}, ["01:00"]),
        ({"missed": "none"}, []),
        ({"missed": "all"}, [f"{minute // 60:02}:{minute % 60:02}" for minute in range(5, 65, 5)]),
        ({"missed": "all", "maxMissed": 2}, ["00:55", "01:00"]),
    ],
)
@pytest.mark.parametrize("is_asleep", [False, True])
def test_a_five_minute_schedule_that_was_down_for_an_hour(project, rig, policy, expected, is_asleep):
    timed(project, **policy)
    rig.start()
    rig.step(minutes=62) if is_asleep else rig.start("2024-06-01T01:02:30Z")
    assert times(rig) == expected
    assert ("missed" in rig.states()) == (len(expected) < 12)
    rig.step(minutes=3)
    assert times(rig) == ["01:05"]


def test_new_edited_and_unpaused_triggers_do_not_fire_for_the_past(project, rig):
    timed(project, missed="all")
    rig.start()
    timed(project, "*/10 * * * *", missed="all")
    rig.start("2024-06-01T01:02Z")
    for key in Key("job.json", "t").scopes():
        rig.scheduler.set_pause(key, "me")
        rig.step(minutes=30)
        rig.start()
        rig.step(minutes=30)
        rig.scheduler.set_pause(key, None)
        rig.step()
    assert rig.states() == []
    rig.step(minutes=8)
    assert times(rig) == ["04:10"]


def test_an_edit_elsewhere_in_the_job_loses_no_time_and_a_clock_set_back_doubles_none(project, rig):
    timed(project)
    rig.start()
    timed(project, components={"other": {"type": "Success"}})
    rig.start("2024-06-01T00:06Z")
    rig.step(minutes=-4)
    rig.start()
    rig.step(minutes=3)
    assert times(rig) == ["00:05"]


@pytest.mark.parametrize(
    ("policy", "states"),
    [
        ({}, ["queued", "skipped", "skipped"]),
        ({"overlap": "queue"}, ["queued", "waiting", "waiting"]),
        ({"overlap": "allow"}, ["queued"] * 3),
    ],
)
def test_overlap(project, rig, policy, states):
    timed(project, **policy)
    rig.start("2024-06-01T00:00:01Z")
    for _ in range(3):
        rig.step(minutes=5)
    assert rig.states() == states
    assert bool(rig.jobs()[0]["triggers"][0]["last"]["reason"]) == (not policy)
    assert len(times(rig)) == 3 - states.count("skipped")


def test_a_run_from_the_command_line_is_an_overlap(project, rig):
    timed(project, components={"nap": {"type": "ExecuteScript", "script": "touch up; sleep 60"}})
    rig.start()
    project.start("run", "job.json")
    wait_until((project / "up").exists)
    rig.step(minutes=5)
    assert rig.states() == ["skipped"]


def test_a_crash_after_the_queue_took_a_firing_does_not_double_it(project, rig):
    timed(project, overlap="allow")
    rig.start()
    rig.now += timedelta(minutes=5)
    rig.scheduler.tick()
    ((key, request),) = rig.rows("SELECT key, request FROM firings")
    rig.server.queue.submit("job.json", **json.loads(request), started_by="trigger t", key=key)
    rig.start()
    rig.run_all()
    assert project.journal("SELECT status FROM runs") == [("FINISHED_OK",)]
    assert rig.jobs()[0]["triggers"][0]["last"]["runId"] == 1


@pytest.mark.parametrize(
    ("name", "text"), [("job.json", ""), ("child.json", "{"), ("jobflow.toml", "timeZone = ")]
)
def test_a_broken_file_alerts_once_and_its_time_runs_when_it_is_mended(project, rig, name, text):
    project.write("jobflow.toml", "")
    project.job(DONE, name="child.json")
    timed(project, components={"call": {"type": "ExecuteJobflow", "jobURL": "child.json"}})
    rig.start()
    good = project.read(name)
    project.write(name, text)
    for _ in range(3):
        rig.step(minutes=4)
    if name != "jobflow.toml":
        rig.start()
        rig.step()
        assert name in rig.jobs()[0]["problems"][0]
    ((event, _, cause),) = rig.alerts()
    assert (event, name in cause, rig.states()) == ("refused", True, [])
    project.write(name, good)
    rig.step()
    assert times(rig) == ["00:10"]
    assert rig.rows("SELECT * FROM problems") == []


def test_a_refused_firing_is_shown_and_sent_as_an_alert(project, rig, web, monkeypatch):
    project.write("jobflow.toml", f'[alerts.webhook]\nurl = "{web.url()}"')
    timed(
        project,
        components={
            "s": {"type": "ExecuteScript", "script": "true", "environmentVariables": {"A": "${secret:A}"}}
        },
    )
    rig.start()
    rig.step(minutes=5)
    rig.step(minutes=5)
    rig.scheduler.send_alerts()
    (trigger,) = rig.jobs()[0]["triggers"]
    assert rig.states() == ["refused"] * 2
    assert 'The secret "A" is not set' in trigger["last"]["reason"] in trigger["problems"][0]
    assert [json.loads(each.body)["event"] for each in web.requests] == ["refused"]
    monkeypatch.setenv("JOBFLOW_SECRET_A", "a value")
    rig.step(minutes=5)
    rig.run_all()
    assert rig.jobs()[0]["triggers"][0]["problems"] == []


def test_a_deadline_alerts_once_also_after_downtime_and_a_manual_run_meets_it(project, rig):
    today = datetime.now(UTC)
    project.job(DONE, expectBy={"time": f"{today + timedelta(hours=2):%H:%M}", "timeZone": "UTC"})
    rig.start(today.isoformat())
    project.succeed()
    rig.step(hours=3)
    assert rig.alerts() == []
    rig.step(hours=24)
    rig.start()
    rig.step(hours=1)
    assert [each[:2] for each in rig.alerts()] == [("late", "job.json")]
    assert rig.jobs()[0]["expectBy"]["missed"]
    project.write("job.json", "{")
    rig.start((today + timedelta(days=4, hours=5)).isoformat())
    assert [cause.endswith("also missed 2 of the deadlines before.") for _, _, cause in rig.alerts()] == [
        False,
        True,
    ]


def test_a_failed_run_does_not_meet_a_deadline(project, rig):
    project.job({"no": {"type": "Fail"}}, expectBy="0 * * * *")
    rig.start(datetime.now(UTC).isoformat())
    project.fail()
    rig.step(hours=1, seconds=2)
    assert len(rig.alerts()) == 1


def test_only_jobs_that_changed_are_checked_again(project, rig):
    for number in range(20):
        timed(project, name=f"jobs/{number}.json")
    rig.start()
    before = rig.scheduler.jobs
    timed(project, "0 0 * * *", name="jobs/3.json")
    (project / "jobs/4.json").unlink()
    rig.step()
    assert [name for name, job in before.items() if rig.scheduler.jobs.get(name) is not job] == [
        "jobs/3.json",
        "jobs/4.json",
    ]


def test_misspelt_keys_and_shared_webhooks_are_problems(project, rig):
    project.job(DONE, name="a.json", triggers=[{"webhook": "go"}])
    project.job(DONE, name="b.json", triggers=[{"webhook": "go"}])
    project.job(DONE, name="c.json", trigger=[{"cron": "@daily"}])
    project.write("data.json", '{"triggers": [1]}')
    rig.start()
    a, b, c = (job["problems"][0] for job in rig.jobs())
    assert a == b == 'The webhook "go" is declared in a.json and in b.json. Rename one.'
    assert 'Did you mean "triggers"?' in c


def test_a_file_name_that_is_no_text_stops_only_its_own_job(project, rig):
    timed(project)
    timed(project, name="caf\udce9.json")
    rig.start()
    rig.step(minutes=5)
    assert times(rig) == ["00:05"]
    assert "Rename" in rig.alerts()[0][2]
