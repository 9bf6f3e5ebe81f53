import re
from collections.abc import Callable, Iterator, Mapping
from datetime import tzinfo
from typing import Any, Literal, NamedTuple, TypeVar

from pydantic import Field

from jobflow.api import REFERENCE, Batch, Check, Record, Script, Stream, to_text
from jobflow.storage.archives import unwrap

from .base import FileWriter, Format, TextSettings, require_fields
from .errors import BadSetting
from .lines import joined, side_by_side
from .outputs import OutputFile, TextOutput, find_charset
from .texts import FieldText

T = TypeVar("T")

_PLACEHOLDER = re.compile(rf"\$(?:[$#]|\((?P<enclosed>\w+)\)|(?P<bare>[^\W\d]\w*))|{REFERENCE.pattern}")
_ESCAPES = {
    "none": {},
    "xml": {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&#39;"},
    "json": {chr(code): f"\\u{code:04x}" for code in range(32)} | {'"': '\\"', "\\": "\\\\", "\n": "\\n"},
    "sql": {"'": "''"},
}
_ESCAPE_BY_EXTENSION = {
    **dict.fromkeys(["html", "htm", "xhtml", "xml", "svg"], "xml"),
    **dict.fromkeys(["json", "jsonl", "ndjson"], "json"),
    "sql": "sql",
}


class TemplateSettings(TextSettings):
    template: Script = Field(
        description="Each record's text. `$name` or `$(name)` is a field, `$#` the record's number, `$$` a dollar."
    )
    header: Script = Field("", description="Text at the top of each file.")
    footer: Script = Field("", description="Text at the end of each file. `$#` is the number of its records.")
    record_delimiter: str = Field("\n", description="What ends each line of those three.")
    escape: Literal["none", "xml", "json", "sql"] | None = Field(
        None, description="How values are escaped. By default the file's extension decides; HTML takes `xml`."
    )


class Placeholder(NamedTuple):
    kind: Literal["field", "parameter", "count"]
    name: str = ""


def _parse(text: str, ending: str) -> Iterator[str | Placeholder]:
    def literal(piece: str) -> str:
        return piece.replace("\r\n", "\n").replace("\n", ending) if ending else piece

    text, start = re.sub(r"\r?\n\Z", "", text), 0
    for match in _PLACEHOLDER.finditer(text):
        yield literal(text[start : match.start()])
        start = match.end()
        if match["name"]:
            yield Placeholder("parameter", match["name"])
        elif name := match["enclosed"] or match["bare"]:
            yield Placeholder("field", name)
        else:
            yield "$" if match[0] == "$$" else Placeholder("count")
    yield literal(text[start:])


class TemplateFormat(Format):
    extension = ".txt"

    def __init__(
        self, settings: TemplateSettings, record: Record, inputs: Mapping[str, Record], zone: tzinfo
    ) -> None:
        self._charset, self._ending = find_charset(settings.charset), settings.record_delimiter
        by_extension = _ESCAPE_BY_EXTENSION.get(unwrap(settings.file_url).extension, "none")
        self._escapes = _ESCAPES[settings.escape or by_extension]
        self._table = str.maketrans(self._escapes)
        self._parameters: Mapping[str, Any] = {}
        self._header, self._line, self._footer = (
            list(_parse(text, self._ending)) for text in (settings.header, settings.template, settings.footer)
        )
        names = [part.name for part in self._line if isinstance(part, Placeholder) and part.kind == "field"]
        require_fields(names, record, "template")
        self._fields = {name: FieldText(record[name], zone) for name in names}
        for setting, parts, allowed in (("header", self._header, ()), ("footer", self._footer, ("count",))):
            for part in parts:
                if isinstance(part, Placeholder) and part.kind not in ("parameter", *allowed):
                    message = f'The {setting} cannot show "${part.name or "#"}".'
                    raise BadSetting(setting, message, "Write ${NAME} for a parameter, or $$ for a dollar.")
        if settings.footer:
            self.append_obstacle = "it ends with a footer"

    def start(self, stream: Stream[Any]) -> None:
        self._parameters = stream.context.parameters

    def write(self, file: OutputFile, batches: Iterator[Batch]) -> None:
        output, count = TextOutput(file, self._charset), 0

        def texts() -> Iterator[str | bytes]:
            nonlocal count
            for batch in batches:
                numbers = range(count + 1, count + len(batch) + 1)
                yield self._of_frame(batch, numbers) if batch.is_columnar else self._of_rows(batch, numbers)
                count += len(batch)

        output.start(self._margin(self._header, 0))
        output.write_lines(texts(), self._ending)
        output.write(self._margin(self._footer, count))

    def _filled(self, parts: list[str | Placeholder], vary: Callable[[str], T]) -> list[str | T]:
        """The parts as text, apart from what `vary` gives for a field's name, or for "" as the count."""
        return [
            part
            if isinstance(part, str)
            else to_text(self._parameters[part.name]).translate(self._table)
            if part.kind == "parameter"
            else vary(part.name)
            for part in parts
        ]

    def _margin(self, parts: list[str | Placeholder], count: int) -> str:
        return "" if parts == [""] else "".join(self._filled(parts, lambda _: str(count))) + self._ending

    def _of_rows(self, batch: Batch, numbers: range) -> str:
        def texts(name: str) -> list[str]:
            if not name:
                return list(map(str, numbers))
            found = [text or "" for text in self._fields[name].texts(batch)]
            return [text.translate(self._table) for text in found] if self._table else found

        parts = [*self._filled(self._line, texts), self._ending]
        columns = [[part] * len(batch) if isinstance(part, str) else part for part in parts]
        return "".join(side_by_side(columns, len(batch)))

    def _of_frame(self, batch: Batch, numbers: range) -> bytes:
        import polars as pl

        def column(name: str) -> pl.Series:
            if not name:
                return pl.int_range(numbers.start, numbers.stop, eager=True)
            found = self._fields[name].column(batch.frame())
            return (
                found.str.replace_many(self._escapes) if self._escapes and found.dtype == pl.String else found
            )

        # The empty column gives a template without fields its number of lines.
        return joined(
            [*self._filled(self._line, column), pl.repeat("", len(batch), eager=True)], self._ending
        )


class TemplateWriter(FileWriter):
    """Write a header, a line of text for each record, and a footer."""

    Settings = TemplateSettings
    format = TemplateFormat

    def check(self, check: Check[TemplateSettings]) -> None:
        for setting in ("header", "template", "footer"):
            for match in _PLACEHOLDER.finditer(check.source(setting).text):
                if match["name"]:
                    check.refer(match["name"], setting, *match.span())
        super().check(check)
