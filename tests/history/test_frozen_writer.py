"""A process that stops in the middle of a commit."""

import json

import pytest

from jobflow.journal import store
from tests.projects import wait_until
from tests.runtime.parts import script

FREEZE = """
import os, pathlib, signal, time
from jobflow.journal.store import Journal

def freeze():
    with Journal(pathlib.Path(".jobflow")).transaction() as connection:
        connection.execute("UPDATE runs SET label = 'half done'")
        pathlib.Path("frozen").touch()
        os.kill(os.getpid(), signal.SIGSTOP)
        time.sleep(600)  # The signal may take a moment to reach this thread.
"""


def frozen_engine(project):
    project.write("ice.py", FREEZE)
    project.job({"ice": {"type": "ExecutePython", "function": "ice:freeze"}})
    engine = project.start("run", "job.json")
    wait_until((project / "frozen").exists)
    return engine


def test_reading_and_a_forced_kill_do_not_wait(project):
    engine = frozen_engine(project)
    assert json.loads(project.cli("runs", "--json").stdout)[0]["status"] == "RUNNING"
    assert project.cli("show", 1).returncode == project.cli("backup", "copy.sqlite").returncode == 0
    assert "--force" in project.cli("kill", 1, "--wait", "1ms").stderr
    assert "DEAD" in project.cli("kill", 1, "--wait", "1ms", "--force").stderr
    assert engine.wait() == -9


def test_a_writer_gives_up_before_it_acts(project, monkeypatch):
    monkeypatch.setattr(store, "BUSY_SECONDS", 0.2)
    other = project.job({"act": script("touch acted")}, name="other.json")
    engine = frozen_engine(project)
    with pytest.raises(store.JournalBusy, match=r"locked for 0\.2 seconds"):
        project.run(other)
    assert not (project / "acted").exists()
    engine.kill()
    engine.wait()
    assert project.run(other).ok
