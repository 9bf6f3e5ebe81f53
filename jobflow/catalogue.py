"""Component types as JSON data: the one source of the schema, the reference page and the designer's forms."""

import inspect
import json
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from jobflow.model.declaration import Declaration, Ports
from jobflow.model.registry import Registry
from jobflow.model.settings import Settings, settings_of
from jobflow.runtime.action import COMMON_RESULT, Action, ActionSettings

Json = dict[str, Any]

BUILT_IN_PACKAGE = "jobflow_components"
_ROLE_NAMES = {"ctl": "CTL", "sql": "SQL", "url": "URL"}


def catalogue(registry: Registry) -> list[Json]:
    """Every type, by name. This imports them all."""
    return [describe(name, registry.load(name)) for name in registry.names()]


def family_of(component: type[Declaration]) -> str:
    package, *within = component.__module__.split(".")
    return (component.family or within[0]) if package == BUILT_IN_PACKAGE else "plugins"


def describe(name: str, component: type[Declaration]) -> Json:
    """`repeatable` and `result` are an action's; a setting or field that all actions have is `common`."""
    text = inspect.cleandoc(component.__doc__ or "")
    action = component if issubclass(component, Action) else None
    return {
        "type": name,
        "family": family_of(component),
        "summary": " ".join(text.partition("\n\n")[0].split()),
        "description": text,
        "action": action is not None,
        "repeatable": action.repeatable if action else None,
        "inputs": _ports(component.inputs),
        "outputs": _ports(component.outputs),
        "settings": describe_settings(component.Settings),
        "result": [
            {"name": field.name, "type": str(field.type), "common": field.name in COMMON_RESULT}
            for field in (COMMON_RESULT + action.result if action else ())
        ],
    }


def _ports(ports: Ports) -> Json:
    named = [
        {
            "name": port.name,
            "number": ports.number(port.name),
            "required": port.required,
            "description": port.description,
        }
        for port in ports
    ]
    return {"ports": named, "more": ports.more}


def describe_settings(model: type[Settings]) -> list[Json]:
    properties = schema_of(model)["properties"]
    shared = schema_of(ActionSettings)["properties"] if issubclass(model, ActionSettings) else {}
    return [
        {
            "name": name,
            "type": type_name(properties[name]),
            "role": setting.role,
            "required": setting.info.is_required(),
            "default": properties[name].get("default"),
            "description": setting.info.description or "",
            "common": properties[name] == shared.get(name),
            "schema": properties[name],
        }
        for name, setting in settings_of(model).items()
        if name in properties
    ]


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> Json:
        return {}


def schema_of(model: type[Settings]) -> Json:
    """A model's JSON Schema with its parts written out in place, so that any piece can stand alone."""
    schema = model.model_json_schema(schema_generator=_Untitled)
    definitions = schema.pop("$defs", {})

    def inline(value: Any, within: tuple[str, ...] = ()) -> Any:
        if isinstance(value, list):
            return [inline(item, within) for item in value]
        if not isinstance(value, dict):
            return value
        if isinstance(value.get("$ref"), str):
            name = value["$ref"].rpartition("/")[2]
            rest = {key: item for key, item in value.items() if key != "$ref"}
            return rest if name in within else inline(definitions[name] | rest, (*within, name))
        return {
            key: inline(item, within)
            for key, item in value.items()
            if not (key == "title" and isinstance(item, str))
        }

    inlined: Json = inline(schema)
    return inlined


def type_name(schema: Json) -> str:
    """What a setting holds, in a few words."""
    if role := schema.get("x-role"):
        return _ROLE_NAMES.get(role, str(role))
    if "enum" in schema or "const" in schema:
        return " or ".join(json.dumps(each) for each in schema.get("enum") or [schema["const"]])
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return " or ".join(dict.fromkeys(type_name(each) for each in options if each.get("type") != "null"))
    if schema.get("items"):
        return f"list of {type_name(schema['items'])}"
    if schema.get("properties"):
        return f"{{{', '.join(schema['properties'])}}}"
    kind = schema.get("type", "any")
    return " or ".join(kind) if isinstance(kind, list) else "list" if kind == "array" else str(kind)
