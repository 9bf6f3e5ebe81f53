import codecs
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, repeat
from typing import IO, Annotated, Any, Literal
from urllib.parse import quote, urlencode

import httpx
from pydantic import BeforeValidator, Field

from jobflow.api import Action, Check, Headers, Record, Row, Step, Url, did_you_mean, to_text
from jobflow.storage import Location

from .web import Web, WebSettings, checked_headers, final, parse_url, refusal

_FIELD = re.compile(r"\*\{(\w+)\}")
_ISSUED_TOKEN = re.compile(r'"((?:access|refresh|id)_token)"\s*:\s*"([^"]{8,})"')
_UPPER_CASE = BeforeValidator(lambda value: value.upper() if isinstance(value, str) else value)
_Seconds = Annotated[float, Field(ge=0, le=86_400)]
_SecondsText = Annotated[str, Field(pattern=r"^ *[0-9]{1,5}(\.[0-9]+)? *(, *[0-9]{1,5}(\.[0-9]+)? *)*$")]
_REDIRECTS = range(300, 400)
_CHUNK_BYTES = 1 << 18


class HTTPConnector(Action):
    """Send an HTTP request. GET, HEAD, OPTIONS and TRACE are repeatable."""

    class Settings(WebSettings):
        url: Url = Field(description="The address. `*{field}` inserts a field of the token, percent-encoded.")
        request_method: Annotated[
            Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "TRACE"], _UPPER_CASE
        ] = Field("GET", description="The method.")
        request_parameters: dict[str, Any] = Field({}, description="Query parameters. A list repeats one.")
        header_properties: Headers = Field({}, description="More headers, as CloverDX names the setting.")
        raw_headers: list[str] = Field([], description='More headers, each written as "Name: value".')
        request_cookies: dict[str, str] = Field({}, description="Cookies, by name.")
        request_content: str | None = Field(None, description="The body, as text.")
        request_content_byte: bytes | None = Field(None, description="The body, as bytes from a mapping.")
        in_file_url: Url | None = Field(None, alias="inFileUrl", description="A file to send as the body.")
        form_fields: dict[str, Any] = Field({}, description="The body, as a URL-encoded form.")
        multipart_entities: dict[str, str] = Field({}, description="The text parts of a multipart form.")
        multipart_files: dict[str, Url] = Field({}, description="The files of a multipart form, by part.")
        add_input_fields_as_parameters: bool = Field(False, description="Send the token's fields too.")
        add_input_fields_as_parameters_to: Annotated[Literal["QUERY", "BODY"], _UPPER_CASE] = Field(
            "QUERY", description="Where those fields go."
        )
        ignored_fields: str | list[str] = Field("", description="Fields to leave out of those.")
        charset: str = Field("UTF-8", description="Of `requestContent`, and of a response that names none.")
        out_file_url: Url | None = Field(None, alias="outFileUrl", description="A file for a 2xx response.")
        append_output: bool = Field(False, description="Add to that file.")
        make_dirs: bool = Field(False, description="Create that file's folder.")
        response_as_file_name: bool = Field(False, description="Save the response in the run's own folder.")
        response_file_prefix: str = Field("http-response-", description="How that file's name starts.")
        accept_status: list[int] | Literal["any"] = Field(
            [], description='Statuses other than 2xx that are no failure, or "any".'
        )
        follow_redirects: bool = Field(True, description="If false, a redirect is the result.")
        retry_count: int = Field(
            0, ge=0, description="CloverDX's form of `retry`: the tries after the first."
        )
        retry_delay: _Seconds | Annotated[list[_Seconds], Field(min_length=1)] | _SecondsText = Field(
            0, description='The seconds before each of those, as in "1,5,30". The last repeats.'
        )

    result = Record.of(
        statusCode="integer",
        content="string",
        contentByte="byte",
        outputFilePath="string",
        header="map[string,string]",
        rawHeaders="list[string]",
    )
    mapping_aliases = {
        "URL": "url",
        "additionalHTTPHeaders": "headers",
        "rawHTTPHeaders": "rawHeaders",
        "inputFileUrl": "inFileUrl",
        "outputFileUrl": "outFileUrl",
        "oAuth2AccessToken": "bearerToken",
        "storeResponseToTempFile": "responseAsFileName",
        "temporaryFilePrefix": "responseFilePrefix",
    }

    def is_repeatable(self, settings: Settings) -> bool:
        if settings.repeatable is not None:
            return settings.repeatable
        return settings.request_method in ("GET", "HEAD", "OPTIONS", "TRACE")

    def retries(self, settings: Settings) -> tuple[int, Iterator[float]]:
        if not settings.retry_count:
            return super().retries(settings)
        delays = settings.retry_delay
        seconds = [float(each) for each in (delays if isinstance(delays, list) else str(delays).split(","))]
        return settings.retry_count + 1, chain(seconds, repeat(seconds[-1]))

    def check(self, check: Check[Settings]) -> None:
        super().check(check)
        settings, fields = check.settings, check.input.fields if check.input else {}
        for name in _FIELD.findall(settings.url or ""):
            if name not in fields:
                check.error(f'The token has no field "{name}".', did_you_mean(name, fields), setting="url")
        if problem := _conflict(settings):
            check.error(problem)
        if settings.retry and settings.retry_count:
            check.error('"retry" and "retryCount" exclude each other.', "Remove one.", setting="retryCount")

    def depends_on(self, step: Step[Settings]) -> Row | None:
        settings = step.settings
        uses_token = settings.add_input_fields_as_parameters or _FIELD.search(settings.url or "")
        return step.token.row if uses_token else None

    def work(self, step: Step[Settings]) -> Row:
        settings, web = step.settings, Web(step)
        if problem := _conflict(settings):
            raise final(problem)
        listed = (
            set(range(300, 1000)) - set(_REDIRECTS)
            if settings.accept_status == "any"
            else settings.accept_status
        )
        accepted = {*listed, *(() if settings.follow_redirects else _REDIRECTS)}
        # Looked at first, so that a missing folder is found before the request has acted.
        target = _target(step)
        with ExitStack() as opened:
            response = opened.enter_context(web.exchange(_request(step, web, opened), stops_at=accepted))
            step.result |= _heading(response)
            if target and response.is_success:
                staged = step.effects.stage(
                    target, append=settings.append_output, make_dirs=settings.make_dirs
                )
                staged.stream.writelines(web.chunks(response))
                return {"outputFilePath": str(target)}
            body = web.read(response)
        response.default_encoding = settings.charset
        text = body.decode(response.encoding or settings.charset, "replace").removeprefix("\ufeff")
        for name, token in _ISSUED_TOKEN.findall(text):
            step.keep_secret(name, token)
        result = {"content": text, "contentByte": body}
        if not (response.is_success or response.status_code in accepted):
            raise refusal(response, step.mask(text), result)
        return result


Settings = HTTPConnector.Settings


def _conflict(settings: Settings) -> str | None:
    sends_fields = (
        settings.add_input_fields_as_parameters and settings.add_input_fields_as_parameters_to == "BODY"
    )
    bodies = {
        "requestContent": settings.request_content,
        "requestContentByte": settings.request_content_byte,
        "inFileUrl": settings.in_file_url,
        "a form": settings.form_fields or sends_fields,
        "a multipart form": settings.multipart_entities or settings.multipart_files,
    }
    if len(given := [name for name, value in bodies.items() if value]) > 1:
        return f"A request has one body, but this has {' and '.join(given)}."
    if settings.out_file_url and settings.response_as_file_name:
        return '"outFileUrl" and "responseAsFileName" exclude each other.'
    try:
        codecs.lookup(settings.charset)
    except LookupError:
        return f'There is no charset "{settings.charset}".'
    return None


def _heading(response: httpx.Response) -> Row:
    """Headers are under their names as the server wrote them, and in lower case."""
    headers = response.headers
    pairs = [(name.decode(headers.encoding), value.decode(headers.encoding)) for name, value in headers.raw]
    return {
        "statusCode": response.status_code,
        "header": {name: headers[name] for name, _ in pairs} | dict(headers),
        "rawHeaders": [f"{name}: {value}" for name, value in pairs],
    }


def _target(step: Step[Settings]) -> Location | None:
    settings = step.settings
    if settings.response_as_file_name:
        return (
            step.files.locate(step.parameters["RUN_DIR"])
            / f"{settings.response_file_prefix}{os.urandom(8).hex()}"
        )
    if not settings.out_file_url:
        return None
    target = step.files.locate(settings.out_file_url)
    if not settings.make_dirs and not target.parent.stat():
        raise final(f"The folder of {target} does not exist.", 'Create it, or set "makeDirs".')
    return target


def _encoded(fields: Row) -> str:
    pairs = [
        (name, to_text(each))
        for name, value in fields.items()
        for each in (value if isinstance(value, list) else [value])
        if each is not None
    ]
    return urlencode(pairs, quote_via=quote, errors="surrogateescape")


def _token_fields(step: Step[Settings], place: str) -> Row:
    settings = step.settings
    if not settings.add_input_fields_as_parameters or settings.add_input_fields_as_parameters_to != place:
        return {}
    ignored = settings.ignored_fields
    ignored = re.findall(r"\w+", ignored) if isinstance(ignored, str) else ignored
    return {name: value for name, value in step.token.row.items() if name not in ignored}


def _url(step: Step[Settings]) -> httpx.URL:
    def field(match: re.Match[str]) -> str:
        if (value := step.token.row.get(match[1])) is None:
            raise final(f'The URL needs the field "{match[1]}", which is null.')
        text = quote(to_text(value), safe="", errors="surrogateescape")
        return text if text.strip(".") else text.replace(".", "%2E")

    url = parse_url(_FIELD.sub(field, step.settings.url))
    if query := _encoded(_token_fields(step, "QUERY") | step.settings.request_parameters):
        return url.copy_with(query=b"&".join(filter(None, [url.query, query.encode()])))
    return url


def _request(step: Step[Settings], web: Web, opened: ExitStack) -> httpx.Request:
    settings = step.settings
    implied, body = _body(step, opened)
    if settings.out_file_url or settings.response_as_file_name:
        implied["Accept-Encoding"] = "identity"
    if cookies := settings.request_cookies:
        if any(";" in name + value for name, value in cookies.items()):
            raise final("A cookie cannot hold a semicolon.")
        implied["Cookie"] = "; ".join(f"{name}={value}" for name, value in cookies.items())
    raw = {name: value for name, _, value in (line.partition(":") for line in settings.raw_headers)}
    headers = checked_headers(implied, settings.header_properties, settings.headers, raw)
    return web.request(settings.request_method, _url(step), acts=True, headers=headers, **body)


def _body(step: Step[Settings], opened: ExitStack) -> tuple[dict[str, str], Row]:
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
    if text := settings.request_content:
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
    spool = opened.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    with source.open_read() as stream:
        shutil.copyfileobj(stream, spool)
    spool.flush()
    return spool


class _Upload:
    """Reads the file anew each time, since a login or a redirect sends the body again."""

    def __init__(self, step: Step[Settings], source: Location, size: int) -> None:
        self._step, self._source, self._size = step, source, size

    def __iter__(self) -> Iterator[bytes]:
        done = 0
        with self._source.open_read() as stream:
            while chunk := stream.read(_CHUNK_BYTES):
                self._step.progress(done := done + len(chunk), self._size)
                yield chunk
