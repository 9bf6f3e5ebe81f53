"""Builds Python syntax trees from fixed templates. No text of a program is ever parsed as Python."""

import ast
from functools import cache
from typing import Any


@cache
def _parse(template: str) -> list[ast.stmt]:
    return ast.parse(template).body


def place(node: Any, line: int) -> Any:
    node.lineno = node.end_lineno = line
    node.col_offset = node.end_col_offset = 0
    return node


def fill(template: str, line: int, holes: dict[str, Any]) -> list[Any]:
    """The template's statements, all on `line`.

    A name in `holes` is replaced by another name (a str), by an expression, or by a list of
    expressions or statements.
    """
    return _fill_list(_parse(template), line, holes)


def _fill_list(nodes: list[Any], line: int, holes: dict[str, Any]) -> list[Any]:
    result = []
    for node in nodes:
        filled = _fill(node, line, holes)
        result += filled if isinstance(filled, list) else [filled]
    return result


def _fill(node: Any, line: int, holes: dict[str, Any]) -> Any:
    if type(node) is str:
        return holes.get(node, node)
    if not isinstance(node, ast.AST) or not node._fields:
        return node
    name = node.value if isinstance(node, ast.Expr) else node
    if isinstance(name, ast.Name) and not isinstance(hole := holes.get(name.id, ""), str):
        if name is node:
            return hole
        if isinstance(hole, list):
            return hole or [place(ast.Pass(), line)]
    fields = (getattr(node, field, None) for field in node._fields)
    filled = (
        _fill_list(each, line, holes) if type(each) is list else _fill(each, line, holes) for each in fields
    )
    return place(type(node)(*filled), line)
