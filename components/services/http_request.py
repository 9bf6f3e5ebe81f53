"""From HTTPConnector's settings to a request."""

import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO, TYPE_CHECKING, Any
from urllib.parse import quote, urlencode

import httpx

from jobflow.api import Row, Step, to_text
from jobflow.storage import Location
from jobflow.storage.spool import spool_for

from .web import Web, checked_headers, final, parse_url

if TYPE_CHECKING:
    from .http_connector import HTTPConnector

URL_FIELD = re.compile(r"\*\{(\w+)\}")
_CHUNK_BYTES = 1 << 18


def _encoded(fields: Row) -> str:
    pairs = [
        (name, to_text(each))
        for name, value in fields.items()
        for each in (value if isinstance(value, list) else [value])
        if each is not None
    ]
    return urlencode(pairs, quote_via=quote, errors="surrogateescape")


def _token_fields(step: "Step[HTTPConnector.Settings]", place: str) -> Row:
    settings = step.settings
    if not settings.add_input_fields_as_parameters or settings.add_input_fields_as_parameters_to != place:
        return {}
    ignored = settings.ignored_fields
    ignored = re.findall(r"\w+", ignored) if isinstance(ignored, str) else ignored
    return {name: value for name, value in step.token.row.items() if name not in ignored}


def url_of(step: "Step[HTTPConnector.Settings]") -> httpx.URL:
    def field(match: re.Match[str]) -> str:
        if (value := step.token.row.get(match[1])) is None:
            raise final(f'The URL needs the field "{match[1]}", which is null.')
        text = quote(to_text(value), safe="", errors="surrogateescape")
        return text if text.strip(".") else text.replace(".", "%2E")

    url = parse_url(URL_FIELD.sub(field, step.settings.url))
    if query := _encoded(_token_fields(step, "QUERY") | step.settings.request_parameters):
        return url.copy_with(query=b"&".join(filter(None, [url.query, query.encode()])))
    return url


def request_of(
    step: "Step[HTTPConnector.Settings]", web: Web, url: httpx.URL, text: str | None, opened: ExitStack
) -> httpx.Request:
    """`text` stands for `requestContent`, which paging may change."""
    settings = step.settings
    implied, body = _body(step, text, opened)
    if settings.out_file_url or settings.response_as_file_name:
        implied["Accept-Encoding"] = "identity"
    if cookies := settings.request_cookies:
        if any(";" in name + value for name, value in cookies.items()):
            raise final("A cookie cannot hold a semicolon.")
        implied["Cookie"] = "; ".join(f"{name}={value}" for name, value in cookies.items())
    raw = {name: value for name, _, value in (line.partition(":") for line in settings.raw_headers)}
    headers = checked_headers(implied, settings.header_properties, settings.headers, raw)
    return web.request(settings.request_method, url, acts=True, headers=headers, **body)


def _body(
    step: "Step[HTTPConnector.Settings]", text: str | None, opened: ExitStack
) -> tuple[dict[str, str], Row]:
    """The headers that the body implies, and httpx's arguments for it."""
    settings = step.settings
    if settings.in_file_url:
        source = step.files.locate(settings.in_file_url)
        size = source.describe().size
        headers = {"Content-Type": "application/octet-stream", "Content-Length": str(size)}
        return headers, {"content": _Upload(step, source, size)}
    if settings.multipart_entities or settings.multipart_files:
        parts: list[Any] = [(name, (None, text)) for name, text in settings.multipart_entities.items()]
        for name, url in settings.multipart_files.items():
            source = step.files.locate(url)
            parts.append((name, (source.name, _seekable(source, opened))))
        return {}, {"files": parts}
    if form := _token_fields(step, "BODY") | settings.form_fields:
        return {"Content-Type": "application/x-www-form-urlencoded"}, {"content": _encoded(form)}
    if text:
        kind = "application/json" if text.lstrip().startswith(("{", "[")) else "text/plain"
        try:
            content = text.encode(settings.charset)
        except UnicodeEncodeError as error:
            raise final(f"The body holds {text[error.start]!r}, which {settings.charset} lacks.") from None
        return {"Content-Type": f"{kind}; charset={settings.charset}"}, {"content": content}
    return {}, {"content": settings.request_content_byte}


def _seekable(source: Location, opened: ExitStack) -> IO[bytes]:
    """httpx measures a part, and rewinds it to send it again."""
    if source.local_path:
        return opened.enter_context(source.local_path.open("rb"))
    spool = opened.enter_context(spool_for(source))
    with source.open_read() as stream:
        shutil.copyfileobj(stream, spool)
    spool.flush()
    return spool


class _Upload:
    """Reads the file anew each time, since a login or a redirect sends the body again."""

    def __init__(self, step: "Step[HTTPConnector.Settings]", source: Location, size: int) -> None:
        self._step, self._source, self._size = step, source, size

    def __iter__(self) -> Iterator[bytes]:
        done = 0
        with self._source.open_read() as stream:
            while chunk := stream.read(_CHUNK_BYTES):
                self._step.progress(done := done + len(chunk), self._size)
                yield chunk
