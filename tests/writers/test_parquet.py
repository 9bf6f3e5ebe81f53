import io
from datetime import UTC, date, datetime
from decimal import Decimal

import polars as pl
import pyarrow.parquet as pq
import pytest

from tests.writers.writing import refused, writing_job, written

WRITER = "ParquetWriter"


def test_types_and_values_are_kept(project):
    columns = {
        "integer": ("int32", 1),
        "long": ("int64", 2**62 + 1),
        "number": ("double", 0.1),
        "decimal(30,2)": ("decimal128(30, 2)", Decimal("12345678901234567890.10")),
        "boolean": ("bool", False),
        "date": ("timestamp[us, tz=UTC]", datetime(1, 2, 3, 4, 5, 6, 7, tzinfo=UTC)),
        "byte": ("binary", b"\0"),
        "string": ("string", ""),
        "list[string]": ("list<element: string>", ["a", None]),
    }
    fields = {f"f{at}": kind for at, kind in enumerate(columns)}
    rows = [tuple(value for _, value in columns.values()), (None,) * len(columns)]
    table = pq.read_table(io.BytesIO(written(project, WRITER, fields, rows)))
    assert [str(each) for each in table.schema.types] == [name for name, _ in columns.values()]
    assert [tuple(row.values()) for row in table.to_pylist()] == rows


def test_maps_are_maps_and_variants_are_json(project):
    fields = {"m": {"type": "map[string,long]", "label": "M"}, "v": "list[variant]"}
    data = written(project, WRITER, fields, [({"a": 1}, ["x", {"k": Decimal("1.10")}, None])])
    assert pq.read_table(io.BytesIO(data)).to_pylist() == [
        {"M": [("a", 1)], "v": ['"x"', '{"k":1.10}', None]}
    ]


@pytest.mark.parametrize(("count", "groups"), [(0, []), (350, [150, 150, 50])])
def test_batches_are_gathered_into_row_groups(project, count, groups):
    rows = [(at,) for at in range(count)]
    project.succeed(writing_job(project, WRITER, {"id": "long"}, rows, fileURL="a.parquet", rowGroupSize=150))
    metadata = pq.read_metadata(project / "a.parquet")
    assert [metadata.row_group(at).num_rows for at in range(metadata.num_row_groups)] == groups
    assert pl.read_parquet(project / "a.parquet")["id"].to_list() == list(range(count))


def test_days_are_those_of_the_fields_zone(project):
    fields = {"born": {"type": "date", "timeZone": "Asia/Tokyo"}}
    rows = [(datetime(2024, 5, 31, 15, tzinfo=UTC),), (None,)]
    content = written(project, WRITER, fields, rows, dayFields=["born"])
    assert pq.read_table(io.BytesIO(content))["born"].to_pylist() == [date(2024, 6, 1), None]
    rows.append((datetime(2024, 6, 1, tzinfo=UTC),))
    assert 'record 3, field "born"' in refused(project, WRITER, fields, rows, dayFields=["born"])
