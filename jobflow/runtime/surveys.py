"""Checks a job again as its run starts, if some of its records come from the data."""

from typing import TYPE_CHECKING

from jobflow.ctl.types import Field, Record, parse_type
from jobflow.errors import JobflowError
from jobflow.model.job import Job, Node
from jobflow.runtime.component import Component
from jobflow.runtime.failures import ComponentFailed, Frame

if TYPE_CHECKING:
    from jobflow.runtime.run import Run


async def surveyed_job(run: "Run") -> Job:
    records = {}
    for id in run.job.surveys:
        node = run.job.nodes[id]
        try:
            records[id] = await _survey(run, node)
        except Exception as error:
            raise ComponentFailed(Frame(run.job.name, id, node.type), error) from error
    return run.session.loader.with_surveys(run.job, records)


async def _survey(run: "Run", node: Node) -> Record:
    component, key = node.component, f"survey of {node.id}"
    assert isinstance(component, Component)
    settings = node.resolve(run.parameters, run.dictionary)
    try:
        record = await run.session.threads.call(lambda: component.survey(run, settings))
    except JobflowError:
        # A resume may only replay the component, after a later step has moved its file away.
        for fields in run.session.recall.fact(run.id, key) if run.replay else ():
            return Record(Field(name, parse_type(type), label=label) for name, type, label in fields)
        raise
    run.recall(key, lambda: [[field.name, str(field.type), field.label] for field in record])
    return record
