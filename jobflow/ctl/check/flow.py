"""Where control can go."""

from jobflow.ctl.tree import Node


def jumps_away(node: Node) -> bool:
    """Whether what follows the statement is plainly unreachable."""
    if node.op == "block":
        return any(map(jumps_away, node.args))
    if node.op == "if":
        return len(node.args) % 2 == 1 and all(map(jumps_away, _branches(node)))
    return node.op in ("return", "break", "continue")


def can_complete(node: Node) -> bool:
    """Whether control may reach the statement's end."""
    if node.op == "block":
        return all(map(can_complete, node.args))
    if node.op == "if":
        return len(node.args) % 2 == 0 or any(map(can_complete, _branches(node)))
    if node.op == "try":
        return any(map(can_complete, node.args))
    if node.op == "switch":
        return None not in node.value or can_complete(node.args[-1]) or _holds(node.args[1:], "break")
    if node.op == "loop":
        condition, _, body = node.args
        is_endless = condition.op == "literal" and condition.value is True
        reaches_test = node.value or can_complete(body) or _holds((body,), "continue")
        return _holds((body,), "break") or (reaches_test and not is_endless)
    if node.op == "call":
        return bool(node.value.name != "raiseError")
    return node.op not in ("return", "break", "continue", "error")


def _branches(node: Node) -> tuple[Node, ...]:
    return (*node.args[1::2], node.args[-1])


def _holds(statements: tuple[Node, ...], jump: str) -> bool:
    """Whether the statements hold a `break` or `continue` that leaves them."""
    passes = ("block", "if", "try") if jump == "break" else ("block", "if", "try", "switch")
    return any(node.op == jump or (node.op in passes and _holds(node.args, jump)) for node in statements)
