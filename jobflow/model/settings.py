"""The base class and the field types of components' settings."""

import re
from collections.abc import Iterator
from datetime import timedelta
from functools import cache
from typing import Annotated, Any, NamedTuple, TypeVar, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from jobflow.errors import did_you_mean
from jobflow.model.document import Pointer
from jobflow.model.values import parse_duration, parse_size

CODE_ROLES = ("ctl", "sql", "script")


def camel_case(name: str) -> str:
    first, *rest = name.rstrip("_").split("_")
    return first + "".join("URL" if word == "url" else word.capitalize() for word in rest)


class Settings(BaseModel):
    """Fields are snake_case in Python and camelCase in job files: `file_url` is `fileURL`."""

    model_config = ConfigDict(alias_generator=camel_case, extra="forbid", defer_build=True)


SettingsT = TypeVar("SettingsT", bound=Settings)


class Role:
    """Says what a setting holds, which decides how it is read, hashed and edited."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get_pydantic_json_schema__(self, core_schema: Any, handler: Any) -> dict[str, Any]:
        schema: dict[str, Any] = handler(core_schema)
        if self.name in CODE_ROLES:
            file = {"type": "object", "properties": {"file": schema}, "required": ["file"]}
            schema = {"anyOf": [schema, {"type": "array", "items": schema}, file]}
        elif self.name == "duration":
            schema = {"type": ["string", "integer"]}
        return {**schema, "x-role": self.name}


# Code is written as a string, a list of lines or {"file": path}, and arrives as text with its
# `${...}` left in place. Its default is "".
Ctl = Annotated[str, Role("ctl")]
Sql = Annotated[str, Role("sql")]
Script = Annotated[str, Role("script")]
Url = Annotated[str, Role("url")]
JobUrl = Annotated[str, Role("job")]
# A job written in place. Its `${...}` are its own.
InlineJob = Annotated[dict[str, Any], Role("inline")]
ConnectionName = Annotated[str, Role("connection")]
# Masked like a secret, and no part of what makes a step "changed".
Password = Annotated[str, Role("password")]
# HTTP headers. The values of those that hold credentials are masked.
Headers = Annotated[dict[str, str], Role("headers")]
Duration = Annotated[timedelta, BeforeValidator(parse_duration), Role("duration")]
# Bytes, written as "600MB".
Size = Annotated[int, BeforeValidator(parse_size, json_schema_input_type=str)]


def check_executor(name: str) -> str:
    if name not in ("inline", "processes") and not re.fullmatch(r"(tcp|tls)://[^/\s]+:\d+/?", name):
        raise ValueError(
            f'"{name}" is no executor. Use "inline", "processes", or a Dask scheduler such as tcp://host:8786'
        )
    return name


Executor = Annotated[str, AfterValidator(check_executor)]


class Setting(NamedTuple):
    attribute: str
    role: str | None
    info: FieldInfo


def _annotation_parts(annotation: Any) -> Iterator[Any]:
    yield annotation
    for argument in get_args(annotation):
        yield from _annotation_parts(argument)


@cache
def settings_of(model: type[Settings]) -> dict[str, Setting]:
    """A model's fields by the names that job files use."""
    found = {}
    for attribute, info in model.model_fields.items():
        parts = (*info.metadata, *_annotation_parts(info.annotation))
        role = next((part.name for part in parts if isinstance(part, Role)), None)
        found[info.alias or attribute] = Setting(attribute, role, info)
    return found


class Mistake(NamedTuple):
    pointer: Pointer
    code: str
    message: str
    hint: str | None = None

    @property
    def meant(self) -> str | None:
        """The key that an unknown one seems to be a misspelling of."""
        is_suggestion = self.code == "unknown-setting" and self.hint and self.hint.startswith("Did you mean")
        return self.hint.split('"')[1] if self.hint and is_suggestion else None


def assign(settings: Settings, attribute: str, value: Any) -> None:
    settings.__pydantic_validator__.validate_assignment(settings, attribute, value)


def validate(model: type[SettingsT], raw: dict[str, Any]) -> tuple[SettingsT, list[Mistake]]:
    """Build settings from all that is valid in `raw`; a bad or missing value is its default, or None."""
    try:
        return model.model_validate(raw), []
    except ValidationError as error:
        mistakes = explain(model, raw, error)
    fields = settings_of(model)
    required: dict[str, Any] = {name: None for name, field in fields.items() if field.info.is_required()}
    settings = model.model_construct(**required)
    bad = {mistake.pointer[0] for mistake in mistakes if mistake.pointer}
    for field in fields.values():
        if field.info.validate_default:
            assign(settings, field.attribute, getattr(settings, field.attribute))
    for name in raw.keys() - bad:
        assign(settings, fields[name].attribute, raw[name])
    return settings, mistakes


def explain(model: type[Settings], raw: Any, error: ValidationError) -> list[Mistake]:
    """Pydantic's errors in users' words, one for each place."""
    found: dict[Pointer, Mistake] = {}
    for details in error.errors(include_url=False):
        mistake = _reword(model, _pointer(raw, details), details)
        found.setdefault(mistake.pointer, mistake)
    # Of the ways in which a value fits no member of a union, the deepest is the one that was meant.
    outer = {pointer[:depth] for pointer in found for depth in range(len(pointer))}
    meant = {(*mistake.pointer[:-1], mistake.meant) for mistake in found.values()}
    return [
        mistake
        for pointer, mistake in found.items()
        if pointer not in outer and not (mistake.code == "missing" and pointer in meant)
    ]


def _pointer(raw: Any, details: ErrorDetails) -> Pointer:
    """The error's location without the names of union members that pydantic puts in."""
    pointer: list[str | int] = []
    for part in details["loc"]:
        if part in (raw if isinstance(raw, dict) else range(len(raw)) if isinstance(raw, list) else ()):
            pointer.append(part)
            raw = raw[part]
    if details["type"] == "missing" and isinstance(details["loc"][-1], str):
        pointer.append(details["loc"][-1])
    return tuple(pointer)


def _keys_at(model: type[Settings], pointer: Pointer) -> list[str]:
    for part in pointer:
        if field := settings_of(model).get(str(part)):
            parts = _annotation_parts(field.info.annotation)
            model = next((each for each in parts if isinstance(each, type(Settings))), model)
    return list(settings_of(model))


# What other tools call a setting, where the closest spelling would mislead.
_OTHER_NAMES = {
    "dataPolicy": "badRows",
    "dbConnection": "connection",
    "dbTable": "table",
    "errorOutputMapping": "errorMapping",
    "groupKeyFields": "groupKey",
    "maxErrorCount": "maxErrors",
    "maxRetries": "retry",
    "metadata": "record",
    "nodes": "components",
    "numRecords": "maxRecords",
    "numSourceRecords": "maxRecordsPerFile",
    "outputFieldNames": "header",
    "retries": "retry",
    "retryCount": "retry",
    "separator": "delimiter",
    "skipSourceRows": "skipRows",
    "sourceUri": "fileURL",
    "standardOutputMapping": "outputMapping",
    "steps": "components",
}


def _reword(model: type[Settings], pointer: Pointer, details: ErrorDetails) -> Mistake:
    if details["type"] == "missing" and isinstance(details["loc"][-1], int):
        return Mistake(pointer, "bad-value", "This list is too short.")
    if details["type"] == "missing":
        return Mistake(pointer, "missing", f'"{pointer[-1]}" is required.')
    if details["type"] == "extra_forbidden":
        keys = _keys_at(model, pointer[:-1])
        name = str(pointer[-1])
        hint = (
            did_you_mean(_OTHER_NAMES[name] if _OTHER_NAMES.get(name) in keys else name, keys)
            or f"The settings are: {', '.join(keys) or 'none'}."
        )
        return Mistake(pointer, "unknown-setting", f'There is no setting "{pointer[-1]}".', hint)
    if details["type"] in ("model_type", "dict_type"):
        keys = _keys_at(model, pointer) if details["type"] == "model_type" else []
        contents = f"Its keys are: {', '.join(keys)}." if keys else None
        return Mistake(pointer, "bad-value", "This should be an object, in curly brackets.", contents)
    if details["type"] == "literal_error":
        choices = details["ctx"]["expected"].replace("'", '"')
        closest = did_you_mean(str(details["input"]), choices.split('"')[1::2])
        return Mistake(pointer, "bad-value", f"This should be {choices}.", closest)
    if details["type"] == "too_short" and details["ctx"]["min_length"] == 1:
        return Mistake(pointer, "bad-value", "This cannot be empty.")
    message = details["msg"].removeprefix("Value error, ").replace("Input should", "This should")
    message = re.sub(", unable to .*", "", message)
    return Mistake(pointer, "bad-value", f"{message.rstrip('.')}.")
