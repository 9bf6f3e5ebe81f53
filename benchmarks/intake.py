"""ProcessFiles beside a plain Python loop, and Validate beside Polars. Each side is a whole process."""

import json
import shutil
import sqlite3
import sys
import tempfile
from collections.abc import Callable
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

from timing import JOBFLOW, median_seconds, precompile, print_heading, print_row, process

FILES, ROWS_PER_FILE, VALIDATED_ROWS = 1000, 20, 1_000_000
HEADER = "id,customer,day,quantity,status\n"
CONTROL = """
id        N  integer
customer  N  varchar(20)
day       N  date(%Y-%m-%d)
quantity  N  integer; range(1,50)
status    Y  qr/^(open|paid)$/
"""
CHECKED = {"type": "Validate", "controlFile": "orders.ctl"}
LOAD = {"type": "DatabaseWriter", "connection": "db", "table": "orders", "fileIdColumn": "file_id"}
INTAKE = {
    "kind": "jobflow",
    "connections": {"db": "sqlite:///db.sqlite"},
    "records": {"Order": {"controlFile": "orders.ctl"}},
    "components": {
        "intake": {
            "type": "ProcessFiles",
            "incomingURL": "incoming",
            "archiveURL": "archive",
            "job": {
                "kind": "graph",
                "components": {
                    "read": {"type": "FlatFileReader", "fileURL": "dict:path"},
                    "check": CHECKED,
                    "load": LOAD,
                },
                "edges": [
                    {"from": "read", "to": "check"},
                    {"from": "check", "to": "load", "record": "Order"},
                ],
            },
        }
    },
}
# Like the job, it has a ledger, an audit of the load and the move, and a safe, durable move.
LOOP = """
import csv, hashlib, io, os, re, sqlite3, time
from datetime import datetime

database, status_form = sqlite3.connect("db.sqlite"), re.compile("^(open|paid)$")
database.execute("CREATE TABLE ledger (name TEXT PRIMARY KEY, id INTEGER, hash TEXT)")
audit = sqlite3.connect("audit.sqlite", isolation_level=None)
audit.executescript('''
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE events (file_id INT, name TEXT, step TEXT, records INT, time REAL);
    CREATE INDEX events_by_file ON events (file_id);
''')
os.mkdir("archive")
archive = os.open("archive", os.O_RDONLY)
for file_id, name in enumerate(sorted(os.listdir("incoming")), 1):
    with open(f"incoming/{name}", "rb") as file:
        content = file.read()
    rows = []
    for row in csv.DictReader(io.StringIO(content.decode())):
        quantity, day = int(row["quantity"]), datetime.strptime(row["day"], "%Y-%m-%d")
        assert 0 < len(row["customer"]) <= 20 and 1 <= quantity <= 50
        assert not row["status"] or status_form.search(row["status"])
        rows.append((int(row["id"]), row["customer"], str(day), quantity, row["status"] or None, file_id))
    with database:
        if not database.execute("SELECT 1 FROM ledger WHERE name = ?", (name,)).fetchone():
            digest = hashlib.sha256(content).hexdigest()
            database.execute("INSERT INTO ledger VALUES (?, ?, ?)", (name, file_id, digest))
            database.executemany("INSERT INTO orders VALUES (?, ?, ?, ?, ?, ?)", rows)
    audit.execute("INSERT INTO events VALUES (?, ?, 'loaded', ?, ?)", (file_id, name, len(rows), time.time()))
    assert not os.path.lexists(f"archive/{name}")
    os.rename(f"incoming/{name}", f"archive/{name}")
    os.fsync(archive)
    audit.execute("INSERT INTO events VALUES (?, ?, 'archived', NULL, ?)", (file_id, name, time.time()))
"""
VALIDATION = {
    "kind": "graph",
    "components": {
        "read": {"type": "FlatFileReader", "fileURL": "orders.csv"},
        "check": CHECKED,
        "good": {"type": "FlatFileWriter", "fileURL": "good.csv"},
        "bad": {"type": "FlatFileWriter", "fileURL": "bad.csv"},
    },
    "edges": [
        {"from": "read", "to": "check"},
        {"from": "check", "to": "good"},
        {"from": "check:error", "to": "bad"},
    ],
}
POLARS = """
import polars as pl

orders = pl.read_csv("orders.csv", infer_schema=False).with_row_index("line", 2)
rules = {
    "id": pl.col("id").cast(pl.Int64, strict=False).is_not_null(),
    "customer": pl.col("customer").str.len_chars().is_between(1, 20),
    "day": pl.col("day").str.to_date("%Y-%m-%d", strict=False).is_not_null(),
    "quantity": pl.col("quantity").cast(pl.Int64, strict=False).is_between(1, 50),
    "status": pl.col("status").str.contains("^(open|paid)$").fill_null(True),
}
errors = (pl.when(~rule.fill_null(False)).then(pl.lit(name)) for name, rule in rules.items())
orders = orders.with_columns(error=pl.coalesce(errors))
orders.filter(pl.col("error").is_null()).drop("line", "error").write_csv("good.csv")
orders.filter(pl.col("error").is_not_null()).write_csv("bad.csv")
"""


def orders(ids: range, *, bad_every: int = 0) -> str:
    def line(id: int) -> str:
        quantity = 51 if bad_every and not id % bad_every else id % 50 + 1
        day = date(2024, 1, 1) + timedelta(id % 366)
        return f"{id},Customer {id % 997},{day},{quantity},{('open', 'paid')[id % 2]}\n"

    return HEADER + "".join(map(line, ids))


def fill(folder: Path) -> Path:
    (folder / "incoming").mkdir(parents=True)
    for number in range(FILES):
        ids = range(number * ROWS_PER_FILE, (number + 1) * ROWS_PER_FILE)
        (folder / f"incoming/orders-{number:04}.csv").write_text(orders(ids))
    (folder / "orders.ctl").write_text(CONTROL)
    (folder / "job.json").write_text(json.dumps(INTAKE))
    with closing(sqlite3.connect(folder / "db.sqlite")) as database:
        database.execute(
            "CREATE TABLE orders (id INT, customer TEXT, day TEXT, quantity INT, status TEXT, file_id INT)"
        )
    return folder


def in_turn(folders: list[Path], *command: object) -> Callable[[], object]:
    """Each round takes a folder of its own, so that setting one up is not timed."""
    remaining = iter(folders)
    return lambda: process(*command, cwd=next(remaining))()


def compare_intake(top: Path, rounds: int) -> list[float]:
    ours, theirs = ([fill(top / f"{side}{number}") for number in range(rounds + 1)] for side in "ab")
    contenders = [in_turn(ours, JOBFLOW, "run", "job.json"), in_turn(theirs, sys.executable, "-c", LOOP)]
    seconds = median_seconds(contenders, rounds)
    for folder in ours + theirs:
        with closing(sqlite3.connect(folder / "db.sqlite")) as database:
            counts = database.execute("SELECT count(*), count(DISTINCT file_id) FROM orders").fetchone()
        assert counts == (FILES * ROWS_PER_FILE, len(list((folder / "archive").iterdir())))
        shutil.rmtree(folder)
    return seconds


def compare_validation(top: Path, rounds: int) -> list[float]:
    ours, theirs = top / "ours", top / "theirs"
    for folder in (ours, theirs):
        folder.mkdir()
        (folder / "orders.csv").write_text(orders(range(VALIDATED_ROWS), bad_every=1000))
    (ours / "orders.ctl").write_text(CONTROL)
    (ours / "job.json").write_text(json.dumps(VALIDATION))
    contenders = [
        process(JOBFLOW, "run", "job.json", cwd=ours),
        process(sys.executable, "-c", POLARS, cwd=theirs),
    ]
    seconds = median_seconds(contenders, rounds)
    assert (ours / "good.csv").read_bytes() == (theirs / "good.csv").read_bytes()
    return seconds


def main(rounds: int = 5) -> None:
    precompile()
    print_heading("Work", "jobflow (s)", "By hand (s)", "Ratio")
    for name, compare in (
        (f"{FILES:,} files of {ROWS_PER_FILE} rows, beside a Python loop", compare_intake),
        (f"Validate {VALIDATED_ROWS:,} rows, beside Polars", compare_validation),
    ):
        with tempfile.TemporaryDirectory() as top:
            ours, theirs = compare(Path(top), rounds)
        print_row(name, ours, theirs, ours / theirs)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
