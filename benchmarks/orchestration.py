"""Whole-process times beside DBOS, both with a new journal: python benchmarks/orchestration.py [WORKLOAD...]

The jobs and the peer's program come from ../shared. DBOS gets an environment of its own.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from timing import JOBFLOW, REPOSITORY, SHARED, median_seconds, precompile, print_heading, print_row, process

PEER = "dbos==3.9.0"
WORKLOADS = [
    ("hello", 1),
    ("scripts", 1000),
    ("nested", 200),
    ("nested", 2000),
    ("chain", 1000),
    ("chain", 10_000),
]


def peer_python() -> Path:
    folder = REPOSITORY / ".venv-dbos"
    if not folder.exists():
        venv.create(folder, with_pip=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", "--compile", PEER], check=True)
    return folder / "bin/python"


def compare(scratch: Path, name: str, size: int) -> None:
    sized = [] if name == "hello" else ["-p", f"N={size}"]
    expected = {"hello": None, "scripts": size * (size - 1) // 2, "nested": size * (size - 1), "chain": size}[
        name
    ]

    def ours() -> None:
        environment = os.environ | {"JOBFLOW_HOME": tempfile.mkdtemp(dir=scratch)}
        printed = process(JOBFLOW, "run", scratch / f"jobs/{name}.json", "--json", *sized, env=environment)()
        assert json.loads(printed)["dictionary"].get("result") == expected

    theirs = process(peer_python(), scratch / "peers/dbos_flows.py", name, size)
    is_long = size > 1000
    jobflow, dbos = median_seconds([ours, theirs], rounds=2 if is_long else 3, warm_up=not is_long)
    print_row(name if name == "hello" else f"{name} {size:,}", jobflow, dbos, f"{dbos / jobflow:.1f}x")


def main() -> None:
    precompile()
    print_heading("Workload", "jobflow, s", "DBOS, s", "Speed-up")
    with tempfile.TemporaryDirectory() as folder:
        for part in ("jobs", "peers"):
            shutil.copytree(SHARED / part, Path(folder, part), copy_function=shutil.copyfile)
            Path(folder, part).chmod(0o755)
        for name, size in WORKLOADS:
            if name in (sys.argv[1:] or [name]):
                compare(Path(folder), name, size)


if __name__ == "__main__":
    main()
