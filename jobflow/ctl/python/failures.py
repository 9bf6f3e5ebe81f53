"""Turns an exception in generated code into an error that points at the source."""

from collections.abc import Mapping
from decimal import InvalidOperation
from typing import Any

from jobflow.ctl.environment import CtlError
from jobflow.ctl.python.expressions import variable_name
from jobflow.ctl.sources import Problem, Sources
from jobflow.ctl.tree import Node, may_be_null
from jobflow.ctl.types import Row
from jobflow.errors import JobflowError

FILE_NAME = "<ctl>"

_NULL_HINT = "Test it with isnull(), or give it a fallback with nvl()."
_OVERFLOW_HINTS = {
    "integer": "Make an operand a long, as in 1L * x.",
    "long": "Make an operand a decimal, as in 1D * x.",
}


class Failures:
    def __init__(self, sites: list[Node], sources: Sources) -> None:
        self.sites = sites
        self.sources = sources

    def explain(self, error: Exception) -> CtlError:
        if isinstance(error, CtlError) and error.offset is not None:
            return error
        site, variables = self.sites[0], {}
        trace = error.__traceback__
        while trace:
            if trace.tb_frame.f_code.co_filename == FILE_NAME:
                site, variables = self.sites[trace.tb_lineno - 1], trace.tb_frame.f_locals
            # Past the first frame, a RecursionError may have come from this very method.
            trace = None if isinstance(error, RecursionError) else trace.tb_next
        message, hint = self._describe(error, site, variables)
        problem = self.sources.in_program(Problem("", message, hint, site.start, site.end))
        result = (type(error) if isinstance(error, CtlError) else CtlError)(problem.message, problem.hint)
        result.offset = problem.start
        return result

    def catch(self, error: Exception) -> Row:
        """The value of a `catch` clause's variable."""
        explained = self.explain(error)
        line, column = self.sources.line_and_column(explained.offset or 0)
        trace = self.sources.stack_trace(explained.message, explained.offset or 0)
        return {
            "message": explained.message,
            "cause": None,
            "sourceRow": line,
            "sourceColumn": column,
            "stackTrace": trace,
            "exceptionTrace": trace,
        }

    def _describe(self, error: Exception, site: Node, variables: Mapping[str, Any]) -> tuple[str, str | None]:
        code = self.sources.quote(site)
        if isinstance(error, JobflowError):
            where = f"{error.message.removesuffix('.')}, in {code}."
            return where if site.op == "index" else error.message, error.hint
        if isinstance(error, RecursionError):
            return (
                f"Calls or values are nested too deeply in {code}.",
                "Does a function call itself for ever?",
            )
        if isinstance(error, KeyError) and site.op == "parameter":
            return f'The parameter "{site.value}" has no value.', None
        if isinstance(error, ArithmeticError) and site.op in ("arithmetic", "negate"):
            if isinstance(error, ZeroDivisionError) or (
                isinstance(error, InvalidOperation) and site.value == "/"
            ):
                return f"Division by zero in {code}.", None
            if isinstance(error, InvalidOperation):
                return f"The divisor is zero, or far too small, in {code}.", None
            return f"The result of {code} is too large for {site.type}.", _OVERFLOW_HINTS.get(site.type.kind)
        if isinstance(error, TypeError | AttributeError) and (suspects := _null_operands(site, variables)):
            names = " or ".join(map(self.sources.quote, suspects))
            if site.op == "condition":
                return f"The condition {names} is null.", _NULL_HINT
            if site.op not in ("call", "intrinsic"):
                return f"{names} is null in {code}.", _NULL_HINT
        return f"{code} failed: {error!r}.", None


def _null_operands(site: Node, variables: Mapping[str, Any]) -> list[Node]:
    """The operand that is null, where the frame shows it; otherwise all that may be."""
    suspects = []
    for operand in site.args[:1] if site.op == "index" and site.args[0].type.key else site.args:
        value = _peek(operand, variables)
        if value is None:
            return [operand]
        if value is ... and may_be_null(operand):
            suspects.append(operand)
    return suspects


def _peek(node: Node, variables: Mapping[str, Any]) -> Any:
    """The value of a variable or field, or `...` if it cannot be seen."""
    if node.op == "widen":
        return None if _peek(node.args[0], variables) is None else ...
    if node.op == "variable":
        return variables.get(variable_name(node.value), ...)
    if node.op in ("input", "output"):
        return variables.get(f"{node.op}{node.value}", ...)
    if node.op == "field" and isinstance(row := _peek(node.args[0], variables), dict):
        return row.get(node.value.name, node.value.default)
    return ...
