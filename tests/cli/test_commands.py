import json
import os
import subprocess
import tomllib

import pytest
from jsonschema import Draft202012Validator

from tests.runtime.parts import child, count, script

PLUGIN = '''
from jobflow.api import Action, ActionSettings, Record

class Count(Action):
    """Count things."""

    class Settings(ActionSettings):
        at_most: int = 5

    result = Record.of(total="long")

    def check(self, check):
        {}["oops"]
'''
GREETING = {"dictionary": {"text": {"default": "é", "output": True}}}


def test_init_makes_a_project_whose_job_runs_and_fits_its_schema(project):
    assert project.cli("init", "new", env={"TZ": "Europe/Prague"}).returncode == 0
    assert tomllib.loads(project.read("new/jobflow.toml"))["timeZone"] == "Europe/Prague"
    assert project.cli("run", "new/hello.json", "-p", "NAME=Ada").stdout == "greeting = Hello, Ada!\n"
    job = json.loads(project.read("new/hello.json"))
    Draft202012Validator(json.loads(project.read(f"new/{job['$schema']}"))).validate(job)
    assert ".jobflow/" in project.lines("new/.gitignore")


def test_init_overwrites_nothing(project):
    mine = {"hello.json": "mine", ".gitignore": "*.log", "schemas/job.schema.json": "{}"}
    for name, text in mine.items():
        project.write(name, text)
    done = project.cli("init")
    assert {name: project.read(name) for name in mine} == mine
    assert "Add the line .jobflow/" in done.stderr
    assert (project / "jobflow.toml").exists()


def test_components_include_the_projects_own_despite_a_broken_one(project):
    project.write("lib/count.py", PLUGIN)
    project.write("broken.py", PLUGIN.replace("Count", "Broken") + "import no_such_module")
    listing = project.cli("components")
    assert "Count things." in listing.stdout and "ExecuteScript" in listing.stdout
    assert "broken.py:Broken cannot be loaded" in listing.stderr
    assert "atMost  [integer; default 5]" in project.cli("components", "Count").stdout
    own = project.cli("components", "Count", "--query", "[settings, result][] | [?!common].name")
    assert json.loads(own.stdout) == ["atMost", "total"]


def test_an_unknown_type_gets_a_suggestion(project):
    done = project.cli("components", "executescript")
    assert (done.returncode, done.stderr.splitlines()[-1]) == (2, 'Did you mean "ExecuteScript"?')


def test_check_reports_as_text_and_as_json_and_run_refuses(project):
    project.job({"a": {"type": "ExecuteScript", "script": "touch ran"}, "b": {"type": "Fial"}})
    text = project.cli("check", "job.json")
    assert text.returncode == 2
    assert "job.json:10:15: error[unknown-type]" in text.stderr and "^^^^^^" in text.stderr
    assert json.loads(project.cli("check", "job.json", "--query", "[].[line, column]").stdout) == [[10, 15]]
    assert project.cli("run", "job.json").returncode == 2
    assert not (project / "ran").exists()


def test_a_fault_in_a_plugins_check_is_a_diagnostic(project):
    project.write("count.py", PLUGIN)
    project.job({"a": {"type": "Count"}})
    done = project.cli("check", "job.json")
    assert done.returncode == 2
    assert "KeyError: 'oops'" in done.stderr and "line 13 of" in done.stderr
    assert "Traceback" not in done.stderr


def test_an_unexpected_error_has_a_traceback_only_with_debug(project):
    project.write("count.py", PLUGIN.replace('Record.of(total="long")', "5"))
    plain, debug = project.cli("components", "Count"), project.cli("--debug", "components", "Count")
    assert plain.stderr.startswith("Unexpected error: ") and "Traceback" not in plain.stderr
    assert "Traceback" in debug.stderr


@pytest.fixture
def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    yield writing
    os.close(writing)


def test_closed_pipes_do_not_change_a_run(project, closed_pipe):
    project.job({"a": {"type": "ExecuteScript", "script": "true"}}, **GREETING)
    assert project.cli("run", "job.json", stdout=closed_pipe, stderr=closed_pipe).returncode == 0
    assert project.journal("SELECT status FROM runs") == [("FINISHED_OK",)]


@pytest.mark.parametrize("arguments", [["components"], ["components", "Fail"], ["components", "--json"]])
def test_a_closed_pipe_is_no_error_to_show(project, closed_pipe, arguments):
    assert project.cli(*arguments, stdout=closed_pipe).stderr == ""


def test_output_survives_an_ascii_locale(project):
    project.job({}, **GREETING)
    done = project.cli("run", "job.json", env={"PYTHONIOENCODING": "ascii"}, stderr=subprocess.DEVNULL)
    assert (done.returncode, done.stdout) == (0, "text = \\xe9\n")


def test_a_script_gets_its_text_in_an_ascii_locale(project):
    project.job(
        {"a": {"type": "ExecuteScript", "script": 'echo "é $NAME" > out'}}, parameters={"NAME": "Zoë"}
    )
    done = project.cli("run", "job.json", env={"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"})
    assert (done.returncode, project.read("out")) == (0, "é Zoë\n")


@pytest.mark.parametrize("arguments", [["run", "job.json", "-p", "NAME"], ["resume", "last"]])
def test_a_wrong_command_line_still_prints_the_json_object(project, arguments):
    done = project.cli(*arguments, "--json")
    printed = json.loads(done.stdout)
    assert (done.returncode, printed["runId"], printed["status"]) == (2, None, "ERROR")
    assert "Invalid value" in printed["error"]


@pytest.mark.parametrize(
    ("setting", "value", "hint"),
    [
        ("errorOutputMapping", "", '"errorMapping"'),
        ("maxRetries", 3, '"retry"'),
        ("retry", 3, "attempts, delay, backoff"),
    ],
)
def test_a_setting_from_another_tool_leads_to_ours(project, setting, value, hint):
    project.job({"act": {"type": "ExecuteScript", "script": "true", setting: value}})
    assert hint in project.check()[0].hint


def test_a_backfill_that_fails_names_its_day_and_resumes(project):
    load = script('echo $DAY >> trace; test $DAY != 2 || { echo "no such table" >&2; false; }')
    project.job({"load": load}, name="day.json", parameters={"DAY": ""})
    each = child("day.json", inputMapping='$out.parameters.DAY = "" + $in.0.i;')
    project.job({"count": count(4), "days": each}, "count > days")
    said = project.cli("run", "job.json").stderr
    assert "days[DAY=1]/load: FINISHED_OK" in said and said.count("no such table") == 2
    assert "days[DAY=1]: FINISHED_OK" in said and "days[DAY=2]: ERROR" in said
    assert project.cli("runs").stdout.endswith("load: The script exited with status 1: no such table\n")
    assert project.cli("show", 1).stdout.count("no such table") == 2
    project.job({"load": script("echo $DAY >> trace")}, name="day.json", parameters={"DAY": ""})
    plan = [
        line.split() for line in project.cli("resume", 1, "--dry-run", "--keep-finished").stdout.splitlines()
    ]
    assert [row[:3] for row in plan if row[0] in ("days", "load")] == [["days", "2", "2"], ["load", "0", "1"]]
    assert project.cli("resume", 1, "--keep-finished").returncode == 0
    assert project.lines("trace") == ["0", "1", "2", "2", "3"]
    assert project.cli("runs").stdout.endswith("attempt 2\n")


def test_show_has_the_defaults_that_a_run_took(project):
    project.write("jobflow.toml", '[parameters]\nYEAR = "2024"\nUNUSED = "x"')
    secrets = {"KEY": {"secure": True, "default": "hidden-word"}, "DB": "sftp://me:other-word@localhost"}
    job = {"load": script("true")}
    project.job(job, parameters={"FROM": "${YEAR}-01-01", "TO": "never", **secrets})
    project.succeed(parameters={"TO": "today"})
    project.write("jobflow.toml", '[parameters]\nYEAR = "2025"')
    shown = json.loads(project.cli("show", 1, "--json").stdout)
    assert (shown["parameters"], shown["defaults"]) == (
        {"TO": "today"},
        {"FROM": "2024-01-01"},
    )
    assert '"FROM": "2024-01-01"' in project.cli("show", 1).stdout
