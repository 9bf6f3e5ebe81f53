"""The columnar paths give what the exact ones give: the same values, rejects, lines and reasons."""

import random
from datetime import UTC, date, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import polars as pl
import pytest

from jobflow.ctl.types import Field, parse_type
from jobflow.frames import to_values
from jobflow.reading import delivery
from jobflow.reading.columns import ColumnReader
from jobflow.reading.date_columns import dates_in_format
from jobflow.reading.values import ValueReader
from jobflow_components.readers import flat_file, flat_file_chunks, flat_file_layout
from tests.readers.flat import read

NUMERALS = [
    "0",
    "-0.00",
    "12",
    "1.25",
    "-7.5",
    "1.005",
    "1,234.5",
    "1.234,5",
    "2147483648",
    "9" * 19,
    "1.e1",
    "1e-3",
]
MOMENTS = [
    "2024-02-29",
    "2024-03-31 02:30:00",
    "2024-10-27 02:30:00",
    "2024-06-01T23:59:59.123456+05:30",
    "1890-01-31",
]
MOMENTS += [
    "31.12.2024 23:59",
    "20240229",
    "2024-06-01T05:30:00.120Z",
    "2150-07-01 12:00:00",
    "2024-06-01 24:00:00",
    "2024-06-01 05:30:00.25+02",
    "2024-06-01T05:30:00+02:00",
    "2024/06/01 5:30",
    "2024-06-01T05:30:00Z",
    "5-Mar-2024 12:05:09",
    "05-SEP-2024 12:05:09 AM",
    "3/25/2024 1:05:09 PM",
    "12/1/2024 12:05 AM",
    "March 5, 2024",
]
PATTERNS = [
    None,
    "yyyy-MM-dd",
    "yyyy-MM-dd HH:mm:ss",
    "dd.MM.yyyy HH:mm",
    "yyyyMMdd",
    "iso-8601:dateTime",
    "iso-8601:date",
    "yyyy-MM-dd'T'HH:mm:ssXXX",
    "dd-MMM-yyyy HH:mm:ss",
    "M/d/yyyy h:mm:ss a",
    "MMMM d, yyyy",
]
FIELDS = [
    *(
        (Field("v", parse_type(type), locale=locale), NUMERALS)
        for type in ("integer", "long", "number", "decimal(6,2)", "decimal(38,0)", "decimal(9,3)", "decimal(3,1)")
        for locale in (None, "de.DE")
    ),
    *((Field("v", parse_type("date"), form, time_zone=zone), MOMENTS) for form in PATTERNS for zone in (None, "Europe/Prague", "GMT+2")),
    (Field("v", parse_type("boolean"), nullable=False, default=False), ["true", "N", "1"]),
    (Field("v", parse_type("string"), nullable=False), ["a", " ", "NA"]),
    (Field("v", parse_type("list[long]")), ["[1]", "[]"]),
]  # fmt: skip


def mutated(rng, text, alphabet):
    for _ in range(rng.choice([0, 1, 1, 2])):
        at = rng.randrange(len(text) + 1)
        text = text[:at] + rng.choice([*alphabet, ""]) + text[at + rng.randrange(2) :]
    return text


@pytest.mark.parametrize("seed", range(len(FIELDS)))
def test_columns_agree_with_single_values(seed):
    rng, (field, examples) = random.Random(seed), FIELDS[seed]
    reader = ValueReader(field, UTC, trim=seed % 3 == 0, nulls=["NA", "12"] * (seed % 5 == 0))
    columns = ColumnReader(reader)
    for count, repeats in ((12, 9), (12, 9), (1, 3), (1, 3), (1, 3), (600, 1)):
        texts = [mutated(rng, rng.choice(examples), "0123456789.,-+e _x\t") for _ in range(count)]
        texts = [*texts, None] * repeats
        column, faults = columns.read(pl.Series(texts, dtype=pl.String))
        assert (to_values(column, field.type), faults) == reader.read_all(texts)


@pytest.mark.parametrize("example", MOMENTS)
def test_each_spelling_of_dates_agrees(example):
    rng = random.Random(example)
    texts = [example] * 100 + [mutated(rng, example, "0123456789 :") for _ in range(100)]
    for form in PATTERNS:
        order = "Md" if "/" in example else "dM"
        reader = ValueReader(Field("v", parse_type("date"), form), ZoneInfo("Europe/Prague"), order=order)
        dates = dates_in_format(pl.Series(texts), reader)
        for text, found in zip(texts, [] if dates is None else dates, strict=False):
            # Where Polars gives a date, Python must not refuse it.
            assert found is None or found == reader.read(text)


@pytest.mark.parametrize(
    "type", ["integer", "long", "number", "decimal(6,2)", "string", "date", "boolean", "variant"]
)
def test_typed_columns_agree_with_single_values(type):
    reader = ValueReader(Field("v", parse_type(type)), ZoneInfo("Europe/Prague"))
    for values in (
        [0, 1, -5, 2**31, 2**53 + 1],
        [0.5, 1.005, 2.0, float("nan"), float("inf")],
        [True, False],
        [Decimal("1.5"), Decimal("123456.0")],
        [Decimal("1.005"), Decimal("2.000")],
        [date(2024, 6, 1)],
        [datetime(2024, 6, 1, 5, 30), datetime(2024, 10, 27, 2, 30)],
        [datetime(2024, 6, 1, 5, 30, tzinfo=UTC)],
    ):
        given = pl.Series([*values, None])
        column, faults = ColumnReader(reader).read(given)
        assert (to_values(column, reader.field.type), faults) == reader.read_all(given.to_list())


def damaged_file(rng, delimiter, width):
    ending, rate = rng.choice(["\n", "\n", "\r\n", "\r"]), rng.choice([0.01, 0.1, 0.3])
    texts = ["a", "", "é b", " ", "x^y", '5" disk' * rng.randrange(2)] + [
        '"a"',
        '""',
        f'"a{delimiter}b"',
        f'"a{ending}b"',
        '"a""b"',
    ] * rng.randrange(2)
    lines, tail = [], delimiter * (rng.random() < 0.2)
    for _ in range(200):
        line = (
            delimiter.join([rng.choice(texts), rng.choice(["1", "", "-20"]), rng.choice(texts)][:width])
            + tail
        )
        is_damaged = rng.random() < rate and (len(lines) >= 120 or not tail)
        lines.append(mutated(rng, line, [delimiter, *'"\n\r \t\0#\ufeff1']) if is_damaged else line)
    return ending.join([(delimiter + " " * (rate == 0.1)).join("abc"[:width]), *lines]) + rng.choice(
        ["", ending]
    )


@pytest.mark.parametrize("seed", range(40))
def test_chunks_agree_with_single_rows(project, monkeypatch, seed):
    rng = random.Random(seed)
    delimiter, width = rng.choice([",", ",", "\t", "||", "§"]), rng.choice([1, 2, 3, 3])
    fields = dict(list({"a": "string", "b": "long", "c": "string"}.items())[:width]) | {"line": "long"}
    settings = {"trim": rng.random() < 0.3, "ignoreFieldCount": rng.random() < 0.2, "lineField": "line"}
    settings |= {"skipBlankRows": rng.random() < 0.8, "skipFooterRows": rng.choice([0, 0, 2])}
    settings |= {"footerPattern": ""} if settings["skipFooterRows"] else {}
    if seed % 8:
        content, settings["delimiter"] = damaged_file(rng, delimiter, width), delimiter
    else:
        lines = (mutated(rng, "é  1 c", " 1\n\r") if rng.random() < 0.05 else "ab12  " for _ in range(400))
        content, settings["widths"] = "\n".join(lines), {"a": 2, "b": 2, "c": 2}
    monkeypatch.setattr(flat_file, "MIN_FRAME_BYTES", 1 << 30)
    monkeypatch.setattr(delivery, "MIN_COLUMNAR_ROWS", 1 << 30)
    exact = read(project, content, fields, port=True, **settings)
    assert len(exact.values) > 50
    monkeypatch.setattr(flat_file, "MIN_FRAME_BYTES", 0)
    monkeypatch.setattr(delivery, "MIN_COLUMNAR_ROWS", 0)
    monkeypatch.setattr(flat_file_chunks, "CHUNK_BYTES", rng.choice([20, 60, 200, 2000]))
    monkeypatch.setattr(flat_file_layout, "HEAD_BYTES", 40)
    hurried = read(project, None, fields, port=True, **settings)
    for found, expected in zip(hurried.bad + hurried.rows, exact.bad + exact.rows, strict=True):
        assert found == expected
