import os
import signal

import pytest

from tests.projects import is_running, wait_until
from tests.runtime.parts import child, script

TWO_SLEEPERS = "trap '' TERM; sleep 600 & echo $! $$ > pids.new; mv pids.new pids; exec sleep 600"


def have_ended(project):
    return not any(map(is_running, project.read("pids").split()))


def test_a_timeout_ends_the_whole_group(project):
    project.job({"wait": script(TWO_SLEEPERS, timeout="500ms")})
    assert "timeout" in project.fail()
    wait_until(lambda: have_ended(project), 5)


def test_a_failure_elsewhere_ends_it(project):
    project.job(
        {"wait": script(TWO_SLEEPERS), "bad": script("until test -e pids; do sleep 0.01; done; false")}
    )
    assert "bad" in project.fail()
    wait_until(lambda: have_ended(project), 5)


@pytest.mark.parametrize(
    ("number", "exit_status", "stored"),
    [(signal.SIGINT, 130, "ABORTED"), (signal.SIGTERM, 130, "ABORTED"), (signal.SIGKILL, -9, "RUNNING")],
)
def test_a_signal_to_the_engine_ends_it(project, number, exit_status, stored):
    project.job({"wait": script(TWO_SLEEPERS)}, name="inner.json")
    project.job({"call": child("inner.json")})
    engine = project.start("run", "job.json", start_new_session=True)
    wait_until((project / "pids").exists)
    os.killpg(engine.pid, number)
    assert engine.wait() == exit_status
    wait_until(lambda: have_ended(project), 5)
    assert project.journal("SELECT status FROM runs") == [(stored,)] * 2


def test_endless_ctl_can_be_timed_out_and_interrupted(project):
    spin = {"type": "Success", "mapping": 'printLog(warn, "spinning"); while (dictionary.on) {}'}
    project.job({"spin": spin}, name="inner.json", dictionary={"on": {"type": "boolean", "default": True}})
    engine = project.start("run", "inner.json")
    while "spinning" not in engine.stderr.readline():
        pass
    engine.send_signal(signal.SIGINT)
    assert engine.wait(10) == 130
    project.job({"call": child("inner.json", timeout="200ms")})
    assert "timeout" in project.fail()
