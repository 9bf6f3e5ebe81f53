"""A checked program, and a running instance of it."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from jobflow.ctl.environment import CtlError, Environment
from jobflow.ctl.scope import Scope
from jobflow.ctl.tree import Tree
from jobflow.ctl.types import BOOLEAN, Record, Row, Type

if TYPE_CHECKING:
    from jobflow.ctl.check.checker import Checker
    from jobflow.ctl.columns.obstacles import Obstacle
    from jobflow.ctl.columns.program import ColumnProgram
    from jobflow.ctl.python.emitter import Start

Entry = Callable[..., Any]


def compile_program(
    source: str, scope: Scope, entries: Sequence[str] = ("integer transform()",)
) -> "Program":
    """Check a program that must define `entries`. For a single entry, bare statements are its body.

    An entry that ends with "?" may be left out.
    """
    # The compiler and the function table load late, so that a job without CTL never pays for them.
    from jobflow.ctl.check.checker import check_program
    from jobflow.ctl.check.signatures import parse_signature

    return Program(*check_program(source, scope, entries), parse_signature(entries[0]).name)


def compile_expression(source: str, scope: Scope, result: Type = BOOLEAN) -> "Program":
    """Check a bare expression. Its entry is named "evaluate"."""
    from jobflow.ctl.check.checker import check_expression

    return Program(*check_expression(source, scope, result), "evaluate")


class Program:
    """It can be started only if it has no `problems`."""

    def __init__(self, checker: "Checker", tree: Tree, outputs: dict[int, Record], main: str) -> None:
        script = checker.script
        self.source = script.source
        self.sources = script.sources
        self.scope = checker.scope
        self.tree = tree
        # The name of its first entry point.
        self.main = main
        found = dict.fromkeys(map(self.sources.in_program, [*script.problems, *checker.problems]))
        self.problems = sorted(found, key=lambda problem: problem.start)
        self.warnings = list(map(self.sources.in_program, checker.warnings))
        self.imports = script.imports
        self.outputs = outputs
        # The fields that may be read or assigned, by slot.
        self.read = checker.read
        self.assigned = checker.assigned
        self.effects = frozenset(checker.effects)
        self.set_entries = frozenset(checker.set_entries)
        self.parameters = frozenset(checker.parameters)
        self.lookups = frozenset(checker.lookups)
        self.blank_inputs = {number: slot.record.defaults for number, slot in self.scope.inputs.items()}
        self._obstacles: dict[str, Obstacle | None] = {}

    def defines(self, name: str) -> bool:
        return name in self.tree.entries

    def obstacle(self, entry: str) -> "Obstacle | None":
        """Why an entry point cannot run on columns, if it cannot."""
        from jobflow.ctl.columns.obstacles import find_obstacle

        if entry not in self._obstacles:
            self._obstacles[entry] = find_obstacle(self.tree, entry)
        return self._obstacles[entry]

    def start(self, environment: Environment) -> "Instance":
        """Set the globals, and call `init()` and `preExecute()`."""
        return Instance(self, environment)

    @cached_property
    def code(self) -> "Start":
        from jobflow.ctl.python.emitter import build

        if self.problems:
            first = self.problems[0]
            error = CtlError(first.message, first.hint)
            error.offset = first.start
            raise error
        return build(self.tree, self.sources)


class Instance:
    """A program with its own globals."""

    def __init__(self, program: Program, environment: Environment) -> None:
        self._program = program
        # What `$in` and `$out` are outside an entry point. getMessage() sees the last call's.
        self._rows: tuple[Any, Any] = program.blank_inputs, {number: {} for number in program.outputs}
        self._entries, self._read_globals = program.code(environment, *self._rows)
        self._environment = environment
        self._on_columns: dict[str, ColumnProgram] = {}
        if "init" in self._entries and not self._hook("init"):
            error = CtlError(self.message() or "init() returned false.")
            error.offset = program.sources.offset_in_program(
                program.tree.bodies[program.tree.entries["init"]]
            )
            raise error
        self._hook("preExecute")

    def function(self, name: str) -> Entry:
        """Call the result as `f(inputs, outputs, *arguments)`. It raises only CtlError."""
        entry = self._entries[name]
        handler = self._entries.get(f"{name}OnError")
        if handler is None and "getMessage" not in self._entries:
            return entry

        def call(inputs: Sequence[Row], outputs: Sequence[Row], *arguments: Any) -> Any:
            self._rows = inputs, outputs
            try:
                return entry(inputs, outputs, *arguments)
            except CtlError as error:
                if handler is None:
                    raise
                trace = self._program.sources.stack_trace(error.message, error.offset or 0)
                return handler(inputs, outputs, error.message, trace, *arguments)

        return call

    def on_columns(self, name: str) -> "ColumnProgram":
        """The entry point for whole frames. It must have no obstacle. This imports Polars."""
        from jobflow.ctl.columns.program import ColumnProgram

        if name not in self._on_columns:
            self._on_columns[name] = ColumnProgram(self._program, name, self._environment, self._read_globals)
        return self._on_columns[name]

    def message(self) -> str | None:
        """The result of `getMessage()`, if it is defined."""
        message: str | None = self._hook("getMessage")
        return message

    def finish(self) -> None:
        self._hook("postExecute")

    def _hook(self, name: str) -> Any:
        return self._entries[name](*self._rows) if name in self._entries else None
