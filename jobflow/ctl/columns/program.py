"""One entry point of a started program, run on whole columns."""

from collections.abc import Callable, Mapping
from functools import reduce
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from jobflow.ctl.columns.decimals import as_type
from jobflow.ctl.columns.emitter import RESULT, Emitter
from jobflow.ctl.columns.per_value import per_value
from jobflow.ctl.columns.plan import Columns, Stage, run_stages
from jobflow.ctl.columns.series import dtype_of, is_opaque
from jobflow.ctl.columns.values import TRUE, Value, constant
from jobflow.ctl.conversion import deep_copy
from jobflow.ctl.environment import Environment
from jobflow.ctl.scope import SKIP
from jobflow.ctl.tree import Node
from jobflow.ctl.types import Type

if TYPE_CHECKING:
    from jobflow.ctl.program import Program


class Outcome(NamedTuple):
    """Every column has a value for every row, but those of the rows in doubt mean nothing."""

    returned: pl.Series
    outputs: dict[int, pl.DataFrame]
    # The rows that may fail or come out differently, which the Python back end must run. None if none.
    doubtful: pl.Series | None


class _Compiled(NamedTuple):
    stages: list[Stage]
    doubts: list[str]
    returned: str
    outputs: dict[int, dict[str, str]]


class ColumnProgram:
    """Expressions are built once, and again only if a column turns out to have nulls or a constant changes."""

    def __init__(
        self,
        program: "Program",
        entry: str,
        environment: Environment,
        read_globals: Callable[[], dict[int, Any]],
    ) -> None:
        self._program = program
        self._routine = program.tree.entries[entry]
        self._environment = environment
        self._read_globals = read_globals
        self._compiled: _Compiled | None = None
        self._nullable: set[str] = set()
        # The globals and dictionary entries that the expressions hold, and their values.
        self._shared: list[Node] = []
        self._shared_values: list[Any] = []

    def run(self, frames: Mapping[int, pl.DataFrame], height: int) -> Outcome:
        """`frames` has, for each input, at least the fields that the program reads."""
        columns: Columns = {
            f"{slot}.{name}": frames[slot][name]
            for slot, names in self._program.read.items()
            for name in names
        }
        nullable = {name for name, column in columns.items() if column.has_nulls()}
        is_stale = [self._current(node) for node in self._shared] != self._shared_values
        if self._compiled is None or is_stale or not nullable <= self._nullable:
            self._nullable |= nullable
            self._compiled = self._compile()
        stages, doubts, returned, outputs = self._compiled
        run_stages(stages, columns, height)
        masks = [columns[name].fill_null(False) for name in doubts if columns[name].any()]
        frames = {
            number: pl.DataFrame(
                {field: columns[name] for field, name in fields.items()} or None, height=height
            )
            for number, fields in outputs.items()
        }
        return Outcome(columns[returned], frames, reduce(pl.Series.__or__, masks) if masks else None)

    def _compile(self) -> _Compiled:
        program = self._program
        self._shared, self._shared_values = [], []
        self._emitter = emitter = Emitter(program.tree, program.sources, self._environment, self._read)
        for number, record in program.outputs.items():
            for field in record:
                emitter.path.variables[number, field.name] = constant(field.default, field.type)
        variables = self._merged_exits()
        outputs = {
            number: {
                field.name: self._column(variables.get((number, field.name)), field.type) for field in record
            }
            for number, record in program.outputs.items()
        }
        returned = self._column(variables.get(RESULT), self._routine.result)
        results = [returned, *(name for fields in outputs.values() for name in fields.values())]
        return _Compiled(emitter.plan.stages(results), emitter.plan.doubts, returned, outputs)

    def _merged_exits(self) -> dict[Any, Value]:
        exits = self._emitter.exits(self._routine)
        for _, variables in exits:
            # Merging is work, so leave out what nothing will read.
            is_skipped = RESULT in variables and variables[RESULT].constant == SKIP
            for key in [key for key in variables if key != RESULT and (is_skipped or isinstance(key, int))]:
                del variables[key]
        return self._emitter.join(exits, TRUE).variables

    def _read(self, node: Node) -> Value:
        if node.op == "field" and node.args[0].op == "input":
            name = f"{node.args[0].value}.{node.value.name}"
            return Value(node.type, name, nullable=name in self._nullable)
        value = deep_copy(self._current(node))
        self._shared.append(node)
        self._shared_values.append(value)
        return constant(value, node.type)

    def _current(self, node: Node) -> Any:
        if node.op == "parameter":
            return self._environment.parameters[node.value]
        if node.op == "variable":
            return self._read_globals()[node.value.number]
        return self._environment.dictionary.get(node.value.name, node.value.default)

    def _column(self, value: Value | None, type: Type) -> str:
        """The name of a column that holds the value just as a field of that type does."""
        plan = self._emitter.plan
        if value is None or value.is_null:
            return plan.column(pl.lit(None, dtype_of(type)), type).name
        if value.is_native and not is_opaque(type):
            is_ready = value.name and value.type == type and type.kind != "decimal"
            return (
                value.name if is_ready else plan.column(as_type(value, type).cast(dtype_of(type)), type).name
            )
        if value.name and not value.is_boxed and value.type == type:
            return value.name
        return per_value(plan, TRUE, lambda each: each, [value], type, boxed=False).name
