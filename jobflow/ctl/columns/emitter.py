"""Walks the typed tree once for all rows. Every branch is followed, with a mask of the rows that take it."""

from collections.abc import Callable, Hashable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import polars as pl

from jobflow.ctl.columns import decimals
from jobflow.ctl.columns.functions import form_of
from jobflow.ctl.columns.per_value import per_value
from jobflow.ctl.columns.plan import Plan
from jobflow.ctl.columns.series import dtype_of
from jobflow.ctl.columns.site import Site
from jobflow.ctl.columns.values import FALSE, TRUE, Value, constant, is_native
from jobflow.ctl.conversion import unsized, widener
from jobflow.ctl.environment import Environment
from jobflow.ctl.python.emitter import build_operation
from jobflow.ctl.sources import Sources
from jobflow.ctl.tree import VOID, Node, Routine, Tree
from jobflow.ctl.types import BOOLEAN, DECIMAL, VARIANT, Type

# The key, among the variables, of the value that a branch or a function gives.
RESULT = "result"
_NOTHING = constant(None, VOID)


class Path(NamedTuple):
    """The rows that have come one way, and what their variables and output fields hold."""

    live: Value
    variables: dict[Hashable, Value]


class Emitter:
    """`read` gives the value of an input field, a global variable, a dictionary entry or a parameter."""

    def __init__(
        self, tree: Tree, sources: Sources, environment: Environment, read: Callable[[Node], Value]
    ) -> None:
        self.plan = Plan()
        self.path = Path(TRUE, {})
        self._tree = tree
        self._sources = sources
        self._environment = environment
        self._read = read
        self._returns: list[Path] = []
        self._breaks: list[Path] = []

    def emit(self, node: Node) -> Value:
        method = getattr(self, f"emit_{node.op}", None)
        return method(node) if method else self.operate(node, [self.emit(each) for each in node.args])

    # Operations

    def operate(self, node: Node, operands: list[Value]) -> Value:
        if all(each.is_constant for each in operands):
            return self._fold(node, operands)
        live = self.path.live

        def in_python(*, boxed: bool) -> Value:
            return per_value(self.plan, live, self._scalar(node), operands, node.type, boxed=boxed)

        def rescaled(value: Value) -> Value:
            value.spelt_out = cache(partial(in_python, boxed=True))
            return value

        form = form_of(node, operands)
        result = form and form(Site(self.plan, live, node, self._environment, rescaled), *operands)
        return result or in_python(boxed=not is_native(node.type))

    def _scalar(self, node: Node) -> Callable[..., Any]:
        if node.op == "call":
            scalar: Callable[..., Any] = node.value.scalar
            return partial(scalar, self._environment) if node.value.takes_environment else scalar
        return build_operation(node, self._sources, self._environment)

    def _fold(self, node: Node, operands: list[Value]) -> Value:
        return self._attempt(
            node, lambda: constant(self._scalar(node)(*(each.constant for each in operands)), node.type)
        )

    def _attempt(self, node: Node, compute: Callable[[], Value]) -> Value:
        """A constant that cannot be had fails only the rows that reach it."""
        try:
            return compute()
        except Exception:
            self.plan.doubt(self.path.live, TRUE.expr)
            return constant(None, node.type)

    def emit_literal(self, node: Node) -> Value:
        return constant(node.value, node.type)

    def emit_parameter(self, node: Node) -> Value:
        return self._attempt(node, partial(self._read, node))

    def emit_variable(self, node: Node) -> Value:
        if node.value.is_global:
            return self._read(node)
        return self.path.variables.get(node.value.number) or constant(None, node.type)

    def emit_field(self, node: Node) -> Value:
        return self.path.variables[_key(node)] if node.args[0].op == "output" else self._read(node)

    def emit_assign(self, node: Node) -> Value:
        value = self.emit(node.args[1])
        self.path.variables[_key(node.args[0])] = value
        return value

    def emit_copy(self, node: Node) -> Value:
        """Nothing that runs on columns can change a container."""
        return self.emit(node.args[0])

    def emit_widen(self, node: Node) -> Value:
        value = self.emit(node.args[0])
        is_unchanged = node.type == VARIANT and widener(node.args[0].type, VARIANT) is None
        return value if is_unchanged else self.operate(node, [value])

    def emit_call(self, node: Node) -> Value:
        if node.value.name == "round" and node.args[-1].op == "literal" and len(node.args) == 2:
            # One more digit decides a rounding whose ties go away from zero.
            places = self.emit(node.args[1])
            return self.operate(
                node, [self._needed_to(max(places.constant or 0, 0) + 1, node.args[0]), places]
            )
        if node.value.name != "raiseError":
            return self.operate(node, [self.emit(each) for each in node.args])
        self.plan.doubt(self.path.live, TRUE.expr)
        return _NOTHING

    def emit_fit(self, node: Node) -> Value:
        scale = node.type.scale
        value = self.emit(node.args[0]) if scale is None else self._needed_to(scale, node.args[0])
        return self.operate(node, [value])

    def _needed_to(self, scale: int, node: Node) -> Value:
        """A value whose digits beyond `scale` do not matter, which lets Polars divide decimals."""
        if (node.op, node.type) != ("arithmetic", DECIMAL) or node.value != "/":
            return self.emit(node)
        left, right = map(self.emit, node.args)
        site = Site(self.plan, self.path.live, node, self._environment, lambda value: value)
        quotient = decimals.cut_quotient(site, left, right, scale) if left.name or right.name else None
        return quotient or self.operate(node, [left, right])

    def emit_isnull(self, node: Node) -> Value:
        return self._is_null(self.emit(node.args[0]))

    def _is_null(self, value: Value) -> Value:
        if value.is_constant or not value.nullable:
            return TRUE if value.is_null else FALSE
        if value.is_boxed:
            return per_value(self.plan, TRUE, lambda each: each is None, [value], BOOLEAN, boxed=False)
        return self.plan.mask(value.expr.is_null())

    # Masks

    def _test(self, node: Node) -> Value:
        """A condition, which fails if it is null."""
        value = self.emit(node)
        if value.nullable:
            self.plan.doubt(self.path.live, value.expr.is_null())
        return (TRUE if value.constant else FALSE) if value.is_constant else value

    def _not(self, mask: Value) -> Value:
        if mask.is_constant:
            return FALSE if mask.constant else TRUE
        return self.plan.mask(~mask.expr)

    def _both(self, first: Value, second: Value) -> Value:
        if first.is_constant or second is FALSE:
            return second if first is TRUE else FALSE
        return first if second is TRUE else self.plan.mask(first.expr & second.expr)

    def _either(self, masks: Sequence[Value]) -> Value:
        masks = [each for each in masks if each is not FALSE]
        if len(masks) < 2 or TRUE in masks:
            return TRUE if TRUE in masks else next(iter(masks), FALSE)
        return self.plan.mask(pl.any_horizontal(each.expr for each in masks))

    def emit_not(self, node: Node) -> Value:
        return self._not(self._test(node.args[0]))

    # Branches

    def _split(self, mask: Value) -> Path:
        """Go on with the rows for which the mask is true, and give the path of the others."""
        live, variables = self.path
        self.path = Path(self._both(live, mask), variables.copy())
        return Path(self._both(live, self._not(mask)), variables)

    def join(self, paths: Sequence[Path], live: Value | None = None) -> Path:
        """`live` is the union of the paths, if that is known."""
        paths = [path for path in paths if path.live is not FALSE]
        variables: dict[Hashable, Value] = {}
        for path in reversed(paths):
            for key, value in path.variables.items():
                other = variables.get(key)
                variables[key] = self._pick(path.live, value, other) if other else value
        return Path(live or self._either([path.live for path in paths]), variables)

    def _pick(self, mask: Value, chosen: Value, other: Value) -> Value:
        if mask is TRUE or chosen.equals(other):
            return chosen
        present = [each for each in (chosen, other) if not each.is_null] or [chosen]
        first, last = present[0], present[-1]
        common = unsized(first.type) if unsized(first.type) == unsized(last.type) else VARIANT
        in_python = partial(per_value, self.plan, TRUE, _choose, [mask, chosen, other], common, boxed=True)
        type: Type | None = decimals.shared_type(first, last) if common.kind == "decimal" else common
        if type is None or type == VARIANT or not (first.is_native and last.is_native):
            return in_python()
        values = [
            pl.lit(None, dtype_of(type)) if each.is_null else decimals.as_type(each, type)
            for each in (chosen, other)
        ]
        picked = pl.when(mask.expr).then(values[0]).otherwise(values[1])
        result = self.plan.column(picked, type, nullable=chosen.nullable or other.nullable)
        if first.scale != last.scale or first.spelt_out or last.spelt_out:
            result.spelt_out = cache(in_python)
        return result

    def _branch(self, branches: Sequence[tuple[Callable[[], Value], Callable[[], Value]]]) -> Value:
        """Each row takes the first branch whose condition holds. The last condition always does."""
        live, jumps = self.path.live, len(self._returns) + len(self._breaks)
        ends = []
        for condition, body in branches:
            if self.path.live is FALSE:
                break
            rest = self._split(condition())
            if self.path.live is not FALSE:
                result = body()
                self.path.variables[RESULT] = result
                ends.append(self.path)
            self.path = rest
        self.path = self.join(ends, live if jumps == len(self._returns) + len(self._breaks) else None)
        return self.path.variables.pop(RESULT, _NOTHING)

    def emit_choose(self, node: Node) -> Value:
        pairs = zip(node.args[:-1:2], node.args[1::2], strict=True)
        branches = [(partial(self._test, test), partial(self.emit, body)) for test, body in pairs]
        otherwise = partial(self.emit, node.args[-1]) if len(node.args) % 2 else lambda: _NOTHING
        return self._branch([*branches, (lambda: TRUE, otherwise)])

    emit_if = emit_choose

    def emit_nvl(self, node: Node) -> Value:
        value = self.emit(node.args[0])
        fallback = partial(self.emit, node.args[1])
        return self._branch([(lambda: self._is_null(value), fallback), (lambda: TRUE, lambda: value)])

    def emit_and(self, node: Node) -> Value:
        return self._short_circuit(node, lambda test: self._not(self._test(test)), FALSE)

    def emit_or(self, node: Node) -> Value:
        return self._short_circuit(node, self._test, TRUE)

    def _short_circuit(self, node: Node, decides: Callable[[Node], Value], result: Value) -> Value:
        branches = [(partial(decides, test), lambda: result) for test in node.args[:-1]]
        return self._branch([*branches, (lambda: TRUE, partial(self.emit, node.args[-1]))])

    # Statements

    def emit_then(self, node: Node) -> Value:
        return [self.emit(step) for step in node.args][-1]

    def emit_block(self, node: Node) -> Value:
        for statement in node.args:
            if self.path.live is not FALSE:
                self.emit(statement)
        return _NOTHING

    def emit_switch(self, node: Node) -> Value:
        subject = self.emit(node.args[0])
        matches = [label and self._matches(node.args[0], subject, label) for label in node.value]
        unmatched = self._not(self._either([each for each in matches if each]))
        start, returns, outer = self.path, len(self._returns), self._breaks

        def entering(mask: Value) -> Path:
            return Path(self._both(start.live, mask), start.variables)

        self._breaks, self.path = [], Path(FALSE, {})
        for mask, section in zip(matches, node.args[1:], strict=True):
            self.path = self.join([self.path, entering(mask or unmatched)])
            self.emit(section)
        ends = [*self._breaks, self.path, entering(FALSE if None in matches else unmatched)]
        self._breaks = outer
        self.path = self.join(ends, start.live if returns == len(self._returns) else None)
        return _NOTHING

    def _matches(self, source: Node, subject: Value, label: Node) -> Value:
        test = Node("compare", BOOLEAN, "==", (source, label), label.start, label.end)
        mask = self.operate(test, [subject, self.emit(label)])
        return (TRUE if mask.constant else FALSE) if mask.is_constant else mask

    def emit_break(self, node: Node) -> Value:
        return self._jump(self._breaks)

    def emit_return(self, node: Node) -> Value:
        result = self.emit(node.args[0]) if node.args else _NOTHING
        self.path.variables[RESULT] = result
        return self._jump(self._returns)

    def _jump(self, destination: list[Path]) -> Value:
        destination.append(self.path)
        self.path = Path(FALSE, {})
        return _NOTHING

    def exits(self, routine: Routine) -> list[Path]:
        """Run a function's body, and give each path by which rows leave it."""
        outer, self._returns = self._returns, []
        self.emit(self._tree.bodies[routine])
        ends, self._returns = [*self._returns, self.path], outer
        return ends

    def emit_invoke(self, node: Node) -> Value:
        arguments = [self.emit(each) for each in node.args]
        live = self.path.live
        self.path.variables.update(
            zip((each.number for each in node.value.parameters), arguments, strict=True)
        )
        self.path = self.join(self.exits(node.value), live)
        return self.path.variables.pop(RESULT, _NOTHING)


def _key(place: Node) -> Hashable:
    number: int = place.value.number if place.op == "variable" else place.args[0].value
    return number if place.op == "variable" else (number, place.value.name)


def _choose(is_chosen: bool | None, chosen: Any, other: Any) -> Any:
    return chosen if is_chosen else other
