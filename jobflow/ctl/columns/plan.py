"""The steps that compute a program's columns. Each value is a step, so that none is computed twice."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import polars as pl

from jobflow.ctl.columns.values import Value
from jobflow.ctl.types import BOOLEAN, Type

# Series, or lists for boxed values, by name.
Columns = dict[str, Any]
# Gives the columns that it computes, from those before it and their height.
Compute = Callable[[Columns, int], Columns]


class Step(NamedTuple):
    work: pl.Expr | Compute
    needs: Sequence[str]
    depth: int


class Stage(NamedTuple):
    """Steps that do not depend on each other."""

    expressions: list[pl.Expr]
    operands: set[str]
    computations: list[Compute]
    # The columns that no later stage needs.
    spent: list[str]


class Plan:
    def __init__(self) -> None:
        self._steps: dict[str, Step] = {}
        # Boolean columns, true for the rows that the Python back end must run.
        self.doubts: list[str] = []

    def add(self, work: pl.Expr | Compute, needs: Sequence[str]) -> str:
        name = f"#{len(self._steps)}"
        depth = 1 + max((self._steps[each].depth for each in needs if each in self._steps), default=0)
        self._steps[name] = Step(work.alias(name) if isinstance(work, pl.Expr) else work, needs, depth)
        return name

    def column(self, expr: pl.Expr, type: Type, *, nullable: bool = True) -> Value:
        return Value(type, self.add(expr, expr.meta.root_names()), nullable=nullable)

    def mask(self, expr: pl.Expr) -> Value:
        return self.column(expr, BOOLEAN, nullable=False)

    def doubt(self, live: Value, condition: pl.Expr) -> None:
        self.doubts.append(self.mask(condition if live.is_constant else live.expr & condition).name)

    def stages(self, results: Iterable[str]) -> list[Stage]:
        """Only the steps that the results and the doubts need."""
        needed = {*results, *self.doubts}
        stages: dict[int, Stage] = {}
        for name, step in sorted(self._steps.items(), key=lambda item: -item[1].depth):
            if name not in needed:
                continue
            stage = stages.setdefault(step.depth, Stage([], set(), [], []))
            stage.spent.extend(set(step.needs) - needed)
            needed.update(step.needs)
            if isinstance(step.work, pl.Expr):
                stage.expressions.append(step.work)
                stage.operands.update(step.needs)
            else:
                stage.computations.append(step.work)
        return list(reversed(stages.values()))


def run_stages(stages: Sequence[Stage], columns: Columns, height: int) -> None:
    for stage in stages:
        if stage.expressions:
            operands = pl.DataFrame({name: columns[name] for name in stage.operands} or None, height=height)
            columns.update(operands.with_columns(stage.expressions).to_dict())
        for compute in stage.computations:
            columns.update(compute(columns, height))
        for name in stage.spent:
            del columns[name]
