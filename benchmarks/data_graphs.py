"""Data graphs beside hand-written Polars: python benchmarks/data_graphs.py [--full] FOLDER [PART...]

FOLDER holds the output of ../shared/peers/make_orders.py. The parts are jobs, memory, small and reader.
Memory is read from /proc, so that part needs Linux.
"""

import filecmp
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import islice
from pathlib import Path

import polars as pl
from feeding import runner
from timing import (
    ARGUMENTS,
    IS_FULL,
    JOBFLOW,
    SHARED,
    median_seconds,
    precompile,
    print_heading,
    print_row,
    process,
)

WORKLOADS = ("map", "report", "sort")
SMALL_RUNS, SMALL_ROWS = 1000, 20


def shared_job(name: str) -> dict:
    return json.loads((SHARED / f"jobs/{name}.json").read_text())


def save(path: Path, job: dict) -> Path:
    path.write_text(json.dumps(job))
    return path


def copy_orders(data: Path, scratch: Path, rows: int) -> Path:
    with open(data / "orders.csv", "rb") as source, open(scratch / "orders.csv", "wb") as target:
        target.writelines(islice(source, rows + 1))
    return scratch / "orders.csv"


def commands(data: Path, scratch: Path, name: str) -> tuple[list, list]:
    ours = [JOBFLOW, "run", save(scratch / f"{name}.json", shared_job(name)), "-q", "-p", f"DATA={data}"]
    return ours, [sys.executable, SHARED / "peers/data_jobs.py", "polars", name, data]


def jobs(data: Path, scratch: Path) -> None:
    print_heading("Job", "jobflow, s", "Polars, s", "Ratio")
    ratios = []
    for name in WORKLOADS:
        ours, theirs = median_seconds(
            [process(*command) for command in commands(data, scratch, name)],
            rounds=5 if IS_FULL else 3,
            warm_up=IS_FULL,
        )
        if not filecmp.cmp(data / f"jobflow-{name}.csv", data / f"polars-{name}.csv", shallow=False):
            sys.exit(f"The outputs of {name} differ.")
        ratios.append(ours / theirs)
        print_row(name, ours, theirs, f"{ratios[-1]:.2f}x")
    print_row("geometric mean", "", "", f"{statistics.geometric_mean(ratios):.2f}x")


def peak_megabytes(command: list) -> int:
    peak = 0
    with subprocess.Popen(command) as running:
        while running.poll() is None:
            if found := re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{running.pid}/status").read_text()):
                peak = max(peak, int(found[1]))
            time.sleep(0.01)
    if running.returncode:
        sys.exit(f"{command} failed.")
    return peak // 1024


def memory(data: Path, scratch: Path) -> None:
    print_heading("Peak anonymous memory", "jobflow, MB", "Polars, MB")
    for name in WORKLOADS:
        print_row(name, *map(peak_megabytes, commands(data, scratch, name)))
    limited_sort(data, scratch)


def limited_sort(data: Path, scratch: Path) -> None:
    config = scratch / "jobflow.toml"
    config.write_text('memoryLimit = "1GB"\n')
    print_row("sort, with a memoryLimit of 1GB", peak_megabytes(commands(data, scratch, "sort")[0]), "")
    config.unlink()


def small(data: Path, scratch: Path) -> None:
    copy_orders(data, scratch, SMALL_ROWS)
    save(scratch / "child.json", shared_job("map"))
    components = {
        "each": {"type": "DataGenerator", "recordsNumber": SMALL_RUNS, "generate": "$out.0.n = 1;"},
        "run": {"type": "ExecuteGraph", "jobURL": "child.json", "jobParameters": {"DATA": str(scratch)}},
    }
    flow = {
        "version": 1,
        "kind": "jobflow",
        "components": components,
        "edges": [{"from": "each", "to": "run"}],
    }
    [seconds] = median_seconds(
        [process(JOBFLOW, "run", save(scratch / "many.json", flow), "-q")],
        rounds=3 if IS_FULL else 1,
        warm_up=IS_FULL,
    )
    print_heading("Small graph", "ms a run")
    print_row(f"map of {SMALL_ROWS} rows, {SMALL_RUNS:,} times", seconds * 1000 / SMALL_RUNS)


def reader(data: Path, scratch: Path) -> None:
    """In one process. jobflow's time includes checking the job and recording the run."""
    job = shared_job("map")
    job["components"] = {"orders": job["components"]["orders"], "keep": {"type": "Drain"}}
    changes = {"edges": job["edges"][:1], "parameters": job["parameters"] | {"DATA": str(scratch)}}
    ours = runner(scratch / "read.json", job | changes)
    print_heading("FlatFileReader, rows", "jobflow, ms", "polars.read_csv, ms", "Ratio")
    types = {"order_date": pl.Date, "price": pl.Decimal(10, 2)}
    for rows in (1000, 1_000_000):
        library = partial(pl.read_csv, copy_orders(data, scratch, rows), schema_overrides=types)
        mine, theirs = median_seconds([ours, library])
        print_row(f"{rows:,}", mine * 1000, theirs * 1000, f"{mine / theirs:.2f}x")


def main() -> None:
    if not ARGUMENTS:
        sys.exit(__doc__)
    precompile()
    for part in (jobs, memory, small, reader):
        if part.__name__ in (ARGUMENTS[1:] or [part.__name__]):
            with tempfile.TemporaryDirectory() as scratch:
                part(Path(ARGUMENTS[0]).resolve(), Path(scratch))
            print()


if __name__ == "__main__":
    main()
