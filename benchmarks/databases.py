"""Reads and loads beside each driver called directly: python benchmarks/databases.py [--full] [DATABASE...]

It starts its own servers. Times are of calls in one process, but for psql. Each load replaces a
table with the rows of one CSV file; a driver is handed them ready-made.
"""

import csv
import sqlite3
import sys
import tempfile
from contextlib import ExitStack, closing
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial
from pathlib import Path

import polars as pl
import psycopg
import pymysql
from feeding import DRAINED, TABLES, runner
from timing import IS_FULL, REPOSITORY, is_chosen, median_seconds, print_heading, print_row, process, sizes

from jobflow.api import Record
from jobflow.frames import schema_of

sys.path.insert(0, str(REPOSITORY))
from tests.servers.mariadb import connect_mariadb, run_mariadb
from tests.servers.postgresql import postgresql_program, run_postgresql

RECORD = {"id": "long", "name": "string", "price": "decimal(10,2)", "ratio": "number", "sold": "date"}
TABLE = "CREATE TABLE t (id bigint, name varchar(40), price decimal(10,2), ratio double precision, sold {})"


def make_rows(folder, size):
    start = datetime(2024, 1, 1)
    rows = [
        (n, f"customer {n}", Decimal(n % 99_991).scaleb(-2), n / 7, start + timedelta(seconds=n))
        for n in range(size)
    ]
    with (folder / "rows.csv").open("w", newline="") as file:
        csv.writer(file).writerows([RECORD, *rows])
    return rows


def job(folder, url, name, first, second):
    settings = {
        "connections": {"db": url},
        "records": {"Sale": RECORD},
        "components": {"first": first, "second": second},
        "edges": [{"from": "first", "to": "second", "record": "Sale"}],
    }
    return runner(folder / name, settings)


def load_file(folder, run):
    TABLES["Sale"] = pl.read_csv(folder / "rows.csv", schema=schema_of(Record.of(**RECORD)))
    run()


def fetch_all(connect, cursor_of):
    with closing(connect()) as connection, closing(cursor_of(connection)) as cursor:
        cursor.execute("SELECT * FROM t")
        while cursor.fetchmany(4096):
            pass


def insert_all(connect, mark, rows):
    with closing(connect()) as connection:
        cursor = connection.cursor()
        cursor.execute("BEGIN")
        cursor.execute("DELETE FROM t")
        cursor.executemany(f"INSERT INTO t VALUES ({', '.join([mark] * len(RECORD))})", rows)
        connection.commit()


def sqlite(folder, servers):
    sqlite3.register_adapter(Decimal, float)
    sqlite3.register_adapter(datetime, str)
    sqlite3.register_converter("decimal", lambda text: Decimal(text.decode()))
    sqlite3.register_converter("timestamp", lambda text: datetime.fromisoformat(text.decode()))
    # With converters, so that both sides give decimals and dates.
    connect = partial(sqlite3.connect, folder / "bench.db", detect_types=sqlite3.PARSE_DECLTYPES)
    return "sqlite:///bench.db", connect, lambda each: each.cursor(), partial(insert_all, connect, "?")


def postgresql(folder, servers):
    url = f"{servers.enter_context(run_postgresql())}/postgres"
    commands = ["-c", "DELETE FROM t", "-c", r"\copy t from rows.csv csv header"]
    copy = process(postgresql_program("psql"), "-1X", url, *commands, cwd=folder)
    return url, partial(psycopg.connect, url), lambda each: each.cursor("rows"), lambda rows: copy()


def mariadb(folder, servers):
    server = servers.enter_context(run_mariadb())
    with connect_mariadb(server) as connection:
        connection.cursor().execute("CREATE DATABASE bench")
    connect = partial(connect_mariadb, f"{server}/bench")
    streaming = pymysql.cursors.SSCursor
    return f"{server}/bench", connect, lambda each: each.cursor(streaming), partial(insert_all, connect, "%s")


def measure(database, folder, servers):
    url, connect, cursor_of, load = database(folder, servers)
    with closing(connect()) as connection:
        connection.cursor().execute(TABLE.format("datetime" if database is mariadb else "timestamp"))
        connection.commit()
    writer = {"type": "DatabaseWriter", "connection": "db", "table": "t", "mode": "replace"}
    reader = {"type": "DatabaseReader", "connection": "db", "sqlQuery": "SELECT * FROM t"}
    for size in sizes(250_000 if database is mariadb else 1_000_000):
        rows = make_rows(folder, size)
        pairs = {
            "load": (
                partial(load_file, folder, job(folder, url, "load.json", {"type": "Feed"}, writer)),
                partial(load, rows),
            ),
            "read": (
                job(folder, url, "read.json", reader, {"type": "Drain"}),
                partial(fetch_all, connect, cursor_of),
            ),
        }
        for name, pair in pairs.items():
            is_small = size == sizes()[0]
            ours, theirs = median_seconds(pair, rounds=3 if is_small or IS_FULL else 1, warm_up=is_small)
            print_row(f"{database.__name__} {name}", size, ours, theirs, ours / theirs)
        assert DRAINED["second"] == size


if __name__ == "__main__":
    print_heading("Work", "Rows", "jobflow (s)", "Direct (s)", "Ratio")
    for each in (sqlite, postgresql, mariadb):
        if is_chosen(each.__name__):
            with ExitStack() as stack:
                root = Path(stack.enter_context(tempfile.TemporaryDirectory()))
                measure(each, root, stack)
