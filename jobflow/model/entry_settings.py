"""Checks `${dictionary.name}` in settings, which is the entry's value as the phase starts."""

from functools import cache, partial

from jobflow.errors import did_you_mean
from jobflow.model.job import Job, Node
from jobflow.model.settings import Mistake


def check_entries(job: Job) -> None:
    entries, setters = job.interface.dictionary, cache(partial(_earlier_setters, job))
    for node in job.every_node.values():
        for name, setting in node.entries.items():
            if name not in entries:
                message = f'There is no dictionary entry "{name}".'
                hint = did_you_mean(name, entries.fields) or 'Declare it under "dictionary".'
            elif setter := setters(name).get(node):
                message = (
                    f'This takes the entry "{name}" as the phase starts, before "{setter.id}" has set it.'
                )
                hint = f'Move "{node.id}" to a later phase, or use an input mapping.'
            else:
                continue
            job.report_mistakes(node, [Mistake((setting,), "bad-value", message, hint)])


def _earlier_setters(job: Job, name: str) -> dict[Node, Node]:
    """The components that follow one of their own phase that sets the entry, each with that one."""
    found: dict[Node, Node] = {}
    for setter in job.nodes.values():
        pending = [setter] if any(name in code.program.set_entries for code in setter.codes) else []
        while pending:
            for edge in (edge for edges in pending.pop().outgoing.values() for edge in edges):
                if edge.target.phase == setter.phase and edge.target not in found:
                    found[edge.target] = setter
                    pending.append(edge.target)
    return found
