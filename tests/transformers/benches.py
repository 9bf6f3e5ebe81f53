"""Runs one transformer between components that feed it given rows and keep what it sends."""

import pickle
from datetime import UTC, datetime
from decimal import Decimal

import pytest

PARTS = """
import pickle

from jobflow import api


class Feed(api.DataComponent):
    class Settings(api.Settings):
        file: str
        size: int

    outputs = api.Ports(api.Port("out"))

    def check(self, check):
        check.provide("out", check.declared("out"))

    def process(self, stream):
        rows = pickle.loads((stream.context.project.root / stream.settings.file).read_bytes())
        record, size = stream.context.output("out").record, stream.settings.size
        for start in range(0, len(rows), size):
            stream.send(api.Batch(record, rows[start : start + size]).frame())


class Keep(api.DataComponent):
    inputs = api.Ports(api.Port("in"))

    def process(self, stream):
        from jobflow.frames import schema_of

        record, rows = stream.context.input.record, []
        for batch in stream.batches():
            assert batch.frame().schema == schema_of(record)
            rows += batch.rows()
        (stream.context.project.root / stream.context.component).write_bytes(pickle.dumps((repr(record), rows)))
"""

both_kinds = pytest.mark.parametrize("kind", ["graph", "jobflow"])

# A key, and a field of every other sort of type.
MIXED = {"k": "long", "v": "variant", "m": "map[string,long]", "l": "list[string]", "b": "byte", "d": "date", "p": "decimal(6,2)"}  # fmt: skip
MIXED_ROWS = [
    (2, {"a": [1]}, {"x": 1}, ["a", None], b"\0", datetime(2020, 1, 2, 3, 4, 5, 6, UTC), Decimal("1.50")),
    (1, None, None, None, None, None, None),
]


class Bench:
    """An input is a record and its rows as tuples. `outputs` are ports, each perhaps followed by a record."""

    def __init__(
        self, project, component, *inputs, outputs=("out",), kind="graph", size=3, records=None, **keys
    ):
        self.project = project
        project.write("lib/bench_parts.py", PARTS)
        components, edges, records = {"it": component}, [], dict(records or {})
        for n, (record, rows) in enumerate(inputs):
            project.write(f"in{n}", pickle.dumps([dict(zip(record, row, strict=True)) for row in rows]))
            components[f"feed{n}"] = {"type": "Feed", "file": f"in{n}", "size": size}
            records[f"In{n}"] = record
            edges.append(f"feed{n} > it:{n} In{n}")
        self._sinks = [f"keep{n}" for n in range(len(outputs))]
        for sink, output in zip(self._sinks, outputs, strict=True):
            port, _, record = output.partition(" ")
            components[sink] = {"type": "Keep"}
            edges.append(f"it:{port} > {sink} {record}")
        project.job(components, *edges, kind=kind, records=records, **keys)

    def kept(self, sink):
        return pickle.loads((self.project / sink).read_bytes())

    def all_rows(self, **options):
        self.project.succeed(**options)
        return [[tuple(row.values()) for row in self.kept(sink)[1]] for sink in self._sinks]

    def rows(self, **options):
        return self.all_rows(**options)[0]

    def record(self):
        return self.kept("keep0")[0]

    def error(self, **options):
        return self.project.fail(**options)

    def problem(self):
        (problem,) = self.project.check()
        return f"{problem.message} {problem.hint or ''}".strip()
