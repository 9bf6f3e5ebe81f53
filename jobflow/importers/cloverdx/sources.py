"""Reads CloverDX's files: XML, and Java properties."""

import os
import re
from pathlib import Path
from typing import Any

from lxml import etree

from jobflow.errors import JobflowError
from jobflow.model.document import MAX_FILE_BYTES

Element = Any

JOB_SUFFIXES = (".grf", ".sgrf", ".jbf")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "f": "\f", "b": "\b", "\\": "\\", "`": "`"}


class Unsupported(JobflowError):
    """Something that cannot be converted. The hint says what to do."""


class Sources:
    """The old project's files, by their paths from its root."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def name(self, url: str) -> str:
        path = os.path.normpath(self.root / re.sub(r"^file:(//)?", "", url.replace("\\", "/")))
        return Path(os.path.relpath(path, self.root)).as_posix()

    def read(self, name: str) -> bytes:
        try:
            with (self.root / name).open("rb") as file:
                data = file.read(MAX_FILE_BYTES + 1)
        except (OSError, ValueError) as error:
            message = f'Cannot read "{name}": {getattr(error, "strerror", error)}.'
            raise Unsupported(message, "Put it there, and import again.") from None
        if len(data) > MAX_FILE_BYTES:
            raise Unsupported(
                f'"{name}" is larger than the limit of {MAX_FILE_BYTES >> 20} MiB.', "Split it."
            )
        return data

    def xml(self, name: str) -> Element:
        return parse_xml(self.read(name), f'"{name}"')


def parse_xml(content: bytes | str, what: str) -> Element:
    is_text = isinstance(content, str)
    parser = etree.XMLParser(
        resolve_entities=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
        encoding="utf-8" if is_text else None,
    )
    try:
        root = etree.fromstring(content.strip().encode() if isinstance(content, str) else content, parser)
    except etree.XMLSyntaxError as error:
        raise Unsupported(f"{what} is not valid XML: {error.msg}.", "Correct it, and import again.") from None
    if next(root.iter(etree.Entity), None) is not None:
        raise Unsupported(f"{what} uses XML entities, which are not read.", "Write their text in place.")
    return root


def attributes(element: Element) -> dict[str, str]:
    """Any attribute may also be written as a child."""
    return dict(element.attrib) | {each.get("name"): each.text or "" for each in element.findall("attr")}


def unescape(text: str, *, drops_backslash: bool = False) -> str:
    def replace(escape: re.Match[str]) -> str:
        if len(code := escape[1]) > 1:
            return chr(int(code[1:], 16))
        return _ESCAPES.get(code, code if drops_backslash else escape[0])

    decoded = re.sub(r"\\(u[0-9a-fA-F]{4}|.)", replace, text)
    return decoded.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def properties(text: str) -> dict[str, str]:
    found = {}
    for line in re.sub(r"(?<!\\)((?:\\\\)*)\\\r?\n\s*", r"\1", text).splitlines():
        if pair := re.fullmatch(r"\s*(?![#!])((?:\\.|[^\s=:\\])+)\s*[=:]?\s*(.*)", line):
            found[unescape(pair[1], drops_backslash=True)] = unescape(pair[2], drops_backslash=True)
    return found


def refuse_back_quotes(text: str, subject: str) -> None:
    """CloverDX runs what stands between them as CTL, unless they are escaped."""
    if len(re.findall(r"(?<!\\)`", text)) > 1:
        raise Unsupported(
            f"{subject} has CTL between back quotes.",
            "Make that a parameter that the caller computes, or write \\` for plain text, and import again.",
        )


def is_true(text: str | None) -> bool:
    return (text or "").strip().lower() == "true"


def json_name(url: str) -> str:
    return re.sub(r"(?i)\.(s?grf|jbf)$", ".json", url)
