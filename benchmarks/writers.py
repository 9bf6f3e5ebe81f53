"""Each writer beside its library called directly: python benchmarks/writers.py [--full] [WRITER...]

Both sides start from the same records in memory, as a frame or as rows. The writer's time is a whole
run in this process: loading and checking the job, the journal, and syncing the file to disk.
"""

import csv
import json
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import polars as pl
import pyarrow.parquet
import xlsxwriter
from feeding import TABLES, runner
from lxml import etree
from timing import is_chosen, median_seconds, print_heading, print_row, sizes

FIELDS = {
    "id": "long",
    "day": {"type": "date", "format": "yyyy-MM-dd"},
    "sku": "string",
    "quantity": "integer",
    "price": "decimal(10,2)",
}
WIDTHS = {"id": 10, "day": 10, "sku": 12, "quantity": 4, "price": 12}


def orders(count: int) -> pl.DataFrame:
    id = pl.int_range(count, dtype=pl.Int64)
    return pl.select(
        id=id,
        day=(19_000 + id * 7 % 1000).cast(pl.Date).cast(pl.Datetime("us", "UTC")),
        sku=pl.format("sku-{}", id * 7919 % 100_000),
        quantity=(id % 20).cast(pl.Int32),
        price=(id * 31 % 100_000 / 100).cast(pl.Decimal(10, 2)),
    )


def with_days(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(pl.col("day").cast(pl.Date))


def polars_lines(frame: pl.DataFrame, path: Path, line: pl.Expr) -> None:
    with_days(frame).select(line).write_csv(path, include_header=False, quote_style="never")


def polars_fixed(frame: pl.DataFrame, path: Path) -> None:
    cells = [pl.col(name).cast(pl.String).str.pad_start(width) for name, width in WIDTHS.items()]
    polars_lines(frame, path, pl.concat_str(cells))


def polars_template(frame: pl.DataFrame, path: Path) -> None:
    polars_lines(frame, path, pl.format("{} of {}: {} x {} at {}", *FIELDS))


def csv_rows(rows: list[dict], path: Path) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows((row | {"day": row["day"].date()}).values() for row in rows)


def json_rows(rows: list[dict], path: Path) -> None:
    encode = json.JSONEncoder(default=str).encode
    with path.open("w") as file:
        file.writelines(encode(row | {"day": row["day"].date()}) + "\n" for row in rows)


def lxml_rows(rows: list[dict], path: Path) -> None:
    with etree.xmlfile(path, encoding="utf-8") as file, file.element("records"):
        for row in rows:
            record = etree.Element("record")
            for name, value in row.items():
                etree.SubElement(record, name).text = str(value.date() if name == "day" else value)
            file.write(record)


def xlsxwriter_rows(rows: list[dict], path: Path) -> None:
    options = {"constant_memory": True, "remove_timezone": True, "default_date_format": "yyyy-mm-dd"}
    with xlsxwriter.Workbook(path, options) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate(rows):
            sheet.write_row(at, 0, row.values())


def pyarrow_frame(frame: pl.DataFrame, path: Path) -> None:
    pyarrow.parquet.write_table(frame.to_arrow(), path)


def pyarrow_rows(rows: list[dict], path: Path) -> None:
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)


TEMPLATE = {"template": "$id of $day: $sku x $quantity at $price"}
# The writer, its settings, what it is given, and the peer.
CASES = [
    ("FlatFileWriter", {}, "frame", "Polars", lambda frame, path: with_days(frame).write_csv(path)),
    ("FlatFileWriter", {}, "rows", "csv", csv_rows),
    ("FlatFileWriter", {"widths": WIDTHS}, "frame", "Polars, fixed width", polars_fixed),
    (
        "JSONWriter",
        {"jsonLines": True},
        "frame",
        "Polars",
        lambda frame, path: with_days(frame).write_ndjson(path),
    ),
    ("JSONWriter", {"jsonLines": True}, "rows", "json", json_rows),
    ("XMLWriter", {}, "rows", "lxml", lxml_rows),
    ("TemplateWriter", TEMPLATE, "frame", "Polars", polars_template),
    ("ParquetWriter", {}, "frame", "pyarrow", pyarrow_frame),
    ("ParquetWriter", {}, "rows", "pyarrow", pyarrow_rows),
    ("SpreadsheetWriter", {}, "rows", "XlsxWriter", xlsxwriter_rows),
]


def compare(folder: Path, writer: str, settings: dict, peer: Callable[..., object]) -> list[float]:
    job = {
        "records": {"Order": FIELDS},
        "components": {"given": {"type": "Feed"}, "write": {"type": writer, "fileURL": "ours", **settings}},
        "edges": [{"from": "given", "to": "write", "record": "Order"}],
    }
    ours, given = runner(folder / "job.json", job), TABLES["Order"]

    def theirs() -> None:
        peer(given, folder / "theirs")
        with (folder / "theirs").open("rb") as file:
            os.fsync(file.fileno())

    is_slow = isinstance(given, list) and len(given) > sizes()[0]
    return median_seconds([ours, theirs], rounds=1 if is_slow else 3, warm_up=not is_slow)


def main() -> None:
    print_heading("Writer", "Given", "Peer", "Records", "jobflow (s)", "Peer (s)", "Ratio")
    with tempfile.TemporaryDirectory() as name:
        for writer, settings, form, library, peer in CASES:
            most = {"SpreadsheetWriter": 100_000, "XMLWriter": 300_000}.get(writer, 1_000_000)
            for size in sizes(most) if is_chosen(writer) else ():
                TABLES["Order"] = orders(size) if form == "frame" else orders(size).to_dicts()
                ours, theirs = compare(Path(name), writer, settings, peer)
                print_row(writer, form, library, f"{size:,}", ours, theirs, f"{ours / theirs:.2f}x")


if __name__ == "__main__":
    main()
