"""The database of env.conf: a DBI data source name becomes a connection."""

import re
from urllib.parse import quote

from jobflow.errors import JobflowError
from jobflow.importers.conversion import Conversion, Json, literal
from jobflow.importers.etlp.syntax import Block

_DSN = re.compile(r"(?i)dbi:(?P<driver>\w+):(?P<rest>.*)")
_SCHEMES = {
    "pg": "postgresql",
    "mysql": "mysql",
    "mariadb": "mariadb",
    "oracle": "oracle",
    "sqlite": "sqlite",
}
_DATABASE = ("dbname", "database", "db", "service_name")
_OPTIONS = {
    "postgresql": {
        name: name for name in ("sslmode", "options", "service", "connect_timeout", "application_name")
    },
    "mysql": {"mysql_socket": "unix_socket"},
    "mariadb": {"mariadb_socket": "unix_socket"},
    "oracle": {"sid": "sid"},
    "sqlite": {},
}


def password_of(environment: Block, conversion: Conversion) -> str:
    password = environment.find("password")
    return conversion.secret(password.origin, "DB_PASSWORD", password.text) if password else ""


def connection_of(environment: Block, conversion: Conversion) -> Json:
    """Raises if there is none that jobflow can use."""
    if not (dsn := environment.find("dsn")):
        raise JobflowError('It needs a database, but there is no env.conf with a "dsn" beside the job file.')
    match = _DSN.fullmatch(dsn.text)
    if not match or not (scheme := _SCHEMES.get(match["driver"].lower())):
        raise JobflowError(f"The dsn at {dsn.origin} is not one for Oracle, PostgreSQL, MySQL or SQLite.")
    if scheme == "oracle" and not re.match(r"\w+=", match["rest"]):
        parts, connection = dict[str, str](), {"url": "oracle://", "dsn": literal(match["rest"])}
    else:
        parts = _parts(match["rest"], scheme)
        connection = {"url": _url(scheme, parts)}
    user, inner = parts.pop("user", environment.text("user")), parts.pop("password", None)
    for name, value in parts.items():
        if name not in _OPTIONS[scheme]:
            raise JobflowError(f'The dsn at {dsn.origin} has the option "{name}", which has no counterpart.')
        connection[_OPTIONS[scheme][name]] = literal(value)
    if scheme == "sqlite":
        return connection
    password = (
        conversion.secret(dsn.origin, "DB_PASSWORD", inner) if inner else password_of(environment, conversion)
    )
    return connection | {
        name: value for name, value in (("user", literal(user)), ("password", password)) if value
    }


def _parts(text: str, scheme: str) -> dict[str, str]:
    parts: dict[str, str] = {}
    for piece in filter(None, map(str.strip, text.split(";"))):
        name, equals, value = piece.partition("=")
        if equals:
            parts[name.strip().lower()] = value.strip()
        else:
            parts |= zip(
                ("db", "host", "port"), [piece] if scheme == "sqlite" else piece.split(":"), strict=False
            )
    return parts


def _url(scheme: str, parts: dict[str, str]) -> str:
    """Takes what it uses out of `parts`."""
    database = quote(max(parts.pop(name, "") for name in _DATABASE))
    if scheme == "sqlite":
        return f"sqlite:///{database}" if database.startswith("/") else f"sqlite:///${{app_root}}/{database}"
    host, port = quote(parts.pop("host", ""), safe=":"), parts.pop("port", "")
    return f"{scheme}://{host or ('localhost' if port else '')}{port and ':'}{port}/{database}"
