"""Writing results and errors to the terminal."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from jobflow.errors import JobflowError
from jobflow.masking import mask_urls

PIECES_PER_WRITE = 200

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Users' text stays text: it cannot move the cursor or retitle the window."""
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def say(text: str, stream: TextIO | None = None) -> None:
    """Write a line, by default to standard error."""
    write(stream or sys.stderr, printable(text) + "\n")


def write(stream: TextIO, text: str) -> bool:
    """False if the reader has left or the log is full, which changes neither a run nor its exit status."""
    try:
        stream.write(text)
        stream.flush()
    except OSError as error:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())
        if stream is sys.stdout and not isinstance(error, BrokenPipeError):
            raise
        return False
    return True


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _is_lazy(value: Any) -> bool:
    return any(
        isinstance(each, Iterator) for each in (value.values() if isinstance(value, dict) else [value])
    )


def _json_pieces(value: Any, newline: str) -> Iterator[str]:
    """As json.dumps indents it. An iterator, also one among an object's values, is a list."""
    if not _is_lazy(value):
        yield json.dumps(value, indent=2).replace("\n", newline)
        return
    (opening, closing), inner = "{}" if isinstance(value, dict) else "[]", f"{newline}  "
    items = value.items() if isinstance(value, dict) else ((None, item) for item in value)
    is_empty = True
    for key, item in items:
        yield (opening if is_empty else ",") + inner + ("" if key is None else f"{json.dumps(key)}: ")
        yield from _json_pieces(item, inner)
        is_empty = False
    yield (opening if is_empty else newline) + closing


def _read_whole(value: Any) -> Any:
    if not _is_lazy(value):
        return value
    if isinstance(value, dict):
        return {key: _read_whole(item) for key, item in value.items()}
    return list(map(_read_whole, value))


def _print_json(value: Any) -> None:
    pieces = _json_pieces(value, "\n")
    while text := "".join(islice(pieces, PIECES_PER_WRITE)):
        if not write(sys.stdout, text):
            return
    write(sys.stdout, "\n")


def could_reach(query: str | None, key: str) -> bool:
    """Whether a query may look at a key of the outermost object."""
    return query is None or any(part in query for part in (key, "*", "@", "\\"))


def json_printer(query: str | None) -> Callable[[Any], None]:
    """Checks the query at once, so that a bad one is refused before anything runs."""
    if query is None:
        return _print_json
    import jmespath
    from jmespath.exceptions import JMESPathError

    def searching(work: Callable[[], Any]) -> Any:
        try:
            return work()
        except JMESPathError as error:
            raise JobflowError(f"--query: {error}") from None

    expression = searching(lambda: jmespath.compile(query))
    return lambda value: _print_json(searching(lambda: expression.search(_read_whole(value))))


def show_refusal(error: JobflowError) -> None:
    if diagnostics := getattr(error, "diagnostics", None):
        say(f"{error}\n\n{plural(len(diagnostics), 'error')}. Nothing was run.")
    else:
        say(mask_urls(f"Error: {error.message}" + (f"\n{error.hint}" if error.hint else "")))


def show_surprise(error: Exception) -> None:
    """An exception that nothing was prepared for."""
    if isinstance(error, OSError):
        say(mask_urls(f"Error: {error}"))
    else:
        say(mask_urls(f"Unexpected error: {type(error).__name__}: {error}"))
        say("This is a fault in jobflow or in a plugin. `jobflow --debug COMMAND` shows the traceback.")


def write_file(path: Path, content: bytes) -> None:
    """Write a file that an option names."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise JobflowError(f'Cannot write "{path}": {error.strerror}.') from None
