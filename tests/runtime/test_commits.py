"""A commit whose outcome is unknown, because the engine died in it or the answer was lost."""

import pytest

from tests.runtime.parts import child, count

PLUGIN = '''
import os, signal
from jobflow import api

class _Transaction:
    is_repeatable = False

    def __init__(self, root, how):
        self.root, self.how = root, how

    def commit(self):
        with open(self.root / "commits", "a") as file:
            file.write("commit\\n")
        if not (self.root / "fixed").exists():
            if self.how == "crash":
                os.kill(os.getpid(), signal.SIGKILL)
            self.may_have_committed = True
            raise api.JobflowError("The connection was lost.")

    def rollback(self):
        pass

class Insert(api.Component):
    """Commit something."""

    class Settings(api.Settings):
        how: str

    touches_outside = True

    async def run(self, context):
        context.effects.transaction("db", lambda: _Transaction(context.project.root, context.settings.how))
'''


def write_graph(project, how, name="job.json"):
    project.write("insert.py", PLUGIN)
    components = {
        "count": count(2),
        "write": {"type": "FlatFileWriter", "fileURL": "out/n.csv", "makeDirs": True},
        "insert": {"type": "Insert", "how": how},
        "note": {"type": "Success", "mapping": "dictionary.rows = 2;"},
    }
    project.graph(
        components, "count > write", name=name, dictionary={"rows": {"type": "long", "output": True}}
    )


@pytest.mark.parametrize("how", ["crash", "silence"])
@pytest.mark.parametrize(("answer", "commits"), [("skip", 1), ("rerun", 2)])
def test_either_answer_leaves_the_phases_file_and_entries(project, how, answer, commits):
    write_graph(project, how)
    assert project.cli("run", "job.json").returncode != 0
    project.write("fixed", "")
    assert "in doubt" in project.cli("resume", 1).stderr
    result = project.resume(in_doubt=answer)
    assert (result.ok, result.warnings, result.dictionary) == (True, [], {"rows": 2})
    assert [path.name for path in (project / "out").iterdir()] == ["n.csv"]
    assert project.lines("out/n.csv") == ["i", "0", "1"]
    assert len(project.lines("commits")) == commits


def test_a_child_that_may_have_committed_is_not_retried(project):
    write_graph(project, "silence", "load.json")
    project.job({"load": child("load.json", retry={"attempts": 3, "delay": "1ms"}, executionLabel="Monday")})
    assert "connection was lost" in project.fail()
    assert project.lines("commits") == ["commit"]
    assert "load.json > phase:0 (run 2, step 1) [Monday]" in project.cli("resume", 1).stderr
