"""An item while it is converted, and the shapes that several plugins share."""

import re
from itertools import pairwise

from jobflow.errors import JobflowError
from jobflow.importers.conversion import Finding, Json, Origin
from jobflow.importers.etlp.section import Parts, Section, template
from jobflow.importers.etlp.syntax import Block

# Line endings need no localizing, and a command is never recorded with its values.
_COMMON_KEYS = ("name", "type", "on_error", "description", "comment", "localize", "hide_command")
_TODO = "Remove it if it does not matter, or set its counterpart by hand."
FOLLOW_FILE = "dictionary.path = nvl({}, dictionary.path); dictionary.name = getFileName(dictionary.path);"


class Item:
    """Whatever a plugin has not asked for by the end is reported."""

    def __init__(self, section: Section, block: Block) -> None:
        self.section = section
        self.block = block
        self.problems: list[Finding] = []
        self._asked: set[str] = set(_COMMON_KEYS)

    def accept(self, *keys: str) -> None:
        self._asked.update(keys)

    def origin(self, *keys: str) -> Origin:
        found = self.block.find(*keys)
        return found.origin if found else self.block.origin

    def parts(self, *keys: str, more: dict[str, str] | None = None) -> Parts:
        self.accept(*keys)
        return self.section.parts(self.block.text(*keys), self.origin(*keys), more=more)

    def required(self, key: str, more: dict[str, str] | None = None) -> Parts:
        if not (parts := self.parts(key, more=more)):
            raise JobflowError(f'It has no "{key}".')
        return parts

    def text(self, *keys: str) -> str:
        """With the values that its placeholders have now."""
        return self.section.known(template(self.parts(*keys)))

    def flag(self, *keys: str, default: bool = False) -> bool:
        return self.text(*keys) not in ("", "0") if self.block.find(*keys) else default

    def number(self, *keys: str) -> float:
        text = self.text(*keys) or "0"
        if not re.fullmatch(r"\d+(\.\d+)?", text):
            self.problem(self.origin(*keys), f'"{keys[0]}" is not a number.', "Correct it, and import again.")
            return 0
        return float(text)

    def seconds(self, *keys: str, default: int) -> str:
        return f"{self.number(*keys) or default:.10g}s"

    def inner(self, name: str) -> "Item":
        """A block within it, whose keys are asked for in the same way."""
        self.accept(name)
        inner = Item(self.section, self.block.merged(name))
        inner.problems = self.problems
        return inner

    def problem(self, origin: Origin, message: str, todo: str) -> None:
        self.problems.append(self.section.conversion.problem(origin, message, todo))

    def note(self, message: str, *keys: str) -> None:
        self.section.conversion.note(self.origin(*keys), message)

    def report_the_rest(self) -> None:
        for value in self.block.values:
            if value.key not in self._asked:
                self.problem(value.origin, f'The key "{value.key}" is unknown here.', _TODO)
            elif value.text != self.block.text(value.key):
                self.problem(value.origin, f'"{value.key}" has two values.', "Remove one, and import again.")
        for block in self.block.blocks:
            if block.name.lower() not in self._asked and (block.values or block.blocks):
                self.problem(block.origin, f"The block <{block.name}> is unknown here.", _TODO)


def chain(*ids: str) -> list[Json]:
    return [{"from": source, "to": target} for source, target in pairwise(ids)]


def on_the_file(kind: str, components: Json, edges: list[Json], *, moves_it: bool = False) -> Json:
    """A child job, written in place, that works on the current file. It is one step of the file's audit."""
    entries: Json = {
        "path": {"input": True} | ({"output": True} if moves_it else {}),
        "name": {"input": True},
    }
    return {
        "type": "ExecuteGraph" if kind == "graph" else "ExecuteJobflow",
        "inputMapping": "$out.dictionary.path = dictionary.path; $out.dictionary.name = dictionary.name;",
        **({"outputMapping": FOLLOW_FILE.format("$in.dictionary.path")} if moves_it else {}),
        "job": {"kind": kind, "dictionary": entries, "components": components, "edges": edges},
    }
