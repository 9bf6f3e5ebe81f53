"""Compiles and runs small programs for the tests."""

from jobflow.ctl import Environment, Scope, Slot, compile_expression, compile_program
from jobflow.ctl.types import VARIANT, Record

ORDER = Record(
    Record.of(id="integer", name="string", price="decimal(10,2)", tags="list[string]", extra="variant"),
    "Order",
)
BLANK = dict(ORDER.defaults)


def scope_with(output=None, **more):
    slot = Slot(Record(), open=True) if output is None else Slot(output)
    return Scope({0: Slot(ORDER)}, {0: slot}, records={"Order": ORDER}, **more)


def run(source, scope=None, environment=None, **values):
    """The output row for one input row."""
    program = compile_program(source, scope or scope_with())
    assert program.problems == []
    output = dict(program.outputs[0].defaults)
    program.start(environment or Environment()).function("transform")([BLANK | values], [output])
    return output


def result_of(statements, expression="r", **values):
    return run(f"{statements}\n$out.0.r = {expression};", **values)["r"]


def evaluate(source, scope=None, environment=None, **values):
    program = compile_expression(source, scope or scope_with(), VARIANT)
    assert program.problems == []
    return program.start(environment or Environment()).function("evaluate")([BLANK | values], [])


def problems(source, scope=None):
    """Each problem's code, with the text that it points at."""
    found = compile_program(source, scope or scope_with(ORDER)).problems
    return [(problem.code, source[problem.start : problem.end]) for problem in found]
