import random
import tempfile

import pytest

from jobflow.runtime.memory import cgroup_limits
from tests.transformers.benches import MIXED, MIXED_ROWS, Bench, both_kinds

RECORD = {"name": "string", "total": "long", "n": "integer"}


def random_rows(count, seed=1):
    pick = random.Random(seed).choice
    names = [None, "", "a", "B", "é", "\U0001f600", "\uffff", "a text that is longer than a view"]
    return [(pick(names), pick([None, *range(-3, 4)]), n) for n in range(count)]


def by_name_then_falling_total(rows):
    rows = sorted(rows, key=lambda row: (row[1] is not None, row[1] or 0), reverse=True)
    return sorted(rows, key=lambda row: (row[0] is not None, row[0] or ""))


@both_kinds
@pytest.mark.parametrize("key", [["name", "total desc"], "name(a);total(d)", ["name ASC", "total (D)"]])
def test_it_is_stable_and_null_is_lowest(project, kind, key):
    rows = random_rows(200)
    bench = Bench(project, {"type": "Sort", "sortKey": key}, (RECORD, rows), kind=kind, size=50)
    assert bench.rows() == by_name_then_falling_total(rows)


@pytest.fixture
def spills(monkeypatch):
    folders, original = [], tempfile.TemporaryFile
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda dir: folders.append(dir) or original(dir=dir))
    return folders


@pytest.mark.parametrize(("limit", "size", "files"), [("300kB", 700, 1), ("1kB", 100, 2), ("1GB", 700, 0)])
def test_spilling_changes_nothing_and_leaves_nothing(project, spills, limit, size, files):
    rows = random_rows(10_000)
    sort = {"type": "Sort", "sortKey": ["name", "total desc"], "memoryLimit": limit}
    assert Bench(project, sort, (RECORD, rows), size=size).rows() == by_name_then_falling_total(rows)
    assert spills == [project / ".jobflow"] * files
    assert not list((project / ".jobflow").glob("tmp*"))


@pytest.mark.parametrize("place", ["job", "project"])
def test_the_limit_has_defaults_and_any_type_survives_the_disk(project, spills, place):
    project.write("jobflow.toml", f'memoryLimit = "{"1GB" if place == "job" else "0.01kB"}"')
    keys = {"memoryLimit": "0.01kB"} if place == "job" else {}
    bench = Bench(project, {"type": "Sort", "sortKey": "k"}, (MIXED, MIXED_ROWS), size=1, **keys)
    assert bench.rows() == MIXED_ROWS[::-1]
    assert spills


@both_kinds
def test_empty_input(project, kind):
    assert Bench(project, {"type": "Sort", "sortKey": "k"}, (MIXED, []), kind=kind).rows() == []


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"sortKey": ["kk desc"]}, 'The input has no field "kk". Did you mean "k"?'),
        ({"sortKey": ["v"]}, "variant, which cannot be compared"),
        ({"sortKey": []}, "cannot be empty"),
        ({"sortKey": "k", "memoryLimit": 600}, '"600" is not a size'),
    ],
)
def test_problems(project, settings, said):
    assert said in Bench(project, {"type": "Sort"} | settings, (MIXED, [])).problem()


def test_a_key_from_a_parameter(project):
    bench = Bench(
        project, {"type": "Sort", "sortKey": "${KEY}"}, (MIXED, MIXED_ROWS), parameters={"KEY": "k"}
    )
    assert bench.rows(parameters={"KEY": "k desc"}) == MIXED_ROWS
    with pytest.raises(Exception, match='no field "q"'):
        bench.rows(parameters={"KEY": "q"})


def test_the_limits_of_enclosing_control_groups_count(project):
    project.write("cg/a/b/memory.max", "max\n")
    project.write("cg/a/memory.max", "1000\n")
    project.write("cg/memory/memory.limit_in_bytes", "2000\n")
    groups = project.write("groups", "0::/a/b\n4:memory:/docker/x\n3:cpu:/\n")
    assert list(cgroup_limits(groups, project / "cg")) == [1000, 2000]
