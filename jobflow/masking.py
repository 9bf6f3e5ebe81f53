"""Keeps secrets and URL passwords out of everything that is shown or stored."""

import re
from base64 import b64encode
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import quote, quote_plus, unquote

MASK = "***"
# A shorter secret is recognised only as a whole word: it would match inside too many others.
SHORTEST_SUBSTRING = 4
# Past this many, a pattern that lists the beginnings of the secrets is slower than looking each place up.
MAX_LISTED_HEADS = 200

# Private-use characters bracket a reference. An empty reference stands for the opening one itself.
_OPEN, _CLOSE = "\ue000", "\ue001"
_REFERENCE = re.compile(f"{_OPEN}([^{_OPEN}{_CLOSE}]*){_CLOSE}")
# JSON may write a slash as \/, and a script may put the password in quotes.
_URL_PASSWORD = re.compile(
    rf":(?://|\\/\\/)(?P<user>[^\s/:\"{_OPEN}]{{0,256}}):(?P<quote>\\?\"|'|)"
    rf"(?P<password>[^\s/\"{_OPEN}]{{1,1024}})(?P=quote)@(?P<host>[\w.\[\]-]*)"
)
# Keys such as those of S3 hold slashes. What follows the colon is no password if it could be a port.
_URL_KEY = re.compile(
    r"://(?P<user>[\w.-]{1,256}):(?!\d*/)(?P<password>[\w+=%-]{1,256}/[\w+=%/-]{0,256})@(?P<host>[\w.-]+)"
)
_QUERY_PASSWORD = re.compile(
    rf"[?&;](?P<user>password|passphrase|pwd|secretKey|sessionToken)=(?P<password>[^\s&;\"{_OPEN}]{{1,1024}})(?P<host>)",
    re.I,
)
# A plain word there is prose, as in "Authorization: token expired".
_AUTHORIZATION = re.compile(
    r"[Aa]uthorization\W{0,6}[:=]\W{0,6}(?i:bearer|basic|token) (?![A-Z]?[a-z]{1,15}\.?(?![\w.~+/=-]))"
    r"([\w.~+/=-]{6,4096})"
)
_WORD = re.compile(r"\w")
_CREDENTIAL_HEADER = re.compile(r"authorization|api.?key|(?:auth|access|private).?token|secret", re.I)


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of a nested value with `change` applied to every string in it, keys included."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {map_strings(key, change): map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_strings(item, change) for item in value]
    return value


def _spellings(value: str) -> Iterator[tuple[str, str]]:
    data = value.encode(errors="surrogatepass")
    yield "", value
    yield "#trimmed", value.strip()
    yield "#url", quote(data, safe="")
    yield "#path", quote(data)
    yield "#form", quote_plus(data)
    yield "#quoted", repr(value)[1:-1]
    yield "#json", value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    yield "#markup", value.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    yield "#base64", b64encode(data).decode()
    # Inside longer base64 text, only the characters that no neighbouring byte touches are fixed.
    for shift in range(3):
        encoded = b64encode(bytes(shift) + data).decode()
        inner = encoded[(shift * 8 + 5) // 6 : (shift + len(data)) * 8 // 6]
        if len(inner) >= 6:
            yield f"#base64+{shift}", inner


class _Finder:
    """Finds any of a growing number of texts, in time that does not depend on that number."""

    def __init__(self) -> None:
        # What each text stands for.
        self.names: dict[str, str] = {}
        # By a text's first characters: the lengths of those that begin so, longest first.
        self._lengths: dict[str, list[int]] = {}
        self._initials: set[str] = set()
        self._compiled: tuple[object, re.Pattern[str]] | None = None

    def add(self, text: str, name: str) -> None:
        if text not in self.names:
            self.names[text], head = name, text[:SHORTEST_SUBSTRING]
            self._initials.add(text[0])
            self._lengths[head] = sorted({len(text), *self._lengths.get(head, ())}, reverse=True)

    def _starts(self) -> re.Pattern[str]:
        """Matches wherever a text may begin."""
        heads = self._lengths if len(self._lengths) <= MAX_LISTED_HEADS else self._initials
        version, compiled = (heads is self._initials, len(heads)), self._compiled
        if compiled is None or compiled[0] != version:
            compiled = self._compiled = version, re.compile("|".join(map(re.escape, list(heads))))
        return compiled[1]

    def _at(self, text: str, start: int) -> str | None:
        for length in self._lengths.get(text[start : start + SHORTEST_SUBSTRING], ()):
            if length >= SHORTEST_SUBSTRING and (found := text[start : start + length]) in self.names:
                return found
        if not (start and _WORD.match(text, start - 1)):
            for end in range(min(start + SHORTEST_SUBSTRING - 1, len(text)), start, -1):
                if text[start:end] in self.names and not _WORD.match(text, end):
                    return text[start:end]
        return None

    def replace(self, text: str, template: str) -> str:
        """Put `template`, formatted with the name, in the place of each text, the longest first."""
        if not self._lengths:
            return text
        parts: list[str] = []
        search, done, position = self._starts().search, 0, 0
        while match := search(text, position):
            position = match.start()
            if found := self._at(text, position):
                parts += text[done:position], template.format(self.names[found])
                position = done = position + len(found)
            else:
                position += 1
        return "".join([*parts, text[done:]]) if parts else text


class Masker:
    """Knows a run's secrets by name. It hides them from people, and stores them as references."""

    def __init__(self) -> None:
        self._finder = _Finder()
        self._texts: dict[str, str] = {}
        # By a secret's name: the names of its spellings.
        self._families: dict[str, list[str]] = {}
        self._uses: dict[str, int] = {}
        self._lost: set[str] = set()

    def add(self, name: str, value: str) -> None:
        if not value.strip() or value in self._finder.names:
            return
        unique = name
        while unique in self._texts:
            self._uses[name] = uses = self._uses.get(name, 1) + 1
            unique = f"{name}~{uses}"
        for suffix, text in _spellings(value):
            self._learn(unique + suffix, text)

    @property
    def is_empty(self) -> bool:
        return not self._texts

    def names(self) -> list[str]:
        return list(self._families)

    def within(self, value: Any) -> "Masker":
        """Knows only those secrets that occur in a nested value, by the same names."""
        found: set[str] = set()
        map_strings(value, lambda text: found.update(_REFERENCE.findall(self.conceal(text))) or text)  # type: ignore[func-returns-value]
        part = Masker()
        for family in {name.partition("#")[0] for name in found}:
            for name in self._families.get(family, ()):
                part._learn(name, self._texts[name])
        return part

    def absorb(self, other: "Masker") -> None:
        for name, text in other._texts.items():
            while self._texts.get(name, text) != text and text not in self._finder.names:
                name = f"other {name}"
            self._learn(name, text)

    def _learn(self, name: str, text: str) -> None:
        if name not in self._texts:
            self._texts[name] = text
            self._families.setdefault(name.partition("#")[0], []).append(name)
        self._finder.add(text, name)

    def notice(self, text: str) -> None:
        """Learn the passwords of the URLs and headers in `text`, to hide them wherever else they turn up."""
        if "uthorization" in text:
            for credentials in _AUTHORIZATION.findall(text):
                self.add("header authorization", credentials)
        if "://" not in text and ":\\/" not in text:
            return
        for pattern in (_URL_PASSWORD, _URL_KEY, _QUERY_PASSWORD):
            for match in pattern.finditer(text):
                password = match["password"]
                if password != MASK and "${" not in password:
                    name = f"password of {match['user']}@{match['host']}"
                    self.add(name, unquote(password))
                    self.add(f"{name}, encoded", password)

    def notice_headers(self, headers: dict[str, Any]) -> None:
        """Learn the credentials among HTTP headers, without a scheme such as "Bearer"."""
        for name, value in headers.items():
            if isinstance(value, str) and _CREDENTIAL_HEADER.search(name):
                self.add(f"header {name.lower()}", value.strip().split(" ", 1)[-1])

    def mask(self, text: str) -> str:
        """The text for people to see."""
        self.notice(text)
        return mask_references(self._finder.replace(text, MASK))

    def conceal(self, text: str) -> str:
        """The text to store: `reveal` restores it once the secrets are supplied again."""
        if _OPEN in text:
            parts = _REFERENCE.split(text)
            if self._lost.intersection(parts[1::2]):
                return "".join(
                    f"{_OPEN}{part}{_CLOSE}" if index % 2 else self.conceal(part)
                    for index, part in enumerate(parts)
                )
            return (_OPEN + _CLOSE).join(map(self.conceal, text.split(_OPEN)))
        self.notice(text)
        return self._finder.replace(text, _OPEN + "{}" + _CLOSE)

    def reveal(self, text: str) -> str:
        """Undo `conceal`. The reference to a secret that was not supplied again stays in the text."""
        return _REFERENCE.sub(self._restore, text) if _OPEN in text else text

    def _restore(self, match: re.Match[str]) -> str:
        if not match[1]:
            return _OPEN
        if match[1] not in self._texts:
            self._lost.add(match[1])
        return self._texts.get(match[1], match[0])

    def lost_in(self, value: Any) -> str | None:
        """The name of a secret in a nested value that `reveal` could not restore."""
        found: list[str] = []
        if self._lost:
            map_strings(value, lambda text: found.extend(_REFERENCE.findall(text)) or text)  # type: ignore[func-returns-value]
        return next((name for name in found if name in self._lost), None)


def mask_references(concealed: str) -> str:
    """Stored text, for people to see."""
    if _OPEN not in concealed:
        return concealed
    return _REFERENCE.sub(lambda match: MASK if match[1] else _OPEN, concealed)


def mask_urls(text: str) -> str:
    """Hide URL passwords where no run, and so no Masker, is at hand."""
    return Masker().mask(text)
