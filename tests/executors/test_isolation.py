import pytest

from tests.projects import Folder, wait_until
from tests.runtime.parts import child, count, script

GENERATE = {"type": "DataGenerator", "recordsNumber": 20_000, "generate": '$out.0.who = "${WHO}";'}


def writing_job(project, target, name, hold=None, **settings):
    components = {
        "make": GENERATE,
        "write": {"type": "FlatFileWriter", "fileURL": str(target), "header": False, **settings},
    }
    if hold:
        components["hold"] = script(
            f"until ls {target.parent}/.jobflow-*.part; do sleep 0.01; done; touch holding; {hold}"
        )
    return project.graph(components, "make > write", name=name, parameters={"WHO": name})


@pytest.fixture
def held(project):
    """Another project, whose job writes the file that a run of this one is in the middle of writing."""
    target = project / "out.txt"
    engine = project.start(
        "run", writing_job(project, target, "first", "until test -e go; do sleep 0.02; done")
    )
    wait_until((project / "holding").exists)
    other = Folder(project.root.parent / "other")
    writing_job(other, target, "second")
    yield engine, other
    other.close()


def test_the_second_writer_waits(project, held):
    first, other = held
    second = other.start("run", "second")
    assert "started" in second.stderr.readline()
    project.write("go", "")
    assert (first.wait(), second.wait()) == (0, 0)
    assert set(project.lines("out.txt")) == {"second"}


def test_it_gives_up_and_names_the_holder_whose_death_frees_the_target(project, held, monkeypatch):
    monkeypatch.setattr("jobflow.runtime.claims.WAIT_SECONDS", 0.1)
    first, other = held
    assert f"is being written by run 1 (first, process {first.pid})" in other.fail("second")
    first.kill()
    first.wait()
    other.succeed("second")


@pytest.mark.parametrize("executor", ["inline", "processes"])
def test_appends_do_not_interleave(project, executor):
    writing_job(project, project / "out.txt", "inner", append=True)
    call = child("inner", executorsNumber=4, inputMapping='$out.parameters.WHO = "" + $in.0.i;')
    project.job({"count": count(8), "call": call}, "count > call")
    project.succeed(executor=executor)
    lines = project.lines("out.txt")
    assert sorted(tuple(set(lines[start : start + 20_000])) for start in range(0, len(lines), 20_000)) == [
        (str(n),) for n in range(8)
    ]


def test_each_run_has_a_scratch_folder_of_its_own(project):
    project.job(
        {"use": script('test -z "$(ls "$RUN_DIR")" && touch "$RUN_DIR/x" && echo "$RUN_DIR" >> trace')},
        name="inner.json",
    )
    project.job({"count": count(3), "call": child("inner.json", executorsNumber=3)}, "count > call")
    project.succeed()
    assert len(set(project.lines("trace"))) == 3
    assert list((project / ".jobflow/runs").iterdir()) == []
