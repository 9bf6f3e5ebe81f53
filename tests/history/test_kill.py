from tests.history.jobs import start_waiting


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


def test_force_ends_an_endless_loop(project, ask):
    project.job(
        {
            "start": {"type": "GetJobInput"},
            "spin": {"type": "Success", "mapping": 'printLog(warn, "spinning"); while (true) {}'},
        },
        "start > spin",
    )
    engine = project.start("run", "job.json")
    assert any(line.endswith("spinning\n") for line in engine.stderr)
    assert "did not respond" in ask("kill", 1, "--wait", "300ms", code=1)
    assert ask("kill", 1, "--wait", "0s", "--force", "--query", "status") == "DEAD"
    assert engine.wait() == -9
