"""Places in a program and its imports, and the problems found there."""

from typing import NamedTuple, Protocol


class Problem(NamedTuple):
    code: str
    message: str
    hint: str | None
    start: int
    end: int


class Span(Protocol):
    @property
    def start(self) -> int: ...

    @property
    def end(self) -> int: ...


class _File(NamedTuple):
    path: str
    text: str
    base: int
    statement: Span | None


class Sources:
    """Lays imported files out after the program, so that one offset names a place in any of them."""

    def __init__(self, source: str) -> None:
        self.files = [_File("", source, 0, None)]

    def add(self, path: str, text: str, statement: Span) -> int:
        """Enter a file that `statement` imports, and return the offset of its start."""
        last = self.files[-1]
        self.files.append(_File(path, text, last.base + len(last.text) + 1, statement))
        return self.files[-1].base

    def _file(self, offset: int) -> _File:
        return next(file for file in reversed(self.files) if file.base <= offset)

    def is_imported(self, span: Span) -> bool:
        return span.start > len(self.files[0].text)

    def quote(self, span: Span) -> str:
        """The source of `span`, on one short line."""
        file = self._file(span.start)
        text = " ".join(file.text[span.start - file.base : span.end - file.base].split())
        return text if len(text) <= 80 else f"{text[:77]}..."

    def line_and_column(self, offset: int) -> tuple[int, int]:
        file = self._file(offset)
        offset -= file.base
        return file.text.count("\n", 0, offset) + 1, offset - file.text.rfind("\n", 0, offset)

    def in_program(self, problem: Problem) -> Problem:
        """Move a problem inside an imported file to the program's import statement."""
        file = self._file(problem.start)
        if file.statement is None:
            return problem
        line, column = self.line_and_column(problem.start)
        message = f"In {file.path}, line {line}, column {column}: {problem.message}"
        return self.in_program(
            problem._replace(message=message, start=file.statement.start, end=file.statement.end)
        )

    def offset_in_program(self, span: Span) -> int:
        return self.in_program(Problem("", "", None, span.start, span.end)).start

    def stack_trace(self, message: str, offset: int) -> str:
        line, column = self.line_and_column(offset)
        return f"{message}\n  at line {line}, column {column}"
