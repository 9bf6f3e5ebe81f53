"""Checks a whole program: its functions, its entry points and its open outputs."""

from collections.abc import Callable, Sequence

from jobflow.ctl.check.base import make
from jobflow.ctl.check.calls import describe
from jobflow.ctl.check.flow import can_complete
from jobflow.ctl.check.open_records import OpenRecord
from jobflow.ctl.check.signatures import Signature, parse_signature
from jobflow.ctl.check.statements import StatementChecker
from jobflow.ctl.conversion import assignable
from jobflow.ctl.scope import Scope, Slot
from jobflow.ctl.sources import Span
from jobflow.ctl.syntax.expressions import Syntax
from jobflow.ctl.syntax.imports import Script
from jobflow.ctl.tree import BUILT_IN_RECORDS, ERROR, VOID, Node, Routine, Tree, Variable, record_type
from jobflow.ctl.types import BOOLEAN, INTEGER, STRING, UNKNOWN, Record, Type
from jobflow.errors import did_you_mean

_START = Syntax("block", None, (), 0, 0)
_HOOKS = (
    Signature("init", BOOLEAN, (), 0),
    Signature("preExecute", VOID, (), 0),
    Signature("postExecute", VOID, (), 0),
    Signature("getMessage", STRING, (), 0),
)
# How often the types of an open output's fields may widen one another.
_INFERENCE_PASSES = 3


class Checker(StatementChecker):
    def __init__(self, script: Script, scope: Scope, open_records: dict[int, OpenRecord]) -> None:
        super().__init__(script, scope, open_records)
        self.definitions: dict[Routine, Syntax] = {}
        self.bodies: dict[Routine, Node] = {}
        self.entries: dict[str, Routine] = {}

    def program(
        self, items: list[Syntax], entries: Sequence[Signature], optional: Sequence[Signature]
    ) -> Tree:
        for item in items:
            if item.kind == "function":
                self.define(item)
        top_level = [item for item in items if item.kind != "function"]
        own = [item for item in top_level if not self.script.sources.is_imported(item)]
        is_bare = len(entries) == 1 and entries[0].name not in self.routines and self.may_be_bare(own)
        if is_bare:
            top_level = [item for item in top_level if self.script.sources.is_imported(item)]
        setup = self.statements(top_level, _START)
        for routine, definition in self.definitions.items():
            self.body(routine, definition.parts[-1].parts, definition.value)
        if is_bare:
            self.bare_body(entries[0], own)
        for entry in entries[is_bare:]:
            self.require(entry)
        for entry in (*_HOOKS, *optional, *map(_error_handler, entries)):
            if entry.name in self.routines:
                self.require(entry)
        for name, routines in self.routines.items():
            self.entries.setdefault(name, routines[0])
        return Tree(setup, self.bodies, self.entries)

    def may_be_bare(self, statements: list[Syntax]) -> bool:
        """Functions with nothing to call them are a program whose entry point is missing or misspelt."""
        has_functions = any(not self.script.sources.is_imported(each) for each in self.definitions.values())
        return not has_functions or any(statement.kind != "declare" for statement in statements)

    def expression(self, syntax: Syntax, result: Type) -> Tree:
        self.routine = Routine("evaluate", result, (), next(self.numbers))
        value = self.condition(syntax) if result == BOOLEAN else self.value(syntax)
        body = make("return", VOID, syntax, self.coerce(value, result, "The expression"))
        return Tree(make("block", VOID, _START), {self.routine: body}, {"evaluate": self.routine})

    def define(self, syntax: Syntax) -> None:
        result, *declarations, _ = syntax.parts
        name = syntax.value
        self.refuse_reserved(name)
        with self.inside(syntax):
            parameters = tuple(self.declare(each, self.resolve_type(each.parts[0])) for each in declarations)
        type = VOID if result.value == "void" else self.resolve_type(result)
        routine = Routine(name.value, type, parameters, next(self.numbers))
        overloads = self.routines.setdefault(name.value, [])
        if any(_parameter_types(other) == _parameter_types(routine) for other in overloads):
            self.report(name, "duplicate-name", f"{describe(routine)} is already defined.")
        overloads.append(routine)
        self.definitions[routine] = syntax

    def body(self, routine: Routine, statements: Sequence[Syntax], span: Span) -> None:
        self.routine = routine
        with self.inside(span):
            self.blocks[-1].update((parameter.name, parameter) for parameter in routine.parameters)
            body = self.statements(statements, span)
        if routine is self.bare_routine and routine.result == INTEGER:
            body = make("block", VOID, span, *body.args, self.check_return(_START))
        if routine.result not in (VOID, ERROR) and can_complete(body):
            self.report(
                span, "missing-return", f"{routine.name}() can end without returning {routine.result}."
            )
        self.bodies[routine] = body

    def bare_body(self, entry: Signature, statements: list[Syntax]) -> None:
        parameters = tuple(Variable("", type, next(self.numbers)) for type in entry.parameters)
        self.bare_routine = Routine(entry.name, entry.result, parameters, next(self.numbers))
        self.entries[entry.name] = self.bare_routine
        self.body(self.bare_routine, statements, _START)

    def require(self, entry: Signature) -> None:
        wanted = f"function {entry.result} {entry.name}({', '.join(map(str, entry.parameters))})"
        routines = self.routines.get(entry.name, [])
        for routine in routines:
            if _parameter_types(routine) == entry.parameters and assignable(routine.result, entry.result):
                self.entries[entry.name] = routine
                return
        if routines:
            message = f"{entry.name} must be declared as {wanted}."
            self.report(self.definitions[routines[0]].value, "wrong-signature", message)
        elif not self.script.problems:
            alike = [
                each for each in self.definitions.values() if did_you_mean(each.value.value, [entry.name])
            ]
            hint = f'Is "{alike[0].value.value}" a misspelling of it?' if alike else None
            self.report(
                alike[0].value if alike else _START, "missing-function", f"{wanted} is missing.", hint
            )


# The last pass, its tree, and the record of each output.
Checked = tuple[Checker, Tree, dict[int, Record]]


def _parameter_types(routine: Routine) -> tuple[Type, ...]:
    return tuple(parameter.type for parameter in routine.parameters)


def _error_handler(entry: Signature) -> Signature:
    return entry._replace(name=f"{entry.name}OnError", parameters=(STRING, STRING, *entry.parameters))


def check_program(source: str, scope: Scope, entries: Sequence[str]) -> Checked:
    script = Script(source, scope)
    items = script.items(source)
    required = [_entry(entry, scope) for entry in entries if not entry.endswith("?")]
    optional = [_entry(entry, scope) for entry in entries if entry.endswith("?")]
    return _check(script, lambda checker: checker.program(items, required, optional))


def _entry(text: str, scope: Scope) -> Signature:
    """Its parameters may be records of the scope."""
    signature, records = parse_signature(text), {**BUILT_IN_RECORDS, **scope.records}
    parameters = (
        record_type(records[each.kind]) if each.kind in records else each for each in signature.parameters
    )
    return signature._replace(parameters=tuple(parameters))


def check_expression(source: str, scope: Scope, result: Type) -> Checked:
    script = Script(source, scope)
    syntax = script.parser(source).bare_expression()
    return _check(script, lambda checker: checker.expression(syntax, result))


def _check(script: Script, walk: Callable[[Checker], Tree]) -> Checked:
    """Trial passes find the fields of the open outputs. The last pass takes them as declared."""
    scope = script.scope
    open_records = {
        number: OpenRecord(slot.record)
        for number, slot in scope.outputs.items()
        if slot.open and slot.record is not UNKNOWN
    }
    for _ in range(_INFERENCE_PASSES if open_records else 0):
        walk(Checker(script, scope, open_records))
        if not any(record.is_read for record in open_records.values()):
            break
    slots = dict(scope.outputs)
    for number, record in open_records.items():
        slots[number] = Slot(UNKNOWN if record.copies_unknown else record.record(), slots[number].name)
    checker = Checker(script, scope._replace(outputs=slots), {})
    tree = walk(checker)
    outputs = {number: slot.record for number, slot in slots.items()}
    outputs |= {
        number: UNKNOWN for number, each in open_records.items() if script.problems or each.is_hidden()
    }
    return checker, tree, outputs
