"""Each reader gives back what its writer wrote."""

import random
import sys
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from types import SimpleNamespace

import pytest

from tests.readers.formats import reader_job, sent

SOURCE = """
import sys
from jobflow import api


class Given(api.DataComponent):
    outputs = api.Ports(api.Port("out"))

    def check(self, check):
        check.provide("out", check.declared("out"))

    def process(self, stream):
        stream.send(sys.modules["given_rows"].rows)
"""
FIELDS = {
    "id": "long",
    "count": "integer",
    "ratio": "number",
    "price": {"type": "decimal(20,2)", "label": "unit_cost"},
    "name": "string",
    "paid": "boolean",
    "at": "date",
    "day": {"type": "date", "format": "dd.MM.yyyy"},
    "data": "byte",
    "tags": "list[string]",
    "days": {"type": "list[date]", "format": "dd.MM.yyyy"},
    "sizes": "map[string,decimal(4,1)]",
    "extra": "variant",
}
DAY = datetime(2024, 1, 31, 23, tzinfo=UTC)
FULL = [2**63 - 1, -7, 0.1, Decimal("123456789012345678.91"), ' =A1 <é> "x"\n', True]
FULL += [
    datetime(2024, 6, 1, 5, 30, 1, 250000, UTC),
    DAY,
    b"\0\xff",
    ["a", "b"],
    [DAY],
    {"a b": Decimal("1.5")},
]
ROWS = [
    [*FULL, {"a": ["x", "y"], "b c": {"d": "z"}}],
    [1, *[None] * 12],
    [
        2,
        0,
        float("inf"),
        Decimal("0.10"),
        "007",
        False,
        DAY,
        DAY,
        b"a",
        ["c"],
        [DAY, DAY],
        {"k": None},
        "text",
    ],
]
FORMATS = [
    ("JSON", "a.json"),
    ("JSON", "a.jsonl.gz"),
    ("XML", "a.xml.zip"),
    ("Spreadsheet", "a.xlsx"),
    ("Parquet", "a.parquet.gz"),
]


def written(project, monkeypatch, format, url, rows, fields):
    project.write("jobflow.toml", 'timeZone = "Europe/Prague"')
    project.write("lib/given.py", SOURCE)
    monkeypatch.setitem(sys.modules, "given_rows", SimpleNamespace(rows=rows))
    components = {"given": {"type": "Given"}, "write": {"type": f"{format}Writer", "fileURL": url}}
    project.succeed(project.graph(components, "given > write R", records={"R": fields}, name="write.json"))


@pytest.mark.parametrize("copies", [0, 1, 400])
@pytest.mark.parametrize(("format", "url"), FORMATS)
def test_every_type(project, monkeypatch, format, url, copies):
    # A cell does not say whether its text is a variant's JSON.
    fields = {name: each for name, each in FIELDS.items() if (format, name) != ("Spreadsheet", "extra")}
    rows = [dict(zip(fields, row, strict=False)) for row in ROWS * copies]
    written(project, monkeypatch, format, url, rows, fields)
    reader_job(project, f"{format}Reader", url, fields).succeed()
    if format == "XML":
        rows = [row | {name: row[name] or [] for name in ("tags", "days")} for row in rows]
    assert sent(project) == rows


@pytest.mark.parametrize(("format", "url"), FORMATS)
def test_without_a_record(project, monkeypatch, format, url):
    rows = [{"code": "007", "name": "Ann"}, {"code": "1e3", "name": None}]
    written(project, monkeypatch, format, url, rows, {"code": "string", "name": "string"})
    reader_job(project, f"{format}Reader", url).succeed()
    assert sent(project) == rows


@pytest.mark.parametrize("copies", [1, 3000])
def test_a_csv_record_without_values_is_no_blank_row(project, monkeypatch, copies):
    fields = {"a": "string", "n": "long", "b": "string"}
    rows = [(None, None, None), (" ", None, None), ("", None, ""), ("x", 1, None)] * copies
    rows = [dict(zip(fields, row, strict=True)) for row in rows]
    written(project, monkeypatch, "FlatFile", "a.csv", rows, fields)
    reader_job(project, "FlatFileReader", "a.csv", fields).succeed()
    assert sent(project) == rows


def test_a_workbook_keeps_microseconds(project, monkeypatch):
    rng = random.Random(1)
    steps = [*range(-2, 3), 499, 500, 501, 1000, 1001, *(rng.randrange(10**15) for _ in range(600))]
    rows = [{"at": DAY + timedelta(microseconds=step)} for step in steps]
    written(project, monkeypatch, "Spreadsheet", "a.xlsx", rows, {"at": "date"})
    reader_job(project, "SpreadsheetReader", "a.xlsx", {"at": "date"}).succeed()
    assert sent(project) == rows
