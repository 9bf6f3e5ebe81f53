"""Steps that remove their sources, killed at each change that they make and then resumed."""

import itertools
import json
import os
import shutil
import subprocess
import sys
import tarfile

import pytest

from tests.servers.places import Place

# Forking after the imports makes each of the many runs cheap.
RUNNER = """
import errno, itertools, os, sys
import jobflow, jobflow.runtime.launch, jobflow_components.files.extract_files
from jobflow.storage.local import LocalBackend

def deadly(change, changes, limit):
    def call(self, *paths):
        if "far" in paths[-1] and "far" not in paths[0]:
            raise OSError(errno.EXDEV, "another volume")
        change(self, *paths)
        if next(changes) == limit:
            os.kill(os.getpid(), 9)
    return call

for line in sys.stdin:
    if not (child := os.fork()):
        changes = itertools.count(1)
        for name in ("rename", "remove_file", "remove_directory", "make_directory"):
            setattr(LocalBackend, name, deadly(getattr(LocalBackend, name), changes, int(line)))
        os._exit(not jobflow.run("job.json").ok)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""
START = {"in/a": "1", "in/d/b": "2", "in/d/c": "3"}
MOVED = {"in/": "", "out/a": "1", "out/d/b": "2", "out/d/c": "3"}


def step(kind, source, target=None, **settings):
    targets = {"targetURL": f"data/{target}"} if target else {}
    return {"type": kind, "sourceURL": f"data/{source}", **targets, **settings}


@pytest.fixture
def killed_after(project):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", RUNNER], cwd=project.root, text=True, **pipes) as runner:

        def run(changes):
            print(changes, file=runner.stdin, flush=True)
            return int(runner.stdout.readline())

        yield run


def write_job(project, steps):
    components = {f"s{number}": each for number, each in enumerate(steps)}
    components["end"] = {
        "type": "Success",
        "mapping": 'dictionary.last = $in.0.path + " " + $in.0.fileCount;',
    }
    project.job(components, " > ".join(components), dictionary={"last": {"type": "string", "output": True}})


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([step("MoveFiles", "in/*", "out/", makeParentDirs=True)], MOVED),
        ([step("MoveFiles", "in/d", "far", overwrite="never")], {"in/a": "1", "far/b": "2", "far/c": "3"}),
        ([{"type": "DeleteFiles", "fileURL": ["data/in/a", "data/in/d"], "recursive": True}], {"in/": ""}),
        (
            [
                step(kind, "in/d/*", replace=True, overwrite="never")
                for kind in ("CompressFiles", "ExtractFiles")
            ],
            START,
        ),
        (
            [
                step("CompressFiles", "in/*", "x.zip", replace=True),
                step("ExtractFiles", "x.zip", "out", replace=True),
            ],
            MOVED,
        ),
    ],
)
def test_a_resume_finishes_the_work_with_the_same_result(project, killed_after, steps, expected):
    data, results = Place(project / "data", None), set()
    write_job(project, steps)
    for changes in itertools.count(1):
        for folder in ("data", ".jobflow"):
            shutil.rmtree(project / folder, ignore_errors=True)
        data.fill(START)
        if (code := killed_after(changes)) == -9:
            result = project.resume()
            assert result.ok and not result.warnings, (changes, result.error)
        assert data.tree() == expected, changes
        results.add(json.loads(project.journal("SELECT outputs FROM runs")[0][0])["last"])
        if code == 0:
            break
    assert changes > 2 and len(results) == 1


def test_a_new_file_under_a_finished_name_is_left_alone(project, killed_after):
    project.write("data/a", "old")
    write_job(project, [step("MoveFiles", "a", "b")])
    assert killed_after(1) == -9
    project.write("data/a", "newer")
    assert "so it stays" in project.resume().warnings[0]
    assert (project.read("data/a"), project.read("data/b")) == ("newer", "old")


def test_a_repeated_step_does_not_take_its_own_results_for_sources(project, killed_after):
    project.write("data/inner.gz", "")
    with tarfile.open(project / "data/x.tar", "w") as archive:
        archive.add(project / "data/inner.gz", "inner.gz")
    (project / "data/inner.gz").unlink()
    write_job(project, [step("ExtractFiles", "*", replace=True)])
    assert killed_after(1) == -9
    assert project.resume().ok
    assert os.listdir(project / "data") == ["inner.gz"]


def test_a_file_that_joins_a_packed_folder_is_not_deleted(project, killed_after):
    Place(project / "data", None).fill(START)
    write_job(project, [step("CompressFiles", "in", "x.zip", replace=True)])
    assert killed_after(2) == -9
    os.utime(project.write("data/in/late", "4"), (1e9, 1e9))
    assert "not empty" in project.resume().error
    assert os.listdir(project / "data/in") == ["late"]
