"""JSON Schemas for editors. They catch slips while typing; `jobflow check` has the last word."""

import json

from jobflow.catalogue import Json, schema_of
from jobflow.model.alerts import AlertSettings
from jobflow.model.jobfile import JobFile, NodeSpec
from jobflow.model.project import Config
from jobflow.model.triggers import SPECS, ExpectBy
from jobflow.runtime.action import ActionSettings
from jobflow.testing.testfile import TestFile

_DIALECT = "https://json-schema.org/draft/2020-12/schema"


def to_file(schema: Json) -> str:
    return json.dumps(schema, indent=1, ensure_ascii=False) + "\n"


def config_schema() -> Json:
    config = schema_of(Config)
    for table in (config, config["properties"]["profiles"]["additionalProperties"]):
        table["properties"]["alerts"] = {"$ref": "#/$defs/alerts"}
    return {"$schema": _DIALECT, "title": "jobflow.toml", **config, "$defs": {"alerts": _alerts()}}


def _alerts() -> Json:
    alerts: Json = schema_of(AlertSettings) | {"description": Config.model_fields["alerts"].description}
    mail, webhook = (alerts["properties"][name]["anyOf"] for name in ("mail", "webhook"))
    del webhook[0]["required"]  # A profile may change only its headers.
    mail.append({"const": False})
    webhook += [{"const": False}, {"type": "string"}]
    return alerts


def job_test_schema() -> Json:
    return {"$schema": _DIALECT, "title": "A job's tests", **schema_of(TestFile)}


def job_schema(components: list[Json]) -> Json:
    """A type that is not among `components` may be a plugin's, so it may have any settings."""
    job, node = schema_of(JobFile), schema_of(NodeSpec)
    job["properties"]["components"]["additionalProperties"] = {"$ref": "#/$defs/component"}
    job["properties"]["triggers"]["items"] = {"anyOf": [schema_of(each) for each in SPECS.values()]}
    job["properties"]["expectBy"]["anyOf"] = [{"type": "string"}, schema_of(ExpectBy)]
    node["properties"]["type"]["anyOf"] = [
        {"enum": [each["type"] for each in components]},
        {"type": "string"},
    ]
    rules = [
        {
            "if": {
                "properties": {"type": {"const": each["type"]}, "enabled": {"const": True}},
                "required": ["type"],
            },
            "then": {"$ref": f"#/$defs/{each['type']}"},
        }
        for each in components
    ]
    definitions = {
        "component": node | {"additionalProperties": True, "allOf": rules},
        "parameter": {"type": "string", "pattern": r"\$\{.+\}"},
        "action": _with_parameters_inside(schema_of(ActionSettings)),
        **{each["type"]: _component(each, list(node["properties"])) for each in components},
    }
    return {"$schema": _DIALECT, "title": "A jobflow job", **job, "$defs": definitions}


def _component(component: Json, node_keys: list[str]) -> Json:
    settings = {
        each["name"]: {"$ref": f"#/$defs/action/properties/{each['name']}"}
        if each["common"]
        else _or_parameter(each["schema"])
        for each in component["settings"]
    }
    schema = {
        "description": component["summary"],
        "properties": dict.fromkeys(node_keys, True) | settings,
        "additionalProperties": False,
    }
    required = [each["name"] for each in component["settings"] if each["required"]]
    if required and component["action"]:
        return schema | {"anyOf": [{"required": required}, {"required": ["inputMapping"]}]}
    return schema | {"required": required} if required else schema


def _or_parameter(schema: Json) -> Json:
    """A value of any type may be written as `${NAME}`."""
    notes = {key: schema[key] for key in ("description", "default") if key in schema}
    rules = _with_parameters_inside({key: value for key, value in schema.items() if key not in notes})
    options = rules["anyOf"] if list(rules) == ["anyOf"] else [rules]
    if not rules or any(_takes_any_text(option) for option in options):
        return notes | rules
    return notes | {"anyOf": [*options, {"$ref": "#/$defs/parameter"}]}


def _takes_any_text(schema: Json) -> bool:
    return "x-role" in schema or schema == {"type": "string"}


def _with_parameters_inside(schema: Json) -> Json:
    changed = dict(schema)
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            changed[key] = _or_parameter(schema[key])
    if "properties" in schema:
        changed["properties"] = {name: _or_parameter(each) for name, each in schema["properties"].items()}
    if "anyOf" in schema:
        changed["anyOf"] = [_with_parameters_inside(option) for option in schema["anyOf"]]
    return changed
