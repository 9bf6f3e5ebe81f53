"""Jobs in the shapes that users bring, at any size, for timing the interfaces.

Each function writes its inputs into a project folder and gives the job. They differ on purpose from the
jobs that the other benchmarks use, which the engine has been tuned to.
"""

import gzip
import json
import random
from collections.abc import Callable
from datetime import date, timedelta
from itertools import pairwise
from pathlib import Path

Job = dict[str, object]
# By name: the usual size, what it counts, and the function.
WORKLOADS: dict[str, tuple[int, str, Callable[[Path, int], Job]]] = {}

SALE = {"id": "long", "day": "date", "shop": "string", "note": "string", "amount": "decimal(12,2)"}
EUROPEAN_SALE = SALE | {"amount": {"type": "decimal(12,2)", "locale": "de.DE"}}


def workload(usual: int, unit: str) -> Callable:
    def register(make: Callable[[Path, int], Job]) -> Callable[[Path, int], Job]:
        WORKLOADS[make.__name__] = usual, unit, make
        return make

    return register


def job(components: dict[str, dict], *edges: str, **keys: object) -> Job:
    """ "a > b Sale > c" is two edges, the first with the record Sale."""
    listed = [
        {"from": source[0], "to": target[0]} | ({"record": target[1]} if target[1:] else {})
        for text in edges
        for source, target in pairwise(end.split() for end in text.split(">"))
    ]
    return {"version": 1, "kind": "jobflow", **keys, "components": components, "edges": listed}


def counter(total: int) -> dict:
    generate = "long n = 0; function integer generate() { $out.0.i = n++; return ALL; }"
    return {"type": "DataGenerator", "recordsNumber": total, "generate": generate}


def sales(total: int) -> list[dict]:
    chance = random.Random(total)
    notes = ["", "paid", "späte Zahlung", 'said "later"; call back', "two\nlines"]
    return [
        {
            "id": number,
            "day": date(2025, 1, 13) + timedelta(chance.randrange(400)),
            "shop": f"shop {chance.randrange(total // 50 + 1)}",
            "note": chance.choices(notes, [40, 40, 15, 4, 1])[0],
            "amount": f"{chance.randrange(10**6) / 100:.2f}",
        }
        for number in range(total)
    ]


def messy_csv(rows: list[dict]) -> bytes:
    """As a European spreadsheet saves it."""
    lines = ["Sales export;;;;", "", "ID;Day;Shop;Note;Amount"]
    for row in rows:
        note = (
            '"{}"'.format(row["note"].replace('"', '""')) if set(row["note"]) & set('";\n') else row["note"]
        )
        lines.append(
            f"{row['id']};{row['day']:%d.%m.%Y};{row['shop']};{note};{row['amount'].replace('.', ',')}"
        )
    return "\r\n".join([*lines, ""]).encode()


def small_files(folder: Path, total: int) -> None:
    folder.mkdir()
    for number in range(total):
        rows = "".join(f"{number * 10 + n},2025-03-1{n},shop {n},paid,{n}.50\n" for n in range(10))
        (folder / f"sales-{number:05}.csv").write_text("id,day,shop,note,amount\n" + rows)


@workload(1000, "tokens")
def python_steps(root: Path, size: int) -> Job:
    (root / "steps.py").write_text(
        "def describe(n):\n    return {'n': n, 'tags': ['a', 'b'], 'text': 'x' * 200}\n"
    )
    call = {
        "type": "ExecutePython",
        "function": "steps:describe",
        "executorsNumber": 4,
        "inputMapping": "$out.arguments.n = $in.0.i; printLog(info, 'at ' + $in.0.i);",
    }
    components = {"each": counter(size), "call": call, "all": {"type": "Barrier", "grouping": "all"}}
    return job(components, "each > call > all")


@workload(100, "scripts")
def secret_scripts(root: Path, size: int) -> Job:
    """Each token brings a password of its own, which the history must hide."""
    mapping = "$out.environment.URL = 'sftp://etl:pw-' + $in.0.i + '-of-partner@host' + $in.0.i + '/in';"
    script = {"type": "ExecuteScript", "script": 'echo "$URL"', "executorsNumber": 4, "inputMapping": mapping}
    return job({"each": counter(size), "echo": script}, "each > echo")


@workload(100, "components")
def long_job(root: Path, size: int) -> Job:
    components = {"start": counter(3)} | {
        f"m{n}": {"type": "Map", "transform": f"$out.0.i = $in.0.i + {n};"} for n in range(size)
    }
    return job(components, " > ".join(components))


@workload(100, "children")
def background_children(root: Path, size: int) -> Job:
    child = job({"wait": {"type": "Sleep", "delay": "50ms"}}, parameters={"DAY": {"type": "long"}})
    (root / "day.json").write_text(json.dumps(child))
    start = {
        "type": "ExecuteJobflow",
        "jobURL": "day.json",
        "executionType": "asynchronous",
        "inputMapping": "$out.parameters.DAY = $in.0.i;",
    }
    components = {"each": counter(size), "start": start, "watch": {"type": "MonitorJobflow"}}
    return job(components, "each > start > watch")


@workload(30, "days")
def backfill(root: Path, size: int) -> Job:
    (root / "sales.csv").write_bytes(messy_csv(sales(2000)))
    components = {
        "read": {"type": "FlatFileReader", "fileURL": "sales.csv"},
        "sum": {"type": "Aggregate", "aggregateKey": ["shop"], "aggregates": {"total": "sum(amount)"}},
        "write": {"type": "ParquetWriter", "fileURL": "out/${DAY}.parquet", "makeDirs": True},
    }
    declared = {"kind": "graph", "parameters": {"DAY": {"type": "long"}}, "records": {"Sale": EUROPEAN_SALE}}
    (root / "day.json").write_text(json.dumps(job(components, "read > sum Sale > write", **declared)))
    day = {
        "type": "ExecuteGraph",
        "jobURL": "day.json",
        "executorsNumber": 4,
        "inputMapping": "$out.parameters.DAY = $in.0.i;",
    }
    return job({"each": counter(size), "day": day}, "each > day")


@workload(200, "files")
def file_steps(root: Path, size: int) -> Job:
    small_files(root / "in", size)
    each = {"makeParentDirs": True, "inputMapping": "$out.0.sourceURL = $in.0.path;"}
    components = {
        "list": {"type": "ListFiles", "fileURL": "in/*.csv"},
        "copy": {"type": "CopyFiles", "targetURL": "copied/", **each},
        "pack": {"type": "CompressFiles", "targetURL": "packed/", "format": "gzip", **each},
        "hash": {"type": "HashFiles", "inputMapping": "$out.0.fileURL = $in.0.path;"},
    }
    return job(components, "list > copy > pack > hash")


@workload(100, "files")
def intake(root: Path, size: int) -> Job:
    small_files(root / "in", size)
    load = {"type": "DatabaseWriter", "connection": "db", "table": "sales", "createTable": True}
    child = job(
        {"read": {"type": "FlatFileReader", "fileURL": "dict:path"}, "load": load | {"fileIdColumn": "file"}},
        "read > load Sale",
        kind="graph",
    )
    process = {"type": "ProcessFiles", "incomingURL": "in", "archiveURL": "archive", "job": child}
    return job({"process": process}, records={"Sale": SALE}, connections={"db": "sqlite:///sales.db"})


@workload(200, "files")
def many_files(root: Path, size: int) -> Job:
    small_files(root / "in", size)
    components = {
        "read": {"type": "FlatFileReader", "fileURL": "in/*.csv", "sourceField": "file"},
        "write": {"type": "JSONWriter", "fileURL": "all.json"},
    }
    return job(components, "read > write Sale", kind="graph", records={"Sale": SALE | {"file": "string"}})


@workload(100_000, "rows")
def messy_report(root: Path, size: int) -> Job:
    (root / "sales.csv.gz").write_bytes(gzip.compress(messy_csv(sales(size)), 1))
    tidy = "$out.0.* = $in.0.*; $out.0.month = date2str($in.0.day, 'yyyy-MM'); $out.0.shop = upperCase($in.0.shop);"
    totals = {"sales": "count()", "total": "sum(amount)", "middle": "median(amount)"}
    components = {
        "read": {"type": "FlatFileReader", "fileURL": "sales.csv.gz"},
        "once": {"type": "Dedup", "dedupKey": ["id"]},
        "tidy": {"type": "Map", "transform": tidy},
        "sum": {"type": "Aggregate", "aggregateKey": ["shop"], "aggregates": totals},
        "sort": {"type": "Sort", "sortKey": ["total desc"]},
        "write": {"type": "SpreadsheetWriter", "fileURL": "report.xlsx"},
    }
    return job(
        components,
        "read > once Sale > tidy > sum > sort > write",
        kind="graph",
        records={"Sale": EUROPEAN_SALE},
    )


@workload(30_000, "rows")
def json_to_xml(root: Path, size: int) -> Job:
    (root / "sales.json").write_text(json.dumps({"data": sales(size)}, default=str, indent=1))
    components = {
        "read": {"type": "JSONReader", "fileURL": "sales.json", "records": "data"},
        "write": {"type": "XMLWriter", "fileURL": "sales.xml"},
    }
    return job(components, "read > write Sale", kind="graph", records={"Sale": SALE})


@workload(30_000, "rows")
def upsert(root: Path, size: int) -> Job:
    (root / "sales.csv").write_bytes(messy_csv(sales(size)))
    table = {"connection": "db", "table": "sales", "createTable": True, "mode": "upsert", "key": ["id"]}
    components = {
        "read": {"type": "FlatFileReader", "fileURL": "sales.csv"},
        "load": {"type": "DatabaseWriter", **table},
        "query": {
            "type": "DatabaseReader",
            "connection": "db",
            "sqlQuery": "select * from sales",
            "phase": 1,
        },
        "write": {"type": "FlatFileWriter", "fileURL": "out.csv", "phase": 1},
    }
    declared = {
        "kind": "graph",
        "records": {"Sale": EUROPEAN_SALE},
        "connections": {"db": "sqlite:///sales.db"},
    }
    return job(components, "read > load Sale", "query > write Sale", **declared)


@workload(3000, "rows")
def rows_as_tokens(root: Path, size: int) -> Job:
    (root / "sales.csv").write_bytes(messy_csv(sales(size)))
    components = {
        "read": {"type": "FlatFileReader", "fileURL": "sales.csv"},
        "large": {"type": "Condition", "filterExpression": "$in.0.amount > 100"},
        "write": {"type": "FlatFileWriter", "fileURL": "out.csv", "append": True},
    }
    return job(components, "read > large Sale > write", records={"Sale": EUROPEAN_SALE})


@workload(100_000, "rows")
def share_of_total(root: Path, size: int) -> Job:
    """One reader feeds both sides of a join, so an edge must hold every record until the totals are known."""
    (root / "sales.csv").write_bytes(messy_csv(sales(size)))
    share = "$out.0.id = $in.0.id; $out.0.share = $in.0.amount / $in.1.total;"
    components = {
        "read": {"type": "FlatFileReader", "fileURL": "sales.csv"},
        "sum": {"type": "Aggregate", "aggregateKey": ["shop"], "aggregates": {"total": "sum(amount)"}},
        "join": {"type": "HashJoin", "joinKey": ["shop"], "transform": share},
        "write": {"type": "ParquetWriter", "fileURL": "shares.parquet"},
    }
    edges = "read > join Sale > write", "read > sum Sale > join:1"
    return job(components, *edges, kind="graph", records={"Sale": EUROPEAN_SALE})
