import os
import time

import pytest

from tests.projects import wait_until
from tests.servers.relay import Relay

TELL = {
    "type": "ExecuteScript",
    "script": 'echo "$F" >> trace',
    "inputMapping": '$out.environment.F = $in.0.name + " " + $in.0.size;',
}


def watch(project, url, **settings):
    watcher = {"type": "WatchFiles", "fileURL": url, "settle": "50ms", "pollInterval": "20ms", **settings}
    project.job({"watch": watcher, "tell": TELL}, "watch > tell")


def steps(project):
    return project.journal("SELECT count(*) FROM steps WHERE component = 'watch'")[0][0]


def has_begun(project):
    return project.cli("runs").stdout.count("RUNNING") and steps(project)


@pytest.mark.parametrize("kind", ["local", "sftp"])
def test_a_sender_that_pauses_gets_one_pickup(project, new_place, kind):
    place = new_place(kind)
    watch(project, place.url("*.csv"), settle="1s", mode="first")
    process = project.start("run", "job.json")
    wait_until(lambda: has_begun(project))
    with (place.folder / "a.csv").open("w") as file:
        for _ in range(5):
            print("row\n" * 20, end="", file=file, flush=True)
            time.sleep(0.25)
    assert process.wait() == 0
    assert project.lines("trace") == ["a.csv 400"]


def test_files_leave_as_they_settle_whatever_their_date_and_once_across_a_crash(project):
    project.write("in/b.csv", "1")
    watch(project, "in")
    process = project.start("run", "job.json")
    wait_until(lambda: project.lines("trace"))
    os.utime(old := project.write("a.csv", "22"), (1e9, 1e9))
    old.rename(project / "in/a.csv")
    wait_until(lambda: steps(project) == 3 and project.journal("SELECT count(end_time) FROM steps") == [(4,)])
    time.sleep(0.2)
    assert (steps(project), project.journal("SELECT count(*) FROM facts WHERE key LIKE 'watch%'")) == (
        3,
        [(0,)],
    )
    process.kill()
    process.wait()
    project.write("in/c.csv", "")
    project.start("resume", 1)
    wait_until(lambda: len(project.lines("trace")) > 2)
    assert project.lines("trace") == ["b.csv 1", "a.csv 2", "c.csv 0"]


@pytest.mark.parametrize("early", [[], ["a"]])
def test_a_resume_keeps_the_time_limit_but_takes_what_has_come(project, monkeypatch, early):
    for name in early:
        project.write(f"in/{name}", "")
    watch(project, "in/*", timeout="1h")
    process = project.start("run", "job.json")
    wait_until(
        lambda: (
            has_begun(project) and project.journal("SELECT count(end_time) FROM steps") == [(2 * len(early),)]
        )
    )
    process.kill()
    process.wait()
    project.write("in/b", "")
    clock = time.time
    monkeypatch.setattr(time, "time", lambda: clock() + 3600)
    assert project.resume().ok
    assert project.lines("trace") == [f"{name} 0" for name in [*early, "b"]]


def test_finding_nothing_fails_unless_allowed(act, tmp_path):
    settings = {"fileURL": "in/*.csv", "timeout": "50ms"}
    [failed] = act("WatchFiles", **settings).failed
    assert failed["status"] == "TIMEOUT" and f"{tmp_path}/in/*.csv" in failed["errorMessage"]
    allowed = act("WatchFiles", allowEmpty=True, **settings)
    assert allowed.out == allowed.failed == []


def test_age_and_first_match(act, new_place):
    place = new_place("local")
    for name, hours in (("a", 0), ("b", 2), ("c", 3), ("d", 50)):
        place.fill({name: ""})
        os.utime(place.folder / name, (time.time() - hours * 3600,) * 2)
    settings = {
        "fileURL": place.url("*"),
        "settle": "100ms",
        "timeout": "10ms",
        "minAge": "1h",
        "maxAge": "1d",
    }
    assert [each["name"] for each in act("WatchFiles", **settings).out] == ["b", "c"]
    assert [each["name"] for each in act("WatchFiles", mode="first", **settings).out] == ["b"]


def test_a_dropped_or_silent_connection_is_replaced(project, new_place):
    place = new_place("sftp")
    place.fill({"a": ""})
    with Relay(place.server) as relay:
        watch(project, relay.server.url(f"{place.folder}/*", timeout=1))
        project.start("run", "job.json")
        wait_until(lambda: project.lines("trace"))
        relay.stalled = True
        relay.cut()
        wait_until(lambda: relay.connections > 2)
        relay.stalled = False
        place.fill({"b": ""})
        wait_until(lambda: project.lines("trace") == ["a 0", "b 0"])


def test_a_mapping_can_give_the_pattern(act, new_place):
    (place := new_place("local")).fill({"a": ""})
    mapping = f'$out.0.fileURL = "{place.url("*")}";'
    assert act("WatchFiles", inputMapping=mapping, settle=0, mode="first").out[0]["name"] == "a"
