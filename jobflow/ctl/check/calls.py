"""Checks calls: of the program's functions, of the table's, and of the forms that only look like calls."""

from jobflow.ctl.check.assignments import AssignmentChecker, in_turn, is_writable
from jobflow.ctl.check.base import MAX_PROBLEMS, copied, intrinsic, make, suggest, widen
from jobflow.ctl.check.signatures import ANY_RECORD, REGEX, Match, Signature, match, parse_signature
from jobflow.ctl.conversion import common_type, is_mutable, unsized
from jobflow.ctl.functions.table import FUNCTIONS, Function
from jobflow.ctl.python import operations, tables
from jobflow.ctl.python.records import RECORD_FUNCTIONS
from jobflow.ctl.sources import Problem
from jobflow.ctl.syntax.expressions import Syntax
from jobflow.ctl.text.date_patterns import likely_slip
from jobflow.ctl.tree import ERROR, VOID, Node, Routine, record_type
from jobflow.ctl.types import BOOLEAN, DATE, INTEGER, LONG, STRING, VARIANT, Field, list_of, map_of
from jobflow.errors import did_you_mean

# Each form's parameters.
_FORMS = {
    "isnull": ("value",),
    "nvl": ("value", "fallback"),
    "nvl2": ("value", "ifSet", "ifNull"),
    "iif": ("condition", "ifTrue", "ifFalse"),
    "in": ("value", "container"),
    "getType": ("value",),
}
# What SQL and other languages call them, where the closest spelling would mislead.
_OTHER_NAMES = {"coalesce": "nvl", "ifnull": "nvl", "now": "today", "strip": "trim", "str": "toString"}


def _signature(callee: Routine | Function) -> Signature:
    if isinstance(callee, Function):
        return parse_signature(callee.signature)
    types = tuple(parameter.type for parameter in callee.parameters)
    return Signature(callee.name, callee.result, types, len(types))


def describe(callee: Routine | Function) -> str:
    if isinstance(callee, Function):
        return callee.signature
    return f"{callee.result} {callee.name}({', '.join(str(each.type) for each in callee.parameters)})"


class CallChecker(AssignmentChecker):
    def check_call(self, syntax: Syntax) -> Node:
        name = syntax.value.value
        if syntax.parts and syntax.parts[0].kind in ("lookup", "sequence"):
            node: Node = getattr(self, f"call_{syntax.parts[0].kind}")(syntax, name)
            return node
        if name in _FORMS and name not in self.routines:
            return self.form(syntax, name)
        arguments = [self.value(part) for part in syntax.parts]
        if name == "copyByName" and len(arguments) == 2 and all(each.type.record for each in arguments):
            if not is_writable(arguments[0]):
                return self.refuse_change(arguments[0])
            return self.copy_by_name(arguments[0], arguments[1], syntax)
        found = self.overload(syntax, name, arguments)
        if found is None:
            return make("error", ERROR, syntax)
        callee, types = found
        if isinstance(callee, Function):
            return self.call_table(syntax, callee, types, arguments)
        lent = (self.lend(widen(*pair)) for pair in zip(arguments, types.parameters, strict=True))
        return make("invoke", callee.result, syntax, *lent, value=callee)

    def overload(
        self, syntax: Syntax, name: str, args: list[Node]
    ) -> tuple[Routine | Function, Match] | None:
        callees: list[Routine | Function] = [
            *self.routines.get(name, ()),
            *FUNCTIONS.get(name, ()),
            *RECORD_FUNCTIONS.get(name, ()),
        ]
        if not callees:
            if not self.script.problems:  # Otherwise its definition may be what could not be read.
                meant = _OTHER_NAMES.get(name.lower(), name)
                hint = did_you_mean(meant, [*self.routines, *FUNCTIONS, *RECORD_FUNCTIONS, *_FORMS])
                self.report(syntax.value, "unknown-function", f'There is no function "{name}".', hint)
            return None
        types = [argument.type for argument in args]
        matches = [
            (callee, found)
            for callee in callees
            if (found := match(_signature(callee), types, getattr(callee, "effect", None) == "mutates"))
        ]
        if ERROR in types and len({found.result for _, found in matches}) != 1:
            return None
        if not matches:
            message = f"{name} cannot be called with ({', '.join(map(str, types))})."
            hint = f"Use {' or '.join(map(describe, callees))}."
            hint += " A unit is a word without quotes, such as day." if ", unit " in hint else ""
            self.report(syntax, "wrong-arguments", message, hint)
        return min(matches, key=lambda pair: pair[1].cost, default=None)

    def call_table(self, syntax: Syntax, function: Function, types: Match, given: list[Node]) -> Node:
        arguments = [
            self.pattern(argument) if type == REGEX else widen(argument, type)
            for argument, type in zip(given, types.parameters, strict=True)
        ]
        if function.effect:
            self.effects.add(function.effect)
        if function.name == "getParamValue" and arguments[0].op == "literal" and arguments[0].value:
            self.parameters.add(arguments[0].value)
        if function.name in ("date2str", "str2date", "isDate"):
            self.warn_of_slip(arguments[1])
        if function in RECORD_FUNCTIONS.get(function.name, ()):
            return self.call_on_records(syntax, function, types, arguments)
        if function.effect == "mutates":
            arguments = self.for_mutation(given[0], arguments, types)
        if function.name in ("trunc", "truncDate") and given[0].type == DATE and is_writable(given[0]):
            steps: list[Node] = []
            target = self.for_update(given[0], steps)
            result = make("call", DATE, syntax, target, *arguments[1:], value=function)
            return in_turn(steps, self.assign(target, result, syntax), syntax)
        return make("call", types.result, syntax, *arguments, value=function)

    def warn_of_slip(self, pattern: Node) -> None:
        is_wanted = pattern.op == "literal" and pattern.value and len(self.warnings) < MAX_PROBLEMS
        if is_wanted and (slip := likely_slip(pattern.value)):
            self.warnings.append(Problem("date-pattern", *slip, pattern.start, pattern.end))

    def for_mutation(self, container: Node, arguments: list[Node], types: Match) -> list[Node]:
        """What is added to a container is a copy, fitted if the container is a field of decimals."""
        result = [self.lend(arguments[0])]
        sized = [type for type in (container.type, container.type.element) if type and type != unsized(type)]
        for argument, wanted in zip(arguments[1:], types.parameters[1:], strict=True):
            fields = [Field(self.quote(container), type) for type in sized if unsized(type) == wanted]
            result.append(self.stored(argument, fields[0], "An item") if fields else copied(argument))
        return result

    def call_on_records(self, syntax: Syntax, function: Function, types: Match, given: list[Node]) -> Node:
        if function.effect == "mutates":
            if not is_writable(given[0]):
                return self.refuse_change(given[0])
            self.note_change(given[0])
        arguments: list[object] = [self.context("environment", syntax)] if function.takes_environment else []
        for argument, declared in zip(given, parse_signature(function.signature).parameters, strict=True):
            arguments += [argument.type.record, argument] if declared == ANY_RECORD else [argument]
        return intrinsic(function.scalar, types.result, syntax, *arguments)

    def context(self, name: str, syntax: Syntax) -> Node:
        return make("context", VOID, syntax, value=name)

    def form(self, syntax: Syntax, name: str) -> Node:
        if len(syntax.parts) != len(_FORMS[name]):
            message = f"{name} cannot be called with {len(syntax.parts)} arguments."
            return self.report(syntax, "wrong-arguments", message, f"Use {name}({', '.join(_FORMS[name])}).")
        if name not in ("in", "getType") and syntax.parts[0].start < syntax.value.start:
            hint = f"Use {name}({', '.join(_FORMS[name])})."
            return self.report(syntax.value, "syntax", f"{name} cannot be called as a method.", hint)
        if name == "iif":
            return self.check_choose(syntax)
        first, *rest = map(self.value, syntax.parts)
        if name == "getType":
            return intrinsic(operations.type_name, STRING, syntax, first, first.type)
        if name == "in":
            return self.membership(syntax, first, rest[0])
        if name == "nvl":
            type, values = self.unify([first, *rest], syntax, "The alternatives")
            return make("nvl", type, syntax, *values)
        is_null = make("isnull", BOOLEAN, syntax, first)
        if name == "isnull":
            return is_null
        type, (if_set, if_null) = self.unify(rest, syntax, "The alternatives")
        return make("choose", type, syntax, is_null, if_null, if_set)

    def membership(self, syntax: Syntax, item: Node, container: Node) -> Node:
        if container.type in (VARIANT, ERROR):
            return make("in", BOOLEAN, syntax, item, container)
        key, element = container.type.key, container.type.element
        type = common_type(item.type, key or element) if element else None
        if element is None or type is None or (key and type != VARIANT and is_mutable(type)):
            return self.misuse("in", syntax, item, container)
        widened = widen(container, map_of(type, element) if key else list_of(type))
        return make("in", BOOLEAN, syntax, widen(item, type), widened)

    def check_lookup(self, syntax: Syntax) -> Node:
        example = "get(key)" if syntax.kind == "lookup" else "next()"
        return self.report(syntax, "syntax", f"Call a method of it, as in {self.quote(syntax)}.{example}.")

    check_sequence = check_lookup

    def call_lookup(self, syntax: Syntax, method: str) -> Node:
        name = syntax.parts[0].parts[0]
        arguments = [self.value(part) for part in syntax.parts[1:]]
        if name.value not in self.scope.lookups:
            hint = suggest(name.value, self.scope.lookups, "lookup tables")
            return self.report(name, "unknown-lookup", f'There is no lookup table "{name.value}".', hint)
        self.effects.add("lookup")
        self.lookups.add(name.value)
        record, key = self.scope.lookups[name.value]
        row = record_type(record)
        table = (self.context("environment", syntax), self.context("cursors", syntax), name.value)
        if method == "next" and not arguments:
            return intrinsic(tables.next_match, row, syntax, *table[1:])
        if method == "put" and len(arguments) == 1:
            value = copied(self.coerce(arguments[0], row, "The record"))
            return intrinsic(tables.put, BOOLEAN, syntax, table[0], name.value, value)
        if method in ("get", "count") and len(arguments) == len(key):
            keys = (
                self.coerce(argument, record[field].type if field in record else ERROR, f'The key "{field}"')
                for argument, field in zip(arguments, key, strict=True)
            )
            if method == "get":
                return intrinsic(tables.first_match, row, syntax, *table, *keys)
            return intrinsic(tables.count_matches, INTEGER, syntax, *table, *keys)
        hint = f"Use get({', '.join(key)}), count({', '.join(key)}), next() or put(record)."
        return self.report(syntax, "wrong-arguments", "A lookup table cannot be used like this.", hint)

    def call_sequence(self, syntax: Syntax, method: str) -> Node:
        name, *types = syntax.parts[0].parts
        if name.value not in self.scope.sequences:
            hint = suggest(name.value, self.scope.sequences, "sequences")
            return self.report(name, "unknown-sequence", f'There is no sequence "{name.value}".', hint)
        self.effects.add("sequence")
        type = self.resolve_type(types[0]) if types else self.scope.sequences[name.value]
        is_valid = method in ("next", "current", "reset") and len(syntax.parts) == 1 and len(types) < 2
        if not is_valid or type not in (INTEGER, LONG, STRING, ERROR):
            hint = "Use next(), current() or reset(), with the type integer, long or string."
            return self.report(syntax, "wrong-arguments", "A sequence cannot be used like this.", hint)
        environment = self.context("environment", syntax)
        if method == "reset":
            return intrinsic(tables.reset_sequence, VOID, syntax, environment, name.value)
        return intrinsic(tables.sequence_value, type, syntax, environment, name.value, method == "next", type)
