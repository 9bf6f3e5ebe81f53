"""S3 and what speaks its protocol. A folder is a prefix; an empty one is an object whose key ends in "/"."""

import contextlib
import errno
import io
import os
import posixpath
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from jobflow.errors import JobflowError, import_extra
from jobflow.storage.backend import REMOTE_OPTIONS, Backend, FileInfo, Permissions, Server
from jobflow.storage.streams import BLOCK_SIZE

boto3 = import_extra("boto3", "s3")
_botocore = import_extra("botocore.exceptions", "s3")
# botocore lets urllib3's TLS errors through while a body is read.
_BROKEN_OFF = (
    _botocore.HTTPClientError,
    _botocore.IncompleteReadError,
    import_extra("urllib3.exceptions", "s3").HTTPError,
)

_PART_SIZE = 8 << 20
# An upload has at most 10,000 parts, so their size doubles after this many.
_PARTS_OF_ONE_SIZE = 1000


@contextlib.contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except _botocore.ClientError as error:
        code, message = (error.response.get("Error", {}).get(name) for name in ("Code", "Message"))
        if code in ("404", "NoSuchKey"):
            raise _failure(errno.ENOENT) from error
        number = errno.EACCES if code in ("403", "AccessDenied") else errno.EIO
        raise OSError(number, f'the server answered "{message}" ({code})') from error
    except (_botocore.ReadTimeoutError, _botocore.ConnectTimeoutError) as error:
        raise TimeoutError from error
    except _botocore.ConnectionError as error:
        raise ConnectionError(str(error)) from error
    except _BROKEN_OFF as error:
        raise ConnectionError("the connection was closed") from error
    except _botocore.NoCredentialsError as error:
        raise OSError(errno.EINVAL, 'there are no credentials; set "accessKey" and "secretKey"') from error
    except (_botocore.BotoCoreError, UnicodeError) as error:
        raise OSError(errno.EINVAL, str(error)) from error


def _failure(code: int) -> OSError:
    return OSError(code, os.strerror(code))


class S3Backend(Backend):
    options = {
        **REMOTE_OPTIONS,
        "accessKey": str,
        "secretKey": str,
        "sessionToken": str,
        "endpoint": str,
        "region": str,
        "caFile": Path,
    }

    def __init__(self, server: Server) -> None:
        self._bucket = server.host
        self.is_closed = False
        authorities = server.option("caFile")
        config = boto3.session.Config(
            connect_timeout=server.timeout,
            read_timeout=server.timeout,
            retries={"mode": "standard"},
            # Many other servers refuse the checksums that AWS has added to the protocol.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        try:
            with _translated():
                self._client = boto3.Session().client(
                    "s3",
                    endpoint_url=server.option("endpoint"),
                    region_name=server.option("region"),
                    aws_access_key_id=server.option("accessKey", server.user or None),
                    aws_secret_access_key=server.option("secretKey", server.option("password")),
                    aws_session_token=server.option("sessionToken"),
                    verify=authorities and str(authorities),
                    config=config,
                )
        except ValueError as error:
            raise JobflowError(
                f'The "endpoint" of {server} is not valid.', "Write https://host:port."
            ) from error

    def call(self, operation: str, path: str, **arguments: Any) -> Any:
        with _translated():
            return getattr(self._client, operation)(Bucket=self._bucket, Key=path[1:], **arguments)

    def stat(self, path: str) -> FileInfo | None:
        name = posixpath.basename(path)
        if path != "/":
            with contextlib.suppress(FileNotFoundError):
                found = self.call("head_object", path)
                return FileInfo(name, found["ContentLength"], found["LastModified"], False, True)
        return FileInfo(name, 0, None, True, False) if self._first_keys(path) or path == "/" else None

    def _first_keys(self, folder: str) -> set[str]:
        """Up to two. A page can be short, or empty, where a versioned bucket has many deleted keys."""
        with _translated():
            pages = self._client.get_paginator("list_objects_v2").paginate(
                Bucket=self._bucket, Prefix=_prefix(folder), PaginationConfig={"PageSize": 2, "MaxItems": 2}
            )
            return {each["Key"] for page in pages for each in page.get("Contents", ())}

    def list(self, path: str) -> list[FileInfo]:
        prefix, found = _prefix(path), []
        with _translated():
            pages = self._client.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=self._bucket, Prefix=prefix, Delimiter="/"):
                for each in page.get("Contents", ()):
                    modified = each["LastModified"].replace(microsecond=0)  # As head_object has it.
                    found.append(FileInfo(each["Key"][len(prefix) :], each["Size"], modified, False, True))
                for each in page.get("CommonPrefixes", ()):
                    name = each["Prefix"][len(prefix) :]
                    # These keep their slash, which marks them as out of any path's reach.
                    name = name if name in ("/", "./", "../") else name[:-1]
                    found.append(FileInfo(name, 0, None, True, False))
        if prefix and not found:
            raise _failure(errno.ENOENT)
        return found

    def open_read(self, path: str, offset: int) -> io.RawIOBase:
        if offset and offset >= self.call("head_object", path)["ContentLength"]:
            return _Download(io.BytesIO())
        return _Download(
            self.call("get_object", path, **({"Range": f"bytes={offset}-"} if offset else {}))["Body"]
        )

    def open_write(self, path: str, append: bool, permissions: Permissions | None) -> io.RawIOBase:
        upload = _Upload(self, path)
        if append:
            with contextlib.suppress(FileNotFoundError), self.open_read(path, 0) as old:
                while block := old.read(BLOCK_SIZE):
                    upload.write(block)
        upload.is_wanted = True
        return upload

    def rename(self, path: str, target: str) -> None:
        if not self._require(path).is_file:
            raise _failure(errno.ENOTSUP)
        with _translated():
            self._client.copy({"Bucket": self._bucket, "Key": path[1:]}, self._bucket, target[1:])
        self.call("delete_object", path)

    def make_directory(self, path: str) -> None:
        self.call("put_object", f"{path}/")

    def remove_file(self, path: str) -> None:
        self.call("head_object", path)
        self.call("delete_object", path)

    def remove_directory(self, path: str) -> None:
        if self._first_keys(path) - {_prefix(path)}:
            raise _failure(errno.ENOTEMPTY)
        self.call("delete_object", f"{path}/")

    def set_modified(self, path: str, modified: datetime) -> None:
        if abs(datetime.now(UTC) - modified) > timedelta(minutes=1):
            raise OSError(errno.ENOTSUP, "S3 keeps only the time of the upload")
        old = self.call("head_object", path)
        kept = {name: old[name] for name in ("Metadata", "ContentType", "ContentEncoding") if name in old}
        source = {"Bucket": self._bucket, "Key": path[1:]}
        self.call("copy_object", path, CopySource=source, MetadataDirective="REPLACE", **kept)

    def close(self) -> None:
        self.is_closed = True
        self._client.close()

    def _require(self, path: str) -> FileInfo:
        if info := self.stat(path):
            return info
        raise _failure(errno.ENOENT)


def _prefix(folder: str) -> str:
    return "" if folder == "/" else f"{folder[1:]}/"


class _Download(io.RawIOBase):
    def __init__(self, body: Any) -> None:
        self._body = body

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _translated():
            data = self._body.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        super().close()
        self._body.close()


class _Upload(io.RawIOBase):
    """Holds one part in memory. Nothing shows until it is closed, and nothing at all if it is abandoned."""

    def __init__(self, backend: S3Backend, path: str) -> None:
        self._backend, self._path = backend, path
        self._held = bytearray()
        self._parts: list[dict[str, Any]] = []
        self._id: str | None = None
        self.is_wanted = False

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._held += data
        while len(self._held) >= (size := _PART_SIZE << len(self._parts) // _PARTS_OF_ONE_SIZE):
            self._send_part(size)
        return len(data)

    def close(self) -> None:
        if self.closed:
            return
        super().close()
        try:
            if self.is_wanted and not self._backend.is_closed:
                self._complete()
        finally:
            if self._id:
                with contextlib.suppress(OSError):
                    self._backend.call("abort_multipart_upload", self._path, UploadId=self._id)

    def _complete(self) -> None:
        if not self._id:
            self._backend.call("put_object", self._path, Body=bytes(self._held))
            return
        if self._held:
            self._send_part(len(self._held))
        parts = {"Parts": self._parts}
        self._backend.call("complete_multipart_upload", self._path, UploadId=self._id, MultipartUpload=parts)
        self._id = None

    def _send_part(self, size: int) -> None:
        self._id = self._id or self._backend.call("create_multipart_upload", self._path)["UploadId"]
        number, body = len(self._parts) + 1, bytes(self._held[:size])
        sent = self._backend.call("upload_part", self._path, UploadId=self._id, PartNumber=number, Body=body)
        self._parts.append({"PartNumber": number, "ETag": sent["ETag"]})
        del self._held[:size]
