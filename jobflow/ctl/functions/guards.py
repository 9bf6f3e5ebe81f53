"""The null rules and limits that the families of functions share."""

from collections.abc import Callable
from datetime import UTC
from typing import Any

from jobflow.ctl.environment import CtlError, Environment
from jobflow.ctl.functions.table import Effect, Scalar, function
from jobflow.ctl.text.display import display, quoted

MAX_GENERATED_LENGTH = 10_000_000

_FAILS = object()
_NULLABLE = frozenset({"locale", "zone", "item", "other", "key", "separator"})


def guarded(
    *signatures: str, null: object = _FAILS, environment: bool = False, effect: Effect | None = None
) -> Callable[[Scalar], Scalar]:
    """Like `function`, for Python that need not think of nulls.

    A null first argument gives `null`, if that is set. Any other null fails, unless the signature names the
    parameter as in `_NULLABLE`. A ValueError or OverflowError becomes a CtlError that shows the call.
    """
    first = int(environment)

    def enter(scalar: Scalar) -> Scalar:
        def call(*arguments: Any) -> Any:
            for argument in arguments:
                if argument is None:
                    if null is not _FAILS and arguments[first] is None:
                        return null
                    _refuse_nulls(signatures, arguments[first:])
                    break
            try:
                return scalar(*arguments)
            except OverflowError:
                reason = "the result is out of range"
            except RecursionError:
                raise CtlError(f"The value given to {_name(signatures)} is nested too deeply.") from None
            except ValueError as error:
                reason = str(error)
            raise CtlError(f"{_show_call(signatures, arguments)} failed: {reason}.")

        call.__doc__, call.__module__ = scalar.__doc__, scalar.__module__
        function(*signatures, environment=environment, effect=effect)(call)
        return scalar

    return enter


def _name(signatures: tuple[str, ...]) -> str:
    return signatures[0].partition("(")[0].rpartition(" ")[2]


def _refuse_nulls(signatures: tuple[str, ...], arguments: tuple[Any, ...]) -> None:
    parameters = max((each.partition("(")[2][:-1].split(", ") for each in signatures), key=len)
    for position, argument in enumerate(arguments):
        name = parameters[min(position, len(parameters) - 1)].rpartition(" ")[2].rstrip("?")
        if argument is None and name not in _NULLABLE:
            raise CtlError(
                f"Argument {position + 1} of {_name(signatures)} is null.",
                "Test it with isnull, or give it a default with nvl.",
            )


def _show_call(signatures: tuple[str, ...], arguments: tuple[Any, ...]) -> str:
    shown = [_show(each) for each in arguments if not isinstance(each, Environment)]
    return f"{_name(signatures)}({', '.join(shown)})"


def _show(value: object) -> str:
    text = quoted(display(value, UTC))
    return text if isinstance(value, str) else text[1:-1]


def within(value: int, bounds: tuple[int, int]) -> int:
    if not bounds[0] <= value <= bounds[1]:
        raise ValueError(f"the result is outside the range {bounds[0]} to {bounds[1]}")
    return value


def generated_length(length: int) -> int:
    if length > MAX_GENERATED_LENGTH:
        raise ValueError(f"the length may be at most {MAX_GENERATED_LENGTH:,}")
    return length


def overloads(template: str, types: str = "integer long number decimal") -> list[str]:
    """One signature for each of the types, put in place of `@`."""
    return [template.replace("@", each) for each in types.split()]
