"""What keeps a program from running on columns. This is decided from its text alone."""

from collections.abc import Iterator
from typing import NamedTuple

from jobflow.ctl.tree import Node, Routine, Tree

# Counted with the program's own functions written out at each call.
MAX_NODES = 20_000
MAX_DEPTH = 100

_CONSTRUCTS = {
    "loop": "it has a loop",
    "foreach": "it has a loop",
    "try": "it catches errors",
    "first_of": "it catches errors",
    "filled": "it changes a list or a map",
    "error": "it has a problem",
}
_EFFECTS = {
    "clock": "it reads the clock",
    "random": "it uses random values",
    "log": "it writes to the log",
    "sleep": "it sleeps",
    "mutates": "it changes a list or a map",
}


class Obstacle(NamedTuple):
    reason: str
    node: Node


def find_obstacle(tree: Tree, entry: str) -> Obstacle | None:
    """The first reason why each row must be run by itself, if there is one."""
    routine, shared = tree.entries[entry], None
    for count, (node, depth, callers) in enumerate(_written_out(tree, routine)):
        if count > MAX_NODES or depth > MAX_DEPTH:
            return Obstacle("it is too long or too deeply nested", node)
        if node.op == "invoke" and node.value in callers:
            return Obstacle("a function calls itself", node)
        if reason := _reason(node):
            return Obstacle(reason, node)
        shared = shared or (node if _is_shared(node) else None)
    handler = tree.entries.get(f"{entry}OnError")
    if shared and handler and _may_change_shared(tree, handler):
        return Obstacle(f"{handler.name}() may change what it reads", shared)
    return None


def _written_out(tree: Tree, routine: Routine) -> Iterator[tuple[Node, int, tuple[Routine, ...]]]:
    pending: list[tuple[Node, int, tuple[Routine, ...]]] = [(tree.bodies[routine], 0, (routine,))]
    while pending:
        node, depth, callers = visit = pending.pop()
        yield visit
        if node.op == "invoke" and node.value not in callers:
            pending.append((tree.bodies[node.value], depth + 1, (*callers, node.value)))
        if not is_slot_field(node):
            pending += [(each, depth + 1, callers) for each in reversed(node.args)]


def is_slot_field(node: Node) -> bool:
    """Whether it is a field of an input or an output, or an entry of the dictionary."""
    return node.op == "field" and node.args[0].op in ("input", "output", "context")


def _is_shared(node: Node) -> bool:
    if node.op == "variable":
        return bool(node.value.is_global)
    return node.op == "field" and node.args[0].op == "context"


def _reason(node: Node) -> str | None:
    if node.op == "assign":
        target = node.args[0]
        if _is_shared(target):
            return f"it changes {'a global variable' if target.op == 'variable' else 'the dictionary'}"
        if target.op == "index":
            return _EFFECTS["mutates"]
    if node.op == "call" and node.value.name != "raiseError":
        return _EFFECTS.get(node.value.effect)
    if node.op == "intrinsic" and node.value.__module__.endswith(".tables"):
        return "it uses a lookup table or a sequence"
    if node.op == "field" and node.args[0].op == "intrinsic":
        return _reason(node.args[0])
    if node.type.record or node.op == "context":
        return "it uses a record as a whole"
    return _CONSTRUCTS.get(node.op)


def _may_change_shared(tree: Tree, routine: Routine) -> bool:
    for count, (node, _, _) in enumerate(_written_out(tree, routine)):
        if count > MAX_NODES or (node.op == "call" and node.value.effect == "mutates"):
            return True
        if node.op == "assign" and (node.args[0].op == "index" or _is_shared(node.args[0])):
            return True
    return False
