"""How an API's pages follow one another."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterator
from typing import Any, Literal
from urllib.parse import quote, unquote_plus, urljoin

import httpx
from pydantic import Field

from jobflow.api import Settings, StepFailed

from ..readers.json_paths import compile_path, descend, keys_of
from .web import excerpt, final, origin, parse_url

# httpx's own reading misses rel="next last", and cuts a URL at a semicolon.
_NEXT_LINK = re.compile(r"""<([^<>]*)>[^<]*?;\s*rel\s*=\s*["']?(?:\w+ +)*next(?![\w-])""", re.IGNORECASE)
# Names, as `_bare` gives them, that promise a further page.
_LEADS_ON = re.compile(
    r"x?(next(page|records)?(cursor|token|ur[il]|link|href|offset|key|marker)?"
    r"|continuation(token)?|(end|after)?cursor|pagetoken|scrollid|has(more|next|nextpage))"
)
# What only a later page has: the way back, or where to start next time.
_ONLY_LATER = re.compile(r"prev|before|sync_?token|delta_?link", re.IGNORECASE)
_MORE_HINT = 'If the last page does look so, say in "more" how to know it'
# Settings of which at most one may be given.
_FOUND_IN, _SENT_IN, _FIRST = ("next", "nextHeader"), ("parameter", "bodyField"), ("first",)
_NEEDS = {"link": (), "url": (_FOUND_IN,), "cursor": (_FOUND_IN, _SENT_IN), "page": (_FIRST,), "offset": ()}
_TAKES = {"page": (_SENT_IN,), "offset": (_SENT_IN, _FIRST)}


class Paging(Settings):
    by: Literal["link", "url", "cursor", "page", "offset"] = Field(description="What leads to the next page.")
    records: str = Field("@", description="JMESPath to a page's list of records. By default, the whole body.")
    next: str | None = Field(None, description="JMESPath to the next page's URL or cursor.")
    next_header: str | None = Field(
        None,
        pattern=r"^[A-Za-z0-9_.-]+$",
        description="In place of `next`: the response header that holds it.",
    )
    parameter: str | None = Field(None, description="The query parameter for the cursor, page or offset.")
    body_field: str | None = Field(
        None,
        min_length=1,
        description='In place of `parameter`: a field of the JSON body, as in "variables.after".',
    )
    first: int | None = Field(None, ge=0, description="The number of the first page, or the first offset.")
    more: str | None = Field(None, description="JMESPath that is false on the last page.")
    max_pages: int = Field(100_000, ge=1, description="Fail if there are more pages than this.")

    def check(self) -> None:
        written = self.model_dump(by_alias=True, exclude_none=True)
        for names in (_FOUND_IN, _SENT_IN, _FIRST):
            given = [f'"{name}"' for name in names if name in written]
            if names in _NEEDS[self.by] and not given:
                wanted = " or ".join(f'"{name}"' for name in names)
                raise final(f"Paging by {self.by} needs {wanted}.", Paging.model_fields[names[0]].description)
            if given and names not in (*_NEEDS[self.by], *_TAKES.get(self.by, ())):
                raise final(f"Paging by {self.by} has no use for {given[0]}.", 'Remove it, or change "by".')
            if given[1:]:
                raise final(f"{' and '.join(given)} exclude each other.", "Remove one.")
        for expression in filter(None, (self.records, self.next, self.more)):
            compile_path(expression)


class Pages:
    """`url` is the page to fetch now, or None after the last. `content` is the text to send there."""

    def __init__(
        self, paging: Paging, url: httpx.URL, content: str | None, mask: Callable[[str], str]
    ) -> None:
        self._paging, self._start, self._mask = paging, url, mask
        self.content = content
        if paging.body_field:
            _with_field(
                content, paging.body_field, None
            )  # Refused now, and not only once there are two pages.
        self._seen: dict[bytes, int] = {}
        self._known_paths: set[str] = set()
        self._next_keys = keys_of(paging.next) if paging.next else []
        self.count = self.record_count = 0
        # Why the only page may not have been the last.
        self.doubt: str | None = None
        self.url: httpx.URL | None = self._counted() if paging.by in ("page", "offset") else url

    def take(self, response: httpx.Response, text: str) -> int:
        """Go on past this page, and give its number of records. After a failure that is not final, try again."""
        paging = self._paging
        try:
            body = json.loads(text)
        except (ValueError, RecursionError):
            raise StepFailed(
                f"The response is not JSON: {excerpt(self._mask(text)) or 'it is empty'}."
            ) from None
        records = compile_path(paging.records)(body)
        if not isinstance(records, list):
            # An error that comes with the status 200 must not pass for the last page.
            message = f'The response has no list at "{paging.records}": {excerpt(self._mask(text))}.'
            raise StepFailed(message, 'Check "records" in "paging".')
        has_more = compile_path(paging.more)(body) if paging.more else True
        if not isinstance(has_more, bool):
            raise final(f'"{paging.more}" is neither true nor false in the response.')
        lead = self._lead(response, body, records) if has_more else None
        is_last = lead is False or lead in (None, "", [], {})
        if is_last and has_more and self.count:
            self._check_last(body, records, text)
        elif lead is None and has_more and records and paging.by in ("url", "cursor"):
            self._check_only(response, body)
        self._known_paths.update(path for path, _ in _paths(body))
        self.count += 1
        self.record_count += len(records)
        self.url = None if is_last else self._following(response, lead)
        if self.url:
            self._check_progress(records)
        elif paging.more and has_more:
            raise final(f'"{paging.more}" says that there is more, but nothing leads to another page.')
        return len(records)

    def _lead(self, response: httpx.Response, body: Any, records: list[Any]) -> Any:
        """The link or cursor to the next page. Where pages are counted, whether there is one."""
        paging = self._paging
        if paging.by in ("page", "offset"):
            return bool(records)
        if paging.by == "link":
            link = _NEXT_LINK.search(response.headers.get("Link", ""))
            return link and link[1]
        if paging.next_header:
            return response.headers.get(paging.next_header)
        return compile_path(paging.next or "")(body)

    def _following(self, response: httpx.Response, lead: Any) -> httpx.URL:
        paging = self._paging
        if paging.by in ("page", "offset"):
            return self._counted()
        if type(lead) not in (str, int) and not paging.body_field:
            raise final(f'"{paging.next}" is neither text nor a whole number in the response.')
        return self._with(lead) if paging.by == "cursor" else self._linked(response, str(lead))

    def _counted(self) -> httpx.URL:
        done = self.count if self._paging.by == "page" else self.record_count
        return self._with((self._paging.first or 0) + done)

    def _with(self, value: object) -> httpx.URL:
        """The rest of the query stays as it was written."""
        if self._paging.body_field:
            self.content = _with_field(self.content, self._paging.body_field, value)
            return self._start
        name = self._paging.parameter or self._paging.by
        pairs = self._start.query.decode().split("&")
        kept = [pair for pair in pairs if pair and unquote_plus(pair.partition("=")[0]) != name]
        added = f"{quote(name, '')}={quote(str(value), '', errors='replace')}"
        return self._start.copy_with(query="&".join([*kept, added]).encode())

    def _linked(self, response: httpx.Response, link: str) -> httpx.URL:
        start, url = self._start, parse_url(urljoin(str(response.url), link))
        if url.netloc != start.netloc:
            message = f"The next page is on {origin(url)}, but the credentials are for {origin(start)}."
            raise final(message, 'Start "url" there, or page by cursor, page or offset.')
        # A server behind a proxy often writes http: in its links.
        scheme = "https" if "https" in (start.scheme, url.scheme) else "http"
        return url.copy_with(scheme=scheme, userinfo=start.userinfo)

    def _check_progress(self, records: list[Any]) -> None:
        """A server that ignores the parameter would give its first page for ever."""
        content = json.dumps(records) if records else f"{self.url} {self.content!a}"
        earlier = self._seen.setdefault(hashlib.sha256(content.encode()).digest(), self.count)
        if earlier != self.count:
            hint = 'Check the names in "paging", or set "more".'
            raise final(f"It is the same as page {earlier}.", hint)
        if self.count >= self._paging.max_pages:
            raise final(f"There are more than {self.count:,} pages.", 'Raise "maxPages" in "paging".')

    def _check_last(self, body: Any, records: list[Any], text: str) -> None:
        """An error that comes with the status 200 leads nowhere either, but is unlike the pages before it."""
        parents = self._next_keys[:-1]
        # In "links.next.href", the key that a last page drops is "next".
        if parents and _bare(parents[-1]).startswith("next"):
            parents = parents[:-1]
        depth, reached = descend(body, parents)
        if depth < len(parents) and reached is not None:
            lost = ".".join(parents[: depth + 1])
            message = f'The response has no "{lost}", which earlier pages had: {excerpt(self._mask(text))}.'
            raise StepFailed(message, f'{_MORE_HINT}, as in "{lost} != `null`".')
        for path, value in () if records else _paths(body):
            if value and path not in self._known_paths and not _ONLY_LATER.search(path):
                message = f'The response has no records, and is the first to have "{path}"'
                raise StepFailed(f"{self._mask(message)}: {excerpt(self._mask(text))}.", f"{_MORE_HINT}.")

    def _check_only(self, response: httpx.Response, body: Any) -> None:
        """A wrong name looks like the last page, where many servers leave the key out."""
        name, keys = self._paging.next or "", self._next_keys
        if self._paging.next_header:
            name, body = self._paging.next_header.lower(), dict(response.headers)
        elif keys and descend(body, keys)[1] is None:
            return
        paths, missing = dict(_paths(body)), f'The response has no "{name}"'
        for path in paths:
            if _bare(path) == _bare(name):
                raise final(f"{missing}.", f'Did you mean "{path}"?')
        if self._paging.more:
            return
        for path, value in paths.items():
            if value and _LEADS_ON.fullmatch(_bare(path)):
                hint = f'Check the names in "paging". {_MORE_HINT}.'
                raise final(f'{missing}, but its "{path}" points to another page.', hint)
        if _NEXT_LINK.search(response.headers.get("Link", "")):
            raise final(f"{missing}, but its Link header points to another page.", 'Set "by" to "link".')
        self.doubt = (
            f'The first page has no "{name}", so it counts as the last. '
            f"It has: {', '.join(list(paths)[:20])}. {_MORE_HINT}."
        )


def _with_field(content: str | None, path: str, value: object) -> str:
    """A JSON object with one field set, and the objects above that made if they are missing."""
    # Fractions pass as marked text, so that they keep every digit.
    mark, (*above, last) = os.urandom(8).hex(), path.split(".")
    try:
        holder = body = json.loads(content or "", parse_float=lambda digits: mark + digits)
        for name in above:
            if holder.get(name) is None:
                holder[name] = {}
            holder = holder[name]
        holder[last] = value
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise final(
            f'"requestContent" is not a JSON object in which "{path}" can be set.',
            'Check it and "bodyField".',
        ) from None
    return re.sub(f'"{mark}([^"]*)"', r"\1", json.dumps(body))


def _paths(value: Any, above: str = "") -> Iterator[tuple[str, Any]]:
    for name, inner in value.items() if isinstance(value, dict) else ():
        yield above + name, inner
        yield from _paths(inner, f"{above}{name}.")


def _bare(path: str) -> str:
    return re.sub(r".*\.|[_-]", "", path).lower()
