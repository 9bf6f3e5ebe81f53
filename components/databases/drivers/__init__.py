"""What differs between databases. A driver's module is imported when a URL names it."""

from datetime import tzinfo
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from jobflow.api import JobflowError, did_you_mean

_DIALECTS = {
    "sqlite": "sqlite",
    "postgresql": "postgresql",
    "postgres": "postgresql",
    "mysql": "mysql",
    "mariadb": "mysql",
    "oracle": "oracle",
}


def dialect_of(url: str) -> str | None:
    return _DIALECTS.get(url.partition(":")[0].partition("+")[0].lower())


class Address(NamedTuple):
    """Connections with equal addresses share a pool and a transaction."""

    dialect: str
    database: str
    options: tuple[tuple[str, Any], ...]
    host: str | None = None
    port: int | None = None
    user: str | None = None
    password: str | None = None

    @classmethod
    def of(cls, name: str, connection: dict[str, Any], root: Path) -> "Address":
        options = dict(connection)
        url = options.pop("url")
        if not (dialect := dialect_of(url)) or "://" not in url:
            hint = did_you_mean(url.partition(":")[0], _DIALECTS.keys() - {dialect}) if not dialect else None
            raise JobflowError(
                f'The connection "{name}" does not have the URL of a database.',
                hint
                or "Write sqlite:///data/shop.db, or postgresql://, mysql:// or oracle:// and user@host/name.",
            )
        if dialect == "sqlite":
            path, _, query = url.partition("://")[2].removeprefix("/").partition("?")
            path = ":memory:" if path in ("", ":memory:") else str((root / unquote(path)).resolve())
            return cls(dialect, path, tuple(sorted((dict(parse_qsl(query)) | options).items())))
        try:
            parts = urlsplit(url)
            port = parts.port
        except ValueError:
            hint = 'Percent-encode the password, or give it apart as "password".'
            raise JobflowError(
                f'The URL of the connection "{name}" has no valid host and port.', hint
            ) from None
        options = dict(parse_qsl(parts.query)) | options
        user = options.pop("user", None) or (parts.username and unquote(parts.username))
        password = options.pop("password", None) or (parts.password and unquote(parts.password))
        host = parts.hostname and unquote(parts.hostname)
        return cls(
            dialect, unquote(parts.path[1:]), tuple(sorted(options.items())), host, port, user, password
        )

    def connect(self, zone: tzinfo) -> Any:
        return import_module(f"{__name__}.{self.dialect}").connect(self, zone)
