"""Names a child run for progress lines and errors: by its label, or else by the values that it was given."""

from typing import TYPE_CHECKING

from jobflow.model.values import to_text

if TYPE_CHECKING:
    from jobflow.runtime.run import Run

MAX_TITLE, MAX_VALUE = 80, 32


def title_of(run: "Run") -> str | None:
    def shown(text: str) -> str:
        return " ".join(run.session.masker.mask(text).split())

    declared = run.job.interface.parameters
    hidden = {*run.job.inherited, *(name for name in declared if declared[name].secure)}
    given = {name: value for name, value in run.given.items() if name not in hidden} | run.entries
    title = shown(run.request.label or "") or ", ".join(
        f"{name}={_end_of(shown(to_text(value)))}"
        for name, value in given.items()
        if not isinstance(value, list | dict | bytes | None)
    )
    return (title if len(title) <= MAX_TITLE else f"{title[: MAX_TITLE - 3]}...") or None


def _end_of(value: str) -> str:
    """Long values are mostly paths, which differ at the end."""
    return value if len(value) <= MAX_VALUE else f"...{value[3 - MAX_VALUE :]}"
