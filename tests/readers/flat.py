"""Runs FlatFileReader in a real graph, and gives back what left its ports."""

import pickle
from typing import NamedTuple

KEEP = """
import pickle

from jobflow.api import DataComponent, Port, Ports


class Keep(DataComponent):
    inputs = Ports(Port("in"))

    def process(self, stream):
        rows = [row for batch in stream.batches() for row in batch.rows()]
        (stream.context.project.root / stream.context.component).write_bytes(pickle.dumps(rows))
"""


class Outcome(NamedTuple):
    rows: list
    bad: list
    error: str | None
    warnings: list

    @property
    def values(self):
        assert self.error is None, self.error
        return [tuple(row.values()) for row in self.rows]


def read(project, content, fields=None, *, port=False, **settings):
    if content is not None:
        project.write("in.csv", content)
    if not (project / "keep.py").exists():
        project.write("keep.py", KEEP)
    components = {
        "read": {"type": "FlatFileReader", "fileURL": "in.csv"} | settings,
        "good": {"type": "Keep"},
    }
    edges = ["read > good R" if fields else "read > good"]
    if port:
        components["bad"] = {"type": "Keep"}
        edges.append("read:error > bad")
    project.graph(components, *edges, records={"R": fields} if fields else {})
    result = project.run()
    if not result.ok:
        return Outcome([], [], str(result.error), result.warnings)
    bad = pickle.loads((project / "bad").read_bytes()) if port else []
    return Outcome(pickle.loads((project / "good").read_bytes()), bad, None, result.warnings)
