"""Each reader beside its library called directly: python benchmarks/readers.py [--full] [READER...]

Both sides turn the same file into typed Polars frames. The peer checks nothing. The reader's time is a
whole run in this process: loading and checking the job, and the journal.
"""

import json
import tempfile
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

import polars as pl
import pyarrow.parquet
from feeding import TABLES, runner
from lxml import etree
from python_calamine import CalamineWorkbook
from timing import is_chosen, median_seconds, print_heading, print_row, sizes
from writers import FIELDS, orders

TYPES = orders(1).schema


def typed(rows: Iterator, **options: object) -> int:
    count = 0
    while batch := list(islice(rows, 16_384)):
        frame = pl.DataFrame(batch, **options)
        if frame["day"].dtype == pl.String:
            frame = frame.with_columns(pl.col("day").str.to_date("%Y-%m-%d"))
        count += len(frame.cast(TYPES))
    return count


def json_lines(path: Path) -> int:
    with path.open() as lines:
        return typed(map(json.JSONDecoder(parse_float=str).decode, lines))


def json_document(path: Path) -> int:
    return typed(iter(json.loads(path.read_text(), parse_float=str)))


def lxml_records(path: Path) -> int:
    def records() -> Iterator[dict]:
        for _, element in etree.iterparse(path, tag="record"):
            yield {child.tag: child.text for child in element}
            element.clear()
            if element.getprevious() is not None:
                del element.getparent()[0]

    return typed(records())


def calamine_rows(path: Path) -> int:
    rows = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).iter_rows()
    return typed(rows, schema=next(rows), orient="row")


def pyarrow_batches(path: Path) -> int:
    return sum(len(pl.DataFrame(batch)) for batch in pyarrow.parquet.ParquetFile(path).iter_batches())


CASES = [
    ("JSON", "orders.jsonl", "json", json_lines),
    ("JSON", "orders.json", "json", json_document),
    ("XML", "orders.xml", "lxml", lxml_records),
    ("Spreadsheet", "orders.xlsx", "python-calamine", calamine_rows),
    ("Parquet", "orders.parquet", "pyarrow", pyarrow_batches),
]


def job(path: Path, source: dict, target: dict) -> Callable[[], None]:
    edge = {"from": "source", "to": "target", "record": "Order"}
    components = {"source": source, "target": target}
    return runner(path, {"records": {"Order": FIELDS}, "components": components, "edges": [edge]})


def compare(path: Path, format: str, size: int, peer: Callable[[Path], int]) -> list[float]:
    TABLES["Order"] = orders(size)
    job(path.with_name("write.json"), {"type": "Feed"}, {"type": f"{format}Writer", "fileURL": path.name})()
    ours = job(
        path.with_name("read.json"), {"type": f"{format}Reader", "fileURL": path.name}, {"type": "Trash"}
    )

    def theirs() -> None:
        assert peer(path) == size

    is_slow = size > sizes()[0] and format != "Parquet"
    return median_seconds([ours, theirs], rounds=1 if is_slow else 7, warm_up=not is_slow)


def main() -> None:
    print_heading("Reader", "File", "Peer", "Records", "jobflow (s)", "Peer (s)", "Ratio")
    with tempfile.TemporaryDirectory() as folder:
        for format, name, library, peer in CASES:
            most = {"Spreadsheet": 100_000, "XML": 300_000}.get(format, 1_000_000)
            for size in sizes(most) if is_chosen(f"{format}Reader") else ():
                ours, theirs = compare(Path(folder, name), format, size, peer)
                print_row(
                    f"{format}Reader", name, library, f"{size:,}", ours, theirs, f"{ours / theirs:.2f}x"
                )


if __name__ == "__main__":
    main()
