"""The base class of readers whose records are nodes of a tree, as in JSON and XML."""

from collections.abc import Iterator, Sequence
from datetime import UTC
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field

from jobflow.ctl.types import UNKNOWN, Record
from jobflow.errors import JobflowError, did_you_mean
from jobflow.model.check import Check
from jobflow.model.declaration import Ports
from jobflow.model.settings import Settings
from jobflow.reading.file import InputFile
from jobflow.reading.levels import Level
from jobflow.reading.reader import SAMPLED_RECORDS, Reader, origin_fields
from jobflow.reading.settings import ReaderSettings
from jobflow.reading.table import Table
from jobflow.runtime.data import Stream

if TYPE_CHECKING:
    from jobflow.reading.delivery import Delivery

_ID_FIELD = "A long field to fill with a generated key, which counts from 1 through all files."


class NestedSettings(Settings):
    """A format adds `records` and `fields`."""

    parent: str = Field("out", description="The port whose records hold these.")
    key: dict[str, str] = Field({}, description="Each field to fill from the parent, and its field there.")
    id_field: str | None = Field(None, description=_ID_FIELD)


class DocumentSettings(ReaderSettings):
    """A format adds `records`, `fields` and `nested`."""

    id_field: str | None = Field(None, description=_ID_FIELD)


class DocumentReader(Reader):
    """Implement `nodes`, and a `Level`. Nested records go to the numbered ports."""

    level: ClassVar[type[Level[Any]]]
    outputs = Ports(*(port._replace(numbered=port.name == "out") for port in Reader.outputs), more=True)

    def nodes(self, file: InputFile[Any], top: Any) -> Iterator[Sequence[Any]]:
        """The nodes of the top level's records, many at a time."""
        raise NotImplementedError

    def own_fields(self, settings: Any) -> Record:
        return Record.of(**{settings.id_field: "long"}) if settings.id_field else Record()

    def discover(self, file: InputFile[Any]) -> Record:
        top = self.level("out", Record(), file.settings)
        return top.discover(list(islice(chain.from_iterable(self.nodes(file, top)), SAMPLED_RECORDS)))

    def read(self, file: InputFile[Any]) -> Iterator[Table]:
        top = self._levels(file.settings, file.record)
        for nodes in self.nodes(file, top):
            yield top.table(file, nodes)
        top.note_unseen(file)

    def _levels(self, settings: Any, record: Record, port: str = "out", parent: Any = None) -> Level[Any]:
        level = self.level(port, record, settings, parent)
        for name, nested in settings.nested.items():
            if nested.parent == port and name in self._nested:
                own = {*nested.key, nested.id_field, *origin_fields(settings).fields}
                fields = Record(field for field in self._nested[name] if field.name not in own)
                level.inner.append(self._levels(settings, fields, name, level))
        return level

    # The record of each nested port.
    _nested: dict[str, Record] = {}

    def check(self, check: Check[Any]) -> None:
        settings, ports = check.settings, [port for port in check.outputs if port not in ("out", "error")]
        for port in ports:
            check.provide(port, check.declared(port) or UNKNOWN)
        super().check(check)
        if check.unknown & {"nested", "fields"}:
            self._nested = {port: check.node.outputs[port] for port in ports}
            return
        self._nested = {port: record for port in ports if (record := check.declared(port))}
        for port in dict.fromkeys([*ports, *settings.nested]):
            if port not in settings.nested or port not in self._nested:
                raise JobflowError(
                    f'Port {port} needs an entry in "nested", and an edge with a declared record.'
                )
        records = {"out": check.node.outputs["out"], **self._nested}
        _require_fields(records["out"], settings.fields)
        for port in self._nested:
            self._check_nested(settings, port, records)
        if not check.unknown:
            self._levels(settings, Record())

    def _check_nested(self, settings: Any, port: str, records: dict[str, Record]) -> None:
        from jobflow.reading.values import readers_of

        nested, above = settings.nested[port], port
        for _ in settings.nested:
            above = settings.nested[above].parent if above in settings.nested else above
        if above != "out":
            raise JobflowError(f'The parents of port {port} do not lead to "out".')
        _require_fields(records[port], [*nested.fields, *nested.key, *filter(None, [nested.id_field])])
        _require_fields(parent := records[nested.parent], nested.key.values())
        # A key is read from the parent's text, so in the parent's format.
        keys = {
            name: records[port][name]._replace(
                format=parent[key].format, locale=parent[key].locale, time_zone=parent[key].time_zone
            )
            for name, key in nested.key.items()
            if key in parent
        }
        self._nested[port] = Record(keys.get(field.name, field) for field in records[port])
        readers_of(self._nested[port], settings, UTC)

    def _delivery(self, stream: Stream[Any]) -> "Delivery":
        from jobflow.reading.nesting import NestedDelivery

        return NestedDelivery(stream, {"out": self._output, **self._nested})


def _require_fields(record: Record, names: Any) -> None:
    for name in () if record is UNKNOWN else names:
        if name not in record:
            raise JobflowError(f'The record has no field "{name}".', did_you_mean(name, record.fields))
