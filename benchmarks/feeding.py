"""The ends of a benchmark's graph: Feed sends records from memory, and Drain counts and drops them."""

import json
import sys
from collections.abc import Callable
from pathlib import Path

import polars as pl

import jobflow
from jobflow import api

ROWS_PER_FRAME = 100_000
# What Feed sends, as a frame or as rows, by the name of its edge's record.
TABLES: dict[str, pl.DataFrame | list[dict]] = {}
# How many records each Drain got in its last run.
DRAINED: dict[str, int] = {}
_PLUGIN = """
import feeding
from jobflow import api

class Feed(feeding.Feed, api.DataComponent): ...
class Drain(feeding.Drain, api.DataComponent): ...
"""


class Feed(api.DataComponent):
    outputs = api.Ports(api.Port("out"))

    def check(self, check):
        check.provide("out", check.declared("out"))

    def process(self, stream):
        table = TABLES[stream.context.output("out").record.name]
        size = api.ROWS_PER_BATCH if isinstance(table, list) else ROWS_PER_FRAME
        for start in range(0, len(table), size):
            stream.send(table[start : start + size])


class Drain(api.DataComponent):
    inputs = api.Ports(api.Port("in"))

    def process(self, stream):
        DRAINED[stream.context.component] = sum(map(len, stream.batches()))


def runner(path: Path, job: dict) -> Callable[[], None]:
    """Saves a job that may use Feed and Drain. The result runs it in this process."""
    if not (plugin := path.with_name("ends.py")).exists():
        plugin.write_text(_PLUGIN)
    path.write_text(json.dumps({"kind": "graph"} | job))

    def run() -> None:
        if not (result := jobflow.run(path)).ok:
            sys.exit(result.error)

    return run
