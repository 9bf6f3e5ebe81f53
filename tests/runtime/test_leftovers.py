"""The temporary files of runs that were killed."""

from tests.projects import wait_until
from tests.runtime.parts import script

ROWS = {"type": "DataGenerator", "recordsNumber": 2, "generate": "$out.0.n = 1;"}
DIE_BEFORE_RENAMING = """
import os
from jobflow.storage import Files

def arm():
    Files.publish = lambda *_: os.kill(os.getpid(), 9)
"""


def parts(project):
    return sorted((project / "out").glob(".jobflow-*"))


def writing(project, name, others=None, phase=0, file="rows.csv"):
    writer = {"type": "FlatFileWriter", "fileURL": f"out/{file}", "phase": phase}
    components = {"rows": ROWS | {"phase": phase}, "write": writer, **(others or {})}
    return project.graph(components, "rows > write", name=name)


def start_writing(project):
    engine = project.start("run", writing(project, "slow.json", {"wait": script("test -e go || sleep 600")}))
    wait_until(lambda: parts(project))
    return engine


def test_a_later_write_spares_the_living_and_clears_the_dead(project):
    engine = start_writing(project)
    live = parts(project)
    project.succeed(writing(project, "quick.json", file="other.csv"))
    assert parts(project) == live
    engine.kill()
    engine.wait()
    stranger = project.write("out/.jobflow-0123456789abcdef.part", "another project's")
    project.succeed("quick.json")
    assert parts(project) == [stranger]
    assert not list((project / ".jobflow/staging").iterdir())


def test_a_resume_clears_them_even_if_it_writes_nothing(project):
    engine = start_writing(project)
    engine.kill()
    engine.wait()
    assert project.resume(in_doubt="skip").ok
    assert not parts(project)


def test_one_that_a_recorded_rename_needs_stays(project):
    project.write("trap.py", DIE_BEFORE_RENAMING)
    job = writing(project, "job.json", {"arm": {"type": "ExecutePython", "function": "trap:arm"}}, phase=1)
    assert project.cli("run", job).returncode == -9
    (needed,) = parts(project)
    project.succeed(writing(project, "quick.json"))
    assert needed.exists()
    (project / "out/rows.csv").unlink()
    assert project.cli("resume", 1).returncode == 0
    assert project.lines("out/rows.csv") == ["n", "1", "1"]
    assert not parts(project)
