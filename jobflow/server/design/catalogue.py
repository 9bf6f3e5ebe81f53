"""What the palette, the forms and the completion are made from."""

import inspect
from functools import cache
from weakref import WeakKeyDictionary

from jobflow.catalogue import describe, describe_settings, schema_of
from jobflow.errors import JobflowError
from jobflow.model import jobfile, triggers
from jobflow.model.declaration import Declaration
from jobflow.model.project import Project
from jobflow.model.registry import Registry
from jobflow.model.settings import Settings
from jobflow.server.checks import loading
from jobflow.server.design import models
from jobflow.server.models import Json

LEADING_SETTINGS = 5
DECLARATIONS: dict[str, type[Settings]] = {
    "job": jobfile.JobFile,
    "component": jobfile.NodeSpec,
    "parameter": jobfile.ParameterSpec,
    "entry": jobfile.EntrySpec,
    "field": jobfile.FieldSpec,
}

# An edited plugin is imported again, and is then another class.
_described: WeakKeyDictionary[type[Declaration], dict[str, Json]] = WeakKeyDictionary()


def _description(name: str, component: type[Declaration]) -> Json:
    by_name = _described.setdefault(component, {})
    if name not in by_name:
        # What sets it apart from its family is declared by its own class, and what matters most comes first.
        model = component.Settings
        own = (model.model_fields.get(each) for each in inspect.get_annotations(model))
        leading = [field.alias for field in own if field][:LEADING_SETTINGS]
        by_name[name] = describe(name, component) | {"leading": leading}
    return by_name[name]


@cache
def _declarations() -> dict[str, list[Json]]:
    declarations = {name: describe_settings(model) for name, model in DECLARATIONS.items()}
    # A job file's model leaves these open, as they are checked apart from it.
    job = {each["name"]: each["schema"] for each in declarations["job"]}
    job["triggers"]["items"] = {"anyOf": [schema_of(each) for each in triggers.SPECS.values()]}
    job["expectBy"] |= {"anyOf": [schema_of(triggers.ExpectBy)], "x-short": "time"}
    return declarations


def catalogue_of(project: Project) -> models.Catalogue:
    registry, components, unloadable = Registry(project), [], []
    with loading:
        for name in registry.names():
            try:
                components.append(_description(name, registry.load(name)))
            except JobflowError as error:
                unloadable.append(error.message)
    return models.Catalogue(components=components, declarations=_declarations(), unloadable=unloadable)


@cache
def ctl_functions() -> list[models.Function]:
    from jobflow.ctl.functions import FUNCTIONS

    return [
        models.Function(
            name=name,
            signatures=[each.signature for each in entries],
            summary=" ".join(dict.fromkeys(each.scalar.__doc__ or "" for each in entries)),
        )
        for name, entries in sorted(FUNCTIONS.items())
    ]
