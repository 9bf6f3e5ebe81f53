"""Finds the column form of a node. Importing a family enters its forms in the table."""

from collections.abc import Sequence

from jobflow.ctl.columns import dates, maths, strings  # noqa: F401
from jobflow.ctl.columns.operators import OPERATORS
from jobflow.ctl.columns.site import FORMS, Form
from jobflow.ctl.columns.values import Value
from jobflow.ctl.tree import Node


def form_of(node: Node, operands: Sequence[Value]) -> Form | None:
    """A constant may be of any type, such as a unit or a list, if it comes after the first operand."""
    if node.op in OPERATORS:
        return OPERATORS[node.op] if all(each.is_native for each in operands) else None
    if not operands[0].is_native or not all(each.is_native or each.is_constant for each in operands):
        return None
    if node.op == "call":
        return FORMS.get(node.value.name)
    return FORMS.get(node.value.__name__ if node.op == "intrinsic" else node.op)
