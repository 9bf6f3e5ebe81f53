"""What all benchmarks share: timing whole processes and calls, and printing ratios to a peer."""

import compileall
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
SHARED = REPOSITORY.parent / "shared"
JOBFLOW = str(Path(sys.executable).with_name("jobflow"))
# Without --full, what would take minutes runs on fewer rows or fewer times.
IS_FULL = "--full" in sys.argv
ARGUMENTS = [each for each in sys.argv[1:] if each != "--full"]


def is_chosen(name: str) -> bool:
    return name in ARGUMENTS or not ARGUMENTS


def sizes(most: int = 1_000_000) -> tuple[int, int]:
    return 1000, 1_000_000 if IS_FULL else most


def precompile() -> None:
    """Both sides of a comparison run from bytecode."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.dont_write_bytecode = False
    for package in ("jobflow", "components"):
        compileall.compile_dir(REPOSITORY / package, quiet=1)


def process(*command: object, **options: object) -> Callable[[], str]:
    """A whole process to time. It gives its standard output, and must succeed."""

    def run() -> str:
        done = subprocess.run([str(word) for word in command], capture_output=True, text=True, **options)
        if done.returncode:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr[-2000:]}")
        return done.stdout

    return run


def median_seconds(
    contenders: Sequence[Callable[[], object]], rounds: int = 5, warm_up: bool = True
) -> list[float]:
    """The contenders take turns, so that a change in the machine's load falls on all of them."""
    times: list[list[float]] = [[] for _ in contenders]
    for _ in range(rounds + warm_up):
        for contender, taken in zip(contenders, times, strict=True):
            started = time.perf_counter()
            contender()
            taken.append(time.perf_counter() - started)
    return [statistics.median(taken[warm_up:]) for taken in times]


def print_row(*cells: object) -> None:
    """A row of a Markdown table."""
    print(
        "| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells) + " |",
        flush=True,
    )


def print_heading(*cells: str) -> None:
    print_row(*cells)
    print("|---" + "|--:" * (len(cells) - 1) + "|")
