"""What a step was about to commit. If a crash leaves it in doubt, a resume can still finish or drop it."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

from jobflow.ctl.types import Row
from jobflow.errors import JobflowError
from jobflow.journal.codec import decode_masked
from jobflow.journal.store import Journal

if TYPE_CHECKING:
    from jobflow.runtime.run import Run
    from jobflow.runtime.step import Step

_PREFIX = ":committing/"


def note(step: "Step[Any]", results: list[Row], notes: Row) -> None:
    intent = {"results": results, "notes": notes, "destructive": step.is_destructive}
    step.run.recorder.fact(f"{_PREFIX}{step.number}/", intent)


def recalled(run: "Run", number: int) -> Row | None:
    return next(iter(run.session.recall.fact(run.id, f"{_PREFIX}{number}/")), None)


def drop(run: "Run", number: int) -> None:
    """Delete the files that a step had staged, since it is about to run again."""
    if intent := recalled(run, number):
        for pending in intent["notes"]["pending"]:
            with suppress(JobflowError):
                if pending["staged"]:
                    (run.files.locate(pending["url"]).parent / pending["staged"]).unlink(missing_ok=True)
        run.recorder.forget_facts(f"{_PREFIX}{number}/")


def staged_files(journal: Journal) -> list[str]:
    """The staged files, of any run, that a resume may still put in place."""
    publishing = journal.read("SELECT notes FROM steps WHERE status = 'PUBLISHING'")
    committing = journal.read("SELECT value FROM facts WHERE key GLOB ?", f"{_PREFIX}*")
    notes = [decode_masked(row[0]) for row in publishing]
    notes += [decode_masked(row[0])["value"]["notes"] for row in committing]
    return [pending["staged"] for each in notes for pending in each["pending"] if pending["staged"]]
