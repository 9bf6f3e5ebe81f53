"""Problems found in job files, as data that the command line and the designer both show."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from jobflow.errors import JobflowError
from jobflow.masking import mask_urls

EXCERPT_WIDTH = 100
# For each job. Placing an error and finding it a suggestion cost more the larger the job is.
MAX_ERRORS = 100

Severity = Literal["error", "warning"]


class Place(NamedTuple):
    file: str
    line: int = 1
    column: int = 1
    length: int = 1
    text: str = ""

    @classmethod
    def at(cls, file: str, text: str, start: int, end: int | None = None) -> "Place":
        line_start = text.rfind("\n", 0, start) + 1
        line_end = text.find("\n", start)
        line = text[line_start : None if line_end < 0 else line_end].rstrip("\r")
        column = start - line_start
        length = min((end or start) - start, len(line) - column)
        return cls(file, text.count("\n", 0, start) + 1, column + 1, max(length, 1), line)

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"

    def excerpt(self) -> str:
        shown = mask_urls(self.text).replace("\t", " ")
        column = self.column - 1
        if len(shown) != len(self.text):
            column = min(len(mask_urls(self.text[:column])), len(shown))
        start = max(0, min(column - EXCERPT_WIDTH // 2, len(shown) - EXCERPT_WIDTH))
        margin = f"  {self.line} | "
        carets = "^" * min(self.length, EXCERPT_WIDTH - (column - start))
        pointer = f"{'| ':>{len(margin)}}{' ' * (column - start)}{carets}"
        return f"{margin}{shown[start : start + EXCERPT_WIDTH]}\n{pointer}"


class Diagnostic(NamedTuple):
    place: Place
    code: str
    message: str
    hint: str | None = None
    component: str | None = None
    setting: str | None = None
    severity: Severity = "error"

    def __str__(self) -> str:
        subject = f'Component "{self.component}"' if self.component else ""
        subject += f', setting "{self.setting}"' if self.setting else ""
        message = f"{subject}: {self.message}" if subject else self.message
        parts = [f"{self.place}: {self.severity}[{self.code}]\n{mask_urls(message)}"]
        if self.place.text:
            parts.append(self.place.excerpt())
        if self.hint:
            parts.append(f"  {mask_urls(self.hint)}")
        return "\n\n".join(parts)

    def to_json(self) -> dict[str, object]:
        return {
            "file": self.place.file,
            "line": self.place.line,
            "column": self.place.column,
            "severity": self.severity,
            "code": self.code,
            "message": mask_urls(self.message),
            "hint": self.hint and mask_urls(self.hint),
            "component": self.component,
            "setting": self.setting,
        }


class TooManyErrors(Exception):
    """Ends the check of a job at MAX_ERRORS."""


class Refused(JobflowError):
    """A request that was turned down before anything ran."""


class InvalidJob(Refused):
    """A job, or the project's configuration, that does not pass the check."""

    def __init__(self, diagnostics: Sequence[Diagnostic]) -> None:
        super().__init__("\n\n".join(map(str, diagnostics)))
        self.diagnostics = list(diagnostics)
