"""Users and API tokens, for admins."""

from datetime import datetime
from typing import Any

from fastapi import APIRouter, Depends
from pydantic import Field

from jobflow.server.access import Admin, TheServer, require
from jobflow.server.accounts import Role
from jobflow.server.errors import HttpError
from jobflow.server.models import Body, Reply

router = APIRouter(prefix="/api", tags=["users"], dependencies=[Depends(require("admin"))])


class User(Reply):
    name: str
    role: Role
    create_time: datetime


class Token(User):
    created_by: str


class IssuedToken(Reply):
    name: str
    role: Role
    token: str = Field(description="Send it as `Authorization: Bearer TOKEN`. It is not shown again.")


class NewToken(Body):
    name: str
    role: Role


class NewUser(NewToken):
    password: str


class UserChange(Body):
    role: Role | None = None
    password: str | None = None


@router.get("/users", response_model=list[User])
def list_users(server: TheServer) -> Any:
    return [dict(row) for row in server.accounts.users()]


@router.post("/users", status_code=201, response_model=User)
def add_user(body: NewUser, caller: Admin, server: TheServer) -> Any:
    server.accounts.add_user(body.name, body.role, body.password)
    server.audit.record(caller.name, "add-user", body.name, role=body.role)
    return dict(server.accounts.user(body.name))


@router.patch("/users/{name}", response_model=User)
def change_user(name: str, body: UserChange, caller: Admin, server: TheServer) -> Any:
    """A new password ends the user's sessions."""
    name = server.accounts.user(name)["name"]
    if name == caller.name and body.role not in (None, "admin"):
        raise HttpError(409, "You cannot take away your own role.", "Another admin can.")
    if body.password is not None:
        server.accounts.set_password(name, body.password)
        server.audit.record(caller.name, "set-password", name)
    if body.role:
        server.accounts.set_role(name, body.role)
        server.audit.record(caller.name, "set-role", name, role=body.role)
    return dict(server.accounts.user(name))


@router.delete("/users/{name}", status_code=204)
def remove_user(name: str, caller: Admin, server: TheServer) -> None:
    if server.accounts.user(name)["name"] == caller.name:
        raise HttpError(409, "You cannot remove yourself.", "Another admin can.")
    server.accounts.remove_user(name)
    server.audit.record(caller.name, "remove-user", name)


@router.get("/tokens", response_model=list[Token])
def list_api_tokens(server: TheServer) -> Any:
    return [dict(row) for row in server.accounts.tokens()]


@router.post("/tokens", status_code=201)
def add_api_token(body: NewToken, caller: Admin, server: TheServer) -> IssuedToken:
    token = server.accounts.add_token(body.name, body.role, caller.name)
    server.audit.record(caller.name, "add-token", body.name, role=body.role)
    return IssuedToken(name=body.name, role=body.role, token=token)


@router.delete("/tokens/{name}", status_code=204)
def revoke_api_token(name: str, caller: Admin, server: TheServer) -> None:
    server.accounts.revoke_token(name)
    server.audit.record(caller.name, "revoke-token", name)
