"""What executors gain and cost: python benchmarks/executors.py

It starts a Dask scheduler and two workers on loopback.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

from timing import JOBFLOW, REPOSITORY, median_seconds, precompile, print_heading, print_row, process

sys.path.insert(0, str(REPOSITORY))
from distributed import Client

import jobflow
from tests.servers.dask import running_cluster

CHILDREN = 300
BUSY = "long sum = 0; for (long n = 0; n < 6000000; n++) sum += n % 7; dictionary.sum = sum;"


def fan_out(folder: Path, name: str, components: dict, children: int, at_once: int) -> Path:
    inner = {
        "kind": "jobflow",
        "dictionary": {"sum": {"type": "long", "output": True}},
        "components": components,
    }
    (folder / f"{name}-child.json").write_text(json.dumps(inner))
    outer = {
        "kind": "jobflow",
        "components": {
            "count": {"type": "DataGenerator", "recordsNumber": children, "generate": "$out.0.i = 0;"},
            "call": {"type": "ExecuteJobflow", "jobURL": f"{name}-child.json", "executorsNumber": at_once},
        },
        "edges": [{"from": "count", "to": "call"}],
    }
    (folder / f"{name}.json").write_text(json.dumps(outer))
    return folder / f"{name}.json"


def run(path: Path, executor: str) -> None:
    result = jobflow.run(path, executor=executor)
    assert result.ok, result.error


def speed_up(folder: Path, address: str) -> None:
    job = fan_out(folder, "busy", {"work": {"type": "Success", "mapping": BUSY}}, 8, 2)
    executors = ["inline", "processes", address]
    times = median_seconds(
        [process(JOBFLOW, "run", job, "--executor", each) for each in executors], 1, warm_up=False
    )
    print_heading("8 CPU-bound children, whole process", "s", "Speed-up")
    for name, seconds in zip(("inline", "processes", "Dask"), times, strict=True):
        print_row(name, seconds, f"{times[0] / seconds:.2f}x")


def overhead(folder: Path, address: str) -> None:
    job = fan_out(
        folder, "empty", {"work": {"type": "Success", "mapping": "dictionary.sum = 1;"}}, CHILDREN, 1
    )

    def bare() -> None:
        with Client(address, set_as_default=False) as client:
            for number in range(CHILDREN):
                client.submit(abs, number, pure=False).result()

    contenders = [bare, lambda: run(job, address), lambda: run(job, "processes"), lambda: run(job, "inline")]
    times = median_seconds(contenders, 2)
    print_heading("One empty child after another", "ms each", "Beside a bare submit")
    for name, seconds in zip(("client.submit", "Dask", "processes", "inline"), times, strict=True):
        print_row(name, seconds / CHILDREN * 1000, f"{seconds / times[0]:.2f}x")


def ceiling(folder: Path, address: str) -> None:
    """The coordinator is one process, so its own CPU time for each step bounds any cluster."""
    print_heading("Coordinator on Dask", "CPU ms a step", "Steps a second")
    for name, steps, is_repeatable in (
        ("One repeatable step a child", 1, True),
        ("Ten unrepeatable steps a child", 10, False),
    ):
        step = {"type": "ExecutePython", "function": "time:time", "repeatable": is_repeatable}
        job = fan_out(folder, f"steps-{steps}", {f"step{n}": step for n in range(steps)}, 500 // steps, 8)
        before = time.process_time()
        run(job, address)
        each = (time.process_time() - before) / 500
        print_row(name, each * 1000, round(1 / each))


def main() -> None:
    precompile()
    with tempfile.TemporaryDirectory() as name, running_cluster(Path(name)) as cluster:
        for part in (overhead, ceiling, speed_up):
            part(Path(name), cluster.address)
            print()


if __name__ == "__main__":
    main()
