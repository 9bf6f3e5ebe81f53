import json
import random
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from tests.writers.writing import mistake, writing_job, written

WRITER = "JSONWriter"
PAIR = {"id": "integer", "text": "string"}


def test_values_keep_their_types_and_digits(project):
    fields = {
        "long": "long",
        "sum": {"type": "decimal(30,2)", "format": "#,##0", "label": "Sum €"},
        "rate": "number",
        "paid": "boolean",
        "day": {"type": "date", "format": "d.M.yyyy"},
        "bytes": "byte",
        "list": "list[decimal(3,1)]",
        "any": "variant",
    }
    day = datetime(2024, 6, 1, tzinfo=UTC)
    row = (
        2**62 + 1,
        Decimal("12345678901234567890.10"),
        0.1,
        True,
        day,
        b"\1",
        [Decimal("1.0"), None],
        {1: [day]},
    )
    assert written(project, WRITER, fields, [row, (None,) * 8], jsonLines=True).decode().splitlines() == [
        '{"long":4611686018427387905,"Sum €":12345678901234567890.10,"rate":0.1,"paid":true,"day":"1.6.2024",'
        '"bytes":"01","list":[1.0,null],"any":{"1":["2024-06-01T00:00:00.000Z"]}}',
        '{"long":null,"Sum €":null,"rate":null,"paid":null,"day":null,"bytes":null,"list":null,"any":null}',
    ]


def test_what_is_not_finite_is_written_as_text(project):
    text = written(project, WRITER, {"x": "number"}, [(float("nan"),), (-float("inf"),), (1e-7,)])
    assert [each["x"] for each in json.loads(text)] == ["NaN", "-Infinity", 1e-7]


def test_any_text_reads_back(project):
    chance = random.Random(4)
    texts = ["".join(chance.choices('a"\\/\0\1\b\f\x1f\x7f\n\r\té😀}', k=at % 5)) for at in range(250)]
    rows = list(enumerate([*texts, "null", None]))
    assert [tuple(each.values()) for each in json.loads(written(project, WRITER, PAIR, rows))] == rows


@pytest.mark.parametrize(
    ("settings", "rows", "expected"),
    [
        ({}, [], []),
        ({"rootKey": "items"}, [], {"items": []}),
        (
            {"rootKey": "items", "omitNulls": True},
            [(None, "a"), (None, None)],
            {"items": [{"text": "a"}, {}]},
        ),
    ],
)
def test_documents(project, settings, rows, expected):
    assert json.loads(written(project, WRITER, PAIR, rows, **settings)) == expected


def test_the_extension_asks_for_lines_which_can_be_appended(project):
    project.write("a.jsonl", '{"id":0}')
    project.succeed(writing_job(project, WRITER, {"id": "long"}, [(1,)], fileURL="a.jsonl", append=True))
    assert project.read("a.jsonl") == '{"id":0}\n{"id":1}\n'
    assert "cannot be appended to" in mistake(project, WRITER, PAIR, fileURL="a.json", append=True)


def test_further_ports_become_arrays(project):
    orders = {"customer": "long", "number": "long"}, [(1, 10), (1, 11)]
    nested = {"1": {"name": "orders", "key": {"customer": "id"}, "excludeFields": ["customer"]}}
    assert json.loads(written(project, WRITER, {"id": "long"}, [(1,), (2,)], orders, nested=nested)) == [
        {"id": 1, "orders": [{"number": 10}, {"number": 11}]},
        {"id": 2, "orders": []},
    ]
    assert "port 1" in mistake(project, WRITER, {"id": "long"}, orders)
    nested["1"]["name"] = "id"
    assert "written 2 times" in mistake(project, WRITER, {"id": "long"}, orders, nested=nested)


def test_omitted_nulls_leave_no_commas(project):
    rows = [(None, None, None), (None, 'x"', [1]), (1, None, None), (1, "", [])]
    fields = {"a": "long", "b": "string", "c": "list[long]"}
    lines = written(project, "JSONWriter", fields, rows, omitNulls=True, jsonLines=True).decode().split()
    assert lines == ["{}", '{"b":"x\\"","c":[1]}', '{"a":1}', '{"a":1,"b":"","c":[]}']
