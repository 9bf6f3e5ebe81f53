"""Which types go together, and how a value is widened, copied and fitted to a field."""

from collections.abc import Callable
from decimal import ROUND_DOWN, Context, Decimal, InvalidOperation
from typing import Any

from jobflow.ctl.environment import CtlError
from jobflow.ctl.numbers import number_to_decimal
from jobflow.ctl.tree import ERROR
from jobflow.ctl.types import DECIMAL, NUMERIC_KINDS, UNKNOWN, Field, Record, Type

Convert = Callable[[Any], Any]

_WIDENERS: dict[tuple[str, str], Convert] = {
    ("integer", "number"): float,
    ("long", "number"): float,
    ("integer", "decimal"): Decimal,
    ("long", "decimal"): Decimal,
    ("number", "decimal"): number_to_decimal,
}


def is_mutable(type: Type) -> bool:
    return type.kind in ("list", "map", "record", "variant")


def assignable(source: Type, target: Type) -> bool:
    """Whether a value of `source` can be stored as `target` without a conversion function."""
    if source.kind in ("null", "error") or target.kind == "error":
        return True
    if target.kind == "variant":
        return source.kind not in ("void", "unit", "level")
    if source.kind in NUMERIC_KINDS and target.kind in NUMERIC_KINDS:
        return NUMERIC_KINDS.index(source.kind) <= NUMERIC_KINDS.index(target.kind)
    if source.record and target.record:
        return (
            source.record is UNKNOWN
            or target.record is UNKNOWN
            or [field[:2] for field in source.record] == [field[:2] for field in target.record]
        )
    return source.kind == target.kind and all(
        assignable(inner, outer)
        for inner, outer in ((source.key, target.key), (source.element, target.element))
        if inner and outer
    )


def unsized(type: Type) -> Type:
    """The type without the precision and scale that only a field has."""
    if type.element:
        return type._replace(key=type.key and unsized(type.key), element=unsized(type.element))
    return DECIMAL if type.kind == "decimal" else type


def common_type(left: Type, right: Type) -> Type | None:
    if ERROR in (left, right):
        return ERROR
    if assignable(right, left):
        return unsized(left)
    return unsized(right) if assignable(left, right) else None


def deep_copy(value: Any) -> Any:
    if type(value) is list:
        return [deep_copy(item) if type(item) in (list, dict) else item for item in value]
    if type(value) is dict:
        return {key: deep_copy(item) if type(item) in (list, dict) else item for key, item in value.items()}
    return value


def widener(source: Type, target: Type) -> Convert | None:
    """Converts a value that is not null; None if Python holds both types alike."""
    if not (source.element and target.element):
        return _WIDENERS.get((source.kind, target.kind))
    key = widener(source.key, target.key) if source.key and target.key else None
    return _for_items(target, key, widener(source.element, target.element))


def fitter(source: Type, target: Type, name: str) -> Convert | None:
    """Fits a widened value that is not null to the type of the field `name`."""
    if target.element:
        return _for_items(target, None, fitter(source.element or source, target.element, name))
    if target.kind == "number" and source.kind == "number":
        return lambda value: value if value == value else None
    if target.precision is None or target.scale is None or source == target:
        return None
    unit = Decimal(1).scaleb(-target.scale)
    quantize = Context(prec=target.precision, rounding=ROUND_DOWN).quantize
    zero = quantize(0, unit)

    def fit(value: Decimal) -> Decimal:
        try:
            return quantize(value, unit) or zero
        except InvalidOperation:
            raise CtlError(
                f'{value} is too large for the field "{name}", which is {target}.',
                "Give the field a higher precision.",
            ) from None

    return fit


def converter(source: Type, target: Field) -> Convert | None:
    """Makes a value of `source` fit to store in `target`; None if it needs no change.

    A list or map that needs no change is not copied.
    """
    # A stored number is never NaN, but one that comes from an expression may be.
    fit = None if source == target.type else fitter(source, target.type, target.name)
    return for_field(target, widener(source, target.type), fit)


def for_field(field: Field, *steps: Convert | None) -> Convert | None:
    """Chain conversions of values that are not null, and add the field's rule for null."""
    present = [step for step in steps if step]
    if not present and field.nullable:
        return None

    def convert(value: Any) -> Any:
        for step in present:
            if value is not None:
                value = step(value)
        if value is not None or field.nullable:
            return value
        if field.default is None:
            raise CtlError(
                f'The field "{field.name}" cannot be null.', "Give it a default, or use nvl(value, fallback)."
            )
        return deep_copy(field.default)

    return convert


def _for_items(container: Type, key: Convert | None, item: Convert | None) -> Convert | None:
    if key is None and item is None:
        return None
    if container.kind == "list":
        return lambda values: [_apply(item, value) for value in values]
    return lambda values: {_apply(key, name): _apply(item, value) for name, value in values.items()}


def _apply(convert: Convert | None, value: Any) -> Any:
    return value if convert is None or value is None else convert(value)


def pairs_by_name(source: Record, target: Record) -> list[tuple[Field, Field]]:
    """The fields that `*` copies. Letter case is ignored where no name matches exactly."""
    spare = {field.name.casefold(): field for field in source if field.name not in target}
    partners = (
        (source.fields.get(field.name) or spare.get(field.name.casefold()), field) for field in target
    )
    return [
        (partner, field) for partner, field in partners if partner and assignable(partner.type, field.type)
    ]
