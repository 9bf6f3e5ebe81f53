"""JMESPath on values whose fractions are decimals."""

from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

import jmespath
from jmespath import functions
from jmespath.exceptions import JMESPathError
from jmespath.visitor import TreeInterpreter

from jobflow.api import JobflowError, to_text

from .json_text import as_variant, parse


class _Functions(functions.Functions):
    """The library's own would cut a decimal's fraction off, or take it for text."""

    def _type_check_single(self, current: Any, types: Any, name: str) -> None:
        def plain(value: Any) -> Any:
            return float(value) if type(value) is Decimal else value

        is_typed_array = type(current) is list and any("-" in each for each in types)
        current = list(map(plain, current)) if is_typed_array else plain(current)
        super()._type_check_single(current, types, name)  # type: ignore[misc]

    def _convert_to_jmespath_type(self, name: str) -> Any:
        return super()._convert_to_jmespath_type("float" if name == "Decimal" else name)  # type: ignore[misc]

    @functions.signature({"types": []})
    def _func_to_number(self, value: Any) -> Any:
        number = parse(value.strip().lstrip("+")) if isinstance(value, str) else value
        if isinstance(value, str) and value.isascii() and value.isdigit():
            number = int(value)
        return number if type(number) in (int, float, Decimal) else None

    @functions.signature({"types": []})
    def _func_to_string(self, value: Any) -> Any:
        if type(value) is Decimal:
            return to_text(value)
        return super()._func_to_string(as_variant(value))  # type: ignore[misc]

    @functions.signature({"types": []})
    def _func_type(self, value: Any) -> Any:
        return super()._func_type(0 if type(value) is Decimal else value)  # type: ignore[misc]


def _exact(node: Any) -> Any:
    """The parsed expression with decimal literals, so that `0.1` equals a file's 0.1."""
    if not isinstance(node, dict):
        return node
    if node["type"] == "function_expression" and node["value"] not in _Functions.FUNCTION_TABLE:
        raise JMESPathError(f"There is no function {node['value']}()")
    if node["type"] == "literal" and type(node["value"]) is float:
        return node | {"value": Decimal(repr(node["value"]))}
    return node | {"children": list(map(_exact, node["children"]))}


def _steps(node: Any) -> list[Any]:
    if node["type"] not in ("subexpression", "index_expression"):
        return [node]
    return [step for child in node["children"] for step in _steps(child)]


def keys_of(expression: str) -> list[str]:
    """The keys of a valid path such as `a.b`. Empty for any other expression."""
    steps = _steps(jmespath.compile(expression).parsed)
    return [step["value"] for step in steps] if all(step["type"] == "field" for step in steps) else []


def parent_path(expression: str) -> Callable[[Any], Any]:
    """Finds what a valid expression takes its last step from, as `a[0]` for `a[0].b`."""
    above: Any = {
        "type": "subexpression",
        "children": _steps(_exact(jmespath.compile(expression).parsed))[:-1],
    }
    return partial(_interpreter().visit, above)


def _interpreter() -> TreeInterpreter:
    return TreeInterpreter(jmespath.Options(custom_functions=_Functions()))


def descend(value: Any, keys: list[str]) -> tuple[int, Any]:
    """How many of a path's keys are there, and the value at the last of those."""
    for depth, key in enumerate(keys):
        if not isinstance(value, dict) or key not in value:
            return depth, value
        value = value[key]
    return len(keys), value


def compile_path(expression: str) -> Callable[[Any], Any]:
    def refusal(error: Exception, verb: str, hint: str | None = None) -> JobflowError:
        reason = str(error).splitlines()[0][:200].split(", for expression")[0].rstrip(".:")
        return JobflowError(f'The JMESPath expression "{expression}" {verb}: {reason}.', hint)

    try:
        tree = _exact(jmespath.compile(expression).parsed)
    except (JMESPathError, RecursionError) as error:
        hint = "Put a name with spaces or signs in double quotes, and a number in backticks."
        raise refusal(error, "is not valid", hint) from None
    visit = _interpreter().visit

    def search(value: Any) -> Any:
        try:
            return visit(tree, value)
        except (ValueError, TypeError, ArithmeticError) as error:
            raise refusal(error, "failed") from None

    return search
