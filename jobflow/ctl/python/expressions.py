"""Emits Python for expressions.

Generated code does not test for null operands or zero divisors. It lets Python raise, and each
typed node has a line number of its own, from which `failures` words the error.
"""

import ast
from collections.abc import Sequence
from itertools import count
from typing import Any

from jobflow.ctl.conversion import deep_copy, fitter, for_field, is_mutable, widener
from jobflow.ctl.environment import CtlError
from jobflow.ctl.numbers import DECIMAL_CONTEXT, INTEGER_RANGE, LONG_RANGE
from jobflow.ctl.python import operations
from jobflow.ctl.python.templates import fill, place
from jobflow.ctl.text.display import display
from jobflow.ctl.tree import Node, Variable, may_be_null
from jobflow.ctl.types import DECIMAL, INTEGER, LONG, NUMBER, STRING, VARIANT

# A longer chain is written flat, because Python's compiler recurses.
_LONGEST_NESTED_CHAIN = 4

_SMALL = 2**30 - 1
_RANGES = {INTEGER: INTEGER_RANGE, LONG: LONG_RANGE}
_DECIMAL_OPERATORS = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "%": "remainder"}
_WHOLE_DIVISION = {"/": operations.divide_whole, "%": operations.remainder_whole}
_NUMBER_DIVISION = {"/": operations.divide_numbers, "%": operations.remainder_numbers}


def variable_name(variable: Variable) -> str:
    return f"v{variable.number}"


class Frame:
    """What the Python function being written needs at its top."""

    def __init__(self) -> None:
        self.slots: dict[str, Node] = {}
        self.written: set[Variable] = set()
        self.helpers: list[ast.stmt] = []
        self.invokes = False


class ExpressionEmitter:
    def __init__(self) -> None:
        self.namespace: dict[str, Any] = {"__builtins__": {}}
        # The typed node of each line, from line 1.
        self.sites: list[Node] = []
        # Statements that run once, when an instance starts.
        self.preamble: list[ast.stmt] = []
        self.frame = Frame()
        self.numbers = count()
        self.never_null: set[Variable] = set()

    def fresh(self) -> str:
        return f"t{next(self.numbers)}"

    def line(self, site: Node) -> int:
        self.sites.append(site)
        return len(self.sites)

    def code(self, template: str, site: Node, **holes: Any) -> list[ast.stmt]:
        """A hole may be given a typed node. T is a new temporary variable, unless it is given."""
        holes = {name: self.emit(hole) if isinstance(hole, Node) else hole for name, hole in holes.items()}
        return fill(template, self.line(site), {"T": self.fresh(), **holes})

    def py(self, template: str, site: Node, **holes: Any) -> ast.expr:
        statement = self.code(template, site, **holes)[0]
        assert isinstance(statement, ast.Expr)
        return statement.value

    def constant(self, value: Any) -> ast.expr:
        if value is None or type(value) in (bool, int, float, str):
            node: ast.expr = ast.Constant(value)
        else:
            node = ast.Name(f"k{id(value)}", ast.Load())
            self.namespace[f"k{id(value)}"] = value
        return place(node, 1)  # type: ignore[no-any-return]

    def apply(self, function: Any, site: Node, *arguments: Node | ast.expr) -> ast.expr:
        emitted = [self.emit(each) if isinstance(each, Node) else each for each in arguments]
        return self.py("F(A)", site, F=self.constant(function), A=emitted)

    def once(self, value: ast.expr, site: Node) -> ast.expr:
        name = self.fresh()
        self.preamble += self.code("T = A", site, T=name, A=value)
        return self.py("T", site, T=name)

    def emit(self, node: Node) -> ast.expr:
        result: ast.expr = getattr(self, f"emit_{node.op}")(node)
        return result

    def emit_all(self, nodes: Sequence[Node]) -> list[ast.expr]:
        return [self.emit(node) for node in nodes]

    def test(self, node: Node) -> ast.expr:
        """A condition, which fails if it is null."""
        if not may_be_null(node):
            return self.emit(node)
        return self.py("A > False", node._replace(op="condition", args=(node,)), A=node)

    def emit_error(self, node: Node) -> ast.expr:
        raise CtlError("This program cannot run, because a record that it uses is not known.")

    def emit_literal(self, node: Node) -> ast.expr:
        return self.constant(node.value)

    def emit_date(self, node: Node) -> ast.expr:
        zone = self.py("environment.zone", node)
        return self.once(self.apply(operations.local_date, node, self.constant(node.value), zone), node)

    def emit_parameter(self, node: Node) -> ast.expr:
        return self.py("environment.parameters[K]", node, K=self.constant(node.value))

    def emit_variable(self, node: Node) -> ast.expr:
        return self.py("V", node, V=variable_name(node.value))

    def emit_input(self, node: Node) -> ast.expr:
        self.frame.slots[f"{node.op}{node.value}"] = node
        return self.py("V", node, V=f"{node.op}{node.value}")

    emit_output = emit_input

    def emit_context(self, node: Node) -> ast.expr:
        return self.py("environment.dictionary" if node.value == "dictionary" else node.value, node)

    def emit_field(self, node: Node) -> ast.expr:
        owner, field = node.args[0], node.value
        name = self.constant(field.name)
        if owner.op == "input":
            return self.py("A[K]", node, A=owner, K=name)
        if field.default is None:
            return self.py("A.get(K)", node, A=owner, K=name)
        if is_mutable(field.type):
            return self.apply(operations.own_container, node, owner, self.constant(field))
        return self.py("A.get(K, D)", node, A=owner, K=name, D=self.constant(field.default))

    def emit_filled(self, node: Node) -> ast.expr:
        return self.apply(operations.filled_container, node, node.args[0], self.constant(node.value))

    def emit_index(self, node: Node) -> ast.expr:
        container, key = node.args
        if container.type.kind == "map":
            return self.py("A.get(K)", node, A=container, K=key)
        read = operations.variant_item if container.type == VARIANT else operations.list_item
        return self.apply(read, node, container, key)

    def unless_null(self, function: Any, node: Node) -> ast.expr:
        operand = node.args[0]
        if function is None:
            return self.emit(operand)
        if not may_be_null(operand):
            return self.apply(function, node, operand)
        return self.py("None if (T := A) is None else F(T)", node, A=operand, F=self.constant(function))

    def emit_widen(self, node: Node) -> ast.expr:
        return self.unless_null(widener(node.args[0].type, node.type), node)

    def emit_copy(self, node: Node) -> ast.expr:
        element = node.type.element
        if element is None or is_mutable(element):
            return self.apply(deep_copy, node, node.args[0])
        return self.unless_null(list if node.type.kind == "list" else dict, node)

    def emit_fit(self, node: Node) -> ast.expr:
        value, field = node.args[0], node.value
        fit = fitter(value.type, field.type, field.name)
        if not field.nullable:
            return self.apply(for_field(field, fit), node, value)
        if field.type == NUMBER:
            return self.py("T if (T := A) == T else None", node, A=value)
        return self.unless_null(fit, node)

    def in_range(self, value: ast.expr, node: Node) -> ast.expr:
        low, high = _RANGES[node.type]
        # Python compares small numbers much faster than it compares one with a bound.
        template = f"T if (T := A) < {_SMALL} and T > -{_SMALL} or {low} <= T <= {high} else F()"
        return self.py(template, node, A=value, F=self.constant(operations.overflow))

    def emit_negate(self, node: Node) -> ast.expr:
        if node.type == DECIMAL:
            return self.apply(DECIMAL_CONTEXT.minus, node, node.args[0])
        value = self.py("-A", node, A=node.args[0])
        return value if node.type == NUMBER else self.in_range(value, node)

    def emit_arithmetic(self, node: Node) -> ast.expr:
        chain = [node]
        while chain[-1].args[0].op == "arithmetic":
            chain.append(chain[-1].args[0])
        value = self.operand(chain[-1].args[0])
        if len(chain) <= _LONGEST_NESTED_CHAIN:
            for step in reversed(chain):
                value = self.arithmetic(step, value)
            return value
        total, steps = self.fresh(), []
        for step in reversed(chain):
            steps.append(self.py("(T := A)", step, T=total, A=self.arithmetic(step, value)))
            value = self.py("T", step, T=total)
        return self.py("(A,)[-1]", node, A=steps)

    def operand(self, node: Node) -> ast.expr:
        """Python's own arithmetic widens a whole number just as CTL does."""
        return self.emit(node.args[0] if node.op == "widen" and node.args[0].type in _RANGES else node)

    def arithmetic(self, node: Node, left: ast.expr) -> ast.expr:
        operator, divisor = node.value, node.args[1]
        right = self.operand(divisor)
        if node.type == DECIMAL:
            value = self.apply(getattr(DECIMAL_CONTEXT, _DECIMAL_OPERATORS[operator]), node, left, right)
            # Python's decimals have a negative zero, and CTL's do not.
            return value if operator in "+-" else self.py("(T := A) or T.copy_abs()", node, A=value)
        is_positive = divisor.op == "literal" and (divisor.value or 0) > 0
        if node.type == NUMBER:
            if operator == "%" or (operator == "/" and not is_positive):
                return self.apply(_NUMBER_DIVISION[operator], node, left, right)
            return self.py(f"A {operator} B", node, A=left, B=right)
        if operator in "+-*":
            return self.in_range(self.py(f"A {operator} B", node, A=left, B=right), node)
        if is_positive:
            sign = "//" if operator == "/" else "%"
            if isinstance(left, ast.Name):
                return self.py(f"A {sign} B if A >= 0 else -(-A {sign} B)", node, A=left, B=right)
            return self.py(f"T {sign} B if (T := A) >= 0 else -(-T {sign} B)", node, A=left, B=right)
        return self.in_range(self.apply(_WHOLE_DIVISION[operator], node, left, right), node)

    def emit_compare(self, node: Node) -> ast.expr:
        return self.py(f"A {node.value} B", node, A=node.args[0], B=node.args[1])

    def emit_concat(self, node: Node) -> ast.expr:
        line = self.line(node)
        parts = [place(ast.FormattedValue(self.text(part), -1, None), line) for part in node.args]
        return self.py("A", node, A=place(ast.JoinedStr(parts), line))

    def text(self, node: Node) -> ast.expr:
        if node.type not in (STRING, INTEGER, LONG):
            return self.apply(display, node, node, self.py("environment.zone", node))
        return self.py("'null' if (T := A) is None else T" if may_be_null(node) else "A", node, A=node)

    def emit_not(self, node: Node) -> ast.expr:
        return self.py("not A", node, A=self.test(node.args[0]))

    def emit_and(self, node: Node) -> ast.expr:
        operands = [*map(self.test, node.args[:-1]), self.emit(node.args[-1])]
        return self.py(f"A {node.op} B", node, A=operands[:-1], B=operands[-1])

    emit_or = emit_and

    def emit_isnull(self, node: Node) -> ast.expr:
        # The temporary keeps Python from warning about "is" with a literal.
        return self.py("(T := A) is None", node, A=node.args[0])

    def emit_nvl(self, node: Node) -> ast.expr:
        value, fallback = node.args
        if value.op != "variable":
            return self.py("B if (T := A) is None else T", node, A=value, B=fallback)
        return self.py(
            "A" if value.value in self.never_null else "B if A is None else A", node, A=value, B=fallback
        )

    def emit_in(self, node: Node) -> ast.expr:
        item, container = node.args
        is_constant = container.op == "list" and all(each.op == "literal" for each in container.args)
        if is_constant and not is_mutable(item.type):
            values = frozenset(each.value for each in container.args) - {None}
            return self.py("A in B", node, A=item, B=self.constant(values))
        return self.apply(operations.is_in, node, item, container)

    def emit_choose(self, node: Node) -> ast.expr:
        branches = list(zip(node.args[:-1:2], node.args[1::2], strict=True))
        result = self.emit(node.args[-1])
        if len(branches) > _LONGEST_NESTED_CHAIN:
            options = [self.py("C and (A,)", node, C=self.test(test), A=value) for test, value in branches]
            return self.py("(A or (B,))[0]", node, A=options, B=result)
        for test, value in reversed(branches):
            result = self.py("A if C else B", node, C=self.test(test), A=value, B=result)
        return result

    def emit_list(self, node: Node) -> ast.expr:
        return self.py("[A]", node, A=self.emit_all(node.args))

    def emit_map(self, node: Node) -> ast.expr:
        return self.py("{K: V}", node, K=self.emit_all(node.args[::2]), V=self.emit_all(node.args[1::2]))

    def emit_call(self, node: Node) -> ast.expr:
        environment = [self.py("environment", node)] if node.value.takes_environment else []
        return self.apply(node.value.scalar, node, *environment, *node.args)

    def emit_intrinsic(self, node: Node) -> ast.expr:
        return self.apply(node.value, node, *node.args)

    def emit_invoke(self, node: Node) -> ast.expr:
        self.frame.invokes = True
        return self.py("F(inputs, outputs, A)", node, F=f"f{node.value.number}", A=self.emit_all(node.args))

    def emit_then(self, node: Node) -> ast.expr:
        return self.py("(A,)[-1]", node, A=self.emit_all(node.args))

    def emit_assign(self, node: Node) -> ast.expr:
        target, value = node.args
        if target.op == "variable":
            self.frame.written.add(target.value)
            return self.py("(V := A)", node, V=variable_name(target.value), A=value)
        owner = target.args[0]
        key = self.constant(target.value.name) if target.op == "field" else target.args[1]
        setters = {"list": operations.set_list_item, "variant": operations.set_variant_item}
        return self.apply(setters.get(owner.type.kind, operations.set_item), target, owner, key, value)
