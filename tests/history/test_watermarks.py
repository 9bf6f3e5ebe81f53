import pytest

from tests.history.jobs import script


@pytest.fixture(params=[False, True], ids=["own home", "shared home"])
def counting(request, project, monkeypatch, tmp_path):
    if request.param:
        monkeypatch.setenv("JOBFLOW_HOME", str(tmp_path / "home"))
    entries = {
        name: {"type": "long", "default": 0, "persistent": True, "output": True} for name in ("n", "m")
    }
    add = {"type": "Success", "mapping": "dictionary.n += 1; dictionary.m += 10;"}
    project.job({"try": script("test ! -e broken"), "add": add}, "try > add", dictionary=entries)


def test_list_set_and_reset(counting, project, ask):
    assert ask("watermarks", "--json") == []
    project.succeed()
    assert ask("watermarks", "--json")[0] == {"job": "job.json", "entry": "n", "value": 1, "runId": 1}
    assert "n was 1." in ask("watermarks", "job.json", "--set", "n=40")
    assert ask("watermarks", "--query", "[].[value, runId]") == [[40, None], [10, None]]
    assert project.succeed() == {"n": 41, "m": 20}
    ask("watermarks", "job.json", "--reset", "m")
    assert project.succeed() == {"n": 42, "m": 10}


def test_an_earlier_run_does_not_undo_a_change(counting, project, ask):
    project.write("broken", "")
    project.fail()
    (project / "broken").unlink()
    ask("watermarks", "job.json", "--set", "n=40")
    assert project.resume().dictionary["n"] == 1
    assert project.succeed()["n"] == 41


def test_mistakes_change_nothing(counting, project, ask):
    assert "It has: n, m." in ask("watermarks", "job.json", "--set", "n=1", "--reset", "x", code=2)
    assert '"soon"' in ask("watermarks", "job.json", "--set", "n=soon", code=2)
    assert "Name the job" in ask("watermarks", "--set", "n=1", code=2)
    assert ask("watermarks", "--json") == []
