"""HTTP and HTTPS, for reading only. A path here is a request's target: encoded, and with its query."""

import contextlib
import errno
import gzip
import io
import posixpath
import ssl
import zlib
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

import httpx

from jobflow.storage import urls
from jobflow.storage.backend import Backend, FileInfo, Server
from jobflow.storage.location import Location
from jobflow.storage.pool import Pool
from jobflow.storage.streams import BLOCK_SIZE

_ERRNOS = {401: errno.EACCES, 403: errno.EACCES, 404: errno.ENOENT, 410: errno.ENOENT}


class HttpLocation(Location):
    """Keeps its target as it was written, which a signed URL depends on. Messages leave the query out."""

    __slots__ = ("_target",)

    def __init__(self, pool: Pool, server: Server, target: str, url_options: Mapping[str, str]) -> None:
        path = urls.decode(target.partition("?")[0])
        # A decoded "%2F" must not make a name that leads out of a target folder.
        name = posixpath.basename(path)
        super().__init__(
            pool, server, path if name.strip(".") else posixpath.join(path, "index"), url_options
        )
        self._target = target

    @property
    def url(self) -> str:
        return urls.format_remote(self.server, "", self._url_options) + self._target

    def __eq__(self, other: object) -> bool:
        return isinstance(other, HttpLocation) and super().__eq__(other) and self._query == other._query

    __hash__ = Location.__hash__

    @property
    def _query(self) -> str:
        return self._target.partition("?")[2]

    def stat(self) -> FileInfo | None:
        info = self._call("look at", lambda backend: backend.stat(self._target))
        return info and info._replace(name=self.name)

    def resolve(self) -> Location:
        return self

    def open_read(self, offset: int = 0) -> BinaryIO:
        return io.BufferedReader(
            self._open("read", lambda backend: backend.open_read(self._target, offset)), 1 << 16
        )

    def _at(self, path: str) -> Location:
        return HttpLocation(self.pool, self.server, urls.encode(path), self._url_options)


@contextlib.contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except httpx.TimeoutException as error:
        raise TimeoutError from error
    except httpx.TransportError as error:
        raise ConnectionError(str(error)) from error
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise OSError(errno.EIO, str(error)) from error


class HttpBackend(Backend):
    options = {"user": str, "password": str, "timeout": float, "caFile": Path}

    def __init__(self, server: Server) -> None:
        self._origin = f"{server.scheme}://{server.address}"
        self._client = httpx.Client(
            auth=(server.user, server.option("password", "")) if server.user else None,
            headers={"Accept-Encoding": "identity"},
            timeout=server.timeout,
            follow_redirects=True,
            verify=ssl.create_default_context(cafile=server.option("caFile")),
        )

    def stat(self, path: str) -> FileInfo | None:
        # Signed URLs and many applications answer only GET.
        for method in ("HEAD", "GET"):
            with contextlib.closing(self._request(method, path)) as response:
                if response.is_success:
                    size = 0 if _is_encoded(response) else int(response.headers.get("Content-Length", 0))
                    return FileInfo("", size, _modified(response), False, True)
        if _ERRNOS.get(response.status_code) == errno.ENOENT:
            return None
        raise _refusal(response)

    def open_read(self, path: str, offset: int) -> io.RawIOBase:
        response = self._request("GET", path)
        download = _Download(response, _file_in(response))
        if not response.is_success:
            download.close()
            raise _refusal(response)
        while offset and (skipped := download.read(min(offset, 1 << 20))):
            offset -= len(skipped)
        return download

    def list(self, path: str) -> list[FileInfo]:
        raise OSError(errno.ENOTSUP, "HTTP has no folders")

    def _refuse(self, *arguments: Any, **options: Any) -> NoReturn:
        raise OSError(errno.EROFS, "an HTTP URL can only be read, though HTTPConnector can send a file")

    open_write = rename = make_directory = remove_file = remove_directory = set_modified = _refuse

    def close(self) -> None:
        self._client.close()

    def _request(self, method: str, target: str) -> httpx.Response:
        with _translated():
            return self._client.send(self._client.build_request(method, self._origin + target), stream=True)


def _refusal(response: httpx.Response) -> OSError:
    code = response.status_code
    return OSError(_ERRNOS.get(code, errno.EIO), f"the server answered {code} {response.reason_phrase}")


def _is_encoded(response: httpx.Response) -> bool:
    """Some servers call a .gz file encoded, but there the compressed bytes are the file."""
    return "Content-Encoding" in response.headers and not response.url.path.lower().endswith((".gz", ".tgz"))


def _modified(response: httpx.Response) -> datetime | None:
    try:
        return parsedate_to_datetime(response.headers.get("Last-Modified", "")).replace(tzinfo=UTC)
    except ValueError:
        return None


def _file_in(response: httpx.Response) -> Iterator[bytes]:
    with _translated():
        yield from decoded(response) if _is_encoded(response) else response.iter_raw()


def decoded(response: httpx.Response) -> Iterator[bytes]:
    """The body. httpx's own gzip stops after the first member, and does not notice a missing end."""
    if response.headers.get("Content-Encoding", "").lower() != "gzip":
        yield from response.iter_bytes()
        return
    try:
        with gzip.open(io.BufferedReader(_Download(response, response.iter_raw()))) as body:
            yield from iter(lambda: body.read1(BLOCK_SIZE), b"")
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise httpx.DecodingError("the compressed body is cut short or damaged") from error


class _Download(io.RawIOBase):
    def __init__(self, response: httpx.Response, blocks: Iterator[bytes]) -> None:
        self._response, self._blocks = response, blocks
        self._block = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._block:
            self._block = memoryview(next(self._blocks, b""))
        count = min(len(buffer), len(self._block))
        buffer[:count], self._block = self._block[:count], self._block[count:]
        return count

    def close(self) -> None:
        super().close()
        self._response.close()
