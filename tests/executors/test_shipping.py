import shutil
from contextlib import closing
from pathlib import Path

from jobflow.model.loader import Loader
from jobflow.model.project import Project
from jobflow.runtime.executors.shipping import ShippedProject, python_sources, shippable


def shipped(root, session, fetch=lambda path: None):
    original = shippable(Project(root))
    return closing(ShippedProject(original, session, python_sources(original), fetch, root / "no-lock"))


def with_module(root, name):
    (root / name).mkdir()
    (root / name / "shipped_work.py").write_text(f"NAME = {name!r}\n")
    return root / name


def imported(project):
    with project.at_work():
        return project.import_module("shipped_work")


def test_projects_that_take_turns_on_a_worker_each_get_their_own_modules(tmp_path):
    with shipped(with_module(tmp_path, "a"), "1") as a, shipped(with_module(tmp_path, "b"), "2") as b:
        assert [imported(each).NAME for each in (a, b, a, b)] == ["a", "b", "a", "b"]


def test_a_workers_threads_share_a_runs_code_until_the_last_is_done(tmp_path):
    root = with_module(tmp_path, "a")
    with shipped(root, "1") as first, first.at_work():
        module = first.import_module("shipped_work")
        with shipped(root, "1") as second:
            assert imported(second) is module
        assert Path(module.__file__).exists()
    assert not Path(module.__file__).exists()


def test_a_subgraph_travels_to_a_worker_that_lacks_the_project(tmp_path):
    root = with_module(tmp_path, "a")
    files = {
        root
        / "job.json": b'{"kind": "graph", "components": {"s": {"type": "Subgraph", "jobURL": "sub.json"}}}',
        root / "sub.json": b'{"kind": "graph", "components": {"out": {"type": "SubgraphOutput"}}}',
    }
    original = shippable(Project(root))
    shutil.rmtree(root)
    with closing(ShippedProject(original, "1", {}, files.get, root / "no-lock")) as project:
        job = Loader(project).read(project.resolve("job.json"))
        assert [each.message for each in job.problems() if each.severity == "error"] == []
