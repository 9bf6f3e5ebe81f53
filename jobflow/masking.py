"""Keeps secrets and URL passwords out of everything that is shown or stored."""

import re
from base64 import b64encode
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import quote, quote_plus, unquote

MASK = "***"
# A shorter secret is recognised only as a whole word: it would match inside too many others.
SHORTEST_SUBSTRING = 4

# Private-use characters bracket a reference. An empty reference stands for the opening one itself.
_OPEN, _CLOSE = "\ue000", "\ue001"
_REFERENCE = re.compile(f"{_OPEN}([^{_OPEN}{_CLOSE}]*){_CLOSE}")
_URL_PASSWORD = re.compile(
    rf"://(?P<user>[^\s/:\"{_OPEN}]{{0,256}}):(?P<password>[^\s/\"{_OPEN}]{{1,1024}})@(?P<host>[\w.\[\]-]*)"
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


class Masker:
    """Knows a run's secrets by name. It hides them from people, and stores them as references."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        self._texts: dict[str, str] = {}
        self._uses: dict[str, int] = {}
        self._pattern: re.Pattern[str] | None = None
        self._stale = False
        self._lost: set[str] = set()

    def add(self, name: str, value: str) -> None:
        if not value.strip() or value in self._names:
            return
        unique = name
        while unique in self._texts:
            self._uses[name] = uses = self._uses.get(name, 1) + 1
            unique = f"{name}~{uses}"
        for suffix, text in _spellings(value):
            self._names.setdefault(text, unique + suffix)
            self._texts[unique + suffix] = text
        self._stale = True

    def names(self) -> list[str]:
        return [name for name in self._texts if "#" not in name]

    def within(self, value: Any) -> "Masker":
        """Knows only those secrets that occur in a nested value, by the same names."""
        found: set[str] = set()
        map_strings(value, lambda text: found.update(_REFERENCE.findall(self.conceal(text))) or text)  # type: ignore[func-returns-value]
        wanted, part = {name.partition("#")[0] for name in found}, Masker()
        if wanted:
            part._learn(
                {name: text for name, text in self._texts.items() if name.partition("#")[0] in wanted}
            )
        return part

    def absorb(self, other: "Masker") -> None:
        self._learn(other._texts)

    def _learn(self, texts: dict[str, str]) -> None:
        for name, text in texts.items():
            while self._texts.setdefault(name, text) != text and text not in self._names:
                name = f"other {name}"
            self._stale |= text not in self._names
            self._names.setdefault(text, name)

    def notice(self, text: str) -> None:
        """Learn the passwords of the URLs and headers in `text`, to hide them wherever else they turn up."""
        if "uthorization" in text:
            for credentials in _AUTHORIZATION.findall(text):
                self.add("header authorization", credentials)
        if "://" not in text:
            return
        for pattern in (_URL_PASSWORD, _QUERY_PASSWORD):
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

    def _secrets(self, text: str) -> re.Pattern[str] | None:
        self.notice(text)
        if self._stale:
            self._stale = False
            self._pattern = re.compile(
                "|".join(
                    re.escape(each) if len(each) >= SHORTEST_SUBSTRING else rf"(?<!\w){re.escape(each)}(?!\w)"
                    for each in sorted(self._names, key=len, reverse=True)
                )
            )
        return self._pattern

    def mask(self, text: str) -> str:
        """The text for people to see."""
        pattern = self._secrets(text)
        return mask_references(pattern.sub(MASK, text) if pattern else text)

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
        pattern = self._secrets(text)
        return pattern.sub(lambda match: f"{_OPEN}{self._names[match[0]]}{_CLOSE}", text) if pattern else text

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
