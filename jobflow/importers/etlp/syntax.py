"""Reads the Apache-style files of ETLp, keeping the line of everything."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from jobflow.errors import JobflowError
from jobflow.importers.conversion import Origin
from jobflow.model.document import read_text

MAX_INCLUDES = 1000
MAX_INCLUDE_DEPTH = 50

_TAG = re.compile(r"<\s*+(?P<end>/)?\s*+(?P<name>(?:\s*+[^<>\s])*?)\s*+(?P<empty>/)?\s*+>")
_INCLUDE = re.compile(r'(?i)<<include\s+"?(.+?)"?\s*>>')
_HERE = re.compile(r"([^\s=]+)\s*=?\s*<<\s*(\w+)")
_PAIR = re.compile(r"(wait time|[^\s=]+)\s*=?\s*(.*)")
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"')


class Value(NamedTuple):
    key: str
    text: str
    origin: Origin


class Block:
    """Keys, and the names that `blocks_named` takes, are in lower case."""

    def __init__(self, name: str, origin: Origin) -> None:
        self.name = name
        self.origin = origin
        self.values: list[Value] = []
        self.blocks: list[Block] = []

    def find(self, *keys: str) -> Value | None:
        return next((each for each in reversed(self.values) if each.key in keys), None)

    def text(self, *keys: str) -> str:
        found = self.find(*keys)
        return found.text if found else ""

    def flag(self, *keys: str, default: bool = False) -> bool:
        """True as Perl sees it."""
        return self.text(*keys) not in ("", "0") if self.find(*keys) else default

    def blocks_named(self, *names: str) -> "list[Block]":
        return [each for each in self.blocks if each.name.lower() in names]

    def merged(self, name: str) -> "Block":
        """All the inner blocks of one name as one, which is empty if there is none."""
        found = self.blocks_named(name)
        whole = Block(name, found[0].origin if found else self.origin)
        for each in found:
            whole.values += each.values
            whole.blocks += each.blocks
        return whole


def parse(path: Path) -> Block:
    stack = [Block(path.stem, Origin(path.name))]
    for origin, line in _statements(path, [], []):
        if isinstance(line, Value):
            stack[-1].values.append(line)
        elif not (tag := _TAG.fullmatch(line)) or not tag["name"]:
            raise JobflowError(
                f"{origin}: This is not a whole tag.", "Write <name> or </name> on a line of its own."
            )
        elif not tag["end"]:
            stack[-1].blocks.append(block := Block(tag["name"].strip('"'), origin))
            stack += [] if tag["empty"] else [block]
        elif (
            len(stack) > 1
            and stack[-1].name.lower().split()[:1] == tag["name"].strip('"').lower().split()[:1]
        ):
            stack.pop()
        else:
            hint = (
                f"<{stack[-1].name}> from line {stack[-1].origin.line} is still open." if stack[1:] else None
            )
            raise JobflowError(f"{origin}: </{tag['name']}> closes no block.", hint)
    if stack[1:]:
        raise JobflowError(
            f"{stack[-1].origin}: <{stack[-1].name}> is never closed.", f"Add </{stack[-1].name}>."
        )
    return stack[0]


def _statements(path: Path, outer: list[Path], included: list[Path]) -> Iterator[tuple[Origin, str | Value]]:
    """Each value, and the text of each tag."""
    content = read_text(path, str(path))
    if "\0" in content:
        raise JobflowError(f"{path.name} is not text: it holds a NUL character.", "Save it as UTF-8.")
    lines = enumerate(re.split(r"\r\n?|\n", content), 1)
    for number, line in _joined(lines):
        origin = Origin(path.name, number)
        if include := _INCLUDE.fullmatch(line):
            included.append(target := (path.parent / include[1]).resolve())
            if target in outer or len(included) > MAX_INCLUDES:
                raise JobflowError(f"{origin}: Files include each other, or more than {MAX_INCLUDES} times.")
            if len(outer) == MAX_INCLUDE_DEPTH:
                raise JobflowError(f"{origin}: Files are included more than {MAX_INCLUDE_DEPTH} deep.")
            yield from _statements(target, [*outer, target], included)
        elif here := _HERE.fullmatch(line):
            yield origin, Value(here[1].lower(), _here_document(lines, here[2], origin), origin)
        elif line.startswith("<"):
            yield origin, line
        elif pair := _PAIR.fullmatch(line):
            text = quoted[1] if (quoted := _QUOTED.fullmatch(pair[2])) else pair[2]
            yield origin, Value(pair[1].lower(), re.sub(r'\\([$\\"#])', r"\1", text), origin)
        else:
            raise JobflowError(f"{origin}: This line has no key.", "Write it as key = value.")


def _joined(lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Lines without comments, each with those that continue it."""
    start, held, is_comment = 0, list[str](), False
    for number, line in lines:
        if is_comment or line.lstrip().startswith("/*"):
            _, end, line = line.partition("*/")
            is_comment = not end
        if not (line := re.sub(r"(?<!\\)#.*", "", line).strip()):
            continue
        start = start if held else number
        held.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            yield start, "".join(held)
            held = []
    if held:
        yield start, "".join(held).strip()


def _here_document(lines: Iterator[tuple[int, str]], mark: str, origin: Origin) -> str:
    held: list[str] = []
    for _, line in lines:
        if line.strip() == mark:
            indent = line[: line.index(mark)]
            return "\n".join(each.removeprefix(indent) for each in held)
        held.append(line)
    raise JobflowError(f"{origin}: No line ends the text with {mark}.")
