import codecs
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from functools import cached_property
from itertools import chain, repeat
from typing import Annotated, Any, BinaryIO, Literal

import httpx
from pydantic import BeforeValidator, Field

from jobflow.api import (
    Action,
    Check,
    Headers,
    JobflowError,
    Record,
    Results,
    Row,
    Step,
    StepFailed,
    Url,
    did_you_mean,
    format_duration,
)
from jobflow.storage import Location

from .http_request import URL_FIELD, request_of, url_of
from .paging import Pages, Paging
from .web import Web, WebSettings, final, refusal

_ISSUED_TOKEN = re.compile(r'"((?:access|refresh|id)_token)"\s*:\s*"([^"]{8,})"')
_UPPER_CASE = BeforeValidator(lambda value: value.upper() if isinstance(value, str) else value)
_Seconds = Annotated[float, Field(ge=0, le=86_400)]
_SecondsText = Annotated[str, Field(pattern=r"^ *[0-9]{1,5}(\.[0-9]+)? *(, *[0-9]{1,5}(\.[0-9]+)? *)*$")]
_REDIRECTS = range(300, 400)


class HTTPConnector(Action):
    """Send an HTTP request, or fetch all pages of an API. Paging, GET, HEAD, OPTIONS and TRACE are repeatable.

    Only with `paging` does the result have `pageCount`, and the `recordCount` of the file or page.
    """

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
        paging: Paging | None = Field(None, description="Fetch every page of a JSON API.")
        follow_redirects: bool = Field(True, description="If false, a redirect is the result.")
        retry_count: int = Field(
            0, ge=0, description="CloverDX's form of `retry`: the tries after the first."
        )
        retry_delay: _Seconds | Annotated[list[_Seconds], Field(min_length=1)] | _SecondsText = Field(
            0, description='The seconds before each of those, as in "1,5,30". The last repeats.'
        )

    _plain_result = Record.of(
        statusCode="integer",
        content="string",
        contentByte="byte",
        outputFilePath="string",
        header="map[string,string]",
        rawHeaders="list[string]",
    )
    result = _plain_result + Record.of(pageCount="integer", recordCount="long")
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
        return bool(settings.paging) or settings.request_method in ("GET", "HEAD", "OPTIONS", "TRACE")

    def retries(self, settings: Settings) -> tuple[int, Iterator[float]]:
        if not settings.retry_count:
            return super().retries(settings)
        delays = settings.retry_delay
        seconds = [float(each) for each in (delays if isinstance(delays, list) else str(delays).split(","))]
        return settings.retry_count + 1, chain(seconds, repeat(seconds[-1]))

    def check(self, check: Check[Settings]) -> None:
        if paging := check.settings.paging:
            try:
                paging.check()
            except JobflowError as error:
                check.error(error.message, error.hint, setting="paging")
        else:
            self.result = self._plain_result
        super().check(check)
        settings, fields = check.settings, check.input.fields if check.input else {}
        for name in URL_FIELD.findall(settings.url or ""):
            if name not in fields:
                check.error(f'The token has no field "{name}".', did_you_mean(name, fields), setting="url")
        if problem := _conflict(settings):
            check.error(problem)
        if settings.retry and settings.retry_count:
            check.error('"retry" and "retryCount" exclude each other.', "Remove one.", setting="retryCount")

    def depends_on(self, step: Step[Settings]) -> Row | None:
        settings = step.settings
        uses_token = settings.add_input_fields_as_parameters or URL_FIELD.search(settings.url or "")
        return step.token.row if uses_token else None

    async def execute(self, step: Step[Settings]) -> Results:
        call = await step.blocking(_Call, step)
        if paging := step.settings.paging:
            pages = Pages(paging, url_of(step), step.settings.request_content, step.mask)
            return await self._all_pages(step, call, pages)
        return await step.blocking(call.once)

    async def _all_pages(self, step: Step[Settings], call: "_Call", pages: Pages) -> Results:
        rows = []
        while pages.url:
            rows += await self._page(step, call, pages)
        if pages.doubt:
            step.warn(pages.doubt)
        step.log(f"Pages: {pages.count:,}. Records: {pages.record_count:,}.")
        step.result["pageCount"] = pages.count
        return rows or {"outputFilePath": str(call.target), "recordCount": pages.record_count}

    async def _page(self, step: Step[Settings], call: "_Call", pages: Pages) -> list[Row]:
        """Each page has its own attempts: starting again would never get past a rate limit."""
        number, attempt, (attempts, pauses) = pages.count + 1, 1, self.retries(step.settings)
        while True:
            try:
                return await step.blocking(call.page, pages)
            except StepFailed as error:
                error.message = f"Page {number}: {error.message}"
                if error.is_final or attempt == attempts or step.is_in_doubt:
                    error.is_final = True
                    raise
                attempt, seconds = attempt + 1, max(next(pauses), error.retry_after)
                pause = format_duration(timedelta(seconds=seconds))
                step.log(f"{error.message} Attempt {attempt} of {attempts} follows in {pause}.", "warn")
            await step.pause(seconds)


Settings = HTTPConnector.Settings


class _Call:
    """One attempt of a step. Its methods block."""

    def __init__(self, step: Step[Settings]) -> None:
        self._step, self._settings, self._web = step, step.settings, Web(step)
        if problem := _conflict(step.settings):
            raise final(problem)
        listed = step.settings.accept_status
        self._accepted = {
            *(range(400, 1000) if listed == "any" else listed),
            *(() if step.settings.follow_redirects else _REDIRECTS),
        }
        # Looked at first, so that a missing folder is found before the request has acted.
        self.target = _target(step)
        self._held = 0

    def once(self) -> Row:
        with self._exchange(url_of(self._step), self._settings.request_content) as response:
            if self.target and response.is_success:
                self._file.writelines(self._web.chunks(response))
                return {"outputFilePath": str(self.target)}
            return self._content(response)

    def page(self, pages: Pages) -> list[Row]:
        """Fetch the next page, and give its result unless it goes to a file."""
        assert pages.url
        with self._exchange(pages.url, pages.content) as response:
            result = self._content(response)
        count = pages.take(response, result["content"])
        if self.target:
            # In valid JSON a line break is only ever a space. Writing the text keeps every digit.
            self._file.write(result["content"].replace("\r", " ").replace("\n", " ").encode() + b"\n")
            return []
        self._held += len(result["contentByte"])
        if self._held > (limit := self._settings.max_content_size):
            hint = 'Save them with "outFileUrl", or raise "maxContentSize".'
            raise final(f"The pages so far are larger than {limit:,} bytes.", hint)
        return [_heading(response) | result | {"recordCount": count}]

    @cached_property
    def _file(self) -> BinaryIO:
        assert self.target
        append, make_dirs = self._settings.append_output, self._settings.make_dirs
        return self._step.effects.stage(self.target, append=append, make_dirs=make_dirs).stream

    @contextmanager
    def _exchange(self, url: httpx.URL, text: str | None) -> Iterator[httpx.Response]:
        with ExitStack() as opened:
            request = request_of(self._step, self._web, url, text, opened)
            with self._web.exchange(request, stops_at=self._accepted) as response:
                self._step.result |= _heading(response)
                yield response

    def _content(self, response: httpx.Response) -> Row:
        body = self._web.read(response)
        response.default_encoding = self._settings.charset
        text = body.decode(response.encoding or self._settings.charset, "replace").removeprefix("\ufeff")
        for name, token in _ISSUED_TOKEN.findall(text):
            self._step.keep_secret(name, token)
        result = {"content": text, "contentByte": body}
        if not (response.is_success or response.status_code in self._accepted):
            raise refusal(response, self._step.mask(text), result)
        return result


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
    if settings.paging and (settings.accept_status or not settings.follow_redirects):
        return 'With "paging" every page must succeed, so it excludes "acceptStatus" and "followRedirects".'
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
