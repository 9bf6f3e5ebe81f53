"""The plugins that run commands and procedures, pack files and wait for them."""

import re

from jobflow.errors import JobflowError
from jobflow.importers.conversion import Json, literal
from jobflow.importers.etlp.items import FOLLOW_FILE, Item, chain
from jobflow.importers.etlp.section import Parts, Reference, template
from jobflow.importers.etlp.shell import Script

_DEFAULT_TIMEOUT = 20
_SQL_NAME = re.compile(r'[\w$#"]+(\.[\w$#"]+)*(@[\w.]+)?')
_SECOND_SHELL = re.compile(r"\b(\w*sh\s+(-\w+\s+)*-\w*c|eval|ssh|su)\s")


def os(item: Item) -> Json:
    script, parts = Script(), item.required("command")
    code = script.command(parts)
    for each in script.bare:
        if each.name != "app_root" and re.search(r"[\s*?|;&<>$~]", _own_text(item, each)):
            item.note(f"%{each.placeholder}% is now one word, which the shell does not expand.", "command")
    if _SECOND_SHELL.search(code) and any(isinstance(each, Reference) for each in parts):
        item.note(
            "This command starts another shell, which may read the placeholders' values as code.", "command"
        )
    return script.component(code) | {"timeout": item.seconds("timeout", default=_DEFAULT_TIMEOUT)}


def _own_text(item: Item, reference: Reference) -> str:
    default = item.section.parameters.get(reference.name)
    return re.sub(r"\$\{\w+\}", "", default) if isinstance(default, str) else ""


def plsql(item: Item) -> Json:
    item.accept("sub", "parameters")
    call = item.text("call")
    if not _SQL_NAME.fullmatch(call):
        raise JobflowError('"call" does not name a procedure.')
    arguments = [
        _argument(Item(item.section, each), item)
        for each in item.block.blocks_named("parameters")
        if each.values
    ]
    call = f"{call}({', '.join(arguments)})"
    component: Json = {"type": "DatabaseExecute", "connection": item.section.database()}
    component["sqlQuery"] = f"begin {call}; end;" if item.section.uses("oracle") else f"call {call}"
    if any(each.endswith("=> $out.message") for each in arguments):
        component["outputFields"] = {"message": "string"}
        component["outputMapping"] = "if ($in.result.message != null) printLog(info, $in.result.message);"
    return component


def _argument(parameter: Item, item: Item) -> str:
    parameter.problems = item.problems
    name, parts = parameter.text("name"), parameter.parts("value")
    parameter.report_the_rest()
    if not _SQL_NAME.fullmatch(name):
        raise JobflowError('One of its <parameters> has no valid "name".')
    return f"{name} => {_sql_value(parts)}"


def _sql_value(parts: Parts) -> str:
    if parts == ["%message%"]:
        return "$out.message"
    if len(parts) == 1 and isinstance(parts[0], Reference):
        return str(parts[0])
    return "'" + template(parts).replace("'", "''") + "'"


def _packing(type: str) -> Json:
    return {
        "type": type,
        "format": "gzip",
        "replace": True,
        "inputMapping": "$out.0.sourceURL = dictionary.path;",
        "outputMapping": FOLLOW_FILE.format("$in.result.path"),
    }


def gunzip(item: Item) -> Json:
    return _packing("ExtractFiles")


def gzip(item: Item) -> Json:
    return _packing("CompressFiles")


def steady_state_check(item: Item) -> Json:
    settle = item.seconds("interval", default=5)
    return {
        "type": "WatchFiles",
        "mode": "first",
        "settle": settle,
        "inputMapping": "$out.0.fileURL = dictionary.path;",
    }


def watch(item: Item) -> Json:
    section, duration = item.section, item.text("duration").replace(" ", "").lower()
    if not re.fullmatch(r"\d+[smhd]", duration):
        raise JobflowError('"duration" is not a whole number with s, m, h or d.')
    pattern = template(item.required("file_pattern"))
    if re.search(r"[\[{ ]", section.known(pattern)):
        raise JobflowError('"file_pattern" has brackets, braces or a space, but only * and ? are wildcards.')
    wait = {
        "type": "WatchFiles",
        "fileURL": f"{section.setting('directory')}/{pattern}",
        "mode": "first" if item.flag("exit_on_detection", "exit_on_detaction") else "all",
        "timeout": duration if int(duration[:-1]) else "1ms",
        "pollInterval": item.seconds("wait_time", "wait time", default=1),
        "settle": "0s",
        "allowEmpty": not item.flag("no_file_error", "raise_no_file_error"),
    }
    call = {
        "type": "ExecuteJobflow",
        "inputMapping": "$out.dictionary.path = $in.0.path;",
        "job": _calls(item),
    }
    return {
        "type": "ExecuteJobflow",
        "job": {"components": {"wait": wait, "call": call}, "edges": chain("wait", "call")},
    }


def _calls(item: Item) -> Json:
    """The job that a watch calls, and those that follow it by `next`, which a child job does not start."""
    application, jobs = item.section.application, list[str]()
    call = item.section.known(item.section.setting("call"))
    while call and (name := application.job_name(called := application.section(call))) not in jobs:
        jobs.append(name)
        call = called.merged("config").text("next")
    present = {
        "type": "ExecuteScript",
        "description": "An earlier call may have taken this file too.",
        "script": 'test -e "$FILE"',
        "inputMapping": "$out.environment.FILE = dictionary.path;",
        "repeatable": True,
    }
    runs = {
        f"run {name.removesuffix('.json')}": {
            "type": "ExecuteJobflow",
            "jobURL": literal(name),
            "onError": "warn",
        }
        for name in jobs
    }
    return {
        "dictionary": {"path": {"input": True}},
        "components": {"present": present, **runs, "gone": {"type": "Success"}},
        "edges": chain("present", *runs) + chain("present:error", "gone"),
    }
