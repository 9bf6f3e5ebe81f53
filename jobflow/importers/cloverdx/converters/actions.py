"""Job control, scripts, file operations and services."""

import re

from jobflow.importers.cloverdx.code import (
    any_field,
    convert_script,
    ctl_string,
    ctl_with_fields,
    outside_strings,
)
from jobflow.importers.cloverdx.converters.transformers import Converter, plain
from jobflow.importers.cloverdx.parameters import REFERENCE
from jobflow.importers.cloverdx.part import NodePart
from jobflow.importers.cloverdx.sources import Unsupported, properties
from jobflow.importers.conversion import Json, as_lines

_CREDENTIAL = re.compile(r"(?i)authorization|api.?key|token|secret|password")


def action(part: NodePart, type: str) -> Json:
    """The settings that all actions have."""
    return {
        "type": type,
        **part.values("stopOnFail", "redirectErrorOutput"),
        "inputMapping": part.ctl("inputMapping"),
        "outputMapping": part.ctl("outputMapping") or part.ctl("standardOutputMapping"),
        "errorMapping": part.ctl("errorMapping") or part.ctl("errorOutputMapping"),
    }


def _file_operation(type: str, urls: tuple[str, ...], *values: str, **constants: bool) -> Converter:
    def convert(part: NodePart) -> Json:
        settings = {name: part.urls(name) for name in urls} | part.values(*values) | constants
        if "targetURL" in urls:
            settings["overwrite"] = part.fixed("overwrite", "always").lower()
        return {"type": type} | settings | action(part, type)

    return convert


def script(part: NodePart) -> Json:
    interpreter = part.fixed("interpreter")
    is_shell = re.fullmatch(r"(\S*/)?((ba|da|k|z)?sh\s+)?(\$\{\})?", interpreter)
    text = part.file_text("scriptURL", "scriptCharset") if part.peek("scriptURL") else part.raw("script")
    part.ignore("script", "scriptCharset")
    text = convert_script(text, part.parameters, is_shell=bool(is_shell))
    variables = {name: f"${{{name}}}" for name in REFERENCE.findall(text) if part.parameters.is_secret(name)}
    for name, adds, value in re.findall(
        r'(\w+)(\+?)=("[^"]*"|[^;\n]*)', part.text("environmentVariables") or ""
    ):
        if adds:
            raise Unsupported(f"It appends to the variable {name}.", "Do that in the script's first line.")
        variables[name] = _hidden(part, name, value.strip('"'))
    return {
        "type": "ExecuteScript",
        "script": as_lines(part.job.out.hide_passwords(part.origin, text)) or None,
        "interpreter": None if interpreter in ("", "${}") else interpreter,
        "environmentVariables": variables,
        **part.texts("scriptFileExtension", "workingDirectory", "stdIn", "dataCharset"),
        **{name: part.urls(name) for name in ("stdInFileURL", "stdOutFileURL", "errOutFileURL")},
        **part.values("append", "timeout"),
        **action(part, "ExecuteScript"),
    }


def _hidden(part: NodePart, name: str, value: str) -> str:
    is_credential = _CREDENTIAL.search(name) and not REFERENCE.search(value)
    return part.job.out.secret(part.origin, f"{part.id}_{name}", value) if is_credential else value


def _pairs(part: NodePart, attribute: str) -> dict[str, str]:
    found = properties(part.parameters.keep(part.raw(attribute), part.origin))
    return {name: _hidden(part, name, value) for name, value in found.items()}


def _with_statements(mapping: str | list[str] | None, statements: list[str]) -> str | list[str] | None:
    if statements and mapping:
        raise Unsupported("It has both a mapping and a deprecated field attribute.", "Keep only the mapping.")
    return mapping or as_lines("\n".join(statements)) or None


def http(part: NodePart) -> Json:
    settings = action(part, "HTTPConnector")
    part.ignore("streaming")
    given = {"URL": part.fixed("urlInputField"), "requestContent": part.fixed("inputField")}
    result = "outputFilePath" if part.peek("responseAsFileName").lower() == "true" else "content"
    taken = [f"$out.0.{field} = $in.1.{result};"] if (field := part.fixed("outputField")) else []
    parameters, headers = _pairs(part, "requestParameters"), _pairs(part, "headerProperties")
    mapping = settings["inputMapping"] or ""
    mapping = mapping if isinstance(mapping, str) else "\n".join(mapping)
    for slot, name, known in ((1, "additionalHTTPHeaders", headers), (3, "requestParameters", parameters)):
        for key in known:
            field = re.sub(r"\W", "_", key)
            mapping = outside_strings(
                mapping, rf"\$out\.{slot}\.{field}\b", f"$out.0.{name}[{ctl_string(key)}]"
            )
    for line in filter(None, (part.text("rawHeaders") or "").splitlines()):
        name, _, value = line.partition(":")
        headers[name.strip()] = _hidden(part, name, value.strip())
    attempts, delay = part.number("retryCount") + 1, part.fixed("retryDelay", "0").split(",")[0]
    return {
        "type": "HTTPConnector",
        **part.texts("url", "requestContent", "charset", "username", "responseFilePrefix"),
        "requestMethod": part.fixed("requestMethod", "GET").upper(),
        "requestParameters": parameters,
        "headers": headers,
        "requestCookies": _pairs(part, "requestCookies"),
        "password": part.password("password"),
        "authenticationMethod": part.fixed("authenticationMethod", "basic").lower(),
        **{name: part.urls(name) for name in ("inFileUrl", "outFileUrl")},
        **part.values("appendOutput", "responseAsFileName", "disableSSLCertValidation", "timeout"),
        **part.values("addInputFieldsAsParameters", "addInputFieldsAsParametersTo"),
        "ignoredFields": part.names("ignoredFields"),
        "acceptStatus": "any",
        "retry": {"attempts": attempts, "delay": f"{delay}s", "backoff": 1} if attempts > 1 else None,
        **settings,
        "stopOnFail": False if 1 in part.outputs or settings["redirectErrorOutput"] else None,
        "inputMapping": _with_statements(
            as_lines(mapping), [f"$out.0.{name} = $in.0.{field};" for name, field in given.items() if field]
        ),
        "outputMapping": _with_statements(settings["outputMapping"], taken),
    }


def email(part: NodePart) -> Json:
    settings: Json = {
        "type": "EmailSender",
        **part.texts("smtpServer", "smtpUser"),
        **part.values("smtpPort"),
    }
    settings |= {"smtpPassword": part.password("smtpPassword"), "attachments": part.urls("attachments")}
    settings["connSecurity"] = part.fixed("connSecurity", "none").lower()
    message = {key.lower(): value for key, value in _pairs(part, "message").items()}
    body = "htmlBody" if "html" in message.pop("content-type", "") else "body"
    names = {"messagebody": body, "reply-to": "replyTo"} | {
        key: key for key in ("from", "to", "cc", "bcc", "subject")
    }
    fields = part.metadata(part.inputs[0]).names if part.inputs else []
    pattern, lines = rf"\$({any_field(fields)})", []
    for key, value in message.items():
        if key not in names or re.search(rf"{pattern}\|", value):
            raise Unsupported(
                f'The header "{key}" has no counterpart, or a fallback.', "Use an input mapping."
            )
        if re.search(pattern, value):
            lines.append(f"$out.0.{names[key]} = {ctl_with_fields(value, fields)};")
        else:
            settings[names[key]] = value
    on_error = "warn" if part.flag("ignoreSendFail") and 1 not in part.outputs else None
    return settings | {
        "inputMapping": as_lines("\n".join(lines)) or None,
        "onError": on_error,
        "stopOnFail": False if on_error or 1 in part.outputs else None,
    }


def barrier(part: NodePart) -> Json:
    if 1 not in part.outputs:
        part.job.link(part.id, "error", part.add("failed", {"type": "Trash"}), 0)
    return {
        "type": "Barrier",
        "grouping": part.fixed("inputGrouping", "tuple").lower(),
        "criteria": part.fixed("groupEvaluationCriteria", "and").lower(),
        "output": part.fixed("output", "single").lower().split("_")[0],
        "expression": part.ctl("tokenEvaluationExpression"),
    }


def loop(part: NodePart) -> Json:
    part.ignore("loggingLevel")
    for links, side, names in ((part.inputs, "input", "back"), (part.outputs, "output", "body")):
        if (link := links.get(1)) and part.id == (link.target if side == "input" else link.source):
            setattr(link, side, names)
    return {"type": "Loop", "whileCondition": part.ctl("whileCondition")}


_TRANSFER = (("sourceURL", "targetURL"), "makeParentDirs", "verboseOutput")
CONVERTERS: dict[str, Converter] = {
    "FAIL": plain("Fail", "mapping", texts=("errorMessage",)),
    "SUCCESS": plain("Success", "mapping", texts=("message",)),
    "GET_JOB_INPUT": plain("GetJobInput", "mapping"),
    "SET_JOB_OUTPUT": plain("SetJobOutput", "mapping"),
    **dict.fromkeys(("SLEEP", "SPEED_LIMITER"), plain("Sleep", "inputMapping", values=("delay",))),
    "BARRIER": barrier,
    "LOOP": loop,
    "LIST_FILES": _file_operation("ListFiles", ("fileURL",), "recursive", "listDirectoryContents"),
    "COPY_FILES": _file_operation("CopyFiles", *_TRANSFER, "recursive", allowEmpty=True),
    "MOVE_FILES": _file_operation("MoveFiles", *_TRANSFER, allowEmpty=True),
    "DELETE_FILES": _file_operation("DeleteFiles", ("fileURL",), "recursive", "verboseOutput"),
    "CREATE_FILES": _file_operation(
        "CreateFiles", ("fileURL",), "directory", "makeParentDirs", "modifiedDate", "verboseOutput"
    ),
    "EXECUTE_SCRIPT": script,
    "HTTP_CONNECTOR": http,
    "EMAIL_SENDER": email,
}
