"""The typed tree, which the checker builds and the back ends walk.

Nothing in it is implicit: operands have been widened to one type, and a stored value is wrapped in
the copy or fit that it needs. A long `a + b + c` of numbers nests to the left without limit.

| op | value | args |
|---|---|---|
| literal | the value | |
| date | a datetime with no zone yet | |
| parameter | its name | |
| variable | Variable | |
| input, output | the slot's number | |
| context | "dictionary", "environment" or "cursors" | |
| field | Field | record |
| filled | Field; a null container in it is made empty first | record |
| index | | container, key |
| widen, copy, negate, not, isnull | | operand |
| fit | the Field that will hold it | operand |
| arithmetic, compare | the operator | left, right |
| concat, and, or | | operands |
| list | its items before widening | items |
| map | likewise | key, value, key, value... |
| nvl | | operand, fallback |
| in | | item, container |
| choose | | condition, value, condition, value..., fallback |
| first_of | | options; the first that does not fail |
| call | an entry of the function table | arguments |
| invoke | Routine | arguments |
| intrinsic | a Python function of the compiler's own | arguments |
| assign | "declaration", if it is one | target, value |
| then | | steps; the value is the last one's |
| error | | stands for what a problem or an unknown record hides |

A statement is an expression or one of these:

| block | | statements |
| if | | condition, statement, condition, statement..., optional else |
| switch | each section's label, or None for default | subject, sections |
| loop | whether the test comes first | condition, step, body |
| foreach | Variable | list, body |
| try | Variable | body, handler |
| break, continue | | |
| return | | optional value |
"""

from typing import Any, NamedTuple

from jobflow.ctl.types import Record, Type

NULL = Type("null")
VOID = Type("void")
# The type of what a reported problem hides. It goes with every other type.
ERROR = Type("error")

EXCEPTION = Record(
    Record.of(
        message="string",
        cause="string",
        sourceRow="integer",
        sourceColumn="integer",
        stackTrace="string",
        exceptionTrace="string",
    ),
    "CTLException",
)
BUILT_IN_RECORDS = {"CTLException": EXCEPTION, "VoidMetadata": Record(name="VoidMetadata")}


class Node(NamedTuple):
    op: str
    type: Type
    value: Any
    args: tuple["Node", ...]
    start: int
    end: int


class Variable(NamedTuple):
    name: str
    type: Type
    number: int
    is_global: bool = False
    is_constant: bool = False


class Routine(NamedTuple):
    """A function that the program defines."""

    name: str
    result: Type
    parameters: tuple[Variable, ...]
    number: int


class Tree(NamedTuple):
    # The top-level statements, which run once.
    setup: Node
    bodies: dict[Routine, Node]
    # The routines that the runtime can call, by name.
    entries: dict[str, Routine]


_NEVER_NULL = {"arithmetic", "compare", "concat", "negate", "not", "isnull", "in", "list", "map", "date"}


def may_be_null(node: Node) -> bool:
    if node.op == "literal":
        return node.value is None
    if node.op in ("widen", "copy", "nvl", "and", "or"):
        return may_be_null(node.args[-1])
    return node.op not in _NEVER_NULL and node.op not in ("input", "output", "context")


def never_null_locals(body: Node) -> set[Variable]:
    """The variables that a function declares, and to which it assigns nothing that may be null."""
    declared, nullable = set(), set()
    pending = [body]
    while pending:
        node = pending.pop()
        pending += node.args
        if node.op == "assign" and (target := node.args[0]).op == "variable":
            if node.value == "declaration" and not target.value.is_global:
                declared.add(target.value)
            if may_be_null(node.args[1]):
                nullable.add(target.value)
    return declared - nullable


def record_type(record: Record) -> Type:
    return Type("record", record=record)
