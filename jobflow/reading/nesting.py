"""Delivers nested records to their ports, with the keys that tie them to their parents."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import Any

from jobflow.ctl.types import Record, Row
from jobflow.reading.delivery import Delivery
from jobflow.reading.file import InputFile
from jobflow.reading.table import Fault, Inner, Table
from jobflow.reading.values import readers_of
from jobflow.runtime.data import Stream

_ORPHAN = Fault("The record that holds it is bad.")


class NestedDelivery(Delivery):
    """Serves one port and makes those nested in it. The top one counts the bad rows of all."""

    def __init__(
        self,
        stream: Stream[Any],
        records: Mapping[str, Record],
        port: str = "out",
        top: Delivery | None = None,
    ) -> None:
        settings = stream.settings
        super().__init__(
            stream, records[port], readers_of(records[port], settings, stream.context.zone), port
        )
        self._own = settings.nested[port] if top else settings
        self._top, self._sent = top, 0
        self._inner = {
            name: NestedDelivery(stream, records, name, top or self)
            for name, each in settings.nested.items()
            if each.parent == port and name in records
        }
        self._file: InputFile[Any] | None = None
        self._sent_of_file = 0

    def send(self, file: InputFile[Any], table: Table, before: int) -> Mapping[int, Fault]:
        faults = super().send(file, table, before)
        columns = {**table.columns, **self._origins(file, table, before)} if table.inner else {}
        self._sent += table.height
        for inner in table.inner:
            # A limit on the records may have cut the table short.
            height = bisect_left(inner.parents, table.height)
            if height:
                kept = Inner(inner.port, inner.table.head(height), inner.parents[:height])
                self._inner[inner.port]._send_inner(file, kept, columns, faults)
        return faults

    def _send_inner(
        self, file: InputFile[Any], inner: Inner, above: Mapping[str, Any], bad: Mapping[int, Fault]
    ) -> None:
        table, parents = inner.table, inner.parents
        keys = {
            name: [above[key][at] for at in parents] for name, key in self._own.key.items() if key in above
        }
        orphans = {index: _ORPHAN for index, at in enumerate(parents) if at in bad} if bad else {}
        if file is not self._file:
            self._file, self._sent_of_file = file, 0
        table = table._replace(columns={**table.columns, **keys}, faults={**orphans, **table.faults})
        self.send(file, table, self._sent_of_file)
        self._sent_of_file += table.height

    def _origins(self, file: InputFile[Any], table: Table, before: int) -> dict[str, Sequence[Any]]:
        columns = super()._origins(file, table, before)
        if self._own.id_field:
            columns[self._own.id_field] = range(self._sent + 1, self._sent + table.height + 1)
        return columns

    def _reject(self, file: InputFile[Any], table: Table, index: int, before: int, fault: Fault) -> Row:
        if self._top:
            fault = fault._replace(reason=f"On port {self._port}: {fault.reason}")
        return Delivery._reject(self._top or self, file, table, index, before, fault)
