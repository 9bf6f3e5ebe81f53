import json

import pytest

from jobflow import JobflowError

DONE = {"done": {"type": "Success"}}
EACH_MINUTE = [{"cron": "* * * * *"}]


def fired(rig):
    return {job for (job,) in rig.rows("SELECT job FROM firings")}


def test_only_jobs_in_job_folders_fire_and_the_others_are_reported(project, rig):
    project.write("jobflow.toml", "")
    own, others = {"a.json", "jobs/a.json"}, {"in/a.json", "jobs/in/a.json", "jobs-in/a.json"}
    for name in own | others:
        project.job(DONE, name=name, triggers=EACH_MINUTE)
    project.job(DONE, name="in/plain.json")
    rig.start()
    rig.step(minutes=1)
    assert fired(rig) == own
    problems = {job["job"]: job["problems"] for job in rig.jobs() if job["problems"]}
    assert problems.keys() == others == {job for _, job, _ in rig.alerts()}
    assert 'jobFolders = ["jobs", "in"] under [server]' in problems["in/a.json"][0]
    (warning,) = project.check("in/a.json")
    assert (warning.severity, warning.code) == ("warning", "not-scheduled")
    assert not project.check("jobs/a.json")
    listed = project.cli("schedule")
    assert (listed.returncode, "in/a.json does not fire" in listed.stderr) == (2, True)

    project.write("jobflow.toml", '[server]\njobFolders = ["./jobs/**"]')
    rig.step()
    rig.step(minutes=1)
    assert fired(rig) == own | {"jobs/in/a.json"}


def test_a_job_stops_firing_when_its_folder_leaves_the_list(project, rig):
    project.write("jobflow.toml", '[server]\njobFolders = ["etl/"]')
    project.job(DONE, name="etl/a.json", triggers=EACH_MINUTE)
    rig.start()
    project.write("jobflow.toml", "")
    rig.step()
    rig.step(minutes=1)
    assert (fired(rig), "not in a job folder" in rig.alerts()[0][2]) == (set(), True)


def test_a_delivered_file_imports_nothing_and_takes_no_webhook_away(project, rig):
    project.write("jobflow.toml", "")
    hook = [{"webhook": "orders"}]
    project.job(DONE, triggers=hook)
    project.write("incoming/theirs.py", f"open({str(project / 'imported')!r}, 'w')")
    project.job({"a": {"type": "incoming.theirs:Thing"}}, name="incoming/a.json", triggers=hook)
    rig.start()
    assert {job["job"]: bool(job["problems"]) for job in rig.jobs()} == {
        "incoming/a.json": True,
        "job.json": False,
    }
    assert not (project / "imported").exists()


@pytest.mark.parametrize("folder", ["../x", "/srv", "jobs/*.json", "a/*/b", ".hidden", "a.json"])
def test_a_job_folder_is_a_plain_folder_of_the_project(project, folder):
    project.write("jobflow.toml", f"[server]\njobFolders = {json.dumps([folder])}")
    with pytest.raises(JobflowError, match="Name a folder of the project"):
        project.check(project.job(DONE))


def test_the_zone_of_a_project_is_no_bare_offset(project):
    project.write("jobflow.toml", 'timeZone = "GMT+2"')
    with pytest.raises(JobflowError, match="Europe/Prague"):
        project.check(project.job(DONE))
