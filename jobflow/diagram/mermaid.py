"""Sheets as a Mermaid flowchart."""

import re
from collections.abc import Iterator, Sequence

from jobflow.diagram.sheets import ERROR_COLOUR, LOOKS, TEXT_COLOUR, Sheet, is_error, shown_ports
from jobflow.model.job import Edge
from jobflow.text import xml_text


def _quoted(*lines: str) -> str:
    """Anything that Mermaid, Markdown or HTML could act on becomes a character code."""
    special = r"[^\w ./,·→-]|(?<![^\W_])_|_(?![^\W_])|^-|(?<=\d)\.(?= )"
    escaped = (re.sub(special, lambda match: f"#{ord(match[0])};", xml_text(line)) for line in lines)
    return f'"{"<br/>".join(escaped)}"'


def _label(sheet: Sheet, edge: Edge) -> str:
    output = edge.output if edge.output in shown_ports(edge.source, "out") else ""
    input = f"→ {edge.input}" if edge.input in shown_ports(edge.target, "in") else ""
    count = sheet.tokens_on(edge)
    text = " · ".join(filter(None, [f"{output} {input}".strip(), "" if count is None else f"{count:,}"]))
    return f"|{_quoted(text)}|" if text else ""


def _within(key: str, title: str, lines: list[str]) -> list[str]:
    return [f"subgraph {key} [{_quoted(title)}]", *(f"  {line}" for line in ["direction LR", *lines]), "end"]


def _boxes(number: int, sheet: Sheet, keys: dict[str, str]) -> Iterator[str]:
    for index, (phase, nodes) in enumerate(sheet.job.phases.items()):
        lines = [
            f"{keys[node.id]}({_quoted(node.id, sheet.caption(node))})"
            + (f":::{state}" if (state := sheet.state(node)) else "")
            for node in nodes
        ]
        yield from (
            _within(f"j{number}p{index}", f"phase {phase}", lines) if len(sheet.job.phases) > 1 else lines
        )


def as_mermaid(sheets: Sequence[Sheet]) -> str:
    keys = [
        {id: f"j{at}n{index}" for index, id in enumerate(each.job.nodes)} for at, each in enumerate(sheets)
    ]
    lines: list[str] = []
    for number, (sheet, own) in enumerate(zip(sheets, keys, strict=True)):
        body = list(_boxes(number, sheet, own))
        for edge in sheet.job.edges:
            arrow = "-.->" if is_error(edge) else "-->"
            body.append(f"{own[edge.source.id]} {arrow}{_label(sheet, edge)} {own[edge.target.id]}")
        lines += _within(f"j{number}", sheet.title, body) if sheets[1:] or sheet.tracking else body
    for number, sheet in enumerate(sheets):
        lines += [f"{keys[caller][id]} -.-|calls| j{number}" for caller, id in sheet.callers]
    edges = (edge for sheet in sheets for edge in sheet.job.edges)
    if errors := [str(index) for index, edge in enumerate(edges) if is_error(edge)]:
        lines.append(f"linkStyle {','.join(errors)} stroke:{ERROR_COLOUR}")
    if sheets[0].tracking is not None:
        lines += [
            f"classDef {state} fill:{look.fill},stroke:{look.line},color:{TEXT_COLOUR}"
            for state, look in LOOKS.items()
        ]
    return "flowchart LR\n" + "".join(f"  {line}\n" for line in lines)
