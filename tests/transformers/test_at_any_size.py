"""Seeded random inputs against plain Python, in memory and with a memoryLimit that sends nearly all to disk."""

import itertools
import os
import random
import statistics
import tempfile
import zlib
from datetime import UTC, datetime
from decimal import Decimal
from math import inf

import pytest

from jobflow import api
from jobflow_components.transformers.tables import duplicates, merge_joining, ordering, sorting
from tests.transformers.benches import MIXED, MIXED_ROWS, Bench
from tests.transformers.test_aggregate import IN_PYTHON

LARGEST = "9" * 36 + ".99"
VALUES = {
    "long": [-(2**63), -1, 0, 1, 2, 2**53, 2**53 + 1, 2**63 - 1],
    "integer": [-2, -1, 0, 1, 2, 3, 5],
    "number": [-inf, -1.5, -0.0, 0.0, 5e-324, 1.0, 1.7e308, inf],
    "string": ["", " ", "a", "a\0", "A", "\uffff", "\U0001f600", "longer than a view", "longer than a view!"],
    "byte": [b"", b"\0", b"\0\0", b"a", b"\xff"],
    "boolean": [False, True],
    "date": [datetime(year, 1, 1, 0, 0, 0, micro, UTC) for year in (1, 1970, 9999) for micro in (0, 1)],
    "decimal(38,2)": [Decimal(each) for each in (f"-{LARGEST}", "-0.01", "0.00", "0.01", LARGEST)],
}
seeds = pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 12))))


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    """So that a hundred rows cross every boundary that millions would."""
    monkeypatch.setattr(sorting, "_MERGE_WIDTH", 4)
    monkeypatch.setattr(sorting, "_MIN_BLOCK_ROWS", 5)
    monkeypatch.setattr(sorting, "_MIN_BLOCK_BYTES", 1)
    monkeypatch.setattr(merge_joining, "_LONG_RUN", 2)
    monkeypatch.setattr(ordering, "ROWS_PER_FRAME", 1)
    monkeypatch.setattr(duplicates, "ROWS_PER_BATCH", 1)


class Case:
    def __init__(self, project, seed):
        self.project = project
        self.pick = pick = random.Random(seed).choice
        self.limit = ["1GB", "0.1kB", "1.5kB", "4kB"][seed % 4]
        self.key = {name: pick(list(VALUES)) for name in "ab"[: pick([1, 1, 2])]}
        self.names = list(self.key)

    def rows(self, *sizes):
        """The key, with some of its values much commoner than others, and the row's number."""
        pools = [[None, *VALUES[type]] for type in self.key.values()]
        pools = [self.pick([pool, pool[::2], pool + [self.pick(pool)] * 12]) for pool in pools]
        return [(*map(self.pick, pools), n) for n in range(self.pick(sizes or (0, 1, 40, 70, 70)))]

    def table(self, rows, name="n"):
        return self.key | {name: "long"}, rows

    def run(self, component, *inputs, **options):
        size = self.pick([4, 9, 30])
        return Bench(
            self.project, component, *inputs, size=size, memoryLimit=self.limit, **options
        ).all_rows()


@pytest.fixture
def case(project, seed):
    return Case(project, seed)


def rank(row):
    return [(False,) if each is None else (True, each) for each in row[:-1]]


def grouped(rows, equal_null=True):
    groups = {}
    for row in rows:
        groups.setdefault(row[:-1] if equal_null or None not in row else row, []).append(row)
    return list(groups.values())


@seeds
def test_sort(case):
    rows, is_falling = case.rows(), case.pick([False, True])
    sort = {"type": "Sort", "sortKey": [name + " desc" * is_falling for name in case.names]}
    assert case.run(sort, case.table(rows)) == [sorted(rows, key=rank, reverse=is_falling)]


@seeds
def test_dedup(case):
    rows, keep = case.rows(), case.pick(["first", "last", "unique"])
    count = 1 if keep == "unique" else case.pick([1, 2, 11])
    is_sorted, equal_null = case.pick([False, False, True]), case.pick([False, True])
    runs = [run for _, (*run,) in itertools.groupby(rows, rank)] if is_sorted else [rows]
    kept = []
    for group in (group for run in runs for group in grouped(run, equal_null)):
        kept += {"first": group[:count], "last": group[-count:], "unique": group * (len(group) == 1)}[keep]
    dedup = {"type": "Dedup", "dedupKey": case.names, "keep": keep, "noDupRecord": count}
    dedup |= {"sorted": is_sorted, "equalNULL": equal_null}
    assert case.run(dedup, case.table(rows), outputs=["out", "duplicates"]) == [
        [row for row in rows if row in kept],
        [row for row in rows if row not in kept],
    ]


def crc32(values):
    data = [x if isinstance(x, bytes) else api.to_text(x).encode() for x in values if x is not None]
    return zlib.crc32(b"".join(data)) if data else None


@seeds
def test_aggregate(case):
    rows, equal_null = case.rows(), case.pick([False, True])
    values = [case.pick([None, None, -7, 0, 1, 2, 1000]) for _ in rows]
    functions = IN_PYTHON | {"crc32": crc32}
    functions = {name: functions[name] for name in (case.pick(list(functions)) for _ in range(6))}
    aggregate = {"type": "Aggregate", "aggregateKey": case.names, "equalNULL": equal_null}
    aggregate["aggregates"] = {name: f"{name}(x)" for name in functions} | {"middle": "median(n)"}
    table = case.key | {"n": "long", "x": "long"}, [(*row, values[row[-1]]) for row in rows]
    assert case.run(aggregate, table)[0] == [
        (
            *group[0][:-1],
            *(function([values[row[-1]] for row in group]) for function in functions.values()),
            statistics.median(row[-1] for row in group),
        )
        for group in grouped(rows, equal_null)
    ]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("type", VALUES)
def test_aggregates_of_extreme_values(case, type):
    names = ["min", "max", "modus", "countunique", "firstnotnull", "lastnotnull"]
    functions = {name: IN_PYTHON[name] for name in names} | {"crc32": crc32}
    rows = [(case.pick(range(9)), case.pick([None, *VALUES[type]])) for _ in range(40)]
    aggregate = {"type": "Aggregate", "aggregateKey": "k", "aggregates": {f: f"{f}(x)" for f in functions}}
    assert case.run(aggregate, ({"k": "long", "x": type}, rows))[0] == [
        (group[0][0], *(function([row[1] for row in group]) for function in functions.values()))
        for group in grouped(rows)
    ]


@pytest.mark.parametrize("limit", ["1GB", "0.01kB"])
def test_the_median_of_the_largest_numbers(project, limit):
    rows = [(0, 1.7e308), (0, 1.7e308), (1, inf), (1, 1.0), (1, -inf), (2, None)]
    aggregate = {"type": "Aggregate", "aggregateKey": "k", "aggregates": {"m": "median(x)"}}
    bench = Bench(project, aggregate, ({"k": "long", "x": "number"}, rows), memoryLimit=limit)
    assert bench.rows() == [(0, 1.7e308), (1, 1.0), (2, None)]


@pytest.mark.parametrize("type", ["MergeJoin", "DataIntersection"])
def test_a_key_beyond_the_common_type_is_not_taken_for_null(project, type):
    inputs = ({"k": "long"}, [(2**62,)]), ({"id": "decimal(38,30)"}, [(None,)])
    bench = Bench(project, {"type": type, "joinKey": {"k": "id"}}, *inputs, outputs=["0"])
    assert f'The key "k" holds {2**62}, which is too large for decimal(38,30)' in bench.error()


@seeds
def test_partition_keeps_equal_keys_together(case):
    rows = case.rows(70)
    parts = case.run({"type": "Partition", "partitionKey": case.names}, case.table(rows), outputs="012")
    assert sorted(row[-1] for part in parts for row in part) == list(range(70))
    assert sum(len(grouped(part)) for part in parts) == len(grouped(rows))


@seeds
def test_denormalizer(case):
    code = """string all = "";
    function integer append() { all += $in.0.n + " "; return OK; }
    function integer transform() { $out.0.all = all; all = ""; return OK; }"""
    rows = case.rows()
    assert case.run({"type": "Denormalizer", "key": case.names, "denormalize": code}, case.table(rows))[
        0
    ] == [("".join(f"{row[-1]} " for row in group),) for group in grouped(rows)]


def partners(row, slave, keep, equal_null=False):
    found = [other[-1] for other in slave if other[:-1] == row[:-1] and (equal_null or None not in row)]
    return {"all": found, "first": found[:1], "last": found[-1:]}[keep]


def is_spare(row, slave, masters, keep, equal_null=False):
    is_used = row[-1] in (partners(row, slave, keep, equal_null) or [row[-1]])
    return is_used and not partners(row, masters, "all", equal_null)


def numbers(count):
    return " ".join(f"$out.0.n{n} = $in.{n}.n;" for n in range(count))


@seeds
@pytest.mark.parametrize("type", ["HashJoin", "MergeJoin"])
def test_joins(case, type):
    kind, keep = case.pick(["inner", "left", "full"]), case.pick(["all", "all", "first", "last"])
    tables = [case.rows(), *(case.rows(0, 8, 25, 25) for _ in range(case.pick([1, 2])))]
    masters, *slaves = tables = [sorted(each, key=rank) if type == "MergeJoin" else each for each in tables]
    # The key of each pair, and the numbers of its records.
    pairs, unmatched = [], []
    for row in masters:
        found = [partners(row, slave, keep) for slave in slaves]
        unmatched += [] if all(found) else [row]
        found = found if kind == "inner" else [each or [None] for each in found]
        pairs += [(row, each) for each in itertools.product([row[-1]], *found)]
    for n, slave in enumerate(slaves if kind == "full" else ()):
        for row in (row for row in slave if is_spare(row, slave, masters, keep)):
            found = [partners(row, each, keep) * (type == "MergeJoin") for each in slaves]
            found[n] = [row[-1]]
            if not any(found[:n]):
                pairs += [(row, each) for each in itertools.product([None], *(f or [None] for f in found))]
    if type == "MergeJoin":
        pairs.sort(key=lambda pair: rank(pair[0]))
    join = {"type": type, "joinKey": case.names, "joinType": kind, "slaveDuplicates": keep}
    join["transform"] = numbers(len(tables))
    outputs = case.pick([["out"], ["out", "unmatched"]])
    expected = [[pair for _, pair in pairs], unmatched][: len(outputs)]
    assert case.run(join, *map(case.table, tables), outputs=outputs) == expected


@seeds
def test_intersection(case):
    a, b, keep, equal_null = case.rows(), case.rows(), case.pick(["all", "last"]), case.pick([False, True])
    component = {"type": "DataIntersection", "joinKey": case.names, "transform": numbers(2)}
    component |= {"slaveDuplicates": keep, "equalNULL": equal_null}
    assert case.run(component, case.table(a), case.table(b), outputs=["onlyA", "both", "onlyB"]) == [
        [row for row in a if not partners(row, b, keep, equal_null)],
        [(row[-1], n) for row in a for n in partners(row, b, keep, equal_null)],
        [row for row in b if is_spare(row, b, a, keep, equal_null)],
    ]


PICKS = {name: f"first({name})" for name in list(MIXED)[1:]}
HOLDERS = [
    ({"type": "Dedup", "dedupKey": "k"}, []),
    ({"type": "Aggregate", "aggregateKey": "k", "aggregates": PICKS}, []),
    ({"type": "HashJoin", "joinKey": ["k"]}, [({"k": "long"}, [(2,), (1,)])]),
]


@pytest.mark.parametrize("kind", ["graph", "jobflow"])
@pytest.mark.parametrize(("component", "others"), HOLDERS)
def test_any_type_survives_the_disk(project, kind, component, others):
    component = component | {"memoryLimit": "0.01kB"}
    assert Bench(project, component, *others, (MIXED, MIXED_ROWS), size=1, kind=kind).rows() == MIXED_ROWS


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize(("component", "others"), [*HOLDERS, ({"type": "Sort", "sortKey": "k"}, [])])
def test_a_full_disk_is_named(project, monkeypatch, component, others):
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda dir: open("/dev/full", "w+b"))  # noqa: SIM115
    error = Bench(project, component, *others, (MIXED, MIXED_ROWS), memoryLimit="0.01kB").error()
    assert f"could not be written to {project / '.jobflow'}: No space left on device" in error


@pytest.mark.parametrize(
    ("component", "ports", "said"),
    [
        ({"type": "HashJoin", "joinKey": ["k"], "transform": numbers(2)}, 2, "a slave that share one key"),
        ({"type": "MergeJoin", "joinKey": ["k"], "transform": numbers(2)}, 2, "a slave that share one key"),
        ({"type": "CrossJoin", "transform": numbers(2)}, 2, "Make the largest input the first"),
        ({"type": "Aggregate", "aggregates": {"m": "median(n)"}}, 1, "distinct values of one group"),
        ({"type": "Aggregate", "aggregateKey": "n", "aggregates": {"m": "md5(k)"}}, 1, "checksums of all"),
    ],
)
def test_what_cannot_spill_may_fill_the_machine_and_no_more(project, monkeypatch, component, ports, said):
    table = {"k": "long", "n": "long"}, [(0, n) for n in range(60)]
    bench = Bench(project, component, *[table] * ports, size=20, memoryLimit="0.5kB")
    assert bench.rows()
    monkeypatch.setattr(api, "machine_memory", lambda: 1000)
    assert said in bench.error()


@pytest.mark.parametrize(("keep", "kept"), [("first", 0), ("last", 299)])
@pytest.mark.parametrize("type", ["HashJoin", "MergeJoin"])
def test_a_long_run_is_not_held_if_one_record_of_it_is_joined(project, monkeypatch, type, keep, kept):
    monkeypatch.setattr(api, "machine_memory", lambda: 1000)
    table = {"k": "long", "n": "long"}, [(0, n) for n in range(300)]
    join = {"type": type, "joinKey": ["k"], "slaveDuplicates": keep, "transform": numbers(2)}
    bench = Bench(project, join, table, table, size=20, memoryLimit="1kB")
    assert bench.rows() == [(n, kept) for n in range(300)]
