"""The aggregate functions that need each distinct value of a group. A tally has those, and their `rows`."""

import polars as pl

from ..aggregate import Call
from . import totals
from .holding import starts_run
from .ordering import Order
from .states import reduced

FUNCTIONS = ("countunique", "median", "modus")


def of_rows(call: Call, rows: pl.DataFrame, keys: list[str], column: str) -> pl.Series:
    """For an input that is all at hand, which mostly needs no tally."""
    if call.function == "countunique":
        return reduced(rows, keys, result=pl.col(column).n_unique())["result"]
    if call.function == "modus":
        return of_tally(call, reduced(rows, [*keys, column], rows=totals.ROWS.start), keys, column)
    values = reduced(rows, keys, values=pl.col(column).drop_nulls().sort())["values"]
    count = values.list.len().cast(pl.Int64)
    low, high = (values.list.get(at // 2, null_on_oob=True) for at in (count - 1, count))
    # One value is its own average, even if twice that would overflow.
    middle = [each.to_frame(column).with_row_index("group") for each in (low, high.set(high == low, None))]
    return _average(call, pl.concat(middle), column)


def of_tally(call: Call, tally: pl.DataFrame, keys: list[str], column: str) -> pl.Series:
    if call.function == "countunique":
        return reduced(tally, keys, result=pl.len())["result"]
    value, rows = pl.col(column), pl.col("rows")
    tally = tally.with_columns(rows=pl.when(value.is_not_null()).then(rows).otherwise(0))
    if call.function == "modus":
        return reduced(tally, keys, result=value.filter(rows == rows.max()).first())["result"]
    tally = tally.with_row_index("group").select(pl.col("group").min().over(keys), column, "rows")
    # Counting through all groups at once is much faster than a window for each.
    upto, is_start = pl.col("upto"), pl.col("is_start")
    ranked = (
        Order.by("group", column)
        .sort([tally])
        .with_columns(upto=rows.cum_sum(), is_start=starts_run(["group"]))
        .with_columns(
            twice_middle=pl.when(is_start).then(upto - rows).forward_fill()
            + pl.when(is_start.shift(-1, fill_value=True)).then(upto).backward_fill()
        )
    )
    # The one or two values in the middle. A group that has only nulls keeps its one row.
    middle = ranked.filter(pl.col("twice_middle").is_between(2 * (upto - rows), 2 * upto))
    return _average(call, middle, column)


def _average(call: Call, middle: pl.DataFrame, column: str) -> pl.Series:
    average = call._replace(function="avg")
    starts = {name: state.start for name, state in totals.states_of(average, column).items()}
    return totals.result_of(average, reduced(middle, ["group"], **starts), column)
