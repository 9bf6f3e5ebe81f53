import subprocess
import sys

import pytest

DONE = {"done": {"type": "Success"}}
DAILY = {"cron": "0 2 * * *"}


@pytest.mark.parametrize(
    ("trigger", "message", "line"),
    [
        ({"cron": "61 2 * * *"}, "Bad minute", '"cron"'),
        ({"cron": "daily"}, "Wrong number of fields", '"cron"'),
        ({"cron": "0 0 30 2 *"}, "Bad day-of-month", '"cron"'),
        ({"cron": "0 0 */30 * MON#3"}, "never fires", '"cron"'),
        (DAILY | {"timeZone": "America/Chicgo"}, 'Did you mean "America/Chicago"?', '"timeZone"'),
        (DAILY | {"parameters": {"DAY": 1}}, 'Did you mean "DAYS"?', '"DAY"'),
        (DAILY | {"parameters": {"DAYS": "many"}}, 'Parameter "DAYS"', '"many"'),
        (DAILY | {"parameters": {"DAYS": "${secret:X}"}}, "default of a parameter", "secret:X"),
        (DAILY | {"dictionary": {"x": 1}}, 'no input entry "x"', '"x"'),
        (DAILY | {"profile": "live"}, 'no profile "live"', '"profile"'),
        (DAILY | {"overlap": "skp"}, 'Did you mean "skip"?', '"overlap"'),
        (DAILY | {"settle": "1s"}, 'no setting "settle"', '"settle"'),
        (DAILY | {"type": "file"}, 'should be "cron"', '"type"'),
        (DAILY | {"file": "a"}, "exactly one of", "{"),
        ({"corn": "0 2 * * *"}, 'Did you mean "cron"?', "{"),
        ({"type": "cron"}, '"cron" is required', "{"),
        ({"file": "in/*", "connection": "drop"}, 'no connection "drop"', '"connection"'),
        ({"file": "${IN}/*"}, 'no parameter "IN"', '"file"'),
        ({"file": "in/*", "pollInterval": 30}, "at least 100ms", '"pollInterval"'),
        ({"webhook": "a/b"}, "part of an address", '"webhook"'),
        ({"webhook": "a", "secret": "hunter2"}, "${secret:NAME}", "{"),
        ({"webhook": "a", "accept": {"parameters": ["NO"]}}, 'no parameter "NO"', '"NO"'),
    ],
)
def test_a_bad_trigger_is_reported_at_its_place(project, trigger, message, line):
    project.job(DONE, triggers=[trigger], parameters={"DAYS": {"type": "integer", "default": 1}})
    (problem,) = project.check()
    assert message in str(problem)
    assert line in problem.place.text


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("25:00", "not a time of day"),
        ("", "not a cron"),
        ({}, 'either "time" or "cron"'),
        ({"time": "06:00", "timeZone": "X"}, "no time zone"),
    ],
)
def test_a_bad_deadline_is_reported(project, written, message):
    project.job(DONE, expectBy=written)
    (problem,) = project.check()
    assert message in problem.message


def test_what_the_job_needs_may_come_from_the_trigger_its_profile_its_firing_or_its_caller(project):
    project.write("jobflow.toml", '[profiles.live.parameters]\nREGION = "eu"\n')
    needs = {
        "parameters": {"REGION": {"required": True}},
        "dictionary": {"path": {"input": True, "required": True}},
    }
    triggers = [
        {
            "type": "cron",
            **DAILY,
            "parameters": {"REGION": "us"},
            "dictionary": {"path": "${SCHEDULED_TIME}"},
        },
        {"file": "in/*.csv", "profile": "live"},
        {"webhook": "go"},
        DAILY | {"enabled": False},
    ]
    project.job(DONE, triggers=triggers, expectBy="6:00", **needs)
    assert project.check() == []
    project.job(DONE, triggers=[DAILY], **needs)
    assert [each.message.split('"')[1] for each in project.check()] == ["REGION", "path"]


def test_a_job_without_triggers_loads_none_of_this(project):
    project.job(DONE)
    code = "import jobflow, sys; jobflow.run('job.json'); print([m for m in sys.modules if 'cron' in m or 'trigger' in m])"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=project.root, text=True) == "[]\n"


def test_a_quartz_expression_is_told_how_it_differs(project):
    project.job({"done": {"type": "Success"}}, triggers=[{"cron": "0 0 2 ? * 2"}])
    assert "1 is Monday" in project.check()[0].hint
