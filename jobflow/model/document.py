"""A JSON file that can say where each of its values is written."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from jobflow.errors import JobflowError
from jobflow.model.diagnostics import MAX_ERRORS, Diagnostic, InvalidJob, Place

MAX_FILE_BYTES = 16 * 1024 * 1024
MAX_JSON_DEPTH = 64

Pointer = tuple[str | int, ...]

_TOKEN = r'"(?:[^"\\]++|\\.)*+"|[{}\[\]]|[^\s,:{}\[\]"]+'
_CHARACTER = r"(?i)\\ud[89ab]..\\ud[c-f]..|\\u....|\\.|."


class _Span(NamedTuple):
    key: tuple[int, int]
    value: tuple[int, int]


def read_text(path: Path, name: str) -> str:
    """Read a job file or a file of code, within the size limit."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise JobflowError(
                f'"{name}" is larger than the limit of {MAX_FILE_BYTES >> 20} MiB.',
                "Split it into child jobs, and keep data in files of its own.",
            )
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise JobflowError(f'Line {line} of "{name}" is not UTF-8 text.', "Save the file as UTF-8.") from None
    except (OSError, ValueError) as error:
        raise JobflowError(f'Cannot read "{name}": {getattr(error, "strerror", error)}.') from None


class Document:
    """Positions are worked out only when a problem needs one, so a good file costs one `json.loads`."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.text = text
        self.problems: list[Diagnostic] = []
        self._has_duplicates = False
        try:
            self.value = json.loads(text, object_pairs_hook=self._build_object)
        except json.JSONDecodeError as error:
            raise InvalidJob([self._syntax_error(error)]) from None
        except RecursionError:
            raise self._too_deep() from None
        except ValueError as error:
            raise InvalidJob([Diagnostic(Place(name), "bad-json", f"{error}.")]) from None
        if _exceeds_depth(self.value):
            raise self._too_deep()
        self._refuse_half_characters()
        if self._has_duplicates:
            self.problems = list(islice(self._duplicates(), MAX_ERRORS))

    def _build_object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        value = dict(pairs)
        self._has_duplicates |= len(value) < len(pairs)
        return value

    def _refuse_half_characters(self) -> None:
        """JSON can spell half a surrogate pair, which no log, journal or file can hold."""
        if "\\ud" not in self.text and "\\uD" not in self.text:
            return
        for escape in re.finditer(r"(?i)\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)|\\.", self.text):
            if escape[1]:
                place = Place.at(self.name, self.text, *escape.span())
                raise InvalidJob([Diagnostic(place, "bad-json", f"{escape[1]} is only half of a character.")])

    def _too_deep(self) -> InvalidJob:
        message = f"The JSON is nested deeper than the limit of {MAX_JSON_DEPTH} levels."
        return InvalidJob([Diagnostic(Place(self.name), "too-deep", message)])

    def _syntax_error(self, error: json.JSONDecodeError) -> Diagnostic:
        before, rest = self.text[: error.pos].rstrip(), self.text[error.pos : error.pos + 2]
        position, hint = error.pos, None
        if not self.text.strip():
            hint = "The file is empty."
        elif before.endswith(",") and rest.startswith(("}", "]")):
            position, hint = len(before) - 1, "Remove the comma after the last item."
        elif rest.startswith(("//", "/*", "#")):
            hint = 'JSON has no comments: use a "description".'
        elif rest.startswith(("'", "“", "”", "‘")):
            hint = 'JSON strings take straight double quotes (").'
        elif "control character" in error.msg:
            hint = "Close the string on this line. Code may be a list of lines; a tab is \\t."
        elif "escape" in error.msg:
            hint = "Write a backslash twice, or use forward slashes in a path."
        elif "','" in error.msg:
            hint = 'Is a comma or a bracket missing, or a quote inside a string not written as \\"?'
        message = f"This is not valid JSON: {error.msg.removesuffix(' at')}."
        return Diagnostic(Place.at(self.name, self.text, position), "bad-json", message, hint)

    def _walk(self) -> Iterator[tuple[Pointer, _Span]]:
        # Each open container: its pointer, and its next index if it is an array.
        pointers: list[Pointer] = []
        indexes: list[int | None] = []
        key: re.Match[str] | None = None
        for token in re.finditer(_TOKEN, self.text):
            if token[0] in ("}", "]"):
                del pointers[-1], indexes[-1]
                continue
            pointer: Pointer = ()
            if indexes and (index := indexes[-1]) is not None:
                pointer, indexes[-1] = (*pointers[-1], index), index + 1
            elif key:
                pointer = (*pointers[-1], json.loads(key[0]))
            elif pointers:
                key = token
                continue
            yield pointer, _Span((key or token).span(), token.span())
            key = None
            if token[0] in ("{", "["):
                pointers.append(pointer)
                indexes.append(0 if token[0] == "[" else None)

    @cached_property
    def _spans(self) -> dict[Pointer, _Span]:
        return dict(self._walk())

    def _duplicates(self) -> Iterator[Diagnostic]:
        seen: dict[tuple[int, str | int], int] = {}
        parents: dict[Pointer, int] = {}
        for pointer, span in self._walk():
            parents[pointer] = span.value[0]
            if pointer:
                first = seen.setdefault((parents[pointer[:-1]], pointer[-1]), span.key[0])
                if first != span.key[0]:
                    yield Diagnostic(
                        Place.at(self.name, self.text, *span.key),
                        "duplicate-key",
                        f'The key "{pointer[-1]}" is written twice.',
                        f"The first is on line {Place.at(self.name, self.text, first).line}. "
                        "Rename or remove one.",
                    )

    def place(self, pointer: Pointer, *, key: bool = False) -> Place:
        """Where the value (or its key) is written, or else the nearest thing around it."""
        while pointer not in self._spans:
            pointer = pointer[:-1]
            # A bare value, as in "total": "long", stands for what is inside its long form.
            key = pointer not in self._spans or self.text[self._spans[pointer].value[0]] in "{["
        span = self._spans[pointer]
        return Place.at(self.name, self.text, *(span.key if key else span.value))

    def place_within(self, pointer: Pointer, start: int, end: int) -> Place:
        """Where characters `start` to `end` of a string value are written, escapes allowed for."""
        if pointer not in self._spans:
            return self.place(pointer)
        opening, closing = self._spans[pointer].value
        characters = re.compile(_CHARACTER).finditer(self.text, opening + 1, closing)
        offsets = [match.start() for match in characters]
        last = len(offsets) - 1
        return Place.at(self.name, self.text, offsets[min(start, last)], offsets[min(end, last)])


def _exceeds_depth(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_JSON_DEPTH):
        level = [
            item
            for container in level
            if isinstance(container, dict | list)
            for item in (container.values() if isinstance(container, dict) else container)
        ]
        if not level:
            return False
    return True
