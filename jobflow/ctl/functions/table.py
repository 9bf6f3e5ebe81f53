"""The function table: the only Python that a CTL program can call."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeVar

Effect = Literal["clock", "random", "log", "sleep", "mutates", "parameters"]
Scalar = TypeVar("Scalar", bound=Callable[..., Any])


class Function(NamedTuple):
    name: str
    signature: str
    scalar: Callable[..., Any]
    takes_environment: bool
    effect: Effect | None


FUNCTIONS: dict[str, list[Function]] = {}


def function(
    *signatures: str, environment: bool = False, effect: Effect | None = None
) -> Callable[[Scalar], Scalar]:
    """Enter a Python function in the table under each of its CTL signatures.

    A signature is `RESULT name(TYPE name, ...)`, such as `string left(string text, integer count)`.
    A type is spelt as in a job file (`list[string]`, `map[K,V]`), or is `void`, `unit` (a bare word
    from `year` to `millisec`), `level` (a bare log level), or one of the type variables `T`, `K` and
    `V`; a unit or level arrives as a str. `variant` accepts any value. A last parameter of
    `TYPE... name` repeats, and one of `TYPE name?` may be left out, with any that follow it.
    `regex` is a string that is rejected at check time if it is a literal and no valid pattern.

    Arguments arrive widened to the declared types, and may be None. With `environment`, the
    Environment comes first. `effect` marks a function that is not pure; "mutates" changes its
    first argument. Failures are raised as CtlError.
    """

    def enter(scalar: Scalar) -> Scalar:
        for signature in signatures:
            name = signature.partition("(")[0].rpartition(" ")[2]
            FUNCTIONS.setdefault(name, []).append(Function(name, signature, scalar, environment, effect))
        return scalar

    return enter
