import pytest

from jobflow_components.transformers.tables import holding
from tests.transformers.benches import MIXED, MIXED_ROWS, Bench, both_kinds
from tests.transformers.test_sort import RECORD, by_name_then_falling_total, random_rows

MERGE = {"type": "Merge", "mergeKey": ["name", "total desc"]}


@pytest.fixture
def small_frames(monkeypatch):
    monkeypatch.setattr(holding, "ROWS_PER_FRAME", 1)


@both_kinds
def test_concatenate_copies_by_name_in_port_order(project, kind):
    inputs = [
        ({"a": "integer"}, [(n,) for n in range(9)]),
        ({"a": "long"}, []),
        ({"b": "string", "a": "long"}, [("x", 9)]),
    ]
    rows = Bench(project, {"type": "Concatenate"}, *inputs, kind=kind).rows()
    assert rows == [*((n, None) for n in range(9)), (9, "x")]


@both_kinds
@pytest.mark.usefixtures("small_frames")
@pytest.mark.parametrize("size", [1, 7, 100])
def test_merge_is_a_stable_sort_of_its_inputs(project, kind, size):
    inputs = [by_name_then_falling_total(random_rows(count, count)) for count in (60, 0, 1, 90)]
    bench = Bench(project, MERGE, *((RECORD, rows) for rows in inputs), kind=kind, size=size)
    assert bench.rows() == by_name_then_falling_total([row for rows in inputs for row in rows])


@pytest.mark.usefixtures("small_frames")
@pytest.mark.parametrize("size", [1, 2, 3])
@pytest.mark.parametrize(
    ("last", "shown"), [(("b", 2), '["b", 2]'), ((None, 0), "[null, 0]"), (("a", 0), '["a", 0]')]
)
def test_merge_refuses_unsorted_input(project, size, last, shown):
    rows = [("a", 1, 0), ("b", None, 0), (*last, 0)]
    error = Bench(project, MERGE, (RECORD, []), (RECORD, rows), size=size).error()
    assert f'Input 1 is not sorted: its record 3 has the key {shown}, which follows ["b", null]' in error


@pytest.mark.parametrize("component", [{"type": "Concatenate"}, {"type": "Merge", "mergeKey": "p desc"}])
def test_any_type_passes(project, component):
    assert Bench(project, component, (MIXED, MIXED_ROWS[:1]), (MIXED, MIXED_ROWS[1:])).rows() == MIXED_ROWS


@both_kinds
@pytest.mark.parametrize("component", [{"type": "Concatenate"}, {"type": "Merge", "mergeKey": "k"}])
def test_one_source_feeds_both_inputs(project, kind, component):
    count = 30_000 if kind == "graph" else 1000
    generate = "long n; function integer generate() { $out.0.k = n++; return ALL; }"
    project.job(
        {
            "make": {"type": "DataGenerator", "generate": generate, "recordsNumber": count},
            "it": component,
            "count": {"type": "Aggregate", "aggregates": {"n": "count()"}},
            "done": {"type": "SetJobOutput"},
        },
        "make > it > count > done",
        "make > it:1",
        kind=kind,
        dictionary={"n": {"type": "long", "output": True}},
    )
    assert project.succeed() == {"n": 2 * count}
