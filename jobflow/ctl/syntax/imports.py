"""Replaces import statements with what they import."""

import re

from jobflow.ctl.scope import Scope
from jobflow.ctl.sources import Problem, Sources
from jobflow.ctl.syntax.expressions import Syntax
from jobflow.ctl.syntax.lexer import PARAMETER
from jobflow.ctl.syntax.parser import Parser
from jobflow.ctl.types import Field, Record, parse_type
from jobflow.errors import JobflowError

MAX_SOURCE_LENGTH = 1_000_000
MAX_IMPORT_DEPTH = 16


class Script:
    """A program's text, with all that it imports. A file is imported once, however often it is named."""

    def __init__(self, source: str, scope: Scope) -> None:
        self.source = source
        self.scope = scope
        self.sources = Sources(source)
        self.problems: list[Problem] = []
        self.imports: dict[str, str] = {}
        self.records = dict(scope.records)
        self.parameters: set[str] = set()

    def parser(self, text: str, base: int = 0) -> Parser:
        if base + len(text) > MAX_SOURCE_LENGTH:
            message = f"A program and its imports may have at most {MAX_SOURCE_LENGTH:,} characters."
            self.problems.append(Problem("limit", message, None, base, base))
            text = ""
        return Parser(text, self.problems, base)

    def items(self, text: str, base: int = 0, depth: int = 0) -> list[Syntax]:
        items = []
        for item in self.parser(text, base).script():
            if item.kind not in ("import", "metadata"):
                items.append(item)
                continue
            try:
                items += self._import(item, depth)
            except JobflowError as error:
                self.problems.append(Problem("bad-import", error.message, error.hint, item.start, item.end))
                items.append(item._replace(kind="broken"))
        return items

    def _import(self, statement: Syntax, depth: int) -> list[Syntax]:
        path = statement.value
        if self.scope.read_import is None:
            raise JobflowError("Files cannot be imported here.")
        if depth == MAX_IMPORT_DEPTH:
            raise JobflowError(f"Imports may be nested at most {MAX_IMPORT_DEPTH} levels deep.")
        self.parameters.update(reference[2:-1] for reference in re.findall(PARAMETER, path))
        is_new = path not in self.imports
        if is_new:
            self.imports[path] = self.scope.read_import(path)
        text = self.imports[path]
        if statement.kind == "metadata":
            record = _read_metadata(path, text)
            self.records[statement.parts[0].value if statement.parts else record.name or ""] = record
        elif is_new:
            return self.items(text, self.sources.add(path, text, statement), depth + 1)
        return []


def _read_metadata(path: str, text: str) -> Record:
    from xml.etree import ElementTree

    try:
        record = next(ElementTree.fromstring(text).iter("Record"), None)
    except ElementTree.ParseError as error:
        raise JobflowError(f"{path} is not a metadata file: {error}.") from None
    if record is None:
        raise JobflowError(f"{path} is not a metadata file: it has no Record element.")
    return Record((_read_field(field.attrib) for field in record.iter("Field")), record.get("name"))


def _read_field(attributes: dict[str, str]) -> Field:
    kind = attributes.get("type", "string")
    if kind == "decimal":
        kind = f"decimal({attributes.get('length', 12)},{attributes.get('scale', 2)})"
    container = {"list": f"list[{kind}]", "map": f"map[string,{kind}]"}
    return Field(
        attributes.get("name", ""),
        parse_type(container.get(attributes.get("containerType", ""), kind)),
        attributes.get("format"),
        attributes.get("nullable") != "false",
        label=attributes.get("label"),
    )
