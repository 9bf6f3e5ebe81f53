"""What the column form of an operator or function works with."""

from collections.abc import Callable
from typing import Any, NamedTuple

import polars as pl

from jobflow.ctl.columns.plan import Plan
from jobflow.ctl.columns.values import Value
from jobflow.ctl.environment import Environment
from jobflow.ctl.tree import Node
from jobflow.ctl.types import Type


class Site(NamedTuple):
    """No expression may raise, whatever a row holds: it is computed for excluded rows too."""

    plan: Plan
    # The rows that reach the node.
    live: Value
    node: Node
    environment: Environment
    # Marks a decimal result whose scale is not always the one that CTL would give it.
    rescaled: Callable[[Value], Value]

    def doubt(self, condition: pl.Expr) -> None:
        self.plan.doubt(self.live, condition)

    def require(self, *operands: Value) -> None:
        """A null among them fails."""
        for operand in operands:
            if operand.nullable:
                self.doubt(operand.expr.is_null())

    def exact(self, expr: pl.Expr, *, nullable: bool = False, type: Type | None = None) -> Value:
        return self.plan.column(expr, type or self.node.type, nullable=nullable)

    def checked(self, expr: pl.Expr, *, unless_null: Value | None = None, type: Type | None = None) -> Value:
        """A null result is in doubt, except where `unless_null` is null too."""
        excuse = unless_null if unless_null and unless_null.nullable else None
        result = self.exact(expr, nullable=bool(excuse), type=type)
        self.doubt(result.expr.is_null() & excuse.expr.is_not_null() if excuse else result.expr.is_null())
        return result


# Takes a Site and native operands. None means that these operands must be handled per value.
Form = Callable[..., Value | None]

# By the name of the function in the function table, or of the compiler's own.
FORMS: dict[str, Form] = {}


def form(*names: str) -> Callable[[Form], Form]:
    def enter(function: Form) -> Form:
        FORMS.update(dict.fromkeys(names, function))
        return function

    return enter


def constants(*operands: Value) -> list[Any] | None:
    """Their values, if they are all constant and none is null."""
    values = [each.constant for each in operands]
    return None if None in values else values
