from datetime import UTC, datetime
from decimal import Decimal

import pytest

from tests.transformers.benches import MIXED, MIXED_ROWS, Bench, both_kinds

NUMBERS = {"n": "long"}, [(n,) for n in range(5)]


def transform(project, body, *inputs, wanted=None, kind="graph", **settings):
    project.write(
        "work.py",
        f"import datetime\nimport polars as pl\n\ndef run(frame, *others, by=0):\n    return {body}\n",
    )
    return Bench(
        project,
        {"type": "PythonTransform", "function": "work:run"} | settings,
        *(inputs or [NUMBERS]),
        outputs=["out Out" if wanted else "out"],
        records={"Out": wanted} if wanted else None,
        kind=kind,
    )


@pytest.mark.parametrize(("per_batch", "rows"), [(False, [(20,)]), (True, [(13,), (17,)])])
def test_whole_or_per_batch(project, per_batch, rows):
    body = "frame.lazy().select(pl.col('n').sum() + by)"
    assert transform(project, body, perBatch=per_batch, arguments={"by": 10}).rows() == rows


def test_further_inputs_come_whole(project):
    bench = transform(
        project, "frame.join(others[0], on='n')", NUMBERS, ({"n": "long"}, [(4,), (1,)]), perBatch=True
    )
    assert bench.rows() == [(1,), (4,)]


@both_kinds
@pytest.mark.parametrize("rows", [MIXED_ROWS, []])
def test_any_type_and_empty_input(project, kind, rows):
    assert transform(project, "frame.select(sorted(frame.columns))", (MIXED, rows), kind=kind).rows() == rows


@pytest.mark.parametrize(
    ("value", "type", "result"),
    [
        ("2.0", "integer", 2),
        ("4.35", "decimal(4,2)", Decimal("4.35")),
        ("None", "date", None),
        ("float('nan')", "number", None),
        ("datetime.date(2024, 6, 1)", "date", datetime(2024, 5, 31, 22, tzinfo=UTC)),
        ("{'a': 1}", "map[string,long]", {"a": 1}),
        ("[1, None]", "list[integer]", [1, None]),
    ],
)
def test_exact_conversions(project, value, type, result):
    project.write("jobflow.toml", 'timeZone = "Europe/Prague"')
    assert transform(project, f"pl.DataFrame({{'x': [{value}]}})", wanted={"x": type}).rows() == [(result,)]


@pytest.mark.parametrize(
    ("columns", "type", "said"),
    [
        ("'x': [1.5]", "long", "holds 1.5, which long cannot hold"),
        ("'x': [1.005]", "decimal(4,2)", "holds 1.005"),
        ("'x': [2**31]", "integer", "holds 2147483648"),
        ("'x': [2**53 + 1]", "number", "holds 9007199254740993"),
        ("'x': [[1.5]]", "list[long]", "holds [1.5]"),
        ("'x': ['1']", "long", "is String, but the field is long"),
        ("'x': [None]", {"type": "long", "nullable": False}, "may not be null"),
        ("'xx': [1]", "long", 'the column "xx" is not in the record. Did you mean "x"?'),
        ("", "long", 'the column "x" is missing'),
        ("'x': 1 / 0", "long", "ZeroDivisionError: division by zero (work.py:5)"),
    ],
)
def test_nothing_is_lost_silently(project, columns, type, said):
    assert said in transform(project, f"pl.DataFrame({{{columns}}})", wanted={"x": type}).error()


def test_it_must_return_a_frame(project):
    assert "it is NoneType, not a Polars frame" in transform(project, "None").error()


def test_a_misspelt_function(project):
    assert 'Did you mean "run"?' in transform(project, "frame", function="work:runn").problem()
