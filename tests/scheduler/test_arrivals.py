import os
import socket

import pytest

from jobflow.server.scheduler.store import Key
from tests.projects import wait_until

DONE = {"done": {"type": "Success"}}
NAME = {"name": {"input": True}}


def watching(project, file="in/*.csv", dictionary=NAME, **trigger):
    (project / "in").mkdir(exist_ok=True)
    project.job(
        DONE,
        dictionary=dictionary,
        triggers=[{"file": file, "settle": "5s", "pollInterval": "1s", **trigger}],
    )


def settle(rig):
    for _ in range(3):
        rig.look(seconds=5)
    return [value for each in rig.drain() for value in each.values()]


@pytest.mark.parametrize("kind", ["local", "sftp", "ftp"])
def test_a_sender_that_pauses_gets_one_run_with_the_whole_file(project, rig, new_place, kind):
    place = new_place(kind)
    project.job(
        {"copy": {"type": "CopyFiles", "sourceURL": "${TRIGGER_FILE}", "targetURL": "got.csv"}},
        parameters={"TRIGGER_FILE": {"required": True}},
        connections={"drop": place.url()},
        triggers=[{"file": "*.csv", "connection": "drop", "settle": "5s", "pollInterval": "1s"}],
    )
    rig.start()
    with (place.folder / "a b%20.csv").open("w") as file:
        for _ in range(2):
            print("row\n" * 50, end="", file=file, flush=True)
            for _ in range(4):
                rig.look(seconds=1)
            assert rig.states() == []
    for _ in range(4):
        rig.look(seconds=5)
    rig.run_all()
    assert project.journal("SELECT status FROM runs") == [("FINISHED_OK",)]
    assert len(project.lines("got.csv")) == 100


def test_each_arrival_fires_once_whatever_its_date_across_restarts_edits_and_pauses(project, rig):
    watching(project)
    project.write("in/b.csv", "1")
    project.write("in/.upload.csv", "1")
    rig.start()
    assert settle(rig) == ["b.csv"]
    os.utime(project.write("in/a.csv", "1"), (1e9, 1e9))
    rig.start()
    assert settle(rig) == ["a.csv"]
    watching(project, "in")
    assert settle(rig) == []
    rig.scheduler.set_pause(Key(), "me")
    project.write("in/b.csv", "changed")
    assert settle(rig) == []
    rig.scheduler.set_pause(Key(), None)
    assert settle(rig) == ["b.csv"]


def test_a_file_that_is_put_back_fires_again_but_a_folder_that_comes_back_does_not(project, rig):
    watching(project)
    project.write("in/a.csv", "1")
    rig.start()
    assert settle(rig) == ["a.csv"]
    (project / "in").rename(project / "unmounted")
    assert (settle(rig), rig.alerts()) == ([], [])
    assert "cannot fire" in rig.jobs()[0]["triggers"][0]["problems"][0]
    rig.look(minutes=6)
    assert len(rig.alerts()) == 1
    (project / "unmounted").rename(project / "in")
    assert (settle(rig), rig.jobs()[0]["triggers"][0]["problems"]) == ([], [])
    (project / "in/a.csv").rename(project / "a.csv")
    settle(rig)
    (project / "a.csv").rename(project / "in/a.csv")
    assert settle(rig) == ["a.csv"]


@pytest.mark.parametrize("is_told", [True, False])
def test_a_batch_waits_for_a_growing_file_unless_the_job_is_told_its_files(project, rig, is_told):
    watching(
        project, batch=True, dictionary={"paths": {"type": "list[string]", "input": True}} if is_told else {}
    )
    paths = [str(project.write(f"in/{name}.csv", "1")) for name in "ab"]
    rig.start()
    for size in range(4):
        project.write("in/c.csv", "x" * size)
        rig.look(seconds=5)
    assert rig.drain() == ([{"paths": paths}] if is_told else [])
    settle(rig)
    assert len(rig.states()) == 1 + is_told


def test_a_file_whose_run_was_refused_is_tried_again(project, rig, monkeypatch):
    script = {"s": {"type": "ExecuteScript", "script": "true", "environmentVariables": {"A": "${secret:A}"}}}
    project.job(script, dictionary=NAME, triggers=[{"file": "in"}])
    project.write("in/a.csv", "1")
    rig.start()
    assert (settle(rig), rig.states()) == ([], ["refused"])
    monkeypatch.setenv("JOBFLOW_SECRET_A", "a value")
    rig.look(minutes=1)
    assert settle(rig) == ["a.csv"]


def test_a_silent_server_holds_up_no_other_trigger_and_leaks_no_password(project, rig, monkeypatch):
    monkeypatch.setenv("JOBFLOW_SECRET_FTP", "hunter2")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"ftp://me:${{secret:FTP}}@127.0.0.1:{silent.getsockname()[1]}/*.csv"
        project.job(
            DONE,
            triggers=[
                {"file": url},
                {"file": "in", "settle": "0s"},
                {"cron": "* * * * *", "overlap": "queue"},
            ],
        )
        project.write("in/a.csv", "1")
        rig.start()
        with silent.accept()[0]:
            rig.step(minutes=1)
            wait_until(lambda: rig.step() or len(rig.states()) == 2)
    (problem,) = wait_until(lambda: rig.step() or rig.jobs()[0]["triggers"][0]["problems"])
    assert "127.0.0.1" in problem
    assert "hunter2" not in str(rig.jobs())
