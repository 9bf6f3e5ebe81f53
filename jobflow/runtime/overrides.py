"""An action's settings as the record `$out.0` of its input mapping."""

from datetime import datetime, timedelta
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import ValidationError

from jobflow.ctl import types
from jobflow.ctl.types import Field, Record, Row, Type
from jobflow.errors import JobflowError
from jobflow.model.settings import Settings, SettingsT, assign, explain, settings_of
from jobflow.model.values import milliseconds
from jobflow.runtime.fingerprints import HANDLING_SETTINGS

_FIXED = HANDLING_SETTINGS - {"timeout"}
_SCALARS = {
    str: types.STRING,
    bool: types.BOOLEAN,
    int: types.LONG,
    float: types.NUMBER,
    bytes: types.BYTE,
    datetime: types.DATE,
    timedelta: types.LONG,
    Any: types.VARIANT,
}


def _ctl_type(annotation: Any) -> Type | None:
    """Of a union, the first member counts."""
    origin, arguments = (
        get_origin(annotation),
        [each for each in get_args(annotation) if each is not NoneType],
    )
    if origin in (Annotated, Union, UnionType):
        return _ctl_type(arguments[0])
    if origin is Literal:
        return _SCALARS.get(type(arguments[0]))
    if origin in (list, dict):
        element = _ctl_type(arguments[-1])
        return element and (types.list_of(element) if origin is list else types.map_of(types.STRING, element))
    return _SCALARS.get(annotation)


@cache
def overridable(model: type[Settings]) -> Record:
    """Every setting that CTL has a type for, other than CTL itself. A duration is in milliseconds."""
    found = (
        (name, each)
        for name, each in settings_of(model).items()
        if name not in _FIXED and each.role not in ("ctl", "inline")
    )
    typed = ((name, _ctl_type(each.info.annotation)) for name, each in found)
    return Record(Field(name, ctl_type) for name, ctl_type in typed if ctl_type)


def as_row(settings: Settings) -> Row:
    fields = settings_of(type(settings))
    values = {name: getattr(settings, fields[name].attribute) for name in overridable(type(settings)).fields}
    return {
        name: milliseconds(value) if isinstance(value, timedelta) else value for name, value in values.items()
    }


def overridden(settings: SettingsT, changes: Row) -> SettingsT:
    """Null puts a setting back to its default."""
    fields = settings_of(type(settings))
    changed = settings.model_copy()
    for name, value in changes.items():
        attribute, _, info = fields[name]
        if value is None:
            setattr(changed, attribute, None if info.is_required() else info.get_default())
            continue
        try:
            assign(changed, attribute, value)
        except ValidationError as error:
            reason = explain(type(settings), {}, error)[0].message
            raise JobflowError(f'The input mapping set "{name}" to {value!r}. {reason}') from None
    return changed
