"""`${NAME}` references in settings, parameter defaults and connections."""

import re
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import quote

from jobflow.model.document import Pointer
from jobflow.model.values import to_text

SECRET_PREFIX = "secret:"
NAME = r"[A-Za-z_][A-Za-z0-9_]*"
# `$${` is a literal `${`; it matches with no name.
REFERENCE = re.compile(rf"\$\$\{{|\$\{{(?P<name>(?:{SECRET_PREFIX})?{NAME})\}}")
ENTRY_PREFIX = "dictionary."
# A component's settings may also refer to the dictionary.
IN_SETTING = re.compile(rf"\$\$\{{|\$\{{(?P<name>(?:{SECRET_PREFIX}|{re.escape(ENTRY_PREFIX)})?{NAME})\}}")
# Also what only looks like a reference, as ${env:HOME} and ${today()} do.
LOOKALIKE = re.compile(r"\$\$\{|\$\{(?P<name>[^{}\n]{1,80})\}")

Lookup = Callable[[str], Any]


def references(
    value: Any, pointer: Pointer = (), pattern: re.Pattern[str] = REFERENCE
) -> Iterator[tuple[Pointer, re.Match[str]]]:
    """Every reference in a nested JSON value, with the pointer to the string that holds it."""
    if isinstance(value, str):
        if "${" in value:
            yield from ((pointer, match) for match in pattern.finditer(value) if match["name"])
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from references(item, (*pointer, key), pattern)


def fill(value: Any, lookup: Lookup, pattern: re.Pattern[str] = REFERENCE) -> Any:
    """Replace the references in a nested JSON value. A lone reference to a list or map is that value."""
    if isinstance(value, dict):
        return {key: fill(item, lookup, pattern) for key, item in value.items()}
    if isinstance(value, list):
        return [fill(item, lookup, pattern) for item in value]
    if not isinstance(value, str) or "${" not in value:
        return value
    if (lone := pattern.fullmatch(value)) and lone["name"]:
        found = lookup(lone["name"])
        return found if found is None or isinstance(found, list | dict) else to_text(found)
    encoded = _credentials_and_query(value)

    def replace(match: re.Match[str]) -> str:
        if not match["name"]:
            return "${"
        text = to_text(lookup(match["name"]))
        return quote(text, safe="") if any(match.start() in part for part in encoded) else text

    return pattern.sub(replace, value)


def _credentials_and_query(template: str) -> list[range]:
    """The parts of a URL in which a value must be percent-encoded to stay a value."""
    parts = []
    if url := re.match(r"[\w+.-]+://(?P<credentials>[^/?]*@)?", template):
        parts.append(range(*url.span("credentials")))
    # After a parameter that holds the server, only `?name=` tells a query from a wildcard.
    if (url or template.startswith("${")) and (query := re.search(r"\?[\w.%\[\]-]+=", template)):
        parts.append(range(query.start(), len(template)))
    return parts
