"""A section becomes a jobflow: its items in a chain, which ProcessFiles runs for each file if it is iterative."""

import re
from collections.abc import Callable

from jobflow.ctl.text.regexes import compile_regex
from jobflow.errors import JobflowError, did_you_mean
from jobflow.importers.conversion import Json, literal, placeholder
from jobflow.importers.etlp import loading, plugins
from jobflow.importers.etlp.items import Item, chain
from jobflow.importers.etlp.section import Section, template
from jobflow.importers.etlp.sql_loader import sql_loader

Plugins = dict[str, Callable[[Item], Json]]

_PHASES = ("pre_process", "process", "post_process")
_POLICIES = ("die", "skip", "ignore")
_SERIAL: Plugins = {"os": plugins.os, "plsql": plugins.plsql, "watch": plugins.watch}
_ITERATIVE: Plugins = {
    "os": plugins.os,
    "plsql": plugins.plsql,
    "gunzip": plugins.gunzip,
    "gzip": plugins.gzip,
    "steady_state_check": plugins.steady_state_check,
    "validate": loading.validate,
    "csv_loader": loading.csv_loader,
    "sql_loader": sql_loader,
}
_AGAIN = "Correct it, and import again."
_REWRITE = "Rewrite it for ExecutePython, or call it from an ExecuteScript."


def convert_section(section: Section) -> Json:
    whole, config = Item(section, section.block), Item(section, section.config)
    config.problems = whole.problems
    if whole.text("type").lower() not in ("serial", "iterative"):
        whole.problem(whole.origin("type"), 'The job\'s "type" is neither serial nor iterative.', _AGAIN)
    policy = _policy(config) or "die"
    components = _items(whole, policy)
    edges = chain(*components)
    if section.is_iterative:
        components, edges = {"files": _for_each_file(config, components, policy)}, []
    following = _next(config)
    _report_strays(whole, config, policy)
    if whole.problems:
        components[_free_id("unconverted", components)] = placeholder(whole.problems)
    declared = {
        "parameters": section.parameters,
        "connections": section.connections,
        "records": section.records,
    }
    return {
        "version": 1,
        "kind": "jobflow",
        "description": f"The ETLp job {section.block.name}, from {section.block.origin.file}.",
        "exclusive": True,
        **{key: value for key, value in declared.items() if value},
        "components": components,
        **({"edges": edges} if edges else {}),
        **({"next": following} if following else {}),
    }


def _report_strays(whole: Item, config: Item, policy: str) -> None:
    for value in whole.block.values:
        message = f'"{value.key}" is outside <config>, where ETLp ignores it.'
        if value.key == "on_error" and value.text.lower() != policy:
            todo = f'Move it into <config>, or remove it to keep "{policy}", and import again.'
            whole.problem(value.origin, message, todo)
        elif value.key != "type":
            whole.note(message, value.key)
    whole.accept("config", *_PHASES, *(value.key for value in whole.block.values))
    whole.report_the_rest()
    config.accept(*(value.key for value in config.block.values))
    config.report_the_rest()


def _policy(item: Item) -> str | None:
    policy = item.text("on_error").lower()
    if policy and policy not in _POLICIES:
        item.problem(item.origin("on_error"), f'"on_error" is none of {", ".join(_POLICIES)}.', _AGAIN)
    return policy if policy in _POLICIES else None


def _free_id(name: str, taken: Json) -> str:
    id = stem = re.sub(r"\W+", "_", name).strip("_") or "item"
    number = 1
    while id in taken:
        number += 1
        id = f"{stem}_{number}"
    return id


def _items(whole: Item, policy: str) -> Json:
    components: Json = {}
    for phase in _PHASES:
        holder = Item(whole.section, whole.block.merged(phase))
        holder.problems = whole.problems
        holder.accept("item")
        holder.report_the_rest()
        for block in holder.block.blocks_named("item"):
            component = _component(Item(whole.section, block), policy)
            name = block.text("name") or block.text("type")
            described = {"type": component["type"], "description": f"{phase}: {name}"}
            components[_free_id(name, components)] = described | component
    return components


def _component(item: Item, job_policy: str) -> Json:
    type, is_iterative = item.text("type").lower(), item.section.is_iterative
    policy, converted = _policy(item) or job_policy, None
    if plugin := (_ITERATIVE if is_iterative else _SERIAL).get(type):
        try:
            converted = plugin(item)
            item.report_the_rest()
        except JobflowError as error:
            item.problem(item.block.origin, f"This {type} item cannot be converted. {error.message}", _AGAIN)
    else:
        item.problem(item.origin("type"), *_why_not(item, type))
    if converted and is_iterative and policy != job_policy:
        converted["onError"] = policy
    elif converted and not is_iterative and policy == "ignore":
        converted["onError"] = "warn"
    if converted and not item.problems:
        return converted
    return placeholder(item.problems) | ({"original": literal(converted)} if converted else {})


def _why_not(item: Item, type: str) -> tuple[str, str]:
    if type == "perl":
        name = "::".join(filter(None, (item.block.text("package"), item.block.text("sub"))))
        return f"The Perl function {name} cannot be converted.", _REWRITE
    if not type:
        return 'This item has no "type".', _AGAIN
    if type in _ITERATIVE | _SERIAL:
        return f"ETLp has no {type} plugin for this type of job.", _AGAIN
    guess = did_you_mean(type, _ITERATIVE | _SERIAL)
    return f'The custom plugin "{type}" cannot be converted.', f"{guess or ''} {_REWRITE}".strip()


def _for_each_file(config: Item, components: Json, policy: str) -> Json:
    """It has no archive folder: in ETLp only the loaders archive, and they do so before the next item."""
    section = config.section
    component: Json = {"type": "ProcessFiles"}
    try:
        component["incomingURL"] = section.setting("incoming_dir")
        component["regex"] = template(config.required("filename_format"))
        compile_regex(section.known(component["regex"]))
    except JobflowError as error:
        config.problem(config.block.origin, f"Its files cannot be found. {error.message}", _AGAIN)
    if section.has("fail_dir"):
        component["failURL"] = section.setting("fail_dir")
    return component | {"onError": policy, "job": {"components": components, "edges": chain(*components)}}


def _next(config: Item) -> list[Json]:
    application = config.section.application
    if not (call := config.text("next")):
        return []
    try:
        return [{"job": literal(application.job_name(application.section(call))), "on": "always"}]
    except JobflowError as error:
        config.problem(
            config.origin("next"), f'The job that "next" names cannot be read. {error.message}', _AGAIN
        )
        return []
