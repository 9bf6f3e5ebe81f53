"""The rows of the live tree: a run, its components, and the child runs under them."""

import time
from collections.abc import Iterator
from datetime import timedelta
from itertools import islice

from jobflow.cli.output import plural, printable
from jobflow.journal import status
from jobflow.model.values import format_duration
from jobflow.runtime.observer import NodeState
from jobflow.runtime.results import RunResult
from jobflow.runtime.run import Run

# Pieces of text, each with its style.
Row = list[tuple[str, str]]

MAX_SHOWN_CHILDREN = 3
BAR_WIDTH = 16
# What is drawn, from most to least: the tree gives up detail until it fits.
EVERYTHING, NO_ENDED_CHILDREN, ONLY_BUSY = range(3)

_MARKS = {
    status.WAITING: ("·", "dim"),
    status.RUNNING: ("▶", "cyan"),
    status.FINISHED_OK: ("✓", "green"),
    status.ABORTED: ("■", "yellow"),
}
_FAILED = ("✗", "red")
_IN_ASCII = str.maketrans("·▶✓■✗━─", ".>+#x=-")


class Branch:
    """A run, with its children by component: those that are alive, and only one that has ended."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.result: RunResult | None = None
        self.alive: dict[str, dict[int, Branch]] = {}
        self.ended: dict[str, Branch] = {}

    def adopt(self, child: "Branch") -> None:
        self.alive.setdefault(child.run.path[-1], {})[child.run.id] = child

    def retire(self, child: "Branch") -> None:
        component = child.run.path[-1]
        del self.alive[component][child.run.id]
        if component not in self.ended or not self.ended[component].has_failed:
            self.ended[component] = child

    @property
    def has_failed(self) -> bool:
        return self.result is not None and not self.result.ok


def draw(root: Branch, height: int, encoding: str) -> list[Row]:
    for detail in (EVERYTHING, NO_ENDED_CHILDREN, ONLY_BUSY):
        rows = list(islice(_rows(root, "", detail), height + 1))
        if len(rows) <= height:
            break
    else:
        rows[height - 1 :] = [[("  ...", "dim")]]
    table = {} if encoding.startswith("utf") else _IN_ASCII
    return [
        [(printable(text).replace("\n", " ").translate(table), style) for text, style in row] for row in rows
    ]


def _rows(branch: Branch, indent: str, detail: int) -> Iterator[Row]:
    run, result = branch.run, branch.result
    end = result.end_time.timestamp() if result and result.end_time else None
    yield [
        (indent, ""),
        _MARKS.get(result.status if result else status.RUNNING, _FAILED),
        (f" {run.job.name}", "bold"),
        (f"  {run.title or f'run {run.id}'}  {_elapsed(run.start_time.timestamp(), end)}", "dim"),
    ]
    indent += "  "
    ids = [node.id for nodes in run.job.phases.values() for node in nodes]
    shown = [id for id in ids if detail < ONLY_BUSY or _is_busy(branch, id)]
    width = min(max(map(len, shown), default=0), 30)
    counts = run.tracking().get("edges", {})
    for id in shown:
        yield [(indent, ""), *_component(run, id, width, counts)]
        yield from _children(branch, id, indent + "  ", detail)
    if hidden := len(ids) - len(shown):
        done = sum(state.status == status.FINISHED_OK for state in run.states.values())
        yield [(f"{indent}... {plural(hidden, 'more component')}, {done:,} finished", "dim")]


def _is_busy(branch: Branch, id: str) -> bool:
    state = branch.run.states[id]
    return bool(state.active or state.failed or state.status == status.ERROR or branch.alive.get(id))


def _children(branch: Branch, id: str, indent: str, detail: int) -> Iterator[Row]:
    alive = branch.alive.get(id, {})
    limit = 1 if detail == ONLY_BUSY else MAX_SHOWN_CHILDREN
    for child in islice(alive.values(), limit):
        yield from _rows(child, indent, detail)
    if len(alive) > limit:
        yield [(f"{indent}... {len(alive) - limit:,} more running", "dim")]
    if not alive and (ended := branch.ended.get(id)) and (detail == EVERYTHING or ended.has_failed):
        yield from _rows(ended, indent, detail)


def _component(run: Run, id: str, width: int, counts: dict[str, int]) -> Row:
    state, node = run.states[id], run.job.nodes[id]
    received = sum(counts.get(edge.name, 0) for edges in node.incoming.values() for edge in edges)
    sent = sum(counts.get(edges[0].name, 0) for edges in node.outgoing.values())
    over = "done or stopped" if state.status == status.ABORTED else "done"
    steps = {"running": state.active, over: state.finished - state.failed, "reused": state.reused}
    has_steps = bool(state.failed or any(steps.values()))
    # Every component of a phase starts with it, but one that no token has reached has done nothing.
    is_idle = bool(node.incoming) and not (received or has_steps) and state.status != status.ERROR
    row = [_mark(state, is_idle), (f" {id:<{width}}", "dim" if is_idle else "")]
    if is_idle or state.start is None:
        return row
    is_over = state.status != status.RUNNING or (has_steps and not state.active)
    row.append((f"  {_elapsed(state.start, state.end if is_over else None):>7}", "dim"))
    if not has_steps:
        row += [(f"  {count:,} {word}", "") for word, count in (("in", received), ("out", sent)) if count]
    elif sum(steps.values()) + state.failed > 1 or state.reused:
        row += [(f"  {count:,} {word}", "") for word, count in steps.items() if count]
    if state.failed:
        row.append((f"  {state.failed:,} failed", "red"))
    return row + _transfer(list(state.progress.values()))


def _mark(state: NodeState, is_idle: bool) -> tuple[str, str]:
    if state.failed and state.status != status.RUNNING:
        return _FAILED
    return _MARKS.get(status.WAITING if is_idle else state.status, _FAILED)


def _transfer(transfers: list[tuple[int, int | None]]) -> Row:
    from rich.filesize import decimal

    if not transfers:
        return []
    done = sum(done for done, _ in transfers)
    if not all(total for _, total in transfers):
        return [(f"  {decimal(done)}", "")]
    total = sum(total or 0 for _, total in transfers)
    filled = min(BAR_WIDTH, BAR_WIDTH * done // total)
    return [
        (f"  {'━' * filled}", "cyan"),
        ("─" * (BAR_WIDTH - filled), "dim"),
        (f" {decimal(done)} of {decimal(total)}", ""),
    ]


def _elapsed(start: float, end: float | None) -> str:
    return format_duration(timedelta(seconds=max(0, (end or time.time()) - start)))
