"""What a route asks for in its signature: the server, and a caller with at least some role."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from jobflow.server.accounts import Caller, Role, digest_of
from jobflow.server.context import Server
from jobflow.server.errors import HttpError

_bearer = HTTPBearer(auto_error=False, description="An API token. The pages use a session cookie instead.")


async def _server(request: Request) -> Server:
    server: Server = request.app.state.server
    return server


TheServer = Annotated[Server, Depends(_server)]


def cookie_name(server: Server) -> str:
    """A browser shares cookies between the ports of a host, where other projects may be served."""
    return f"jobflow-{digest_of(ascii(server.project.root)).hex()[:8]}"


def _identify(
    request: Request,
    server: TheServer,
    token: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)],
) -> Caller:
    if token:
        caller = server.accounts.by_token(token.credentials)
    else:
        caller = server.accounts.by_session(request.cookies.get(cookie_name(server), ""))
    if caller is None:
        raise HttpError(401, "You are not logged in.", "Log in, or send a valid API token.")
    return caller


def require(role: Role) -> Callable[..., object]:
    async def check(caller: Annotated[Caller, Depends(_identify)]) -> Caller:
        if not caller.may(role):
            raise HttpError(403, f"This needs the role {role}, and yours is {caller.role}.")
        return caller

    return check


Viewer = Annotated[Caller, Depends(require("viewer"))]
Operator = Annotated[Caller, Depends(require("operator"))]
Admin = Annotated[Caller, Depends(require("admin"))]
