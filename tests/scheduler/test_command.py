import json
import subprocess
import sys

DONE = {"done": {"type": "Success"}}


def test_it_lists_the_next_firings_without_a_server_or_its_extra(project):
    project.write("jobflow.toml", 'timeZone = "America/Chicago"')
    project.job(
        DONE,
        name="jobs/night.json",
        triggers=[{"cron": "30 2 * * *"}, {"file": "ftp://me:hunter2@localhost/*.csv"}],
        expectBy="06:00",
    )
    project.job(DONE, name="plain.json")
    code = "import sys; sys.modules.update(fastapi=None, starlette=None, uvicorn=None); from jobflow.cli import main; main()"
    command = [sys.executable, "-c", code, "schedule", "--from", "2024-03-09", "--count", "2"]
    cron, file, deadline = json.loads(subprocess.check_output([*command, "--json"], cwd=project.root))
    assert (cron["job"], cron["next"]) == (
        "jobs/night.json",
        ["2024-03-09T08:30:00.000Z", "2024-03-10T08:00:00.000Z"],
    )
    assert (file["type"], deadline["next"][1]) == ("file", "2024-03-10T11:00:00.000Z")
    text = subprocess.check_output(command, cwd=project.root, text=True)
    assert [line[:19] for line in text.splitlines()[1:4]] == [
        "2024-03-09 02:30:00",
        "2024-03-09 06:00:00",
        "2024-03-10 03:00:00",
    ]
    assert "hunter2" not in text + json.dumps(file)
    assert not (project / ".jobflow").exists()


def test_a_job_that_will_not_fire_is_listed_with_its_problem(project):
    project.job(DONE, triggers=[{"cron": "30 25 * * *"}])
    result = project.cli("schedule", "--json")
    assert result.returncode == 2
    assert "Bad hour" in json.loads(result.stdout)[0]["problems"][0]
    assert "is not a time" in project.cli("schedule", "--from", "soon").stderr
