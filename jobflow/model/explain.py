"""Which mappings of a graph run on columns, and why the others run row by row."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from jobflow.masking import mask_urls
from jobflow.model.diagnostics import Place
from jobflow.model.job import Code, Job, Node


class Explanation(NamedTuple):
    place: Place
    component: str
    setting: str
    # Why it runs row by row, and the code that is the cause.
    reason: str | None = None
    construct: str | None = None

    def __str__(self) -> str:
        way = f"row by row, because {self.reason}" if self.reason else "on columns"
        ending = f": {self.construct}" if self.construct else "."
        return f'{self.place}: Component "{self.component}", setting "{self.setting}": runs {way}{ending}'

    def to_json(self) -> dict[str, Any]:
        return {
            "file": self.place.file,
            "line": self.place.line,
            "column": self.place.column,
            "component": self.component,
            "setting": self.setting,
            "runs": "rows" if self.reason else "columns",
            "reason": self.reason,
            "construct": self.construct,
        }


def explain_mappings(job: Job) -> Iterator[Explanation]:
    # The components that are known to send rows and not frames.
    row_senders: set[str] = set()
    for node in (node for nodes in job.phases.values() for node in nodes if job.kind == "graph"):
        sources = [edge.source.id for edges in node.incoming.values() for edge in edges]
        follows_input = node.component.column_settings and len(node.incoming) == 1
        fed_by = sources[0] if follows_input and row_senders.issuperset(sources) else None
        found = [_explain(node, code, fed_by) for code in node.codes if not code.program.problems]
        makes_rows = any(each.reason for each in found) and not node.component.keeps_record
        if fed_by or makes_rows:
            row_senders.add(node.id)
        yield from found


def _explain(node: Node, code: Code, fed_by: str | None) -> Explanation:
    program, start = code.program, code.source.place(0, 0)
    if code.setting not in node.component.column_settings:
        return Explanation(start, node.id, code.setting, f"{node.type} always does")
    if obstacle := program.obstacle(program.main):
        offset = program.sources.offset_in_program(obstacle.node)
        construct = mask_urls(program.sources.quote(obstacle.node))
        return Explanation(
            code.source.place(offset, offset), node.id, code.setting, obstacle.reason, construct
        )
    return Explanation(start, node.id, code.setting, fed_by and f'"{fed_by}" sends it rows')
