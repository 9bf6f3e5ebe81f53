import itertools
import random
from decimal import Decimal

import pytest

from jobflow_components.transformers.tables import joining
from tests.transformers.benches import MIXED, MIXED_ROWS, Bench, both_kinds

MASTER = {"k": "long", "m": "integer"}, [(2, 0), (None, 1), (1, 2), (3, 3), (2, 4)]
SLAVE = {"k": "integer", "s": "string"}, [(9, "x"), (2, "a"), (None, "n"), (1, "b"), (2, "c"), (None, "o")]
PAIRS = [(2, 0, "a"), (2, 0, "c"), (1, 2, "b"), (2, 4, "a"), (2, 4, "c")]
LEFT = [*PAIRS[:2], (None, 1, None), PAIRS[2], (3, 3, None), *PAIRS[3:]]
FULL = [*LEFT, (9, None, "x"), (None, None, "n"), (None, None, "o")]


def join(**settings):
    return {"type": "HashJoin", "joinKey": {"k": "k"}} | settings


@both_kinds
@pytest.mark.parametrize(("type", "rows"), [("inner", PAIRS), ("leftOuter", LEFT), ("full", FULL)])
@pytest.mark.parametrize(
    "code", ["", "$out.0.k = nvl($in.0.k, $in.1.k); $out.0.m = $in.0.m; $out.0.s = $in.1.s;"]
)
def test_join_types(project, kind, type, rows, code):
    bench = Bench(
        project, join(joinType=type, transform=code), MASTER, SLAVE, outputs=["out", "1"], kind=kind
    )
    assert bench.all_rows() == [rows, [(None, 1), (3, 3)]]


def nested_loops(master, slaves, type, keep):
    if keep != "all":
        step = 1 if keep == "last" else -1
        kept = [{row[0]: row for row in slave[::step]}.values() for slave in slaves]
        slaves = [[row for row in s if row[0] is None or row in k] for s, k in zip(slaves, kept, strict=True)]
    missing = [] if type == "inner" else [None]
    for key, m in master:
        found = [[s for k, s in slave if key is not None and k == key] or missing for slave in slaves]
        yield from ((key, m, *each) for each in itertools.product(*found))
    for n, slave in enumerate(slaves if type == "full" else ()):
        left = (row for row in slave if row[0] is None or row[0] not in dict(master))
        yield from ((k, None, *(s if n == i else None for i in range(len(slaves)))) for k, s in left)


@pytest.mark.parametrize("seed", range(48))
def test_it_agrees_with_nested_loops(project, monkeypatch, seed):
    monkeypatch.setattr(joining, "ROWS_PER_FRAME", 7)
    pick = random.Random(seed).choice
    type, keep = ["inner", "left", "full"][seed % 3], pick(["all", "all", "first", "last"])
    # Keys that lie close together are found without hashing.
    step = 1 if seed % 2 else 10**6
    tables = [
        [(pick([None, *range(-2 * step, (keys - 2) * step, step)]), n) for n in range(pick(sizes))]
        for keys, sizes in [(8, [0, 5, 60, 60])] + [(pick([3, 12]), [0, 1, 3, 15, 15])] * pick([1, 2])
    ]
    inputs = [({"k": "long", f"v{n}": "long"}, rows) for n, rows in enumerate(tables)]
    bench = Bench(project, join(joinKey=["k"], joinType=type, slaveDuplicates=keep), *inputs, size=10)
    assert bench.rows() == list(nested_loops(tables[0], tables[1:], type, keep))


@pytest.mark.parametrize(
    ("type", "values", "matched"),
    [
        ("decimal(38,30)", [Decimal("2.0"), Decimal("1.5")], [2]),
        ("number", [2.0, 1.5], [2]),
        ("integer", [2, 0], [2]),
    ],
)
def test_keys_of_different_numeric_types(project, type, values, matched):
    master = {"k": "long"}, [(1,), (2,), (2**62,)]
    bench = Bench(project, join(joinKey={"k": "id"}), master, ({"id": type}, [(each,) for each in values]))
    assert [row[0] for row in bench.rows()] == matched


@pytest.mark.parametrize("ends", [(-(2**63), 1 - 2**63), (2**63 - 2, 2**63 - 1), (-(2**63), 2**63 - 1)])
def test_keys_at_the_ends_of_long(project, ends):
    master = [(-(2**63),), (0,), (2**63 - 1,)]
    bench = Bench(project, join(), ({"k": "long"}, master), ({"k": "long"}, [(end,) for end in ends]))
    assert bench.rows() == [row for row in master if row[0] in ends]


def test_each_slave_has_its_own_key_of_several_fields(project):
    master = {"a": "long", "b": "string"}, [(1, "x"), (1, None), (1, "y")]
    first = {"c": "long", "d": "string"}, [(1, "y"), (1, None)]
    second = {"e": "string"}, [("y",), ("x",)]
    bench = Bench(project, join(joinKey=[{"a": "c", "b": "d"}, {"b": "e"}]), master, first, second)
    assert bench.rows() == [(1, "y", 1, "y", "y")]


@both_kinds
@pytest.mark.parametrize("code", ["", "$out.0.* = $in.0.*; $out.0.* = $in.1.*;"])
def test_any_type_passes(project, kind, code):
    bench = Bench(
        project, join(transform=code), ({"k": "long"}, [(2,), (1,)]), (MIXED, MIXED_ROWS), kind=kind
    )
    assert bench.rows() == MIXED_ROWS


@both_kinds
def test_code_that_reads_no_field_and_keeps_state(project, kind):
    code = "long n; function integer transform() { $out.0.n = ++n; $out.0.late = today() > 2020-01-01; return n == 2 ? SKIP : OK; }"
    rows = Bench(project, join(transform=code), MASTER, SLAVE, kind=kind).rows()
    assert rows == [(n, True) for n in (1, 3, 4, 5)]


@pytest.mark.parametrize(
    ("kind", "count", "limit"),
    [("graph", 40_000, "1GB"), ("graph", 40_000, "300kB"), ("jobflow", 5000, "1GB")],
)
def test_one_source_feeds_both_sides(project, kind, count, limit):
    generate = "long n; function integer generate() { $out.0.k = n++; return ALL; }"
    project.job(
        {
            "make": {"type": "DataGenerator", "generate": generate, "recordsNumber": count},
            "join": join(memoryLimit=limit),
            "count": {"type": "Aggregate", "aggregates": {"n": "count()"}},
            "done": {"type": "SetJobOutput"},
        },
        "make > join > count > done",
        "make > join:1",
        kind=kind,
        dictionary={"n": {"type": "long", "output": True}},
    )
    assert project.succeed() == {"n": count}


@pytest.mark.parametrize(
    ("settings", "slave", "said"),
    [
        ({"joinKey": {"k": "idd"}}, {"id": "long"}, 'no field "idd". Did you mean "id"?'),
        ({}, {"k": "string"}, '"k" is long in the master, but "k" is string in the slave'),
        ({}, {"k": "long", "m": "integer"}, 'More than one input has the field "m"'),
        ({"joinKey": [{"k": "k"}] * 2}, {"k": "long"}, "a key for each slave, of which there are 1"),
        ({"joinKey": {}}, {"k": "long"}, "a key for each slave"),
        ({"transform": "$out.0.x = $in.1.m;"}, {"k": "long"}, '"m"'),
    ],
)
def test_problems(project, settings, slave, said):
    assert said in Bench(project, join(**settings), MASTER, (slave, [])).problem()
