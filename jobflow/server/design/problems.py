"""Says on which component of the canvas, and where in its code, each diagnostic shows."""

from bisect import bisect_left

from jobflow.model.diagnostics import Diagnostic
from jobflow.model.job import Job, Source
from jobflow.server.design.models import PlacedProblem


def _utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def _span(source: Source, problem: Diagnostic) -> tuple[int, int] | None:
    """Inverts `source.place`, whose lines and columns only grow."""
    place, offsets = problem.place, range(len(source.text))
    if source.place(0, 0).file != place.file:
        return None

    def units_before(column: int) -> int:
        offset = bisect_left(offsets, (place.line, column), key=lambda at: source.place(at, at)[1:3])
        return _utf16_length(source.text[:offset])

    return units_before(place.column), units_before(place.column + place.length)


def _placed(problem: Diagnostic, span: tuple[int, int] | None = None) -> PlacedProblem:
    start, end = span or (None, None)
    return PlacedProblem.model_validate(problem.to_json() | {"start": start, "end": end})


def placed_problems(job: Job) -> list[PlacedProblem]:
    """A child job's problems show on the component that runs it."""
    own = set(job.diagnostics)
    children = {node.child: id for id, node in job.nodes.items() if node.child}
    callers = {each: id for child, id in children.items() for each in child.problems()}
    found = []
    for problem in job.problems():
        if problem in own:
            node = job.nodes.get(problem.component or "")
            source = node.sources.get(problem.setting or "") if node else None
            found.append(_placed(problem, _span(source, problem) if source else None))
        else:
            found.append(_placed(problem._replace(component=callers.get(problem), setting=None)))
    return found
