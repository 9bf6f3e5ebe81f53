"""Users, their sessions, and API tokens. Passwords, cookies and tokens are stored only as hashes."""

import hashlib
import hmac
import re
import secrets
import sqlite3
import threading
import time
import unicodedata
from typing import Literal, NamedTuple, get_args

from jobflow.server.database import ServerDatabase
from jobflow.server.errors import HttpError

Role = Literal["viewer", "operator", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)

SESSION_SECONDS = 12 * 3600
SHORTEST_PASSWORD = 8
LONGEST_PASSWORD = 1024
# No user's name has a space.
LINK_USER = "one-time link"

_SCRYPT_COST = "32768:8:3"
# Each hash takes 32 MiB.
_hashing = threading.Semaphore(2)


class Caller(NamedTuple):
    name: str
    role: Role
    kind: Literal["user", "link", "token"]

    def may(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)


def digest_of(secret: str) -> bytes:
    """Enough for the long random secrets that the server makes itself."""
    return hashlib.sha256(secret.encode()).digest()


def _hash(password: str, cost: str, salt: str) -> str:
    n, r, p = map(int, cost.split(":"))
    data = unicodedata.normalize("NFC", password).encode()
    with _hashing:
        key = hashlib.scrypt(data, salt=salt.encode(), n=n, r=r, p=p, maxmem=256 * n * r)
    return f"{cost}${salt}${key.hex()}"


def _new_hash(password: str) -> str:
    if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD:
        raise HttpError(422, f"A password has {SHORTEST_PASSWORD} to {LONGEST_PASSWORD:,} characters.")
    return _hash(password, _SCRYPT_COST, secrets.token_hex(16))


def _require_valid(name: str) -> None:
    if not re.fullmatch(r"\w[\w.@+-]{0,63}", name):
        raise HttpError(422, "That is not a valid name.", "Use up to 64 letters, digits and . _ @ + -")


class Accounts:
    def __init__(self, database: ServerDatabase) -> None:
        self._database = database

    def users(self) -> list[sqlite3.Row]:
        return self._database.read("SELECT name, role, create_time FROM users ORDER BY name")

    def user(self, name: str) -> sqlite3.Row:
        for row in self._database.read("SELECT name, role, create_time FROM users WHERE name = ?", name):
            return row
        raise HttpError(404, f'There is no user "{name}".')

    def add_user(self, name: str, role: Role, password: str) -> None:
        _require_valid(name)
        sql = "INSERT OR IGNORE INTO users VALUES (?, ?, ?, ?)"
        if not self._database.change(sql, name, role, _new_hash(password), time.time()):
            raise HttpError(409, f'There is already a user "{name}".')

    def set_role(self, name: str, role: Role) -> None:
        self._database.change("UPDATE users SET role = ? WHERE name = ?", role, self.user(name)["name"])

    def set_password(self, name: str, password: str) -> None:
        self._log_out_and("UPDATE users SET password = ?2 WHERE name = ?1", name, _new_hash(password))

    def remove_user(self, name: str) -> None:
        self._log_out_and("DELETE FROM users WHERE name = ?1", name)

    def _log_out_and(self, sql: str, name: str, *values: str) -> None:
        self.user(name)
        with self._database.transaction(sync=True) as connection:
            connection.execute("DELETE FROM sessions WHERE user = ?", (name,))
            connection.execute(sql, (name, *values))

    def verify(self, name: str, password: str) -> Caller | None:
        """Takes as long for an unknown name as for a wrong password."""
        rows = self._database.read("SELECT * FROM users WHERE name = ?", name)
        stored = rows[0]["password"] if rows else f"{_SCRYPT_COST}$$"
        cost, salt, _ = stored.split("$")
        is_right = hmac.compare_digest(_hash(password, cost, salt), stored)
        return Caller(rows[0]["name"], rows[0]["role"], "user") if is_right else None

    def open_session(self, user: str | None) -> str:
        """The cookie's value. With no user, it is the admin session of the one-time link."""
        secret, now = secrets.token_urlsafe(32), time.time()
        with self._database.transaction() as connection:
            connection.execute("DELETE FROM sessions WHERE expire_time < ?", (now,))
            connection.execute(
                "INSERT INTO sessions VALUES (?, ?, ?)", (digest_of(secret), user, now + SESSION_SECONDS)
            )
        return secret

    def close_session(self, secret: str) -> None:
        self._database.change("DELETE FROM sessions WHERE digest = ?", digest_of(secret))

    def by_session(self, secret: str) -> Caller | None:
        sql = (
            "SELECT user, name, role FROM sessions LEFT JOIN users ON name = user"
            " WHERE digest = ? AND expire_time > ?"
        )
        for user, name, role in self._database.read(sql, digest_of(secret), time.time()):
            if user is None:
                return Caller(LINK_USER, "admin", "link")
            return Caller(name, role, "user") if name else None
        return None

    def tokens(self) -> list[sqlite3.Row]:
        return self._database.read("SELECT name, role, created_by, create_time FROM tokens ORDER BY name")

    def add_token(self, name: str, role: Role, created_by: str) -> str:
        _require_valid(name)
        secret = f"jf_{secrets.token_urlsafe(32)}"
        sql = "INSERT OR IGNORE INTO tokens VALUES (?, ?, ?, ?, ?)"
        if not self._database.change(sql, name, role, digest_of(secret), created_by, time.time()):
            raise HttpError(409, f'There is already a token "{name}".', "Revoke it, or pick another name.")
        return secret

    def revoke_token(self, name: str) -> None:
        if not self._database.change("DELETE FROM tokens WHERE name = ?", name):
            raise HttpError(404, f'There is no token "{name}".')

    def by_token(self, secret: str) -> Caller | None:
        rows = self._database.read("SELECT name, role FROM tokens WHERE digest = ?", digest_of(secret))
        return Caller(f"token {rows[0]['name']}", rows[0]["role"], "token") if rows else None
