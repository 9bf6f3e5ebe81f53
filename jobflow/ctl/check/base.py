"""What every layer of the checker shares: problems, variables, types and conversions."""

from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from itertools import count, cycle
from typing import Any

from jobflow.ctl.check.open_records import OpenRecord
from jobflow.ctl.conversion import assignable, common_type, is_mutable, unsized, widener
from jobflow.ctl.scope import ALL, OK, SKIP, STOP, Scope
from jobflow.ctl.sources import Problem, Span
from jobflow.ctl.syntax.expressions import Syntax
from jobflow.ctl.syntax.imports import Script
from jobflow.ctl.tree import BUILT_IN_RECORDS, ERROR, NULL, VOID, Node, Routine, Variable, record_type
from jobflow.ctl.types import (
    BOOLEAN,
    INTEGER,
    MAX_TYPE_DEPTH,
    NUMERIC_KINDS,
    VARIANT,
    Field,
    Type,
    list_of,
    map_of,
    parse_type,
    usual_name,
)
from jobflow.errors import did_you_mean

MAX_PROBLEMS = 200

SCALARS = ("integer", "long", "number", "double", "decimal", "string", "boolean", "date", "byte", "cbyte")
CONSTANTS: dict[str, tuple[Any, Type]] = {
    "true": (True, BOOLEAN),
    "false": (False, BOOLEAN),
    "null": (None, NULL),
    **{name: (code, INTEGER) for name, code in {"ALL": ALL, "OK": OK, "SKIP": SKIP, "STOP": STOP}.items()},
    **{
        unit: (unit, Type("unit"))
        for unit in ("year", "month", "week", "day", "hour", "minute", "second", "millisec")
    },
    **{level: (level, Type("level")) for level in ("trace", "debug", "info", "warn", "error", "fatal")},
}
_RESERVED = {
    *CONSTANTS,
    *SCALARS,
    *("if", "else", "switch", "case", "default", "for", "foreach", "while", "do", "break", "continue"),
    *("return", "function", "import", "void", "map", "in", "lookup", "sequence", "dictionary"),
}
_INITIAL = {
    "integer": 0,
    "long": 0,
    "number": 0.0,
    "decimal": Decimal(0),
    "string": "",
    "boolean": False,
    "date": datetime(1970, 1, 1, tzinfo=UTC),
}
_CONVERSIONS = {
    **{("string", kind): f"str2{kind}" for kind in ("integer", "long", "decimal", "date", "byte")},
    ("string", "number"): "str2double",
    ("string", "boolean"): "str2bool",
    ("date", "string"): "date2str",
    ("long", "integer"): "long2integer",
    ("decimal", "number"): "decimal2double",
    **{("number", kind): f"double2{kind}" for kind in ("integer", "long")},
    **{("decimal", kind): f"decimal2{kind}" for kind in ("integer", "long")},
    **{(kind, "string"): "toString" for kind in (*NUMERIC_KINDS, "boolean")},
}


def make(op: str, type: Type, span: Span, *args: Node, value: Any = None) -> Node:
    return Node(op, type, value, args, span.start, span.end)


def literal(value: Any, type: Type, span: Span) -> Node:
    return make("literal", type, span, value=value)


def intrinsic(function: Callable[..., Any], type: Type, span: Span, *args: Any) -> Node:
    """An argument that is no node is passed as it is."""
    nodes = (arg if isinstance(arg, Node) else literal(arg, VOID, span) for arg in args)
    return make("intrinsic", type, span, *nodes, value=function)


def initial_value(type: Type, span: Span) -> Node:
    """The value of a variable that is only declared."""
    if type.record:
        return make("copy", type, span, literal(type.record.defaults, type, span))
    return container(type, span, ()) if type.element else literal(_INITIAL.get(type.kind), type, span)


def widen(node: Node, target: Type) -> Node:
    target = unsized(target)
    if unsized(node.type) == target or ERROR in (node.type, target):
        return node
    if node.op == "literal":
        convert = widener(node.type, target)
        return literal(convert(node.value) if convert else node.value, target, node)
    if node.op in ("list", "map"):
        # Start again from the items as written, so that the 1 in a variant's [1, 2.5] stays an integer.
        loose = list_of(VARIANT) if node.op == "list" else map_of(VARIANT, VARIANT)
        node = container(loose if target == VARIANT else target, node, node.value)
    return node if node.type == target else make("widen", target, node, node)


def container(type: Type, span: Span, items: Sequence[Node]) -> Node:
    """A list literal, or a map literal of alternating keys and values."""
    types = cycle(each for each in (type.key, type.element) if each)
    widened = (copied(widen(item, next(types))) for item in items)
    return make(type.kind, type, span, *widened, value=items)


def copied(node: Node) -> Node:
    is_fresh = node.op in ("list", "map", "copy") or (node.op == "literal" and node.value is None)
    return make("copy", node.type, node, node) if is_mutable(node.type) and not is_fresh else node


def suggest(name: str, known: Iterable[str], plural: str) -> str:
    """A likely spelling, if there is one, and the names that exist."""
    names = list(known)
    listed = ", ".join(names[:40]) + (f" and {len(names) - 40} more" if len(names) > 40 else "")
    existing = f"The {plural} are: {listed}." if names else f"There are no {plural}."
    return f"{did_you_mean(name, names) or ''} {existing}".strip()


class BaseChecker:
    """`check_KIND` turns a syntax node of that kind into a typed node."""

    def __init__(self, script: Script, scope: Scope, open_records: dict[int, OpenRecord]) -> None:
        self.script = script
        self.scope = scope
        self.open_records = open_records
        self.quote = script.sources.quote
        self.problems: list[Problem] = []
        self.warnings: list[Problem] = []
        self.effects: set[str] = set()
        self.set_entries: set[str] = set()
        self.lookups: set[str] = set()
        self.parameters = set(script.parameters)
        self.read: dict[int, set[str]] = {number: set() for number in scope.inputs}
        self.assigned: dict[int, set[str]] = {number: set() for number in scope.outputs}
        self.blocks: list[dict[str, Variable]] = [{}]
        self.routines: dict[str, list[Routine]] = {}
        self.routine: Routine | None = None
        self.numbers = count()

    def report(self, span: Span, code: str, message: str, hint: str | None = None) -> Node:
        self.problems.append(Problem(code, message, hint, span.start, span.end))
        return make("error", ERROR, span)

    def check(self, syntax: Syntax) -> Node:
        if len(self.problems) >= MAX_PROBLEMS:
            return self.check_broken(syntax)
        node: Node = getattr(self, f"check_{syntax.kind}")(syntax)
        return node

    def check_broken(self, syntax: Syntax) -> Node:
        return make("error", ERROR, syntax)

    def value(self, syntax: Syntax) -> Node:
        node = self.check(syntax)
        if node.type == VOID:
            return self.report(syntax, "type-mismatch", f"{self.quote(syntax)} gives no value.")
        return node

    def condition(self, syntax: Syntax) -> Node:
        reported, node = len(self.problems), self.value(syntax)
        is_read_only = any(problem.code == "read-only" for problem in self.problems[reported:])
        if syntax.kind == "assign" and (is_read_only or not assignable(node.type, BOOLEAN)):
            del self.problems[reported:]
            return self.report(syntax, "type-mismatch", "A condition must be boolean.", 'Compare with "==".')
        return self.coerce(node, BOOLEAN, "A condition")

    def coerce(self, node: Node, target: Type, subject: str) -> Node:
        if assignable(node.type, target):
            return widen(node, target)
        function = _CONVERSIONS.get((node.type.kind, target.kind))
        hint = f"Convert it with {function}()." if function else None
        if node.type == VARIANT:
            hint = f"Use cast(value, {unsized(target)})."
        message = f"{subject} must be {target}, but {self.quote(node)} is {node.type}."
        return self.report(node, "type-mismatch", message, hint)

    def stored(self, node: Node, field: Field, subject: str) -> Node:
        """The value as `field` will hold it."""
        value = copied(self.coerce(node, field.type, subject))
        if node.op == "field" and node.type == field.type and field.nullable:
            return value
        return make("fit", field.type, node, value, value=field)

    def unify(self, nodes: Sequence[Node], span: Span, subject: str) -> tuple[Type, list[Node]]:
        """Widen the nodes to the type that they have in common."""
        result = NULL
        for node in nodes:
            if (common := common_type(result, node.type)) is None:
                message = f"{subject} must have one type, but they are {result} and {node.type}."
                common = self.report(span, "type-mismatch", message).type
            result = common
        return result, [widen(node, result) for node in nodes]

    def resolve_type(self, syntax: Syntax, depth: int = 0) -> Type:
        if depth > MAX_TYPE_DEPTH:
            message = f"A type may be nested at most {MAX_TYPE_DEPTH} levels deep."
            return self.report(syntax, "limit", message).type
        name, inner = syntax.value, [self.resolve_type(part, depth + 1) for part in syntax.parts]
        records = {**BUILT_IN_RECORDS, **self.script.records}
        if name in (*SCALARS, "variant"):
            return unsized(parse_type(name))
        if name in records:
            return record_type(records[name])
        if name == "list" and len(inner) == 1:
            return list_of(inner[0])
        if name == "map" and len(inner) == 2 and not is_mutable(inner[0]):
            return map_of(*inner)
        hint = did_you_mean(usual_name(name), [*SCALARS, "variant", *records])
        if name in ("list", "map"):
            hint = "Write list[T] or map[K,V]. A key cannot be a container."
        return self.report(syntax, "unknown-type", f'There is no type "{self.quote(syntax)}".', hint).type

    def refuse_reserved(self, name: Syntax) -> None:
        if name.value in _RESERVED:
            self.report(name, "reserved-name", f'"{name.value}" is a reserved word.', "Choose another name.")

    def declare(self, syntax: Syntax, type: Type) -> Variable:
        name = syntax.parts[1]
        self.refuse_reserved(name)
        if name.value in self.blocks[-1]:
            self.report(name, "duplicate-name", f'"{name.value}" is already declared.')
        variable = Variable(name.value, type, next(self.numbers), len(self.blocks) == 1, syntax.value)
        self.blocks[-1][name.value] = variable
        return variable

    def remember(self, node: Node, steps: list[Node]) -> Node:
        """Add a step that keeps the node's value in a hidden variable, and return that variable."""
        variable = make("variable", node.type, node, value=Variable("", node.type, next(self.numbers)))
        steps.append(make("assign", node.type, node, variable, node))
        return variable
