"""HTTP exchanges for a step: pooled clients, authentication, redirects and limits."""

import json
import re
import ssl
import time
from base64 import b64encode
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from email.utils import parsedate_to_datetime
from http.cookiejar import CookieJar, DefaultCookiePolicy
from threading import Lock
from typing import Annotated, Any, Literal
from urllib.parse import quote_plus

import httpx
from pydantic import Field

from jobflow.api import ActionSettings, Headers, Password, Row, Size, Step, StepFailed, Url, status
from jobflow.mail import AnyCase, tls_context
from jobflow.storage.http import decoded

from .limits import silence_limit

MAX_REDIRECTS = 20
MAX_RETRY_AFTER_SECONDS = 3600
# Without a timeout, this ends a body that trickles into memory for ever.
MAX_READING_SECONDS = 600
MAX_QUOTED_LENGTH = 300
TOKEN_MARGIN_SECONDS = 30
_WORTH_RETRYING = {408, 423, 425, 429, *range(500, 600)} - {501, 505}
# The server itself may have acted, or may still.
_NO_ANSWER_BEHIND_GATEWAY = (502, 504)
# Any other header may be a credential, and stays with the server that it was meant for.
_FOR_ANY_SERVER = re.compile(r"accept.*|content-.*|host|range|transfer-encoding|user-agent|soapaction")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


class WebSettings(ActionSettings):
    headers: Headers = Field({}, description="Request headers, by name.")
    authentication_method: Annotated[Literal["basic", "digest", "any", "bearer", "oauth2"], AnyCase] = Field(
        "basic", description='How `username` is sent; "any" asks the server. Tokens need no method.'
    )
    username: str | None = Field(None, description="The account for basic or digest authentication.")
    password: Password | None = Field(None, description="Its password.")
    bearer_token: Password | None = Field(None, description="A token to send as `Authorization: Bearer`.")
    token_url: Url | None = Field(None, description="Where to get an OAuth2 token with client credentials.")
    client_id: str = Field("", description="The OAuth2 client.")
    client_secret: Password | None = Field(None, description="Its secret.")
    scope: str | None = Field(None, description="The OAuth2 scopes, separated by spaces.")
    ca_file: str | None = Field(None, description="A PEM file of the certificates to trust.")
    disable_ssl_cert_validation: bool = Field(
        False, alias="disableSSLCertValidation", description="Do not verify the server's certificate."
    )
    max_content_size: Size = Field(32_000_000, description="The largest response to hold in memory.")


def final(message: str, hint: str | None = None) -> StepFailed:
    return StepFailed(message, hint, is_final=True)


def parse_url(text: str) -> httpx.URL:
    with suppress(httpx.InvalidURL, UnicodeError):
        url = httpx.URL(text)
        if url.scheme in ("http", "https") and url.host:
            return url
    raise final(f"{text!r} is not a valid URL.", "It should start with http:// or https://.")


def origin(url: httpx.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}"


def shown(request: httpx.Request) -> str:
    """Without the credentials and the query, which may hold a key."""
    return f"{request.method} {origin(request.url)}{request.url.path}"


def checked_headers(*tables: Mapping[str, str | None]) -> httpx.Headers:
    """Later tables win, and a null value is left out."""
    headers = httpx.Headers(encoding="utf-8")
    for table in tables:
        for name, value in table.items():
            if not _HEADER_NAME.fullmatch(name) or re.search(r"[\0-\x08\n-\x1f\x7f]", value or ""):
                raise final(
                    f"The header {name!r} has a line break or another character that no header may hold."
                )
            if value is not None:
                headers[name] = value.strip()
    return headers


def _retry_after(response: httpx.Response) -> float:
    text = response.headers.get("Retry-After", "").strip()
    with suppress(ValueError, OverflowError):
        return float(text) if text.isdigit() else parsedate_to_datetime(text).timestamp() - time.time()
    return 0


def excerpt(body: str) -> str:
    """The start of a body, for a message. Mask the body first, since this may cut a secret in two."""
    return " ".join(body[: MAX_QUOTED_LENGTH * 10].split())[:MAX_QUOTED_LENGTH].rstrip(".")


def refusal(response: httpx.Response, body: str, result: Row | None = None) -> StepFailed:
    """The failure for a status that is not accepted. `body` must be masked."""
    pause, quoted = _retry_after(response), excerpt(body)
    message = f"{shown(response.request)} answered {response.status_code} {response.reason_phrase}".rstrip()
    hint = None
    if pause > MAX_RETRY_AFTER_SECONDS:
        hint = f"The server asks for a pause of {pause:.0f} seconds, which is too long to retry."
    elif response.next_request:
        hint = f"It points to {origin(response.next_request.url)}{response.next_request.url.path}"
    is_final = response.status_code not in _WORTH_RETRYING or pause > MAX_RETRY_AFTER_SECONDS
    message += f": {quoted}." if quoted else "."
    return StepFailed(message, hint, result=result, retry_after=pause, is_final=is_final)


def _explain(request: httpx.Request, error: httpx.HTTPError) -> StepFailed:
    cause: BaseException | None = error
    while cause and not isinstance(cause, ssl.SSLCertVerificationError):
        cause = cause.__cause__ or cause.__context__
    if isinstance(cause, ssl.SSLCertVerificationError):
        message = f"The certificate of {origin(request.url)} is not trusted: {cause.verify_message}."
        return final(message, 'Name the certificate to trust in "caFile".')
    if isinstance(error, httpx.TimeoutException):
        hint = 'Set "timeout" to wait longer.'
        return StepFailed(f"{shown(request)} got no answer in time.", hint, status=status.TIMEOUT)
    return StepFailed(f"{shown(request)} failed: {str(error).rstrip('.') or type(error).__name__}.")


class _Pool:
    def __init__(self, trust: ssl.SSLContext) -> None:
        # Cookies must not pass from step to step, since a resume would not bring them back.
        no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=[]))
        self.client = httpx.Client(
            verify=trust, cookies=no_cookies, limits=httpx.Limits(max_connections=None)
        )
        self.token_guard = Lock()
        # By client and scope: a token, and when it expires.
        self.tokens: dict[object, tuple[str, float]] = {}

    def close(self) -> None:
        self.client.close()


class Web:
    """One step's way to the web."""

    def __init__(self, step: Step[Any]) -> None:
        self._step = step
        self._settings: WebSettings = step.settings
        ca_file, verify = self._settings.ca_file, not self._settings.disable_ssl_cert_validation
        self._pool = step.resource(
            (_Pool, ca_file, verify), lambda: _Pool(tls_context(step.project.root, ca_file, verify=verify))
        )

    def request(self, method: str, url: httpx.URL, *, acts: bool = False, **parts: Any) -> httpx.Request:
        """`acts` marks the request that does the step's work."""

        def trace(event: str, details: object) -> None:
            if acts and event.endswith("send_request_headers.started"):
                self._step.about_to_act()

        limit = silence_limit(self._settings)
        return self._pool.client.build_request(
            method, url, timeout=limit, extensions={"trace": trace}, **parts
        )

    @contextmanager
    def exchange(
        self, request: httpx.Request, *, logs_in: bool = True, stops_at: Any = ()
    ) -> Iterator[httpx.Response]:
        """The response after redirects, other than those with a status in `stops_at`. Its body is unread."""
        try:
            with closing(self._follow(request, logs_in, stops_at)) as response:
                is_refused = not (response.is_success or response.status_code in _NO_ANSWER_BEHIND_GATEWAY)
                if response.request.method == request.method and is_refused:
                    self._step.may_have_acted = False
                yield response
        except httpx.HTTPError as error:
            raise _explain(request, error) from error

    def chunks(self, response: httpx.Response) -> Iterator[bytes]:
        length = response.headers.get("Content-Length", "")
        for chunk in decoded(response):
            self._step.progress(response.num_bytes_downloaded, int(length) if length.isdigit() else None)
            yield chunk

    def read(self, response: httpx.Response) -> bytes:
        """The body, within the limits. That of an error is cut off there."""
        body, limit, started = bytearray(), self._settings.max_content_size, time.monotonic()
        for chunk in self.chunks(response):
            body += chunk
            if len(body) > limit:
                if response.is_error:
                    break
                message = f"The response to {shown(response.request)} is larger than {limit:,} bytes."
                raise final(message, 'Save it with "outFileUrl", or raise "maxContentSize".')
            if self._settings.timeout is None and time.monotonic() - started > MAX_READING_SECONDS:
                raise httpx.ReadTimeout("")
        return bytes(body[:limit])

    def fetch(self, request: httpx.Request, *, logs_in: bool = True) -> bytes:
        """The body of a request that must succeed."""
        with self.exchange(request, logs_in=logs_in) as response:
            body = self.read(response)
        if not response.is_success:
            raise refusal(response, self._step.mask(body.decode(errors="replace")))
        return body

    def _follow(self, request: httpx.Request, logs_in: bool, stops_at: Any) -> httpx.Response:
        first, cookies = request, httpx.Cookies()
        for _ in range(MAX_REDIRECTS + 1):
            self._step.admit(origin(request.url))
            response = self._log_in(request) if logs_in else self._send(request)
            following, code = response.next_request, response.status_code
            if following is None or code in stops_at:
                return response
            # Following a move with GET would report success for work that was never done.
            if following.method != request.method and code != 303 and (code, request.method) != (302, "POST"):
                return response
            response.close()
            cookies.extract_cookies(response)
            is_upgrade = origin(following.url) == origin(request.url).replace("http:", "https:")
            if origin(following.url) != origin(request.url) and not is_upgrade:
                logs_in = False
                for name in [name for name in following.headers if not _FOR_ANY_SERVER.fullmatch(name)]:
                    del following.headers[name]
            elif "Cookie" in request.headers and not cookies:
                following.headers["Cookie"] = request.headers["Cookie"]
            cookies.set_cookie_header(request := following)
        raise final(f"{shown(first)} was redirected more than {MAX_REDIRECTS} times.")

    def _send(self, request: httpx.Request, auth: httpx.Auth | None = None) -> httpx.Response:
        return self._pool.client.send(request, stream=True, auth=auth)

    def _log_in(self, request: httpx.Request) -> httpx.Response:
        settings = self._settings
        if settings.token_url:
            return self._send_with_oauth(request, settings.token_url)
        if settings.bearer_token:
            return self._send_with_token(request, settings.bearer_token)
        if not settings.username:
            return self._send(request)
        method = settings.authentication_method
        if method == "any":
            if (response := self._send(request)).status_code != 401:
                return response
            response.close()
            method = (
                "digest" if "digest " in response.headers.get("WWW-Authenticate", "").lower() else "basic"
            )
        kind = httpx.DigestAuth if method == "digest" else httpx.BasicAuth
        return self._send(request, kind(settings.username, settings.password or ""))

    def _send_with_token(self, request: httpx.Request, token: str) -> httpx.Response:
        request.headers.update(checked_headers({"Authorization": f"Bearer {token.strip()}"}))
        return self._send(request)

    def _send_with_oauth(self, request: httpx.Request, url: str) -> httpx.Response:
        token = self._token(url)
        if (response := self._send_with_token(request, token)).status_code != 401:
            return response
        response.close()
        self._step.may_have_acted = False
        return self._send_with_token(request, self._token(url, rejected=token))

    def _token(self, url: str, rejected: str | None = None) -> str:
        settings, tokens = self._settings, self._pool.tokens
        key = (url, settings.client_id, settings.client_secret, settings.scope)
        with self._pool.token_guard:
            if key not in tokens or tokens[key][0] == rejected or tokens[key][1] < time.monotonic():
                tokens[key] = self._obtain_token(parse_url(url))
            return tokens[key][0]

    def _obtain_token(self, url: httpx.URL) -> tuple[str, float]:
        settings = self._settings
        client = {"client_id": settings.client_id, "client_secret": settings.client_secret or ""}
        form = {"grant_type": "client_credentials"} | ({"scope": settings.scope} if settings.scope else {})
        basic = b64encode(":".join(map(quote_plus, client.values())).encode()).decode()
        self._step.keep_secret("client credentials", basic)
        request = self.request("POST", url, data=form, headers={"Authorization": f"Basic {basic}"})
        try:
            body = self.fetch(request, logs_in=False)
        except StepFailed as error:
            if not error.is_final:
                raise
            # Servers take the client either in the header or in the form.
            body = self.fetch(self.request("POST", url, data=form | client), logs_in=False)
        try:
            answer = json.loads(body)
            token, seconds = answer["access_token"].strip(), float(answer.get("expires_in") or "inf")
        except (ValueError, KeyError, TypeError, AttributeError):
            raise final(f'{shown(request)} gave no "access_token".', 'Check "tokenURL".') from None
        self._step.keep_secret("access token", token)
        return token, time.monotonic() + max(seconds - TOKEN_MARGIN_SECONDS, seconds / 2)
