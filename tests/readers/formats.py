"""Runs a reader, and gives the records that it sent."""

import pickle

SINK = """
import pickle
from jobflow import api


class Keep(api.DataComponent):
    inputs = api.Ports(api.Port("in"))

    def process(self, stream):
        rows = [row for batch in stream.batches() for row in batch.rows()]
        (stream.context.project.root / f"{stream.settings.name}.pickle").write_bytes(pickle.dumps(rows))

    class Settings(api.Settings):
        name: str
"""


def reader_job(project, reader, url, fields=None, *, ports=None, errors=False, before=None, **settings):
    """`settings["paths"]` is the reader's "fields". `ports` gives the fields of each further port."""
    project.write("lib/keep.py", SINK)
    if "paths" in settings:
        settings["fields"] = settings.pop("paths")
    records = {"out": fields, **(ports or {}), **({"error": None} if errors else {})}
    components = {"read": {"type": reader, **({"fileURL": url} if url else {}), **settings}}
    components |= {f"keep_{port}": {"type": "Keep", "name": port} for port in records}
    edges = [f"read:{port} > keep_{port} {f'R{port}' if each else ''}" for port, each in records.items()]
    if before:
        components["before"] = before
        edges.append("before > read")
    project.graph(components, *edges, records={f"R{port}": each for port, each in records.items() if each})
    return project


def sent(project, port="out"):
    return pickle.loads((project / f"{port}.pickle").read_bytes())


def values(project, port="out"):
    return [tuple(row.values()) for row in sent(project, port)]


def read(project, *arguments, **settings):
    reader_job(project, *arguments, **settings).succeed()
    return values(project)


def refusal(project, *arguments, **settings):
    return reader_job(project, *arguments, **settings).fail()


def problems(project, *arguments, **settings):
    return " ".join(each.message for each in reader_job(project, *arguments, **settings).check())
