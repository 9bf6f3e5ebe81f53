"""Checks `${dictionary.name}` in settings, which is the entry's value as the phase starts."""

from collections.abc import Iterator

from jobflow.errors import did_you_mean
from jobflow.model.job import Job, Node
from jobflow.model.settings import Mistake


def entry_mistakes(job: Job, node: Node) -> Iterator[Mistake]:
    entries = job.interface.dictionary
    for name, setting in node.entries.items():
        if name not in entries:
            hint = did_you_mean(name, entries.fields) or 'Declare it under "dictionary".'
            yield Mistake((setting,), "bad-value", f'There is no dictionary entry "{name}".', hint)
        elif setter := next((each for each in job.nodes.values() if _sets_before(each, name, node)), None):
            message = f'This takes the entry "{name}" as the phase starts, before "{setter.id}" has set it.'
            hint = f'Move "{node.id}" to a later phase, or use an input mapping.'
            yield Mistake((setting,), "bad-value", message, hint)


def _sets_before(setter: Node, name: str, user: Node) -> bool:
    if setter.phase != user.phase or not any(name in code.program.set_entries for code in setter.codes):
        return False
    return any(edge.target is user for port in setter.outgoing for edge in setter.downstream(port))
