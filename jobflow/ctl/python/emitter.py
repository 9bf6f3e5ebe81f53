"""Emits Python for statements and whole programs."""

import ast
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from jobflow.ctl.environment import Environment
from jobflow.ctl.python.expressions import ExpressionEmitter, Frame, variable_name
from jobflow.ctl.python.failures import FILE_NAME, Failures
from jobflow.ctl.python.templates import place
from jobflow.ctl.sources import Sources
from jobflow.ctl.tree import Node, Routine, Tree, Variable, never_null_locals

# Runs the top-level statements, given blank inputs and outputs. It returns the entry points, and a
# function that gives the value of each global by its number.
Start = Callable[[Environment, Any, Any], tuple[dict[str, Callable[..., Any]], Callable[[], dict[int, Any]]]]
Code = list[ast.stmt]

_FUNCTION = """
def NAME(inputs, outputs):
    OUTER
    try:
        BODY
    except EXCEPTION as error:
        raise EXPLAIN(error)
"""
_START = """
def start(environment, inputs, outputs):
    cursors = {}
    calls = 0
    BODY
    setup(inputs, outputs)
    return {K: V}, lambda: {NUMBERS: GLOBALS}
"""
_LOOP = """
TURNS = 0
while C:
    TURNS += 1
    if TURNS == 255:
        TURNS = 0
        environment.pulse()
    BODY
"""
# For a function that calls another, since recursion can go on for ever without a loop.
_COUNT_CALL = """
nonlocal calls
calls += 1
if calls >= 255:
    calls = 0
    environment.pulse()
"""
_SWITCH = """
SECTION = TABLE.get(SUBJECT, DEFAULT)
CONTINUES = False
for T in (None,):
    BODY
"""


def build(tree: Tree, sources: Sources) -> Start:
    emitter = Emitter(sources)
    module = ast.Module(emitter.program(tree), [])
    exec(compile(module, FILE_NAME, "exec"), emitter.namespace)
    start: Start = emitter.namespace["start"]
    return start


def build_operation(node: Node, sources: Sources, environment: Environment) -> Callable[..., Any]:
    """One node as a function of the values of its operands."""
    parameters = tuple(Variable("", each.type, number) for number, each in enumerate(node.args))
    pairs = zip(node.args, parameters, strict=True)
    operands = tuple(each._replace(op="variable", value=variable, args=()) for each, variable in pairs)
    routine = Routine("", node.type, parameters, 0)
    body = node._replace(op="return", args=(node._replace(args=operands),))
    tree = Tree(node._replace(op="block", args=()), {routine: body}, {"": routine})
    entries, _ = build(tree, sources)(environment, (), ())
    return partial(entries[""], (), ())


class Emitter(ExpressionEmitter):
    def __init__(self, sources: Sources) -> None:
        super().__init__()
        self.failures = Failures(self.sites, sources)
        self.globals: set[Variable] = set()
        # Writes what `continue` means in the innermost loop or switch.
        self.continuation: Callable[[], Code] = list

    def program(self, tree: Tree) -> Code:
        site = tree.setup
        functions = self.function("setup", (), site)
        for routine, body in tree.bodies.items():
            functions += self.function(f"f{routine.number}", routine.parameters, body)
        cells = [each for name in self.globals for each in self.code("V = None", site, V=variable_name(name))]
        names = [self.constant(name) for name in tree.entries]
        entries = [self.py("F", site, F=f"f{routine.number}") for routine in tree.entries.values()]
        numbers = [self.constant(each.number) for each in self.globals]
        values = [self.py("V", site, V=variable_name(each)) for each in self.globals]
        code = [*self.preamble, *cells, *functions]
        return self.code(_START, site, BODY=code, K=names, V=entries, NUMBERS=numbers, GLOBALS=values)

    def function(self, name: str, parameters: Sequence[Variable], body: Node) -> Code:
        frame = self.frame = Frame()
        self.never_null = never_null_locals(body)
        statements = self.run(body)
        top = list(frame.helpers)
        for local, slot in frame.slots.items():
            top += self.code(f"V = {slot.op}s[K]", slot, V=local, K=self.constant(slot.value))
        written = [variable for variable in frame.written if variable.is_global]
        self.globals.update(written)
        code = self.code(
            _FUNCTION,
            body,
            NAME=name,
            OUTER=self.outer(written, body) + (self.code(_COUNT_CALL, body) if frame.invokes else []),
            BODY=top + statements,
            EXCEPTION=self.constant(Exception),
            EXPLAIN=self.constant(self.failures.explain),
        )
        assert isinstance(code[0], ast.FunctionDef)
        code[0].args.args += [place(ast.arg(variable_name(each)), 1) for each in parameters]
        return code

    def outer(self, variables: Sequence[Variable], site: Node) -> Code:
        return [line for each in variables for line in self.code("nonlocal V", site, V=variable_name(each))]

    def emit_first_of(self, node: Node) -> ast.expr:
        """Python has no `try` in an expression, so this becomes a function within the function."""
        before, self.frame.written = self.frame.written, set()
        template = "try:\n return A\nexcept EXCEPTION:\n pass"
        body: Code = []
        for option in node.args[:-1]:
            body += self.code(template, node, A=option, EXCEPTION=self.constant(Exception))
        body += self.code("return A", node, A=node.args[-1])
        named = [variable for variable in self.frame.written if variable.name]
        self.frame.written |= before
        name = self.fresh()
        self.frame.helpers += self.code("def T():\n BODY", node, T=name, BODY=self.outer(named, node) + body)
        return self.py("T()", node, T=name)

    def run(self, node: Node) -> Code:
        """The node as a statement."""
        method = getattr(self, f"run_{node.op}", None)
        return method(node) if method else self.code("A", node, A=node)

    def run_block(self, node: Node) -> Code:
        return [line for statement in node.args for line in self.run(statement)]

    run_then = run_block

    def run_assign(self, node: Node) -> Code:
        target, value = node.args
        if target.op == "variable":
            self.frame.written.add(target.value)
            return self.code("V = A", node, V=variable_name(target.value), A=value)
        if target.op == "field":
            return self.code(
                "R[K] = A", target, R=target.args[0], K=self.constant(target.value.name), A=value
            )
        return self.code("A", node, A=node)

    def run_if(self, node: Node) -> Code:
        tests = [self.test(condition) for condition in node.args[:-1:2]]
        bodies = [self.run(body) for body in node.args[1::2]]
        otherwise = self.run(node.args[-1]) if len(node.args) % 2 else []
        if len(tests) == 1:
            return self.code("if C:\n A\nelse:\n B", node, C=tests[0], A=bodies[0], B=otherwise)
        # `elif` nests in Python's syntax tree, and `match` does not.
        matches: list[Any] = [
            self.code("match 0:\n case _ if C:\n  A", node, C=test, A=body)[0]
            for test, body in zip([*tests, self.constant(True)], [*bodies, otherwise], strict=True)
        ]
        matches[0].cases = [match.cases[0] for match in matches]
        return matches[:1]

    def within(self, body: Node, continuation: Callable[[], Code]) -> Code:
        outer, self.continuation = self.continuation, continuation
        code = self.run(body)
        self.continuation = outer
        return code

    def run_switch(self, node: Node) -> Code:
        """A loop of one turn, so that `break` leaves it. `continue` must leave it first."""
        subject, *sections = node.args
        chosen, continues = self.fresh(), self.fresh()
        is_continued = False

        def leave() -> Code:
            nonlocal is_continued
            is_continued = True
            return self.code("T = True\nbreak", node, T=continues)

        body: Code = []
        for index, section in enumerate(sections):
            if section.args:
                code = self.within(section, leave)
                body += self.code("if T <= K:\n A", node, T=chosen, K=self.constant(index), A=code)
        default = node.value.index(None) if None in node.value else len(sections)
        holes = {"SECTION": chosen, "CONTINUES": continues, "DEFAULT": self.constant(default)}
        code = self.code(_SWITCH, node, TABLE=self.case_table(node), SUBJECT=subject, BODY=body, **holes)
        return code + (
            self.code("if T:\n A", node, T=continues, A=self.continuation()) if is_continued else []
        )

    def case_table(self, node: Node) -> ast.expr:
        cases = [(label, index) for index, label in enumerate(node.value) if label]
        if all(label.op == "literal" for label, _ in cases):
            return self.constant({label.value: index for label, index in cases})
        labels, indexes = (
            [self.emit(label) for label, _ in cases],
            [self.constant(index) for _, index in cases],
        )
        return self.once(self.py("{K: V}", node, K=labels, V=indexes), node)

    def run_loop(self, node: Node) -> Code:
        condition, step, body = node.args

        def next_turn() -> Code:
            if node.value:
                return self.run(step) + self.code("continue", node)
            return self.code("if C:\n continue\nbreak", node, C=self.test(condition))

        test = self.test(condition) if node.value else self.constant(True)
        ending = self.run(step) if node.value else next_turn()
        return self.code(_LOOP, node, TURNS=self.fresh(), C=test, BODY=self.within(body, next_turn) + ending)

    def run_foreach(self, node: Node) -> Code:
        body = self.within(node.args[1], lambda: self.code("continue", node))
        return self.code("for V in A:\n B", node, V=variable_name(node.value), A=node.args[0], B=body)

    def run_break(self, node: Node) -> Code:
        return self.code("break", node)

    def run_continue(self, node: Node) -> Code:
        return self.continuation()

    def run_return(self, node: Node) -> Code:
        return self.code("return A", node, A=node.args[0] if node.args else self.constant(None))

    def run_try(self, node: Node) -> Code:
        return self.code(
            "try:\n A\nexcept EXCEPTION as T:\n V = CATCH(T)\n B",
            node,
            A=self.run(node.args[0]),
            B=self.run(node.args[1]),
            V=variable_name(node.value),
            EXCEPTION=self.constant(Exception),
            CATCH=self.constant(self.failures.catch),
        )
