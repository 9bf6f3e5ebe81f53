"""Read URLs and connection options. No message here repeats a URL, which may hold a password."""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from jobflow.errors import JobflowError, did_you_mean
from jobflow.storage.backend import SCHEMES, Server, backend_class

WEB_SCHEMES = ("http", "https")
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*)://|(file):", re.IGNORECASE)
# "?" is also a wildcard, so it starts the query only before "name=".
_QUERY = re.compile(r"\?(?=[A-Za-z_-]+=)")
_HOST = re.compile(r"(?:\[([0-9A-Fa-f:.]+)\]|([\w.-]+))(?::([0-9]{1,5}))?")
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class Url(NamedTuple):
    """A remote URL in parts. `path` is still encoded, so that "%2A" differs from the wildcard."""

    server: Server
    path: str
    options: Mapping[str, str]


def scheme_of(text: str) -> str | None:
    """The scheme of a URL, or None for a plain path."""
    found = _SCHEME.match(text)
    return (found[1] or found[2]).lower() if found else None


def decode(text: str) -> str:
    return unquote(text, errors="surrogateescape")


def encode(text: str, safe: str = "/") -> str:
    return quote(text, safe, errors="surrogateescape")


def file_url_path(text: str) -> str:
    """The encoded path of a `file:` URL."""
    path = text[len("file:") :]
    if not path.startswith("//"):
        return path
    host, _, path = path[2:].partition("/")
    if host not in ("", "localhost"):
        raise JobflowError(
            "A file: URL cannot name a host.",
            "Write file:///folder/name with three slashes, or a plain path.",
        )
    return f"/{path}"


def parse_remote(text: str) -> Url:
    scheme, _, rest = text.partition("://")
    scheme = scheme.lower()
    backend_class(scheme)
    if scheme in WEB_SCHEMES:  # The query is the server's, and stays in the path.
        rest, query = re.sub(r"^([^/?]*)\?", r"\1/?", rest.partition("#")[0]), []
    else:
        rest, *query = _QUERY.split(rest, maxsplit=1)
    authority, _, path = rest.partition("/")
    credentials, _, address = authority.rpartition("@")
    host = _HOST.fullmatch(address)
    if not host or int(host[3] or 0) > 65535:
        raise JobflowError(
            f"The {scheme} URL has no valid host and port.",
            f'Write {scheme}://user:password@host:port/path, with a "/" in the password as %2F.',
        )
    pairs = (pair.partition("=") for pair in "".join(query).split("&") if pair)
    options = {name: decode(value) for name, _, value in pairs}
    user, colon, password = credentials.partition(":")
    if colon:
        options["password"] = decode(password)
    user = options.pop("user", decode(user))
    server = Server(scheme, (host[1] or host[2]).lower(), int(host[3] or SCHEMES[scheme][2]), user)
    return Url(server, f"/{path}", options)


def format_remote(server: Server, path: str, options: Mapping[str, str]) -> str:
    password = f":{encode(options['password'], '')}" if "password" in options else ""
    credentials = f"{encode(server.user, '')}{password}"
    query = "&".join(f"{name}={encode(value, '/:')}" for name, value in options.items() if name != "password")
    authority = f"{credentials}@{server.address}" if credentials else server.address
    return f"{server.scheme}://{authority}{encode(path)}{'?' if query else ''}{query}"


def with_options(server: Server, options: Mapping[str, Any], root: Path) -> Server:
    """Check the options against those that the server's back end takes, and attach them."""
    kinds = backend_class(server.scheme).options
    checked = {}
    for name, value in options.items():
        if name not in kinds:
            hint = did_you_mean(name, kinds) or f"The options are: {', '.join(kinds)}."
            raise JobflowError(f'{server} has no option "{name}".', hint)
        if value not in (None, ""):
            checked[name] = _convert(str(value), kinds[name], root, f'The option "{name}" of {server}')
    return server._replace(options=tuple(sorted(checked.items())))


def _convert(text: str, kind: type, root: Path, subject: str) -> object:
    if kind is Path:
        return root / Path(text).expanduser()
    if kind is bool:
        if text.lower() not in _BOOLEANS:
            raise JobflowError(f'{subject} must be true or false, not "{text}".')
        return _BOOLEANS[text.lower()]
    if kind is float:
        if not re.fullmatch(r"[0-9]*\.?[0-9]+s?", text) or not 0 < float(text.rstrip("s")) < math.inf:
            raise JobflowError(f'{subject} must be a number of seconds above 0, not "{text}".')
        return float(text.rstrip("s"))
    return text
