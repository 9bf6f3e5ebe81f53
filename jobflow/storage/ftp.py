"""FTP and FTPS servers. A path is below the login folder, or absolute if it starts with "//"."""

import contextlib
import errno
import ftplib
import io
import os
import posixpath
import socket
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from jobflow.storage.backend import REMOTE_OPTIONS, Backend, FileInfo, Permissions, Server
from jobflow.storage.ftp_listing import parse_facts, parse_list_line, parse_time
from jobflow.storage.ftp_session import Transfer, as_os_errors, from_wire, open_session, to_wire
from jobflow.storage.pool import LOST


class FtpBackend(Backend):
    options = {**REMOTE_OPTIONS, "encoding": str}

    def __init__(self, server: Server) -> None:
        self._server = server
        self._session = open_session(server)
        self._transfer: Transfer | None = None
        try:
            features = (self._try("FEAT") or "").upper().split()
            self._has_facts = "MLST" in features
            if "UTF8" in features and not server.option("encoding"):
                self._try("OPTS UTF8 ON")
            if self._has_facts:
                self._try("OPTS MLST type;size;modify;unix.mode;")
            with as_os_errors():
                self._home = self._session.pwd().rstrip("/")
        except BaseException:
            self.close()
            raise

    def stat(self, path: str) -> FileInfo | None:
        name, wire = posixpath.basename(path), self._wire(path)
        if self._has_facts:
            lines = (self._try(f"MLST {wire}") or "").split("\n")
            if len(lines) < 3:
                return None
            info = parse_facts(lines[1].removeprefix("250-").lstrip())[0]._replace(name=name)
            return self._follow(info, wire) if info.is_link else info
        return self._probe(name, wire)

    def list(self, path: str) -> list[FileInfo]:
        folder = self._wire(path)
        # From inside, so that the server cannot read the folder's name as a pattern or an option.
        if self._try(f"CWD {folder}") is None:
            info = self.stat(path)
            code = errno.ENOENT if info is None else errno.EACCES if info.is_directory else errno.ENOTDIR
            raise OSError(code, os.strerror(code))
        if self._has_facts:
            entries = [info for info, is_self in map(parse_facts, self._lines("MLSD")) if not is_self]
        else:
            entries = [parse_list_line(line) for line in self._list_all() if not line.startswith("total ")]
        found = []
        for info in entries:
            wire = posixpath.join(folder, info.name)
            if info.is_link:
                info = self._follow(info, wire)
            elif info.is_file and not self._has_facts:
                info = info._replace(modified=self._modified(wire))
            found.append(info._replace(name=from_wire(info.name, self._server)))
        return found

    def open_read(self, path: str, offset: int) -> io.RawIOBase:
        wire = self._wire(path)
        # Only the end of the connection marks the end of the file, and a firewall can end it too.
        size = (self._size(wire) or 0) if self._server.option("verifySize", True) else 0
        transfer = self._start(f"RETR {wire}", offset, upload=False)

        def check_size() -> None:
            if (arrived := offset + transfer.received) < size:
                raise ConnectionError(f"only {arrived} of its {size} bytes arrived")

        transfer.afterwards = check_size
        return transfer

    def open_write(self, path: str, append: bool, permissions: Permissions | None) -> io.RawIOBase:
        wire = self._wire(path)
        transfer = self._start(f"{'APPE' if append else 'STOR'} {wire}", 0, upload=True)
        if permissions and permissions.exact:
            transfer.afterwards = lambda: self._try(f"SITE CHMOD {permissions.bits:03o} {wire}")
        return transfer

    def rename(self, path: str, target: str) -> None:
        old, new = self._wire(path), self._wire(target)
        self._command(f"RNFR {old}")
        self._command(f"RNTO {new}")

    def make_directory(self, path: str) -> None:
        self._command(f"MKD {self._wire(path)}")

    def remove_file(self, path: str) -> None:
        self._command(f"DELE {self._wire(path)}")

    def remove_directory(self, path: str) -> None:
        self._try(f"CWD {self._home or '/'}")
        self._command(f"RMD {self._wire(path)}")

    def set_modified(self, path: str, modified: datetime) -> None:
        arguments = f"{modified.astimezone(UTC):%Y%m%d%H%M%S} {self._wire(path)}"
        if self._try(f"MFMT {arguments}") is None and self._try(f"MDTM {arguments}") is None:
            raise OSError(errno.ENOTSUP, "the server does not allow it")

    def close(self) -> None:
        for connection in (self._session.sock, self._transfer.socket if self._transfer else None):
            if connection:
                with contextlib.suppress(OSError):  # Wakes a thread that is waiting on it.
                    socket.socket.shutdown(connection, socket.SHUT_RDWR)
        self._session.close()

    def _wire(self, path: str) -> str:
        wire = to_wire(path, self._server)
        return wire[1:] if path.startswith("//") else f"{self._home}{wire}".rstrip("/") or "/"

    def _live_session(self) -> ftplib.FTP:
        if self._session.sock is None:
            raise ConnectionError("the connection was closed")
        return self._session

    def _command(self, command: str) -> str:
        with as_os_errors():
            return self._live_session().sendcmd(command)

    def _try(self, command: str) -> str | None:
        """The reply, or None if the server refuses for good."""
        with as_os_errors(), contextlib.suppress(ftplib.error_perm):
            return self._live_session().sendcmd(command)
        return None

    def _start(self, command: str, offset: int, upload: bool) -> Transfer:
        self._transfer = Transfer(self._live_session(), command, offset, upload)
        return self._transfer

    def _lines(self, command: str) -> Sequence[str]:
        with self._start(command, 0, upload=False) as transfer:
            text = transfer.readall().decode("latin-1")
        return [line for line in text.replace("\r\n", "\n").split("\n") if line]

    def _list_all(self) -> Sequence[str]:
        try:
            return self._lines("LIST -a")
        except LOST:
            raise
        except OSError:
            return self._lines("LIST")

    def _probe(self, name: str, wire: str) -> FileInfo | None:
        """Describe a path with the commands that every server has."""
        size = self._size(wire)
        if self._try(f"CWD {wire}"):
            return FileInfo(name, 0, None, is_directory=True, is_file=False)
        if size is not None:
            return FileInfo(name, size, self._modified(wire), is_directory=False, is_file=True)
        return None

    def _follow(self, link: FileInfo, wire: str) -> FileInfo:
        return (self._probe(link.name, wire) or link)._replace(is_link=True)

    def _size(self, wire: str) -> int | None:
        text = (self._try(f"SIZE {wire}") or "")[4:].strip()
        return int(text) if text.isdecimal() else None

    def _modified(self, wire: str) -> datetime | None:
        return parse_time((self._try(f"MDTM {wire}") or "")[4:])


class FtpsBackend(FtpBackend):
    options = {**FtpBackend.options, "caFile": Path, "implicitTls": bool}
