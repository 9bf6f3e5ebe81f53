"""A script's text, and the shell code that starts it."""

import codecs
import shlex

from jobflow.api import JobflowError


def cleaned(code: bytes) -> bytes:
    """Without what editors on Windows add, which a shell would take for part of its commands."""
    code = code.removeprefix(codecs.BOM_UTF8)
    return code.replace(b"\r\n", b"\n") if code.partition(b"\n")[0].endswith(b"\r") else code


def interpreter_of(code: bytes, given: str | None) -> str | None:
    if not given and code.startswith(b"#!"):
        return code[2:].partition(b"\n")[0].decode().strip()
    return given


def invocation(interpreter: str | None, file: str) -> str:
    """`file` is a shell word. All of `interpreter` is quoted."""
    interpreter = interpreter or "sh"
    try:
        words = shlex.split(interpreter if "${}" in interpreter else interpreter + " ${}")
    except ValueError as error:
        raise JobflowError(f"The interpreter `{interpreter}` cannot be read: {error}.") from None
    return "exec " + " ".join(
        file.join(shlex.quote(part) if part else "" for part in word.split("${}")) or "''" for word in words
    )
