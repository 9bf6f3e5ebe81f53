"""The sizes and places of one sheet's boxes, and the ways of its edges."""

import unicodedata
from collections.abc import Iterable
from itertools import chain, combinations
from typing import NamedTuple

from jobflow.diagram.layout import Point, layered
from jobflow.diagram.sheets import Sheet, shown_ports
from jobflow.model.job import Edge, Node

NAME_SIZE, CAPTION_SIZE, PORT_SIZE = 14, 11, 10
HEADER_HEIGHT = 48
PORT_HEIGHT = 16
PADDING = 12
MIN_WIDTH = 110
MAX_CHARACTERS = 40
# What a job's own layout must leave between boxes, and how far it is stretched to get there.
CLEARANCE = (48, 12)
STRETCHES = (1, 1.1, 1.2, 1.35, 1.5, 1.75, 2, 2.5, 3)
BEND = 24
# Backward edges beyond this many go below everything, without a search for a nearer way.
MAX_DETOURS = 200


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def around(cls, boxes: Iterable["Box"]) -> "Box":
        lefts, tops, rights, bottoms = zip(*(list(boxes) or [cls(0, 0, 0, 0)]), strict=True)
        return cls(min(lefts), min(tops), max(rights), max(bottoms))

    def grown(self, left: float, top: float, right: float, bottom: float) -> "Box":
        return Box(self.left - left, self.top - top, self.right + right, self.bottom + bottom)

    def meets(self, other: "Box") -> bool:
        return (
            self.left < other.right
            and other.left < self.right
            and self.top < other.bottom
            and other.top < self.bottom
        )


def shortened(text: str) -> str:
    return text if len(text) <= MAX_CHARACTERS else f"{text[: MAX_CHARACTERS - 1]}…"


def text_width(text: str, size: float) -> float:
    """An upper estimate, since the reader's font is not known."""

    def share(character: str) -> float:
        if character in "MWmw@" or unicodedata.east_asian_width(character) in "WF":
            return 1
        return 0.78 if character.isupper() else 0.4 if character in "iljtfr .,·" else 0.66

    return size * sum(map(share, text))


def _size(sheet: Sheet, node: Node) -> Point:
    sides = [shown_ports(node, "in"), shown_ports(node, "out")]
    widths = (
        text_width(shortened(node.id), NAME_SIZE) * 1.06,
        text_width(sheet.caption(node), CAPTION_SIZE),
        sum(max((text_width(port, PORT_SIZE) for port in ports), default=0) for ports in sides) + PADDING,
    )
    rows = max(map(len, sides))
    return max(MIN_WIDTH, round(max(widths)) + 2 * PADDING), HEADER_HEIGHT + rows * PORT_HEIGHT


def _boxes(positions: dict[str, Point], sizes: dict[str, Point]) -> dict[str, Box]:
    return {id: Box(x, y, x + sizes[id][0], y + sizes[id][1]) for id, (x, y) in positions.items()}


def _is_crowded(boxes: Iterable[Box]) -> bool:
    open_boxes: list[Box] = []
    for box in sorted(box.grown(0, 0, *CLEARANCE) for box in boxes):
        open_boxes = [other for other in open_boxes if other.right > box.left]
        if any(map(box.meets, open_boxes)):
            return True
        open_boxes.append(box)
    return False


def _as_laid_out(layout: dict[str, Point], sizes: dict[str, Point]) -> dict[str, Box] | None:
    """The job's own layout, if it places every component, and can be stretched until none overlap."""
    is_complete = all(id in layout and abs(layout[id][0]) + abs(layout[id][1]) < 1e7 for id in sizes)
    for stretch in STRETCHES if is_complete else ():
        boxes = _boxes(
            {id: (round(layout[id][0] * stretch), round(layout[id][1] * stretch)) for id in sizes}, sizes
        )
        if not _is_crowded(boxes.values()):
            return boxes
    return None


class Geometry:
    def __init__(self, sheet: Sheet) -> None:
        job = sheet.job
        sizes = {id: _size(sheet, node) for id, node in job.nodes.items()}
        self._lanes: dict[str, list[tuple[Point, Point]]] = {}
        boxes = _as_laid_out(job.spec.layout, sizes)
        if boxes is None:
            positions, self._lanes = layered(job, sizes)
            boxes = _boxes(positions, sizes)
        self.boxes = boxes
        self._floors: list[Box] = []
        self._lowest = Box.around(boxes.values()).bottom + BEND
        # Each edge as an SVG path, and the place for its count.
        self.ways = {edge: self._way(edge) for edge in job.edges}
        frames = {
            phase: Box.around(boxes[node.id] for node in nodes).grown(14, 30, 14, 14)
            for phase, nodes in job.phases.items()
        }
        self.has_phases = len(frames) > 1
        is_tangled = any(one.meets(other) for one, other in combinations(frames.values(), 2))
        # Empty if the phases are so mixed that each box must name its own.
        self.frames = frames if self.has_phases and not is_tangled else {}
        lanes = (Box(*start, *end) for each in self._lanes.values() for start, end in each)
        self.extent = Box.around([*boxes.values(), *self.frames.values(), *self._floors, *lanes])

    def port(self, node: Node, side: str, name: str) -> Point:
        box, shown = self.boxes[node.id], shown_ports(node, side)
        y = HEADER_HEIGHT + shown.index(name) * PORT_HEIGHT + 3 if name in shown else HEADER_HEIGHT / 2
        return box.left if side == "in" else box.right, box.top + y

    def _way(self, edge: Edge) -> tuple[str, Point]:
        start, end = self.port(edge.source, "out", edge.output), self.port(edge.target, "in", edge.input)
        if end[0] < start[0] + BEND:
            return self._way_back(edge, start, end)
        lanes = self._lanes.get(edge.name, [])
        path, (x, y) = f"M{start[0]:g} {start[1]:g}", start
        for (next_x, next_y), (lane_end, _) in [*lanes, ((end[0] - 8, end[1]), end)]:
            middle = (x + next_x) / 2
            path += f" C{middle:g} {y:g} {middle:g} {next_y:g} {next_x:g} {next_y:g} H{lane_end:g}"
            x, y = lane_end, next_y
        first = lanes[0][0] if lanes else (end[0] - 8, end[1])
        return path, ((start[0] + first[0]) / 2, (start[1] + first[1]) / 2)

    def _way_back(self, edge: Edge, start: Point, end: Point) -> tuple[str, Point]:
        """Below both boxes, and below whatever else is then in the way."""
        left, right = end[0] - BEND, start[0] + BEND
        source, target = self.boxes[edge.source.id], self.boxes[edge.target.id]
        y, others = max(source.bottom, target.bottom) + BEND, chain(self.boxes.values(), self._floors)
        if len(self._floors) >= MAX_DETOURS:
            y, others = self._lowest + 12, chain()
        between = (box for box in others if box.left < right and left < box.right)
        for box in sorted(between, key=lambda box: box.top):
            if box.meets(Box(left, y - 10, right, y + 10)):
                y = box.bottom + (BEND if box.bottom > box.top else 12)
        self._floors.append(Box(left, y, right, y))
        self._lowest = max(self._lowest, y)
        corners = [start, (right, start[1]), (right, y), (left, y), (left, end[1]), end]
        return _rounded(corners), ((left + right) / 2, y)


def _rounded(points: list[Point]) -> str:
    def near(corner: Point, other: Point) -> str:
        steps = (max(-8, min(8, (to - at) / 2)) for at, to in zip(corner, other, strict=True))
        return " ".join(f"{at + step:g}" for at, step in zip(corner, steps, strict=True))

    turns = (
        f"L{near(corner, before)} Q{corner[0]:g} {corner[1]:g} {near(corner, after)}"
        for before, corner, after in zip(points, points[1:], points[2:], strict=False)
    )
    return f"M{points[0][0]:g} {points[0][1]:g} {' '.join(turns)} H{points[-1][0]:g}"
