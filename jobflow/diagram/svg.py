"""Sheets as one SVG picture, each below the last. It has no background, scripts or style sheets."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from jobflow.diagram import geometry
from jobflow.diagram.geometry import Box, Geometry, shortened, text_width
from jobflow.diagram.layout import Point
from jobflow.diagram.sheets import (
    EDGE_COLOUR,
    ERROR_COLOUR,
    LOOKS,
    PLAIN,
    TEXT_COLOUR,
    Sheet,
    is_error,
    shown_ports,
)
from jobflow.masking import mask_urls
from jobflow.model.job import Edge, Node
from jobflow.text import xml_text

MARGIN = 16
TITLE_SIZE = 13
TITLE_HEIGHT = 32
SHEET_GAP = 32
FONTS = "-apple-system, 'Segoe UI', Helvetica, Arial, sans-serif"
QUIET_TEXT_COLOUR = "#57606a"
ERROR_TEXT_COLOUR = "#cf222e"


def _add(parent: Element, tag: str, text: str | None = None, **attributes: object) -> Element:
    values = {
        name.replace("_", "-"): f"{value:.7g}" if isinstance(value, float) else str(value)
        for name, value in attributes.items()
        if value is not None
    }
    element = SubElement(parent, tag, values)
    element.text = text and xml_text(text)
    return element


def _rectangle(parent: Element, box: Box, **attributes: object) -> None:
    size = {"width": box.right - box.left, "height": box.bottom - box.top}
    _add(parent, "rect", None, x=box.left, y=box.top, **size, **attributes)


def _text(parent: Element, text: str, at: Point, size: int, colour: str, **attributes: object) -> None:
    _add(parent, "text", text, x=at[0], y=at[1], font_size=size, fill=colour, **attributes)


def _pill(parent: Element, text: str, at: Point, colour: str) -> None:
    half = text_width(text, geometry.PORT_SIZE) / 2 + 6
    _rectangle(parent, Box(*at, *at).grown(half, 8, half, 8), rx=8, fill=PLAIN.fill, stroke=colour)
    _text(parent, text, (at[0], at[1] + 3.5), geometry.PORT_SIZE, TEXT_COLOUR, text_anchor="middle")


def _colour(edge: Edge) -> str:
    return ERROR_COLOUR if is_error(edge) else EDGE_COLOUR


def _draw_edges(parent: Element, sheet: Sheet, plan: Geometry) -> None:
    for edge, (path, _) in plan.ways.items():
        _add(
            parent,
            "path",
            d=path,
            fill="none",
            stroke=_colour(edge),
            stroke_width=1.6,
            stroke_dasharray="5 4" if is_error(edge) else None,
            opacity=0.45 if sheet.tokens_on(edge) == 0 else None,
            marker_end=f"url(#{'error' if is_error(edge) else 'arrow'})",
        )
    for edge, (_, middle) in plan.ways.items():
        if count := sheet.tokens_on(edge):
            _pill(parent, f"{count:,}", middle, _colour(edge))


def _draw_node(parent: Element, sheet: Sheet, plan: Geometry, node: Node) -> None:
    box, look = plan.boxes[node.id], LOOKS.get(sheet.state(node) or "", PLAIN)
    group = _add(parent, "g")
    _add(group, "title", mask_urls(f"{node.id}: {node.description}") if node.description else node.id)
    dashes = None if node.enabled else "3 3"
    _rectangle(group, box, rx=8, fill=look.fill, stroke=look.line, stroke_width=1.4, stroke_dasharray=dashes)
    left = box.left + geometry.PADDING
    _text(group, shortened(node.id), (left, box.top + 21), geometry.NAME_SIZE, TEXT_COLOUR, font_weight=600)
    _text(group, sheet.caption(node), (left, box.top + 37), geometry.CAPTION_SIZE, QUIET_TEXT_COLOUR)
    for side, inwards, anchor in (("in", geometry.PADDING, "start"), ("out", -geometry.PADDING, "end")):
        for port in shown_ports(node, side):
            x, y = plan.port(node, side, port)
            colour = ERROR_TEXT_COLOUR if port == "error" else QUIET_TEXT_COLOUR
            _text(group, port, (x + inwards, y + 3), geometry.PORT_SIZE, colour, text_anchor=anchor)
    for port, edges in node.outgoing.items():
        x, y = plan.port(node, "out", port)
        _add(group, "circle", cx=x, cy=y, r=3.5, fill=_colour(edges[0]))
    if plan.has_phases and not plan.frames:
        _pill(group, f"phase {node.phase}", (box.right - 36, box.top - 3), look.line)


def _draw_sheet(parent: Element, sheet: Sheet, plan: Geometry) -> None:
    for phase, frame in plan.frames.items():
        _rectangle(parent, frame, rx=10, fill=EDGE_COLOUR, fill_opacity=0.12)
        _text(parent, f"phase {phase}", (frame.left + 14, frame.top + 19), 12, EDGE_COLOUR, font_weight=600)
    _draw_edges(parent, sheet, plan)
    for node in sheet.job.nodes.values():
        _draw_node(parent, sheet, plan, node)


def _define_arrows(root: Element) -> None:
    definitions = _add(root, "defs")
    for id, colour in (("arrow", EDGE_COLOUR), ("error", ERROR_COLOUR)):
        size = {"markerWidth": 9, "markerHeight": 8, "markerUnits": "userSpaceOnUse"}
        marker = _add(definitions, "marker", None, id=id, refX=9, refY=4, orient="auto", **size)
        _add(marker, "path", d="M0 0 L9 4 L0 8 Z", fill=colour)


def as_svg(sheets: Sequence[Sheet]) -> str:
    root = Element("svg", {"xmlns": "http://www.w3.org/2000/svg", "role": "img", "font-family": FONTS})
    _add(root, "title", sheets[0].title)
    _define_arrows(root)
    width, top = 0.0, float(MARGIN)
    for sheet in sheets:
        if sheets[1:] or sheet.tracking is not None:
            callers = ", ".join(id for _, id in sheet.callers)
            title = f"{sheet.title} · called by {callers}" if callers else sheet.title
            _text(root, title, (MARGIN, top + TITLE_SIZE), TITLE_SIZE, EDGE_COLOUR, font_weight=600)
            width, top = max(width, text_width(title, TITLE_SIZE) * 1.06), top + TITLE_HEIGHT
        plan = Geometry(sheet)
        extent = plan.extent
        _draw_sheet(
            _add(root, "g", transform=f"translate({MARGIN - extent.left:g} {top - extent.top:g})"),
            sheet,
            plan,
        )
        width, top = max(width, extent.right - extent.left), top + extent.bottom - extent.top + SHEET_GAP
    width, height = round(width) + 2 * MARGIN, round(top) - SHEET_GAP + MARGIN
    root.attrib |= {"width": str(width), "height": str(height), "viewBox": f"0 0 {width} {height}"}
    indent(root)
    return tostring(root, "unicode") + "\n"
