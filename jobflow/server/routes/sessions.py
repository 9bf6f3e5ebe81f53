"""Logging in and out, and one's own password."""

from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import Field

from jobflow.server.access import TheServer, Viewer, cookie_name
from jobflow.server.accounts import LINK_USER, LONGEST_PASSWORD, SESSION_SECONDS, Caller, Role, digest_of
from jobflow.server.context import Server
from jobflow.server.errors import HttpError
from jobflow.server.models import Body, Reply
from jobflow.server.pages import serve_page

router = APIRouter(prefix="/api", tags=["sessions"])
public = APIRouter(tags=["sessions"])


class Credentials(Body):
    name: str = Field(max_length=256)
    password: str = Field(max_length=LONGEST_PASSWORD)


class PasswordChange(Body):
    current: str = Field(max_length=LONGEST_PASSWORD)
    password: str


class Me(Reply):
    name: str
    role: Role
    kind: Literal["user", "link", "token"]


def _log_in(server: Server, user: str | None, request: Request, response: Response) -> None:
    response.set_cookie(
        cookie_name(server),
        server.accounts.open_session(user),
        max_age=SESSION_SECONDS,
        httponly=True,
        samesite="strict",
        secure=request.url.scheme == "https",
    )


def _address(request: Request) -> str:
    return request.client.host if request.client else ""


def _verified(server: Server, name: str, password: str, request: Request) -> Caller | None:
    server.throttle.attempt(name, _address(request))
    if caller := server.accounts.verify(name, password):
        server.throttle.succeeded(name, _address(request))
    return caller


@public.get("/login", status_code=303, response_class=RedirectResponse)
async def use_link(server: TheServer, request: Request, token: str | None = None) -> Response:
    """The one-time link. It leads to `/` with an admin session, or else to `/login?link=used`."""
    if token is None:
        return await serve_page("login", request)
    if digest_of(token) not in server.links:
        return RedirectResponse("/login?link=used", 303)
    server.links.remove(digest_of(token))
    _log_in(server, None, request, response := RedirectResponse("/", 303))
    server.audit.record(LINK_USER, "login", address=_address(request))
    return response


@public.post("/api/login", response_model=Me)
def log_in(body: Credentials, server: TheServer, request: Request, response: Response) -> Any:
    """Sets the session cookie. 429 after too many wrong passwords."""
    caller = _verified(server, body.name.strip(), body.password, request)
    if caller is None:
        raise HttpError(401, "The name or the password is wrong.")
    _log_in(server, caller.name, request, response)
    server.audit.record(caller.name, "login", address=_address(request))
    return caller._asdict()


@router.post("/logout", status_code=204)
def log_out(server: TheServer, request: Request, response: Response) -> None:
    server.accounts.close_session(request.cookies.get(cookie_name(server), ""))
    response.delete_cookie(cookie_name(server))


@router.get("/me", response_model=Me)
def get_me(caller: Viewer) -> Any:
    return caller._asdict()


@router.put("/me/password", status_code=204)
def change_password(
    body: PasswordChange, caller: Viewer, server: TheServer, request: Request, response: Response
) -> None:
    """Ends the user's other sessions."""
    if caller.kind != "user":
        raise HttpError(422, "Only a named user has a password.")
    if not _verified(server, caller.name, body.current, request):
        raise HttpError(422, "The current password is wrong.")
    server.accounts.set_password(caller.name, body.password)
    _log_in(server, caller.name, request, response)
    server.audit.record(caller.name, "set-password", caller.name)
