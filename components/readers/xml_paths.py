"""XPath in which a name without a prefix matches in any namespace, and how far an expression reaches."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from lxml import etree

from jobflow.api import JobflowError

_NAME = r"[^\W\d][\w.-]*"
_TOKEN = re.compile(
    rf"""\s*("[^"]*"|'[^']*'|{_NAME}(?::(?:{_NAME}|\*))?|\d+\.?\d*|\.\d+|\.\.|::|//|[!<>]=|\S)"""
)
_BEFORE_NAMES = {"", "@", "::", "(", "[", ",", "/", "//", "|", "+", "-", "=", "!=", "<", "<=", ">", ">="}
_OUTWARD_AXES = ("ancestor", "parent", "preceding", "following")
_STEP = rf"(?:(?:{_NAME}:)?(?:{_NAME}|\*))"
_BY_ATTRIBUTE = rf"""(?:\[@{_STEP}(?: *!?= *(?:"[^"]*"|'[^']*'))?\])*"""
_PLAIN_PATH = re.compile(rf"(?://?{_STEP}{_BY_ATTRIBUTE})+")
_UPWARD = re.compile(
    rf"(?P<up>(?:\.\./)+|/{_STEP}/)(?:@{_STEP}|(?:{_NAME}:)?(?P<child>{_NAME})(?:\[1\])?(?:/{_STEP}(?:\[1\])?)*(?:/@{_STEP})?)"
)
_DEFAULT_PREFIX = "_default"


def _tokens(expression: str) -> Iterator[tuple[str, str]]:
    """Each token and its role. XPath tells `div` the element from `div` the operator by what precedes it."""
    tokens = _TOKEN.findall(expression)
    expects_name, before = True, ["", ""]
    for token, following in zip(tokens, [*tokens[1:], ""], strict=False):
        is_word, role = token == "*" or bool(re.match(_NAME, token)), ""
        if is_word and expects_name and following in ("(", "::"):
            role = "function" if following == "(" else "axis"
        elif is_word and expects_name:
            role = "attribute" if before[1] == "@" or before == ["attribute", "::"] else "element"
        elif token in ("/", "//") and expects_name:
            role = "root"
        yield token, role
        expects_name, before = not expects_name if is_word else token in _BEFORE_NAMES, [before[1], token]


def _in_namespaces(token: str, role: str, namespaces: Mapping[str, str]) -> str:
    prefix = token.rpartition(":")[0]
    if role not in ("element", "attribute") or token == "*":
        return token
    if prefix and prefix != "xml" and prefix not in namespaces:
        raise JobflowError(f'The prefix "{prefix}" is not bound.', 'Add it to "namespaces", or leave it out.')
    if prefix or "" not in namespaces:
        return token if prefix else f"*[local-name()='{token}']"
    return f"{_DEFAULT_PREFIX}:{token}" if role == "element" and namespaces[""] else token


class XPath:
    def __init__(self, expression: str, namespaces: Mapping[str, str]) -> None:
        self.expression = expression = expression.strip()
        tokens = list(_tokens(expression))
        self.names = {token.rpartition(":")[2] for token, role in tokens if role == "element"}
        # Whether it only goes down by names and attributes, so that a part of the document decides a match.
        self.is_plain = bool(_PLAIN_PATH.fullmatch(expression))
        self.looks_outside = any(
            token == ".."
            or role == "root"
            or (role == "axis" and token.startswith(_OUTWARD_AXES))
            or (role, token) == ("function", "id")
            for token, role in tokens
        )
        self.least_depth = (
            expression.count("/") + 1 if re.fullmatch(rf"{_STEP}(/{_STEP})*", expression) else 0
        )
        upward = _UPWARD.fullmatch(expression)
        # Of a plain path through an ancestor: how far up that is (0 for the root), and its child on the path.
        self.ups = upward["up"].count("../") if upward else None
        self.child = upward["child"] if upward else None
        self._downward = XPath(expression[upward.end("up") :], namespaces) if upward else None
        # Of a plain path downwards, such as `a/b/@c`: the elements that its last step starts from.
        inner = re.fullmatch(rf"({_STEP}(?:/{_STEP})*)/@?{_STEP}", expression)
        self.holder = XPath(inner[1], namespaces) if inner else None
        words = [_in_namespaces(token, role, namespaces) for token, role in tokens]
        bound = {prefix or _DEFAULT_PREFIX: uri for prefix, uri in namespaces.items() if uri}
        try:
            self._find = etree.XPath(" ".join(words), namespaces=bound, smart_strings=False, regexp=False)
            self._find(etree.Element("trial"))
        except (etree.XPathError, ValueError) as error:
            raise JobflowError(f'"{expression}" is not valid XPath 1.0: {error}.') from None

    def __call__(self, element: Any) -> Any:
        try:
            return self._find(element)
        except etree.XPathError as error:
            raise JobflowError(f'The XPath "{self.expression}" failed: {error}.') from None

    def elements(self, element: Any) -> list[Any]:
        found = self(element)
        if not isinstance(found, list) or not set(map(type, found)) <= {etree._Element}:
            raise JobflowError(f'"{self.expression}" must select elements.')
        return found

    def below(self, ancestor: Any) -> list[Any]:
        """What an upward path finds from the element that it turns at."""
        return self._downward(ancestor) if self._downward else []

    def ancestor(self, element: Any) -> Any:
        """The element that an upward path turns at, or None if that is above the root."""
        if not self.ups:
            return element.getroottree().getroot()
        for _ in range(self.ups):
            element = None if element is None else element.getparent()
        return element
