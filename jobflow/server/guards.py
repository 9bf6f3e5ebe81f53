"""What every request passes before it reaches a route, and the headers of every reply."""

import ipaddress
from collections.abc import Iterable
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from jobflow.model.document import MAX_FILE_BYTES
from jobflow.server.errors import HttpError, as_problem

MAX_BODY_BYTES = 1 << 20
# These take a job's text, which grows when it is written as a JSON string.
TAKE_JOB_TEXT = ("/api/jobs", "/api/design")

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
        "font-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def host_name(authority: str) -> str | None:
    try:
        return urlsplit(f"//{authority}").hostname
    except ValueError:
        return None


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


class Guards:
    def __init__(self, app: ASGIApp, allowed_hosts: Iterable[str]) -> None:
        self._app = app
        self._names = {"localhost", *map(host_name, allowed_hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        headers = Headers(scope=scope)
        try:
            self._check_host(headers)
            if scope["method"] not in ("GET", "HEAD"):
                _check_origin(headers)
        except HttpError as error:
            await JSONResponse(as_problem(error), error.status)(scope, receive, send_with_headers)
        else:
            limit = 2 * MAX_FILE_BYTES if scope["path"].startswith(TAKE_JOB_TEXT) else MAX_BODY_BYTES
            await self._app(scope, _limited(receive, headers, limit), send_with_headers)

    def _check_host(self, headers: Headers) -> None:
        """A stranger's page can point its own name at this server, but not a bare address."""
        name = host_name(headers.get("host", ""))
        if not name or not (name in self._names or _is_address(name)):
            hint = "If the name is yours, start the server with --allow-host NAME."
            raise HttpError(400, "This server does not answer to that host name.", hint)


def _check_origin(headers: Headers) -> None:
    """Browsers name the page that a change comes from. Other clients have no cookies to be tricked into sending."""
    own = [f"{scheme}://{headers['host']}".lower() for scheme in ("http", "https")]
    is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
    if is_foreign or headers.get("origin", own[0]).lower() not in own:
        hint = "A proxy must pass the Host header on unchanged."
        raise HttpError(403, "The request comes from a page of another site.", hint)


def _limited(receive: Receive, headers: Headers, limit: int) -> Receive:
    declared, received = int(headers.get("content-length", 0)), 0

    async def receive_within_limit() -> Message:
        nonlocal received
        if declared <= limit:
            message = await receive()
            received += len(message.get("body", b""))
            if received <= limit:
                return message
        raise HTTPException(413, f"The request is larger than the limit of {limit >> 20} MiB.")

    return receive_within_limit
