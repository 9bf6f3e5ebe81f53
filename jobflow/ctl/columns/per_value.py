"""Applies a Python function to each value, for an operation that has no exact column form."""

from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from jobflow.ctl.columns.plan import Columns, Plan
from jobflow.ctl.columns.series import to_column, to_values
from jobflow.ctl.columns.values import Value
from jobflow.ctl.text.regexes import RunawayRegex
from jobflow.ctl.types import Type

# Not numbers: Polars takes 0.0 and -0.0 for the same.
_KEY_KINDS = ("string", "date", "integer", "long", "decimal", "boolean")


def per_value(
    plan: Plan,
    live: Value,
    function: Callable[..., Any],
    operands: Sequence[Value],
    type: Type,
    *,
    boxed: bool,
) -> Value:
    """The rows for which the function fails are in doubt."""
    operands = [each.spelt_out() if each.spelt_out else each for each in operands]
    varying = {each.name: each for each in operands if each.name}
    is_keyed = bool(varying) and all(
        each.is_native and each.type.kind in _KEY_KINDS for each in varying.values()
    )

    def compute(columns: Columns, height: int) -> Columns:
        mask = columns[live.name] if live.name else None
        given = {name: columns[name] for name in varying}
        given, count, index = (_distinct_rows if is_keyed else _live_rows)(given, mask, height)
        lists = {
            name: given[name] if each.is_boxed else to_values(given[name], each.type)
            for name, each in varying.items()
        }
        arguments = [lists[each.name] if each.name else [each.constant] * count for each in operands]
        results, failures = _apply(function, arguments, count)
        failed = pl.repeat(False, count, eager=True).scatter(failures, True)
        values = results if boxed else to_column("", results, type)
        if index is not None:
            values, failed = _gather(values, index), failed.gather(index)
        return {name: values, failed_name: failed if mask is None else failed & mask}

    name = plan.add(compute, [*varying, *([live.name] if live.name else [])])
    # A step of its own, which keeps the one above even if nothing reads its values.
    failed_name = plan.add(lambda columns, height: {}, [name])
    plan.doubts.append(failed_name)
    return Value(type, name, is_boxed=boxed)


def _gather(values: Any, index: pl.Series) -> Any:
    if isinstance(values, pl.Series):
        return values.gather(index)
    return [None if position is None else values[position] for position in index.to_list()]


def _live_rows(given: Columns, mask: pl.Series | None, height: int) -> tuple[Columns, int, pl.Series | None]:
    """The rows to compute, their number, and the position among them of each row of the batch."""
    if mask is None:
        return given, height, None
    positions = mask.arg_true()
    index = pl.select(pl.when(mask).then(mask.cum_sum().cast(pl.Int64) - 1)).to_series()
    return {name: _gather(values, positions) for name, values in given.items()}, len(positions), index


def _distinct_rows(
    given: Columns, mask: pl.Series | None, height: int
) -> tuple[Columns, int, pl.Series | None]:
    frame = pl.DataFrame(given)
    distinct = (frame if mask is None else frame.filter(mask)).unique()
    if distinct.height > height // 2:
        return _live_rows(given, mask, height)
    numbered = distinct.with_row_index("index")
    index = frame.join(numbered, on=list(given), how="left", nulls_equal=True, maintain_order="left")["index"]
    return distinct.to_dict(), distinct.height, index


def _apply(
    function: Callable[..., Any], arguments: list[list[Any]], count: int
) -> tuple[list[Any], list[int]]:
    """The results, and the positions at which there is none."""
    results: list[Any] = []
    failures: list[int] = []
    calls = map(function, *arguments)
    while len(results) < count:
        # After a failure, this goes on with the next arguments.
        try:
            results.extend(calls)
        except RunawayRegex:
            # Each of the rest might take as long, and the first failure may end the job.
            failures += range(len(results), count)
            results += [None] * (count - len(results))
        except Exception:
            failures.append(len(results))
            results.append(None)
    return results, failures
