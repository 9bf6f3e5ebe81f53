import csv
import itertools
import random

import pytest

from jobflow_components.transformers.tables import ordering

NAMES = "abc"


def run(project, component, tables, outputs=("out",), kind="graph"):
    """Each table is rows of (k, j, value). Gives the rows of each output, as texts."""
    components, edges, records = {"it": component}, [], {}
    for number, (name, rows) in enumerate(zip(NAMES, tables, strict=False)):
        lines = [",".join("" if each is None else str(each) for each in row) for row in rows]
        project.write(f"{name}.csv", "\n".join([f"k,j,{name}", *lines, ""]))
        records[name] = {"k": "long" if number else "integer", "j": "integer", name: "string"}
        components[name] = {"type": "FlatFileReader", "fileURL": f"{name}.csv"}
        components[f"{name}1"] = {"type": "SimpleCopy"}
        edges.append(f"{name} > {name}1 {name} > it:{number}")
    for port in outputs:
        components[port] = {"type": "FlatFileWriter", "fileURL": f"{port}.out"}
        edges.append(f"it:{port} > {port}")
    project.job(components, *edges, records=records, kind=kind)
    project.succeed()
    return [list(csv.reader(project.lines(f"{port}.out")))[1:] for port in outputs]


def rank(row):
    return [-1 if each is None else each for each in row[:2]]


def table(chance, name, count):
    rows = [
        (chance.choice([None, *range(12)]), chance.choice([None, 0, 1, 1]), f"{name}{n}")
        for n in range(count)
    ]
    return sorted(rows, key=rank)


def copying(names):
    return " ".join(f"$out.0.{name} = $in.{n}.{name};" for n, name in enumerate(names))


def merge_joined(tables, kind, keep):
    groups = {}
    for number, rows in enumerate(tables):
        for row in rows:
            key = (*rank(row), *((number, len(groups)) if None in row else ()))
            groups.setdefault(key, [[] for _ in tables])[number].append(row[2])
    joined, unmatched = [], []
    for _, (masters, *slaves) in sorted(groups.items()):
        unmatched += [] if all(slaves) else masters
        if kind == "full" or (masters and (kind == "left" or all(slaves))):
            sides = [masters, *(each[-1:] if keep == "last" else each for each in slaves)]
            joined += map(list, itertools.product(*(each or [""] for each in sides)))
    return joined, unmatched


@pytest.mark.parametrize("kind", ["inner", "left", "full"])
@pytest.mark.parametrize(
    ("keep", "sizes"), [("all", (60, 40, 50)), ("last", (30, 90)), ("all", (0, 9)), ("all", (9, 0))]
)
def test_merge_join_agrees_with_a_plain_model(project, monkeypatch, kind, keep, sizes):
    def in_pieces(frames, rows):
        return (piece for frame in frames for piece in frame.iter_slices(7))

    monkeypatch.setattr(ordering, "gathered", in_pieces)
    chance = random.Random(f"{kind}{sizes}")
    tables = [table(chance, name, size) for name, size in zip(NAMES, sizes, strict=False)]
    join = {"type": "MergeJoin", "joinKey": ["k", "j"], "joinType": kind, "slaveDuplicates": keep}
    join["transform"] = copying(NAMES[: len(sizes)])
    joined, unmatched = run(project, join, tables, ("out", "unmatched"))
    assert (joined, [row[2] for row in unmatched]) == merge_joined(tables, kind, keep)


def test_merge_join_takes_a_descending_key_and_refuses_another_order(project):
    tables = [[(3, 0, "x"), (1, 0, "y")], [(3, 0, "p"), (2, 0, "q")]]
    join = {"type": "MergeJoin", "joinKey": ["k desc", "j"], "joinType": "full"}
    assert run(project, join, tables) == [[["3", "0", "x", "p"], ["2", "0", "", "q"], ["1", "0", "y", ""]]]
    project.write("job.json", project.read("job.json").replace("k desc", "k"))
    assert "Input 0 is not sorted: its record 2" in project.fail()


@pytest.mark.parametrize("kind", ["graph", "jobflow"])
@pytest.mark.parametrize("sizes", [(3, 2, 2), (2, 1), (2, 0)])
def test_cross_join_gives_every_combination_in_order(project, kind, sizes):
    tables = [
        [(n, None, f"{name}{n}") for n in range(size)] for name, size in zip(NAMES, sizes, strict=False)
    ]
    [rows] = run(project, {"type": "CrossJoin", "transform": copying(NAMES[: len(sizes)])}, tables, kind=kind)
    assert rows == [[row[2] for row in each] for each in itertools.product(*tables)]


@pytest.mark.parametrize("nulls_match", [True, False])
def test_data_intersection_splits_three_ways(project, nulls_match):
    a = [(2, 0, "a2"), (None, 0, "a-"), (1, 0, "a1")]
    b = [(3, 0, "b3"), (2, 0, "b2"), (2, 1, "b2'"), (None, 0, "b-"), (3, 1, "b3'")]
    component = {
        "type": "DataIntersection",
        "joinKey": ["k"],
        "transform": copying("ab"),
        "equalNULL": nulls_match,
    }
    only_a, both, only_b = run(project, component, [a, b], ("onlyA", "both", "onlyB"))
    assert both == [["a2", "b2"], ["a2", "b2'"]] + [["a-", "b-"]] * nulls_match
    assert only_a == [["", "0", "a-"]] * (not nulls_match) + [["1", "0", "a1"]]
    assert only_b == [["3", "0", "b3"], *[["", "0", "b-"]] * (not nulls_match), ["3", "1", "b3'"]]


def test_aggregate_has_constants_and_can_keep_null_keys_apart(project):
    rows = [(None, 0, "x"), (1, 0, "y"), (None, 0, "z"), (1, 0, "w")]
    aggregates = {"unit": "'€'", "n": "count()", "version": 2, "share": "0.5", "ok": True}
    component = {"type": "Aggregate", "aggregateKey": "k", "aggregates": aggregates, "equalNULL": False}
    [found] = run(project, component, [rows])
    assert found == [[key, "€", n, "2", "0.5", "true"] for key, n in (("", "1"), ("1", "2"), ("", "1"))]
    assert run(project, {"type": "Aggregate", "aggregates": {"unit": '"€"'}}, [rows]) == [[["€"]]]


@pytest.mark.parametrize("kind", ["graph", "jobflow"])
def test_email_filter_judges_the_syntax(project, kind):
    valid = ["a.b+c@example.org", "Ann <ann@x.example>", "jörg@bücher.example", "a@x.example; b@x.example"]
    invalid = ["ann", "a..b@x.example", "a@example", "a@-x.example", "a b@x.example", "a@x.example; b", None]
    rows = [(n, 0, each) for n, each in enumerate(valid + invalid)]
    component = {"type": "EmailFilter", "field": "a", "errorField": "why", "statusField": "status"}
    passed, rejected = run(project, component, [rows], ("out", "rejected"), kind)
    assert ([row[2] for row in passed], [row[2] or None for row in rejected]) == (valid, invalid)
    assert rejected[0][3:] == ['"ann" has no @.', "1"]
    [passed] = run(project, component | {"acceptEmpty": True, "acceptCondition": "lenient"}, [rows])
    assert [row[2] or None for row in passed] == valid + invalid[-2:]


@pytest.mark.parametrize(("skip", "count"), [(0, 0), (2, 3), (4_000, 5_000), (9_000, None), (20_000, 1)])
def test_a_writer_takes_a_window_of_its_records(project, skip, count):
    code = "integer n = 0; function integer generate() { $out.0.n = n++; return OK; }"
    make = {"type": "DataGenerator", "recordsNumber": 10_000, "generate": code}
    write = {"type": "FlatFileWriter", "fileURL": "n.csv", "recordSkip": skip, "recordCount": count}
    project.graph({"make": make, "write": write}, "make > write")
    project.succeed()
    assert project.lines("n.csv")[1:] == [str(n) for n in range(10_000)][skip:][:count]
