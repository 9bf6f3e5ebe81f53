"""Matching regular expressions"""

import re
from functools import lru_cache

from jobflow.ctl.functions.guards import guarded
from jobflow.ctl.functions.table import function
from jobflow.ctl.text.regexes import compile_regex


@function("boolean matches(string text, regex pattern)")
def matches(text: str | None, pattern: str) -> bool:
    """Whether the whole text matches."""
    return text is not None and compile_regex(pattern).fullmatch(text) is not None


@guarded("list[string] matchGroups(string text, regex pattern)", null=None)
def match_groups(text: str, pattern: str) -> list[str | None] | None:
    """The text and its groups if the whole text matches, else null."""
    match = compile_regex(pattern).fullmatch(text)
    return [text, *match.groups()] if match else None


@guarded("list[string] find(string text, regex pattern, integer group?)", null=None)
def find(text: str, pattern: str, group: int = 0) -> list[str | None]:
    """Every match, or the given group of every match."""
    compiled = compile_regex(pattern)
    if not 0 <= group <= compiled.groups:
        raise ValueError(f"the pattern has no group {group}")
    return [match[group] for match in compiled.matches(text)]


@guarded("string replace(string text, regex pattern, string replacement)", null=None)
def replace(text: str, pattern: str, replacement: str) -> str:
    """The text with every match replaced; `$1` and `${name}` are groups, and a backslash quotes."""
    compiled = compile_regex(pattern)
    if "$" in replacement or "\\" in replacement:
        return compiled.sub(_template(pattern, replacement), text) if compiled.search(text) else text
    return compiled.sub(replacement, text)


@lru_cache(maxsize=256)
def _template(pattern: str, replacement: str) -> str:
    compiled = compile_regex(pattern)

    def translate(match: re.Match[str]) -> str:
        character, digits, name = match.groups()
        if character:
            return character.replace("\\", "\\\\")
        if name in compiled.groupindex:
            return f"\\g<{name}>"
        for end in range(len(digits or ""), 0, -1):
            if int(digits[:end]) <= compiled.groups:
                return f"\\g<{int(digits[:end])}>{digits[end:]}"
        raise ValueError(
            f'"{match[0]}" in the replacement names no group; put a backslash before a plain $ or \\'
        )

    return re.sub(r"(?s)\\(.)|\$([0-9]{1,9})|\$\{(\w+)\}|[$\\]", translate, replacement)


@guarded("string chop(string text, regex pattern?)", null=None)
def chop(text: str, pattern: str = r"[\r\n]+") -> str:
    """The text without the matches; by default, without line breaks."""
    return compile_regex(pattern).sub("", text)


@function("list[string] split(string text, regex pattern, integer limit?)")
def split(text: str | None, pattern: str, limit: int | None = 0) -> list[str]:
    """The parts between matches: at most `limit` if positive, with trailing empty ones only if negative."""
    if text is None:
        return []
    parts: list[str] = []
    start = 0
    for match in compile_regex(pattern).matches(text):
        if len(parts) + 1 == limit:
            break
        if match.end():
            parts.append(text[start : match.start()])
            start = match.end()
    parts.append(text[start:])
    while text and not limit and parts and not parts[-1]:
        parts.pop()
    return parts
