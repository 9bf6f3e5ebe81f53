"""What is left to check of a job file with mistakes in its outline, so that each is reported only once."""

import copy
import re
from typing import Any, NamedTuple

from jobflow.model.jobfile import EdgeSpec, JobFile
from jobflow.model.settings import Mistake, validate

# What the loss of a declaration would cause wherever it is used.
_CONSEQUENCES = {
    "components": "unknown-component",
    "connections": "unknown-connection",
    "dictionary": "unknown-field",
    "parameters": "unknown-parameter",
    "records": "unknown-record",
}


class Outline(NamedTuple):
    spec: JobFile
    # The edges that are well formed, by their places in the file.
    edges: dict[int, EdgeSpec]
    # The components that the other edges may have been meant for.
    cut_off: frozenset[str] = frozenset()
    # The codes of diagnostics that would only be consequences of the mistakes.
    muted: frozenset[str] = frozenset()


def salvage(written: dict[str, Any], mistakes: list[Mistake]) -> Outline:
    raw = copy.deepcopy(written)
    lost = {each.meant or each.pointer[0] for each in mistakes if len(each.pointer) == 1}
    bad_edges = {each.pointer[1] for each in mistakes if each.pointer[0] == "edges" and each.pointer[1:]}
    for pointer, *_ in mistakes:
        holder: Any = raw
        for part in pointer[:-1]:
            holder = holder[part]
        if pointer[:-1] == ("components",):
            holder[pointer[-1]] = {"type": "", "enabled": False}
        elif isinstance(holder, dict):
            holder.pop(pointer[-1], None)
    positions = [index for index in range(len(raw.get("edges", ()))) if index not in bad_edges]
    raw["edges"] = [raw["edges"][index] for index in positions]
    spec = validate(JobFile, raw)[0]
    mentioned = (word for index in bad_edges for word in re.split(r"[':>]", repr(written["edges"][index])))
    return Outline(
        spec,
        dict(zip(positions, spec.edges, strict=True)),
        frozenset(spec.components if "edges" in lost else map(str.strip, mentioned)),
        frozenset(code for section, code in _CONSEQUENCES.items() if section in lost),
    )
