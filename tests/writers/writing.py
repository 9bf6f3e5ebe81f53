"""Run a writer on given rows, sent as rows or as frames."""

import pickle

SOURCE = """
import pickle

from jobflow import api


class Given(api.DataComponent):
    class Settings(api.Settings):
        name: str

    outputs = api.Ports(api.Port("out"))

    def check(self, check):
        check.provide("out", check.declared("out"))

    def process(self, stream):
        rows, as_frames = pickle.loads((stream.context.project.root / stream.settings.name).read_bytes())
        record = stream.context.output("out").record
        rows = [dict(zip(record.fields, row, strict=True)) for row in rows]
        for start in range(0, len(rows), 100):
            batch = api.Batch(record, rows[start : start + 100])
            stream.send(batch.frame() if as_frames else batch)
"""


def writing_job(project, writer, fields, rows, *more, frames=False, kind="graph", **settings):
    """`more` holds the fields and rows of further ports."""
    project.write("lib/given.py", SOURCE)
    components, records, edges = {"write": {"type": writer, **settings}}, {}, []
    for port, (record, values) in enumerate([(fields, rows), *more]):
        project.write(f"in{port}.pickle", pickle.dumps((values, frames)))
        components[f"in{port}"] = {"type": "Given", "name": f"in{port}.pickle"}
        records[f"R{port}"] = record
        edges.append(f"in{port} > write:{port} R{port}")
    return project.job(components, *edges, records=records, kind=kind)


def written(project, writer, fields, rows, *more, **settings):
    """The bytes of the file, which must be the same from rows and from frames."""
    found = []
    for frames in (False, True):
        project.succeed(
            writing_job(project, writer, fields, rows, *more, frames=frames, fileURL="out", **settings)
        )
        found.append((project / "out").read_bytes())
    assert found[1].splitlines() == found[0].splitlines()
    assert found[1] == found[0]
    return found[0]


def refused(project, writer, fields, rows, *more, **settings):
    """The error, which must be the same from rows and from frames and leave the old file alone."""
    project.write("out", "old")
    errors = [
        project.fail(
            writing_job(project, writer, fields, rows, *more, frames=frames, fileURL="out", **settings)
        )
        for frames in (False, True)
    ]
    assert errors[0] == errors[1]
    assert project.read("out") == "old"
    assert not list(project.root.glob(".jobflow-*"))
    return errors[0]


def mistake(project, writer, fields, *more, **settings):
    """The one thing that the check reports."""
    job = writing_job(project, writer, fields, [], *more, **{"fileURL": "out"} | settings)
    [problem] = [each for each in project.check(job) if each.severity == "error"]
    return f"{problem.message} {problem.hint}"
