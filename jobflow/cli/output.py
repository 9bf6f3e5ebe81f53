"""Writing results and errors to the terminal."""

import json
import re
import sys
from collections.abc import Callable
from typing import Any

from jobflow.errors import JobflowError
from jobflow.masking import mask_urls

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Users' text stays text: it cannot move the cursor or retitle the window."""
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def say(text: str) -> None:
    """Write a line to standard error."""
    sys.stderr.write(printable(text) + "\n")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def json_printer(query: str | None) -> Callable[[Any], None]:
    """Checks the query at once, so that a bad one is refused before anything runs."""
    if query is None:
        return lambda value: print(json.dumps(value, indent=2))
    import jmespath
    from jmespath.exceptions import JMESPathError

    def searching(work: Callable[[], Any]) -> Any:
        try:
            return work()
        except JMESPathError as error:
            raise JobflowError(f"--query: {error}") from None

    expression = searching(lambda: jmespath.compile(query))
    return lambda value: print(json.dumps(searching(lambda: expression.search(value)), indent=2))


def show_refusal(error: JobflowError) -> None:
    if diagnostics := getattr(error, "diagnostics", None):
        say(f"{error}\n\n{plural(len(diagnostics), 'error')}. Nothing was run.")
    else:
        say(mask_urls(f"Error: {error.message}" + (f"\n{error.hint}" if error.hint else "")))
