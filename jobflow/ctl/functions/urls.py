"""URLs and file names"""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from jobflow.ctl.functions.binary import codec_of, str2byte
from jobflow.ctl.functions.guards import guarded
from jobflow.ctl.functions.table import function

if TYPE_CHECKING:
    from urllib.parse import SplitResult


@guarded("string escapeUrlFragment(string text, string charset?)", null=None)
def escape_url_fragment(text: str, charset: str = "UTF-8") -> str:
    """The text as a form encodes it: a space is `+`, and all but letters, digits and `.-*_` is escaped."""
    from urllib.parse import quote_plus

    return quote_plus(str2byte(text, charset), safe="*").replace("~", "%7E")


@guarded("string unescapeUrlFragment(string text, string charset?)", null=None)
def unescape_url_fragment(text: str, charset: str = "UTF-8") -> str:
    """The reverse of `escapeUrlFragment`."""
    return unescape_url(text.replace("+", " "), charset)


@guarded("string escapeUrl(string url)", null=None)
def escape_url(url: str) -> str:
    """A whole URL with the characters that it may not hold escaped."""
    from urllib.parse import quote

    if not is_url(url):
        raise ValueError("the text is not a URL")
    return quote(re.sub("%(?![0-9a-fA-F]{2})", "%25", url), safe="%/:?#[]@!$&'()*+,;=")


@guarded("string unescapeUrl(string url)", null=None)
def unescape_url(url: str, charset: str = "UTF-8") -> str:
    """The URL with its `%` escapes turned into characters."""
    from urllib.parse import unquote

    if re.search("%(?![0-9a-fA-F]{2})", url):
        raise ValueError("a % is not followed by two hexadecimal digits")
    try:
        return unquote(url, codec_of(charset), "strict")
    except UnicodeDecodeError:
        raise ValueError(f"its escapes are not valid in {charset}") from None


def _split(url: str | None) -> "SplitResult | None":
    from urllib.parse import urlsplit

    try:
        parts = urlsplit(url or "")
        _ = parts.port  # Reading it checks it.
    except ValueError:
        return None
    return parts if parts.scheme and (parts.netloc or parts.scheme in ("file", "mailto")) else None


@function("boolean isUrl(string text)")
def is_url(text: str | None) -> bool:
    """Whether the text is a URL with a protocol."""
    return _split(text) is not None


@function("integer getUrlPort(string url)")
def get_url_port(url: str | None) -> int:
    """The port; -1 if there is none, and -2 if the text is no URL."""
    parts = _split(url)
    return -2 if parts is None else -1 if parts.port is None else parts.port


def _enter_part(name: str, title: str, part: Callable[["SplitResult"], str]) -> None:
    def get(url: str | None) -> str | None:
        parts = _split(url)
        return None if parts is None else part(parts)

    get.__doc__ = f"The {title}; empty if there is none, and null if the text is no URL."
    function(f"string {name}(string url)")(get)


_enter_part("getUrlProtocol", "protocol", lambda parts: parts.scheme)
_enter_part("getUrlUserInfo", "user and password", lambda parts: parts.netloc.rpartition("@")[0])
_enter_part("getUrlHost", "host", lambda parts: re.sub(r":\d*$", "", parts.netloc.rpartition("@")[2]))
_enter_part("getUrlPath", "path", lambda parts: parts.path)
_enter_part("getUrlQuery", "query", lambda parts: parts.query)
_enter_part("getUrlRef", "part after `#`", lambda parts: parts.fragment)


@guarded("string getFileName(string path)", null=None)
def get_file_name(path: str) -> str:
    """What follows the last slash or backslash."""
    return path[len(get_file_path(path)) :]


@guarded("string getFilePath(string path)", null=None)
def get_file_path(path: str) -> str:
    """The path up to and including the last slash, with backslashes turned into slashes."""
    path = path.replace("\\", "/")
    return path[: path.rfind("/") + 1]


@guarded("string getFileExtension(string path)", null=None)
def get_file_extension(path: str) -> str:
    """What follows the last dot of the file's name; empty if it has none."""
    _, dot, extension = get_file_name(path).rpartition(".")
    return extension if dot else ""


@guarded("string getFileNameWithoutExtension(string path)", null=None)
def get_file_name_without_extension(path: str) -> str:
    """The file's name up to its last dot."""
    return get_file_name(path).rsplit(".", 1)[0]
