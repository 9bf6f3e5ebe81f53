"""The records that a step produced, kept so that a resume can send them on again."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from jobflow.ctl.types import Record, Row
from jobflow.runtime.ports import ROWS_PER_BATCH, Item
from jobflow.runtime.tokens import Batch, Token, digest

if TYPE_CHECKING:
    from jobflow.runtime.run import Run


class Recording:
    """Takes the place of an edge's target. A graph's frames go to files; all else into the journal."""

    def __init__(self, run: "Run", step: int, name: str) -> None:
        self._run = run
        self._step = step
        self._name = name
        self._rows: list[Row] = []
        self._position = 0

    def put(self, item: Item) -> None:
        if isinstance(item, Token):
            self._rows.append(item.row)
        elif item.is_columnar and self._run.job.kind == "graph":
            self.close()
            self._write(None, self._save(item))
        else:
            self._rows += item.rows()
        if len(self._rows) >= ROWS_PER_BATCH:
            self.close()

    def _save(self, batch: Batch) -> str:
        name = f"edge-{self._run.id}-{self._step}-{digest(self._name.encode()).hex()}-{self._position}.arrow"
        self._run.folder.mkdir(parents=True, exist_ok=True)
        with (self._run.folder / name).open("wb") as file:
            batch.frame().write_ipc(file, compression="lz4")
            file.flush()
            os.fsync(file.fileno())
        return name

    def _write(self, rows: list[Row] | None, file: str | None) -> None:
        self._run.recorder.output(self._step, self._name, self._position, rows, file)
        self._position += 1

    def close(self) -> None:
        if self._rows:
            self._write(self._rows, None)
            self._rows = []


def recorded_batches(run: "Run", step: int, name: str, record: Record) -> Iterator[Batch]:
    for chunk in run.session.recall.outputs(run.id, step, name):
        if isinstance(chunk, list):
            yield Batch(record, chunk)
        else:
            import polars as pl

            with (run.folder / chunk).open("rb") as file:
                yield Batch(record, pl.read_ipc(file))
