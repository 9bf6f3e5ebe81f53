"""Runs a program on columns and row by row, and compares what the two give."""

from jobflow.ctl import SKIP, CtlError, Environment
from jobflow.frames import to_frame, to_rows


def agreeing_rows(program, rows, environment=None):
    """How many rows the columns settled. Each must give what it gives by itself, and none may be one that fails."""
    source, records = program.scope.inputs[0].record, program.outputs
    frame = to_frame(rows, source)
    instance = program.start(environment or Environment())
    returned, frames, doubtful = instance.on_columns("transform").run({0: frame}, len(rows))
    assert all(frames[n].schema == to_frame([], record).schema for n, record in records.items())
    sure = [at for at in range(len(rows)) if doubtful is None or not doubtful[at]]
    got = {number: to_rows(frames[number], record) for number, record in records.items()}
    transform = instance.function("transform")
    given = to_rows(frame, source)
    for at, row in ((at, given[at]) for at in sure):
        outputs = [dict(record.defaults) for record in records.values()]
        try:
            code = transform([row], outputs)
        except CtlError as error:
            raise AssertionError(f"{program.source}\nmust fail for {row}: {error}") from None
        assert returned[at] == code, f"{program.source}\n{row}"
        for number, record in records.items() if code != SKIP else ():
            wanted = to_rows(to_frame([outputs[number]], record), record)[0]
            assert repr(got[number][at]) == repr(wanted), f"{program.source}\n{row}"
    return len(sure)
