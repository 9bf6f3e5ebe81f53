"""SFTP servers. A path is absolute, or below the login folder if it starts with "/~"."""

import errno
import io
import posixpath
import stat
from datetime import datetime
from functools import cached_property
from pathlib import Path

import paramiko
from paramiko import SFTPAttributes, sftp

from jobflow.storage.backend import REMOTE_OPTIONS, Backend, FileInfo, Permissions, Server
from jobflow.storage.pool import LOST
from jobflow.storage.sftp_requests import Download, Requests, Upload
from jobflow.storage.ssh import as_lost_session, connect_ssh

_REFUSALS = (errno.ENOENT, errno.EACCES, errno.EIO, errno.ENOTSUP)
_LISTING_WINDOW = 4


class SftpBackend(Backend):
    options = {
        **REMOTE_OPTIONS,
        "privateKey": Path,
        "passphrase": str,
        "agent": bool,
        "hostKey": str,
        "knownHosts": Path,
    }

    def __init__(self, server: Server) -> None:
        self._timeout = server.timeout
        self._transport = connect_ssh(server)

    @cached_property
    def _requests(self) -> Requests:
        # Late, because a server that only runs commands may have no SFTP.
        return Requests(self._transport, self._timeout)

    def live_transport(self) -> paramiko.Transport:
        with as_lost_session(self._timeout):
            self._transport.open_session(timeout=self._timeout).close()
        return self._transport

    def stat(self, path: str) -> FileInfo | None:
        reply = self._requests.wait_unless(self._requests.send(sftp.CMD_LSTAT, _wire(path)), errno.ENOENT)
        return self._describe(path, _attributes(reply)) if reply else None

    def list(self, path: str) -> list[FileInfo]:
        requests = self._requests
        handle = requests.call(sftp.CMD_OPENDIR, _wire(path)).get_binary()
        asked = [requests.send(sftp.CMD_READDIR, handle) for _ in range(_LISTING_WINDOW)]
        found = []
        try:
            while asked:
                if reply := requests.wait_unless(asked.pop(0), errno.ENODATA):
                    asked.append(requests.send(sftp.CMD_READDIR, handle))
                    for _ in range(reply.get_int()):
                        name, _long_name = _text(reply), reply.get_binary()
                        found.append(self._describe(f"{path.rstrip('/')}/{name}", _attributes(reply), name))
        except LOST:
            raise
        except OSError:
            for number in (*asked, requests.send(sftp.CMD_CLOSE, handle)):
                requests.ignore(number)
            raise
        requests.ignore(requests.send(sftp.CMD_CLOSE, handle))
        return found

    def open_read(self, path: str, offset: int) -> io.RawIOBase:
        handle, attributes = self._open_and_stat(path, sftp.SFTP_FLAG_READ)
        download = Download(self._requests, handle, offset, attributes.st_size or 0)
        if stat.S_ISDIR(attributes.st_mode or 0):
            download.close()
            raise IsADirectoryError(errno.EISDIR, "Is a directory")
        return download

    def open_write(self, path: str, append: bool, permissions: Permissions | None) -> io.RawIOBase:
        flags = sftp.SFTP_FLAG_WRITE | sftp.SFTP_FLAG_CREATE
        if append:
            handle, old = self._open_and_stat(path, flags | sftp.SFTP_FLAG_APPEND)
            return Upload(self._requests, handle, old.st_size or 0)
        wanted = SFTPAttributes()
        wanted.st_mode = permissions.bits if permissions else None
        opened = self._requests.call(sftp.CMD_OPEN, _wire(path), flags | sftp.SFTP_FLAG_TRUNC, wanted)
        handle = opened.get_binary()
        if permissions and permissions.exact:
            self._requests.ignore(self._requests.send(sftp.CMD_FSETSTAT, handle, wanted))
        return Upload(self._requests, handle, 0)

    def rename(self, path: str, target: str) -> None:
        paths = _wire(path), _wire(target)
        replacing = self._requests.send(sftp.CMD_EXTENDED, "posix-rename@openssh.com", *paths)
        if self._requests.wait_unless(replacing, *_REFUSALS) is None:
            self._requests.call(sftp.CMD_RENAME, *paths)

    def make_directory(self, path: str) -> None:
        self._requests.call(sftp.CMD_MKDIR, _wire(path), SFTPAttributes())

    def remove_file(self, path: str) -> None:
        self._requests.call(sftp.CMD_REMOVE, _wire(path))

    def remove_directory(self, path: str) -> None:
        self._requests.call(sftp.CMD_RMDIR, _wire(path))

    def set_modified(self, path: str, modified: datetime) -> None:
        if not 0 <= modified.timestamp() < 2**32:
            raise OSError(errno.EINVAL, "SFTP holds only times from 1970 to 2106")
        wanted = SFTPAttributes()
        wanted.st_atime = wanted.st_mtime = int(modified.timestamp())
        self._requests.call(sftp.CMD_SETSTAT, _wire(path), wanted)

    def real_path(self, path: str) -> str:
        reply = self._requests.wait_unless(self._requests.send(sftp.CMD_REALPATH, _wire(path)), *_REFUSALS)
        return _text(reply) if reply and reply.get_int() else path

    def close(self) -> None:
        self._transport.close()

    def _open_and_stat(self, path: str, flags: int) -> tuple[bytes, SFTPAttributes]:
        looked = self._requests.send(sftp.CMD_STAT, _wire(path))
        opened = self._requests.send(sftp.CMD_OPEN, _wire(path), flags, SFTPAttributes())
        reply = self._requests.wait_unless(looked, *_REFUSALS)
        return self._requests.wait(opened).get_binary(), _attributes(reply) if reply else SFTPAttributes()

    def _describe(self, path: str, found: SFTPAttributes, name: str | None = None) -> FileInfo:
        is_link = stat.S_ISLNK(found.st_mode or 0)
        if is_link:
            reply = self._requests.wait_unless(self._requests.send(sftp.CMD_STAT, _wire(path)), *_REFUSALS)
            found = _attributes(reply) if reply else found
        mode = found.st_mode or 0o644
        mode |= 0 if stat.S_IFMT(mode) else stat.S_IFREG
        return FileInfo.from_mode(
            name or posixpath.basename(path), mode, found.st_size or 0, found.st_mtime, is_link
        )


def _wire(path: str) -> bytes:
    if path == "/~" or path.startswith("/~/"):
        path = path[3:] or "."
    return path.encode(errors="surrogateescape")


def _text(reply: paramiko.Message) -> str:
    return reply.get_binary().decode(errors="surrogateescape")


def _attributes(reply: paramiko.Message) -> SFTPAttributes:
    found: SFTPAttributes = SFTPAttributes._from_msg(reply)  # type: ignore[attr-defined]
    return found
