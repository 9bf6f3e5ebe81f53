"""Commands in which each placeholder is an environment variable, so that no value is read as code."""

import re
import shlex

from jobflow.errors import JobflowError
from jobflow.importers.conversion import Json, as_lines
from jobflow.importers.etlp.section import Parts, Reference

_TOKEN = re.compile(r"(?s)\\[^']|\$\(\(|\$\(|.")
_CLOSERS = {"'": "'", '"': '"', "`": "`", "$(": ")", "(": ")", "$((": ")"}


class Script:
    def __init__(self) -> None:
        self._variables: dict[str, Reference] = {}
        # Those that stand outside quotes, where ETLp's value was split into words.
        self.bare: list[Reference] = []

    def _variable(self, reference: Reference) -> str:
        name = "ETLP_" + re.sub(r"\W+", "_", reference.placeholder.partition("(")[0], flags=re.ASCII).upper()
        self._variables[name] = reference
        return f"${{{name}}}"

    def word(self, parts: Parts) -> str:
        """One argument, in which nothing means anything to the shell."""
        return "".join(
            shlex.quote(each) if isinstance(each, str) else f'"{self._variable(each)}"' for each in parts
        )

    def command(self, parts: Parts) -> str:
        """Shell code, with each variable quoted as its place needs."""
        code, opened = "", list[str]()
        for part in parts:
            if isinstance(part, str):
                _follow_quotes(part, opened)
                code += part
                continue
            if re.search(r"<<.*\n", code):
                raise JobflowError("A placeholder stands in or after a here-document of the shell.")
            inside, variable = opened[-1] if opened else "", self._variable(part)
            if inside == "'":
                code += f"'\"{variable}\"'"
                continue
            # Neither may take the start of the variable for its own.
            code = re.sub(r"(?<!\\)((?:\\\\)*)([\\$])\Z", r"\1\\\2", code)
            if inside == '"' or "$((" in opened:
                code += variable
            else:
                code += f'"{variable}"'
                self.bare.append(part)
        return code

    def component(self, code: str) -> Json:
        fixed, mapping = {}, []
        for name, reference in self._variables.items():
            if reference.name.startswith("dictionary."):
                mapping.append(f"$out.environment.{name} = {reference.name};")
            else:
                fixed[name] = str(reference)
        settings = {"environmentVariables": fixed, "inputMapping": " ".join(mapping)}
        component = {"type": "ExecuteScript", "script": as_lines(code), "workingDirectory": "${app_root}"}
        return component | {name: value for name, value in settings.items() if value}


def _follow_quotes(code: str, opened: list[str]) -> None:
    position = 0
    while match := _TOKEN.match(code, position):
        token, inside, position = match[0], opened[-1] if opened else "", match.end()
        if token == "\\" and inside != "'":
            position += 1
        elif token == _CLOSERS.get(inside):
            opened.pop()
        elif inside != "'" and token in _CLOSERS and not (inside == '"' and token in ("'", "(")):
            opened += [token, "("] if token == "$((" else [token]
