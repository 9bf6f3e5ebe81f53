import base64
import hashlib
import random
import statistics
import zlib
from decimal import ROUND_DOWN, Decimal

import pytest

from jobflow_components.transformers.tables import grouping
from tests.transformers.benches import MIXED, MIXED_ROWS, Bench, both_kinds


def aggregate(key=(), **aggregates):
    return {"type": "Aggregate", "aggregateKey": list(key), "aggregates": aggregates}


def on_values(function, least=1):
    def apply(values):
        present = [value for value in values if value is not None]
        return function(present) if len(present) >= least else None

    return apply


def cut(value):
    return (
        value.quantize(Decimal("1e-10"), ROUND_DOWN) if isinstance(value, Decimal) else pytest.approx(value)
    )


IN_PYTHON = {
    "countnotnull": on_values(len, 0),
    "countunique": lambda values: len(set(values)),
    "sum": on_values(sum),
    "avg": on_values(lambda values: cut(sum(values) / len(values))),
    "median": on_values(lambda values: cut(statistics.median(values))),
    "stddev": on_values(lambda values: pytest.approx(statistics.stdev(map(float, values))), 2),
    "modus": on_values(statistics.mode),
    "min": on_values(min),
    "max": on_values(max),
    "first": lambda values: values[0],
    "last": lambda values: values[-1],
    "firstnotnull": on_values(lambda values: values[0]),
    "lastnotnull": on_values(lambda values: values[-1]),
}


@pytest.mark.parametrize("piece", [25, 1000])
@pytest.mark.parametrize(
    ("type", "make"),
    [
        ("integer", int),
        ("long", int),
        ("number", lambda n: n / 4),
        ("decimal(10,2)", lambda n: Decimal(n) / 100),
    ],
)
def test_it_agrees_with_python(project, monkeypatch, piece, type, make):
    monkeypatch.setattr(grouping, "_PIECE_ROWS", piece)
    pick = random.Random(piece).choice
    values = [None, None, *map(make, (-701, -3, 0, 1, 5, 1000))]
    rows = [(pick([None, "a", "b"]), pick([None, 1, n // 3]), pick(values)) for n in range(200)]
    groups = {}
    for *key, value in rows:
        groups.setdefault(tuple(key), []).append(value)
    component = aggregate(["a", "b"], n="count()", **{name: f"{name}(x)" for name in IN_PYTHON})
    assert Bench(project, component, ({"a": "string", "b": "long", "x": type}, rows), size=25).rows() == [
        (*key, len(values), *(function(values) for function in IN_PYTHON.values()))
        for key, values in groups.items()
    ]


@both_kinds
def test_inferred_types(project, kind):
    component = aggregate(n="COUNT(*)", a="sum($i)", b="avg(i)", c="sum(p)", d="avg(p)", e="max(p)")
    rows = [(2**31 - 1, Decimal("0.01")), (2**31 - 1, Decimal("0.01")), (1, Decimal("0"))]
    bench = Bench(project, component, ({"i": "integer", "p": "decimal(4,2)"}, rows), kind=kind)
    assert bench.rows() == [
        (3, 2**32 - 1, (2**32 - 1) / 3, Decimal("0.02"), Decimal("0.0066666666"), Decimal("0.01"))
    ]
    assert (
        bench.record()
        == "n (long), a (long), b (number), c (decimal(38,2)), d (decimal(12,10)), e (decimal(4,2))"
    )


def test_declared_types(project):
    component = aggregate(n="count()", total="sum(x)", mean="avg(x)")
    records = {"Out": {"n": "integer", "total": "decimal(30,2)", "mean": "decimal(30,3)"}}
    rows = [(-(2**63),), (-(2**63),), (0,)]
    bench = Bench(project, component, ({"x": "long"}, rows), outputs=["out Out"], records=records)
    assert bench.rows() == [(3, -(2**64), Decimal("-6148914691236517205.333"))]


@pytest.mark.parametrize(
    ("type", "value", "count"),
    [("long", 2**63 - 1, 2), ("decimal(38,0)", Decimal("9" * 38), 2), ("decimal(38,0)", Decimal("9" * 38), 4), ("decimal(38,0)", Decimal("6" + "0" * 37), 2)],
)  # fmt: skip
def test_overflow_fails(project, type, value, count):
    bench = Bench(project, aggregate(total="sum(x)"), ({"x": type}, [(value,)] * count))
    assert f'The aggregate "total" is too large for {type}' in bench.error()


def test_a_sum_may_pass_the_limit_on_its_way(project):
    large = Decimal("9" * 38)
    rows = [(large,)] * 3 + [(large.copy_negate(),)] * 2
    assert Bench(project, aggregate(total="sum(x)"), ({"x": "decimal(38,0)"}, rows)).rows() == [(large,)]


def test_deviation_of_large_close_values(project, monkeypatch):
    monkeypatch.setattr(grouping, "_PIECE_ROWS", 2)
    rows = [(1e12 + n,) for n in range(5)]
    bench = Bench(project, aggregate(s="stddev(x)"), ({"x": "number"}, rows), size=2)
    assert bench.rows() == [(pytest.approx(statistics.stdev(range(5))),)]


def test_checksums(project, monkeypatch):
    monkeypatch.setattr(grouping, "_PIECE_ROWS", 1)
    names = ["crc32", "md5", "md5sum", "sha1sum", "sha256sum"]
    rows = [(0, None), (1, "é"), (1, None), (1, "b")]
    component = aggregate(["k"], **{name: f"{name}(x)" for name in names})
    data = "éb".encode()
    digests = [hashlib.new(name, data).hexdigest() for name in ("md5", "sha1", "sha256")]
    assert Bench(project, component, ({"k": "long", "x": "string"}, rows), size=1).rows() == [
        (0, *[None] * 5),
        (1, zlib.crc32(data), base64.b64encode(hashlib.md5(data).digest()).decode(), *digests),
    ]


@pytest.mark.parametrize(("function", "row"), [("first", 0), ("last", 1), ("lastnotnull", 0)])
def test_any_type_can_be_picked(project, function, row):
    component = aggregate(**{name: f"{function}({name})" for name in list(MIXED)[1:]})
    assert Bench(project, component, (MIXED, MIXED_ROWS)).rows() == [MIXED_ROWS[row][1:]]


@both_kinds
@pytest.mark.parametrize(("asked", "rows"), [(False, []), (True, [(0, None)])])
def test_empty_input(project, kind, asked, rows):
    component = aggregate(n="count()", total="sum(p)") | {"zeroCountRecord": asked}
    assert Bench(project, component, (MIXED, []), kind=kind).rows() == rows


def test_a_key_alone_gives_the_distinct_values(project):
    assert Bench(project, aggregate(["k"]), ({"k": "long"}, [(2,), (1,), (2,)])).rows() == [(2,), (1,)]


@pytest.mark.parametrize(
    ("component", "said"),
    [
        (aggregate(["kk"]), 'Did you mean "k"?'),
        (aggregate(x="summ(p)"), 'there is no function "summ". Did you mean "sum"?'),
        (aggregate(x="sum(pp)"), 'no field "pp". Did you mean "p"?'),
        (aggregate(x="sum(d)"), 'needs a numeric field, but "d" is date'),
        (aggregate(x="max(v)"), "cannot be compared"),
        (aggregate(x="count(p)"), "use countnotnull(p)"),
        (aggregate(x="p"), "not a function of one field"),
        (aggregate(["k"], k="count()"), "the key already gives"),
        (aggregate(), 'needs "aggregates"'),
    ],
)
def test_problems(project, component, said):
    assert said in Bench(project, component, (MIXED, [])).problem()
