import threading
from typing import Any

from jobflow.api import Context, Step

_adding = threading.Lock()


def report(owner: Context[Any] | Step[Any], message: str, records: int | None = None) -> None:
    """Log a sentence, and add it to the step's line of the file audit, which a phase's writers share."""
    owner.log(message)
    if step := owner if isinstance(owner, Step) else owner.step:
        with _adding:
            earlier = step.notes.get("summary", "")
            step.report(f"{earlier} {message}".lstrip(), records)
