"""Records of further input ports, placed inside the records that have their key."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from pydantic import Field

from jobflow import api
from jobflow.api import Batch, JobflowError, Port, Ports, Record, Stream, to_text
from jobflow.ctl.types import NUMERIC_KINDS

from .base import require_fields
from .errors import BadSetting, located
from .texts import values_of

NESTING_PORTS = Ports(Port("in", "Further ports hold nested records.", required=True), more=True)

# For each nested port, the texts of the records that belong in each row of a batch.
Inner = Mapping[str, Sequence[Sequence[str]]]
Render = Callable[[Batch, Inner], list[str]]


class Nested(api.Settings):
    name: str = Field(description="What its records are called inside their parent.")
    key: dict[str, str] = Field(min_length=1, description="Each key field, and the parent's field it equals.")
    parent: str = Field("in", description="The port whose records hold these.")
    exclude_fields: list[str] = Field([], description="Fields that are not written.")
    allow_orphans: bool = Field(False, description="Drop records that have no parent, instead of failing.")


class _Held(NamedTuple):
    texts: dict[tuple[Any, ...], list[str]]
    unused: dict[tuple[Any, ...], None]


class Nesting:
    """Holds the text of all nested records in memory, by key."""

    def __init__(self, nested: Mapping[str, Nested], inputs: Mapping[str, Record]) -> None:
        self._nested = nested
        self._held: dict[str, _Held] = {}
        for port in sorted(inputs.keys() - {"in", *nested}):
            hint = f'Add "nested": {{"{port}": {{"name": ..., "key": {{...}}}}}}.'
            raise BadSetting("nested", f"Nothing says where the records of port {port} go.", hint)
        self._order = list(self._below("in")) if "in" not in nested else []
        for port in nested:
            if port not in inputs or port not in self._order:
                hint = 'Connect it, and give it a "parent" that leads to "in".'
                raise BadSetting("nested", f'Port "{port}" is not a further input below "in".', hint)
        for port, each in nested.items():
            _check_key(each.key, inputs[port], inputs[each.parent])

    def children(self, port: str) -> list[str]:
        return [name for name, each in self._nested.items() if each.parent == port]

    def _below(self, port: str) -> Iterator[str]:
        """Children before their parents."""
        for child in self.children(port):
            yield from self._below(child)
            yield child

    def load(self, stream: Stream[Any], renderers: Mapping[str, Render]) -> None:
        for port in self._order:
            texts: dict[tuple[Any, ...], list[str]] = {}
            with located(f"input {port}", stream.batches(port)) as batches:
                for batch in batches:
                    rendered = renderers[port](batch, self.inner(port, batch))
                    for key, text in zip(_keys(batch, list(self._nested[port].key)), rendered, strict=True):
                        texts.setdefault(key, []).append(text)
            self._held[port] = _Held(texts, dict.fromkeys(texts))

    def inner(self, port: str, batch: Batch) -> Inner:
        found = {}
        for child in self.children(port):
            texts, unused = self._held[child]
            keys = _keys(batch, list(self._nested[child].key.values()))
            found[child] = [[] if None in key else texts.get(key, []) for key in keys]
            for key in keys:
                if None not in key:
                    unused.pop(key, None)
        return found

    def refuse_orphans(self) -> None:
        for port, (texts, unused) in self._held.items():
            if unused and not self._nested[port].allow_orphans:
                pairs = zip(self._nested[port].key, next(iter(unused)), strict=True)
                first = ", ".join(
                    f"{name} = {'null' if value is None else to_text(value)}" for name, value in pairs
                )
                count = sum(len(texts[key]) for key in unused)
                raise JobflowError(
                    f"Input {port} has records without a parent: {count} in all, the first with {first}.",
                    'Check the key, or set "allowOrphans" to drop them.',
                )


def _keys(batch: Batch, names: list[str]) -> list[tuple[Any, ...]]:
    return list(zip(*(values_of(batch, batch.record[name]) for name in names), strict=True))


def _check_key(key: Mapping[str, str], child: Record, parent: Record) -> None:
    require_fields(key, child, "nested")
    require_fields(key.values(), parent, "nested")
    for own, other in key.items():
        kinds = {child[own].type.kind, parent[other].type.kind}
        if kinds & {"list", "map", "variant"} or (len(kinds) > 1 and not kinds <= set(NUMERIC_KINDS)):
            pair = f'"{own}" ({child[own].type}) and "{other}" ({parent[other].type})'
            raise BadSetting("nested", f"The key fields {pair} cannot be compared.", "Convert one first.")
