from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.readers.formats import read, refusal, sent

NOON = datetime(2024, 6, 1, 12)


@pytest.mark.parametrize("count", [1, 600])
@pytest.mark.parametrize(
    ("given", "value", "kind", "expected"),
    [
        (pa.uint64(), 2**64 - 1, None, Decimal(2**64 - 1)),
        (pa.uint64(), 2**64 - 1, "long", "not a valid long"),
        (pa.uint32(), 2**32 - 1, None, 2**32 - 1),
        (pa.float32(), 0.1, "decimal(3,2)", Decimal("0.1")),
        (pa.decimal128(5, 3), Decimal("1.005"), "decimal(5,2)", "more decimal places"),
        (pa.decimal256(50, 1), Decimal("1.5"), None, "1.5"),
        (pa.timestamp("ns"), NOON, None, datetime(2024, 6, 1, 10, tzinfo=UTC)),
        (pa.timestamp("ms", "+05:00"), NOON, None, NOON.replace(tzinfo=UTC)),
        (pa.timestamp("ns", "UTC"), 1001, None, "has nanoseconds"),
        (pa.timestamp("ns"), 1001, "string", "1970-01-01 00:00:00.000001001"),
        (pa.list_(pa.timestamp("ns")), [1001], None, "holds nanoseconds"),
        (pa.date32(), date(2024, 6, 1), None, datetime(2024, 5, 31, 22, tzinfo=UTC)),
        (pa.time32("ms"), time(5, 30), None, "05:30:00.000"),
        (pa.dictionary(pa.int8(), pa.string()), "a", None, "a"),
        (pa.binary(), "é".encode(), "string", "é"),
        (pa.list_(pa.int8()), [1, None], None, [1, None]),
        (pa.map_(pa.string(), pa.int64()), [("a", 1)], None, {"a": 1}),
        (pa.struct({"a": pa.list_(pa.string())}), {"a": ["x"]}, None, {"a": ["x"]}),
        (pa.timestamp("ms"), 2**62, None, "not within the years"),
        (pa.date32(), -800_000, None, "not within the years"),
        (pa.list_(pa.timestamp("us", "UTC")), [2**62], None, "not within the years"),
        (pa.null(), None, None, None),
    ],
)
def test_values_are_exact_or_refused(project, given, value, kind, expected, count):
    project.write("jobflow.toml", 'timeZone = "Europe/Prague"')
    pq.write_table(pa.table({"a": pa.array([value] * count, given)}), project / "in")
    if rows := read(project, "ParquetReader", "in", kind and {"a": kind}, errors=True):
        assert rows == [(expected,)] * count
    else:
        assert [expected in row["reason"] for row in sent(project, "error")] == [True] * count


def test_columns_are_matched_and_rows_counted_across_groups(project):
    table = pa.table({"unused": pa.array([1] * 5, pa.timestamp("ns")), "Order.No": [1, 2, 3, 4, 2**40]})
    pq.write_table(table, project / "in", row_group_size=2)
    field = {"type": "long", "label": "order.no"}
    assert read(project, "ParquetReader", "in", {"no": field}) == [(1,), (2,), (3,), (4,), (2**40,)]
    assert 'in, row 5, record 5, field "no"' in refusal(
        project, "ParquetReader", "in", {"no": field | {"type": "integer"}}
    )


def test_a_file_that_is_cut_short(project):
    project.write("in", b"PAR1" + b"x" * 20)
    assert "in: This cannot be read as Parquet" in refusal(project, "ParquetReader", "in", {"a": "long"})


@pytest.mark.parametrize(
    ("given", "wrap"),
    [
        (pa.timestamp("ns"), lambda at: at),
        (pa.list_(pa.timestamp("ns")), lambda at: [0, at]),
        (pa.map_(pa.string(), pa.struct({"t": pa.timestamp("ns")})), lambda at: [("k", {"t": at})]),
    ],
)
def test_int96_timestamps_are_not_cut(project, given, wrap):
    table = pa.table({"a": pa.array([wrap(1000), None, wrap(-999)], given), "n": [1, 2, 3]})
    pq.write_table(table, project / "in", use_deprecated_int96_timestamps=True, row_group_size=2)
    assert [n for _, n in read(project, "ParquetReader", "in", errors=True)] == [1, 2]
    assert sent(project, "error")[0]["reason"].startswith("1969-12-31 23:59:59.999999001 has nanoseconds")


def test_int96_timestamps_as_text_and_far_in_the_future(project):
    far = datetime(9999, 12, 31, tzinfo=UTC)
    table = pa.table({"a": pa.array([1001], pa.timestamp("ns")), "b": pa.array([far], pa.timestamp("us"))})
    pq.write_table(table, project / "in", use_deprecated_int96_timestamps=True)
    rows = read(project, "ParquetReader", "in", {"a": "string", "b": "date"})
    assert rows == [("1970-01-01 00:00:00.000001001", far)]


def test_text_that_is_not_utf8_is_a_bad_row(project):
    pq.write_table(pa.table({"a": pa.array([b"a\xff", *[b"b"] * 600]).view(pa.string())}), project / "in")
    assert read(project, "ParquetReader", "in", errors=True) == [("b",)] * 600
    assert [row["reason"] for row in sent(project, "error")] == ["It is not UTF-8 text."]
