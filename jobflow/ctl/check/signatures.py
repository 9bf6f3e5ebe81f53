"""Reads the signatures of the function table, and matches arguments to them."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from jobflow.ctl.conversion import assignable, common_type, unsized
from jobflow.ctl.tree import ERROR, NULL
from jobflow.ctl.types import NUMERIC_KINDS, STRING, VARIANT, Type, list_of, map_of

REGEX = Type("regex")
ANY_RECORD = Type("record")
# Takes only a variant, so that a typed list or map is still checked against the typed overloads.
CONTAINER = Type("container")

_VARIABLES = ("T", "K", "V")


class Signature(NamedTuple):
    name: str
    result: Type
    parameters: tuple[Type, ...]
    required: int
    repeats: bool = False


class Match(NamedTuple):
    """The types of one call. Among overloads, the lowest `cost` wins."""

    cost: int
    result: Type
    parameters: list[Type]


@cache
def parse_signature(text: str) -> Signature:
    head, _, rest = text.partition("(")
    result, _, name = head.strip().rpartition(" ")
    declarations = _split(rest.rpartition(")")[0])
    types = [each if each.endswith("]") else each.rsplit(" ", 1)[0] for each in declarations]
    repeats = bool(types) and types[-1].endswith("...")
    optional = (index for index, each in enumerate(declarations) if each.endswith("?"))
    parameters = tuple(_parse_type(each.removesuffix("...")) for each in types)
    return Signature(name, _parse_type(result), parameters, next(optional, len(types) - repeats), repeats)


def _split(text: str) -> list[str]:
    """Split at the commas outside brackets."""
    pieces: list[str] = []
    for piece in text.split(",") if text.strip() else ():
        if pieces and pieces[-1].count("[") > pieces[-1].count("]"):
            pieces[-1] += f",{piece.strip()}"
        else:
            pieces.append(piece.strip())
    return pieces


def _parse_type(text: str) -> Type:
    kind, _, inner = text.partition("[")
    if kind == "list":
        return list_of(_parse_type(inner[:-1]))
    return map_of(*map(_parse_type, _split(inner[:-1]))) if kind == "map" else Type(kind)


def match(signature: Signature, arguments: Sequence[Type], changes_first: bool = False) -> Match | None:
    declared = list(signature.parameters)
    if signature.repeats:
        declared += declared[-1:] * (len(arguments) - len(declared))
    if not signature.required <= len(arguments) <= len(declared):
        return None
    pairs = list(zip(declared, arguments, strict=False))
    bound: dict[str, Type] = {}
    # A container that is changed in place cannot be widened, so it alone decides the item type.
    for parameter, argument in pairs[:1] if changes_first else pairs:
        _bind(parameter, argument, bound)
    for parameter, argument in pairs:
        _bind(parameter, argument, bound, only_unbound=True)
    parameters = [given if _stands_for(wanted, given) else _fill(wanted, bound) for wanted, given in pairs]
    for argument, parameter in zip(arguments, parameters, strict=True):
        if not assignable(argument, STRING if parameter == REGEX else parameter):
            return None
        if parameter in (ANY_RECORD, CONTAINER) and argument != ERROR:
            return None
    cost = sum(_cost(argument, parameter) for parameter, argument in pairs) + signature.repeats
    return Match(cost, _fill(signature.result, bound), parameters)


def _stands_for(wanted: Type, given: Type) -> bool:
    return bool(wanted == ANY_RECORD and given.record) or (wanted == CONTAINER and given == VARIANT)


def _bind(parameter: Type, argument: Type, bound: dict[str, Type], only_unbound: bool = False) -> None:
    if parameter.kind in _VARIABLES:
        known = bound.get(parameter.kind, NULL)
        if known == NULL or not only_unbound:
            bound[parameter.kind] = common_type(known, argument) or known
    for inner, given in ((parameter.key, argument.key), (parameter.element, argument.element)):
        if inner and (given or argument == ERROR):
            _bind(inner, given or ERROR, bound, only_unbound)


def _fill(type: Type, bound: dict[str, Type]) -> Type:
    if type.element:
        return type._replace(key=type.key and _fill(type.key, bound), element=_fill(type.element, bound))
    return bound.get(type.kind, NULL) if type.kind in _VARIABLES else type


def _cost(argument: Type, parameter: Type) -> int:
    if argument.element and parameter.element:
        return _cost(argument.element, parameter.element)
    if argument.kind in NUMERIC_KINDS and parameter.kind in NUMERIC_KINDS:
        return 2 * (NUMERIC_KINDS.index(parameter.kind) - NUMERIC_KINDS.index(argument.kind))
    if parameter.kind in _VARIABLES:
        return 1
    return 10 if parameter.kind == "variant" and unsized(argument) != parameter else 0
