from datetime import UTC, datetime

import pytest

from tests.transformers.benches import MIXED, MIXED_ROWS, Bench, both_kinds

NUMBERS = {"n": "integer"}, [(n,) for n in range(7)]
PORTS = ["0", "1", "2"]


def partition(project, settings, given=NUMBERS, outputs=PORTS, **options):
    return Bench(project, {"type": "Partition"} | settings, given, outputs=outputs, size=2, **options)


@both_kinds
@pytest.mark.parametrize(
    ("settings", "parts"),
    [
        ({}, [[0, 3, 6], [1, 4], [2, 5]]),
        ({"partitionExpression": "$in.0.n / 3"}, [[0, 1, 2], [3, 4, 5], [6]]),
        ({"partitionSource": "if ($in.0.n > 4) return 0; return 2;"}, [[5, 6], [], [0, 1, 2, 3, 4]]),
        ({"partitionSource": "integer i; function integer getOutputPort() { return ++i % 3; }"}, [[2, 5], [0, 3, 6], [1, 4]]),
        ({"partitionKey": "n", "ranges": "(,2);<2,4>;(4,)"}, [[0, 1], [2, 3, 4], [5, 6]]),
        ({"partitionKey": "n", "ranges": ["[3, 3]", "(1,5)", "(,)"]}, [[3], [2, 4], [0, 1, 5, 6]]),
    ],
)  # fmt: skip
def test_ways_to_choose(project, kind, settings, parts):
    assert partition(project, settings, kind=kind).all_rows() == [[(n,) for n in part] for part in parts]


def test_ranges_of_dates(project):
    rows = [(datetime(2024, 1, day, tzinfo=UTC),) for day in (1, 2, 3)]
    settings = {"partitionKey": "d", "ranges": ["[2024-01-02,)", "(,)"]}
    assert partition(project, settings, ({"d": "date"}, rows), PORTS[:2]).all_rows() == [rows[1:], rows[:1]]


def test_a_key_goes_the_same_way_in_every_process_and_kind_of_job(project):
    rows = [(n * 3, text) for n in range(30) for text in (None, "a", "a text that is longer than a view")]
    bench = partition(project, {"partitionKey": "n;s"}, ({"n": "integer", "s": "string"}, rows))
    parts = bench.all_rows()
    assert all(len(part) > 15 for part in parts)
    assert sum(map(len, parts)) == len(rows)
    bench = partition(project, {"partitionKey": "n;s"}, ({"n": "long", "s": "string"}, rows), kind="jobflow")
    assert project.cli("run", "job.json").returncode == 0
    assert [[tuple(row.values()) for row in bench.kept(f"keep{n}")[1]] for n in PORTS] == parts


@both_kinds
@pytest.mark.parametrize("rows", [MIXED_ROWS, []])
def test_any_type_and_empty_input(project, kind, rows):
    assert partition(project, {}, (MIXED, rows), ["0", "5"], kind=kind).all_rows() == [rows[:1], rows[1:]]


@both_kinds
@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"partitionExpression": "$in.0.n"}, "returned port 3, which is not connected"),
        ({"partitionExpression": "0 / $in.0.n"}, "zero"),
        ({"partitionSource": "return null;"}, "returned null"),
        ({"partitionKey": "n", "ranges": "[0,1);[1,2);[2,3)"}, '"n" is 3, which is in none of the ranges'),
    ],
)
def test_no_record_is_lost_silently(project, kind, settings, said):
    assert said in partition(project, settings, kind=kind).error()


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"partitionKey": "nn"}, 'Did you mean "n"?'),
        ({"partitionKey": "n", "partitionExpression": "0"}, "Set only one of"),
        ({"ranges": "(,);(,);(,)"}, "exactly one field"),
        ({"partitionKey": "n", "ranges": "(,)"}, "1 ranges for 3 connected outputs"),
        ({"partitionKey": "n", "ranges": "(,);(,);1-2"}, '"1-2" is not a range'),
        ({"partitionKey": "n", "ranges": "(,);(,);(x,)"}, '"x" is not a valid integer'),
        ({"partitionKey": "n", "ranges": "(,);(,);(2,1)"}, "ends before it starts"),
    ],
)
def test_problems(project, settings, said):
    assert said in partition(project, settings).problem()
