from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from jobflow.api import Batch, JobflowError, storable, to_text
from jobflow.ctl.text.display import quoted


class BadSetting(JobflowError):
    """A mistake that the check can point at. `setting` is spelt as in job files."""

    def __init__(self, setting: str | None, message: str, hint: str | None = None) -> None:
        super().__init__(message, hint)
        self.setting = setting


class BadValue(JobflowError):
    """A value that the file cannot hold: at `index` in its batch, or the first that holds `text`."""

    def __init__(
        self, problem: str, hint: str, *, field: str | None = None, index: int = 0, text: str | None = None
    ) -> None:
        super().__init__(problem, hint)
        self.field, self.index, self.text = field, index, text

    @classmethod
    def of_character(
        cls, error: UnicodeEncodeError, holder: str, hint: str = "Replace it first."
    ) -> "BadValue":
        character = error.object[error.start]
        return cls(
            f"has the character U+{ord(character):04X}, which {holder} cannot hold", hint, text=character
        )

    def located(self, where: str, batch: Batch | None, before: int) -> JobflowError:
        """The error with its place. `before` records came before `batch`."""
        rows = batch.rows() if batch else []
        index, field = self.index, self.field
        if self.text is not None:
            cells = ((at, name, row[name]) for at, row in enumerate(rows) for name in row)
            holders = (
                (at, name)
                for at, name, value in cells
                if self.field in (None, name) and _holds(value, self.text)
            )
            index, field = next(holders, (0, None))
        if field is None:
            return JobflowError(f"Cannot write {where}: its text {self.message}.", self.hint)
        value = storable(quoted(to_text(rows[index][field])))
        shown = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in value)
        place = f'record {before + index + 1}, field "{field}"'
        return JobflowError(f"Cannot write {where}, {place}: {shown} {self.message}.", self.hint)


def _holds(value: object, text: str) -> bool:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    return any(_holds(item, text) for item in value) if isinstance(value, list) else text in to_text(value)


@contextmanager
def located(where: str, batches: Iterable[Batch]) -> Iterator[Iterator[Batch]]:
    """Gives the batches, and adds the place to a `BadValue` in the one that was taken last."""
    current: Batch | None = None
    before = 0

    def counted() -> Iterator[Batch]:
        nonlocal current, before
        for current in batches:
            yield current
            before += len(current)
        current = None

    try:
        yield counted()
    except BadValue as error:
        raise error.located(where, current, before) from None


@contextmanager
def scratch_errors(folder: Path) -> Iterator[None]:
    """Names the disk that is full, which need not be the output's."""
    try:
        yield
    except OSError as error:
        raise JobflowError(
            f"Cannot write a scratch file in {folder}: {error.strerror}.", "Free some space there."
        ) from error
