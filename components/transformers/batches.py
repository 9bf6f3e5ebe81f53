"""CTL on batches: on columns where that is possible, and row by row otherwise."""

from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import TYPE_CHECKING, Any

from jobflow.api import ROWS_PER_BATCH, Batch, JobflowError, Record, Row, RunningProgram

from .bad_rows import BadRows

if TYPE_CHECKING:
    import polars as pl

    from jobflow.ctl.columns.program import Outcome

# Fewer rows are quicker one by one.
FEWEST_COLUMN_ROWS = 128


def height_of(inputs: Sequence[Batch | None]) -> int:
    return next((len(batch) for batch in inputs if batch is not None), 0)


def run_on_columns(program: RunningProgram, entry: str, inputs: Sequence[Batch | None]) -> "Outcome | None":
    """None if these batches must go row by row."""
    height = height_of(inputs)
    if height < FEWEST_COLUMN_ROWS or not any(batch and batch.is_columnar for batch in inputs):
        return None
    if program.program.obstacle(entry):
        return None
    from jobflow.frames import to_frame

    frames = {}
    for number, slot in program.program.scope.inputs.items():
        batch = inputs[number] if number < len(inputs) else None
        frames[number] = batch.frame() if batch else to_frame([], slot.record).clear(height)
    return program.instance.on_columns(entry).run(frames, height)


def portions(program: RunningProgram, entry: str, batch: Batch) -> Iterator[Batch]:
    """A frame that will go row by row is cut up, so that its rows never fill the memory."""
    if batch.is_columnar and len(batch) > ROWS_PER_BATCH and program.program.obstacle(entry):
        return (Batch(batch.record, part) for part in batch.frame().iter_slices(4 * ROWS_PER_BATCH))
    return iter([batch])


def input_rows(
    program: RunningProgram, inputs: Sequence[Batch | None], mask: "pl.Series | None" = None
) -> Iterator[Sequence[Row]]:
    """The `$in` of each call. Of a frame, only the columns that the program reads are converted."""
    height, read = height_of(inputs) if mask is None else int(mask.sum()), program.program.read
    slots: list[Any] = []
    for number in range(max(len(inputs), max(read, default=0) + 1)):
        batch = inputs[number] if number < len(inputs) else None
        names = list(read.get(number, ()))
        if batch is None or not names:
            slots.append(repeat(dict.fromkeys(names), height))
        elif mask is not None:
            slots.append(Batch(batch.record, batch.frame()[names].filter(mask)).rows())
        else:
            slots.append((Batch(batch.record, batch.frame()[names]) if batch.is_columnar else batch).rows())
    return zip(*slots, strict=True)


def rows_in_doubt(
    program: RunningProgram, inputs: Sequence[Batch | None], doubtful: "pl.Series"
) -> Iterator[tuple[int, Sequence[Row]]]:
    return zip(doubtful.arg_true().to_list(), input_rows(program, inputs, doubtful), strict=True)


def merged(record: Record, frame: "pl.DataFrame", kept: "pl.Series", rows: dict[int, Row]) -> Batch:
    """The kept rows of the frame and further rows, in the order of their positions."""
    import polars as pl

    if not rows:
        return Batch(record, frame.filter(kept))
    positions = kept.arg_true()
    order = positions.append(pl.Series(list(rows), dtype=positions.dtype)).arg_sort()
    return Batch(record, frame.filter(kept).vstack(Batch(record, list(rows.values())).frame())[order])


def evaluate_rows(
    program: RunningProgram,
    calls: Iterator[tuple[int, Sequence[Row]]],
    bad_rows: BadRows | None,
    entry: str = "evaluate",
    null_problem: str | None = None,
) -> list[Any]:
    """A value for each call, given with its position; None for one that went to the error port."""
    evaluate = program.instance.function(entry)
    values = []
    with program.locating_errors():
        for position, inputs in calls:
            try:
                if (value := evaluate(inputs, ())) is None and null_problem:
                    raise JobflowError(null_problem)
            except JobflowError as error:
                if bad_rows is None:
                    raise
                bad_rows.add(position, error, program)
                value = None
            values.append(value)
    return values


def evaluate_batch(
    program: RunningProgram,
    batch: Batch,
    bad_rows: BadRows | None = None,
    entry: str = "evaluate",
    null_problem: str | None = None,
) -> "pl.Series":
    """The value of an expression for each row. This blocks.

    With `bad_rows`, an error names its record. With `null_problem`, a null value is that error.
    """
    from jobflow.frames import to_column

    def by_rows(calls: Iterator[tuple[int, Sequence[Row]]]) -> "pl.Series":
        values = evaluate_rows(program, calls, bad_rows, entry, null_problem)
        return to_column("", values, program.program.tree.entries[entry].result)

    outcome = run_on_columns(program, entry, [batch])
    if outcome is None:
        return by_rows(enumerate(input_rows(program, [batch])))
    values, _, doubtful = outcome
    if null_problem and values.has_nulls():
        doubtful = values.is_null() if doubtful is None else doubtful | values.is_null()
    if doubtful is None:
        return values.alias("")
    redone = by_rows(rows_in_doubt(program, [batch], doubtful))
    return redone.gather(doubtful.cum_sum().clip(1) - 1).zip_with(doubtful, values)
