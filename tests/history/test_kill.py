import os
import signal
import subprocess

from jobflow.journal.store import Journal
from tests.history.jobs import child, script, start_waiting


def test_kill_waits_for_the_end(project, ask):
    engine = start_waiting(project)
    assert ask("kill", 1, "--query", "status") == "ABORTED"
    assert engine.wait() == 130
    assert "had already ended" in ask("kill", 1, "--force")


def test_killing_a_child_fails_its_step(project, ask):
    engine = start_waiting(project)
    assert "has ended: ABORTED" in ask("kill", 2)
    assert engine.wait() == 1


def test_daemons(project, ask):
    start_waiting(project, daemon=True, executionType="asynchronous").wait()
    try:
        assert "carry on: run 2" in ask("kill", 1)
        assert ask("prune", "--keep", 0, "--query", "runIds") == []
    finally:
        assert ask("kill", 1, "--daemons", "--query", "daemons[].status") == ["ABORTED"]
    assert ask("prune", "--keep", 0, "--query", "runIds") == [1]
    assert project.journal("SELECT * FROM runs") == []


def freeze(project, engine):
    """Between its transactions, as it would otherwise keep everybody from writing."""
    with Journal(project / ".jobflow") as journal, journal.transaction():
        engine.send_signal(signal.SIGSTOP)
        os.waitpid(engine.pid, os.WUNTRACED)


def test_force_ends_an_engine_that_does_not_respond(project, ask):
    engine = start_waiting(project)
    freeze(project, engine)
    assert "did not respond" in ask("kill", 1, "--wait", "300ms", code=1)
    assert ask("kill", 1, "--wait", "0s", "--force", "--query", "status") == "DEAD"
    assert engine.wait() == -9


def test_force_spares_a_process_that_does_not_hold_the_lock(project, ask):
    engine = start_waiting(project)
    freeze(project, engine)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        with Journal(project / ".jobflow") as journal:
            journal.write("UPDATE runs SET pid = ?", other.pid)
        assert "does not hold the lock" in ask("kill", 1, "--wait", "0s", "--force", code=2)
    assert other.returncode == 0


def test_a_daemon_that_is_killed_as_it_starts(project):
    project.job({"wait": script("sleep 20")}, name="child.json")
    start = child("child.json", executionType="asynchronous", daemon=True)
    project.succeed(project.job({"start": start, "kill": {"type": "KillJobflow"}}, "start > kill"))
    assert project.journal("SELECT status FROM runs WHERE id = 2") == [("ABORTED",)]
