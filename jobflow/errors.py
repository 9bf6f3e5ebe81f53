"""The error that users are meant to read, and the helpers that word it."""

import importlib
from collections.abc import Iterable
from types import ModuleType


class JobflowError(Exception):
    """An expected failure, shown without a traceback: what went wrong, and what to try."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message} {self.hint}" if self.hint else self.message


def did_you_mean(name: str, known: Iterable[str]) -> str | None:
    """Suggest the known name that `name` is most likely a misspelling of."""
    import difflib

    by_folded = {candidate.casefold(): candidate for candidate in known}
    closest = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    return f'Did you mean "{by_folded[closest[0]]}"?' if closest else None


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which command adds it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise JobflowError(
            f'This needs the "{extra}" extra of jobflow, which is not installed ({error}).',
            f'Add it with: pip install "jobflow-engine[{extra}]"',
        ) from error
