"""Places a job's components in columns, from left to right."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import groupby, pairwise
from statistics import fmean
from typing import NamedTuple

import networkx

from jobflow.model.job import Edge, Job
from jobflow.model.wiring import as_graph

Point = tuple[float, float]

DEFAULT_SIZE = (160.0, 72.0)
MARGIN = 40
COLUMN_GAP = 76
ROW_GAP = 36
# How far below its top the main edges meet a component.
MAIN_PORT_LEVEL = 24
SWEEPS = 4
# Beyond this many in a job, long edges get no lanes of their own.
MAX_LANES = 20_000


class Layout(NamedTuple):
    # The top left corner of each component.
    positions: dict[str, Point]
    # By edge name: the two ends of its lane through each column that it passes.
    lanes: dict[str, list[tuple[Point, Point]]]


class _Cell:
    """A component, or an edge's lane, in one column."""

    def __init__(self, size: Point) -> None:
        self.width, self.height = size
        self.top = 0.0
        self.level = min(self.height / 2, MAIN_PORT_LEVEL)
        # The neighbours in the columns before and after, each with how far below it this one belongs.
        self.before: list[tuple[_Cell, float]] = []
        self.after: list[tuple[_Cell, float]] = []


def _column_numbers(job: Job) -> dict[str, int]:
    """Each phase starts in a new column, and a source stands just before the first thing it feeds."""
    graph = as_graph(job, with_cycles=False)
    if not networkx.is_directed_acyclic_graph(graph):
        order = {id: index for index, id in enumerate(job.nodes)}
        graph.remove_edges_from([(a, b) for a, b in graph.edges if order[a] >= order[b]])
    numbers: dict[str, int] = {}

    def phase(id: str) -> int:
        return job.nodes[id].phase

    for _, members in groupby(sorted(job.nodes, key=phase), phase):
        first, part = max(numbers.values(), default=-1) + 1, graph.subgraph(members)
        for number, generation in enumerate(networkx.topological_generations(part), first):
            numbers |= dict.fromkeys(generation, number)
        for id in (id for id in part if not graph.pred[id] and part.succ[id]):
            numbers[id] = min(numbers[target] for target in part.succ[id]) - 1
    return numbers


def _port_offset(edge: Edge) -> float:
    """Makes edges from lower ports lead lower, so that they do not cross."""
    source, target = edge.source, edge.target
    return list(source.outgoing).index(edge.output) - list(target.incoming).index(edge.input)


def _wish(cell: _Cell, neighbours: list[tuple[_Cell, float]]) -> float:
    """The top at which a cell is level with its neighbours."""
    levels = [other.top + other.level + offset for other, offset in neighbours]
    return fmean(levels) - cell.level if levels else cell.top


def _settle(column: list[_Cell], wishes: dict[_Cell, float]) -> None:
    """Sort by wish. Cells that would overlap form a block, which lies at the mean of their wishes."""
    column.sort(key=lambda cell: wishes[cell] + cell.level)
    offsets, offset = [], 0.0
    blocks: list[tuple[float, int]] = []
    for cell in column:
        offsets.append(offset)
        total, size = wishes[cell] - offset, 1
        while blocks and blocks[-1][0] / blocks[-1][1] > total / size:
            earlier = blocks.pop()
            total, size = total + earlier[0], size + earlier[1]
        blocks.append((total, size))
        offset += cell.height + ROW_GAP
    shifts = (total / size for total, size in blocks for _ in range(size))
    for cell, offset, shift in zip(column, offsets, shifts, strict=True):
        cell.top = offset + shift


def _arrange(columns: list[list[_Cell]]) -> None:
    for column in columns:
        _settle(column, {cell: _wish(cell, cell.before) for cell in column})
    for _ in range(SWEEPS):
        for column in reversed(columns):
            _settle(column, {cell: _wish(cell, cell.after) for cell in column})
        for column in columns:
            _settle(column, {cell: _wish(cell, cell.before or cell.after) for cell in column})


def layered(job: Job, sizes: Mapping[str, Point] | None = None) -> Layout:
    """A layout with few crossings and no overlaps, for components of the given widths and heights."""
    numbers = _column_numbers(job)
    cells = {id: _Cell((sizes or {}).get(id, DEFAULT_SIZE)) for id in job.nodes}
    by_number: defaultdict[int, list[_Cell]] = defaultdict(list)
    for id, cell in cells.items():
        by_number[numbers[id]].append(cell)
    spans = Counter({edge: numbers[edge.target.id] - numbers[edge.source.id] - 1 for edge in job.edges})
    has_lanes = (+spans).total() <= MAX_LANES
    lanes: dict[str, list[_Cell]] = {}
    for edge in (edge for edge in job.edges if spans[edge] >= 0):
        lanes[edge.name] = passed = [_Cell((0, 0)) for _ in range(spans[edge] if has_lanes else 0)]
        for number, cell in enumerate(passed, numbers[edge.source.id] + 1):
            by_number[number].append(cell)
        offset = _port_offset(edge) / 100
        for left, right in pairwise([cells[edge.source.id], *passed, cells[edge.target.id]]):
            right.before.append((left, offset))
            left.after.append((right, -offset))
    columns = [by_number[number] for number in sorted(by_number)]
    _arrange(columns)
    highest = min((column[0].top for column in columns), default=0)
    ends: dict[_Cell, tuple[Point, Point]] = {}
    x: float = MARGIN
    for column in columns:
        width = max(cell.width for cell in column)
        for cell in column:
            y = round(cell.top - highest) + MARGIN
            ends[cell] = (x, y), (x + width, y)
        x += width + COLUMN_GAP
    return Layout(
        {id: ends[cell][0] for id, cell in cells.items()},
        {name: [ends[cell] for cell in passed] for name, passed in lanes.items()},
    )
