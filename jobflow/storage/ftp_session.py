"""FTP control and data connections: TLS as servers demand it, and ftplib's errors as `OSError`."""

import contextlib
import errno
import ftplib
import io
import os
import re
import socket
import ssl
from collections.abc import Callable, Iterator
from typing import Any

from jobflow.storage.backend import Server
from jobflow.storage.errors import ConnectError, cause_of

_IMPLICIT_TLS_PORT = 990
_KEEPALIVE_SECONDS = 60
_LOST_CODES = ("421", "425", "426")
# One reply code covers every refusal, so the cause is in the words.
_CAUSES = {
    errno.ENOENT: re.compile(r"no such file|not found|not exist|cannot find", re.IGNORECASE),
    errno.ENOSPC: re.compile(r'^the server answered "[45]52|no space|quota', re.IGNORECASE),
    errno.EACCES: re.compile(r"permission|privileges|denied", re.IGNORECASE),
}


class _TlsSession(ftplib.FTP_TLS):
    def connect_implicitly(self, server: Server) -> None:
        self.host, self.port = server.host, server.port
        plain = socket.create_connection((server.host, server.port), server.timeout)
        self.sock = self.context.wrap_socket(plain, server_hostname=server.host)
        self.af = self.sock.family
        self.file = self.sock.makefile("r", encoding=self.encoding)
        self.welcome = self.getresp()

    def ntransfercmd(self, cmd: str, rest: int | str | None = None) -> tuple[socket.socket, int | None]:
        # Many servers take a data connection only if it resumes the control connection's TLS session.
        plain, size = ftplib.FTP.ntransfercmd(self, cmd, rest)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        assert isinstance(self.sock, ssl.SSLSocket)
        return self.context.wrap_socket(plain, server_hostname=self.host, session=self.sock.session), size


def open_session(server: Server) -> ftplib.FTP:
    """Connect and log in. Text crosses as Latin-1, which keeps every byte of a name."""
    session = _new_session(server)
    try:
        with as_os_errors():
            _connect(session, server)
            _keep_alive(session)
            _log_in(session, server)
    except BaseException:
        session.close()
        raise
    return session


def to_wire(text: str, server: Server) -> str:
    if "\r" in text or "\n" in text:
        raise OSError(errno.EINVAL, "FTP cannot carry a line break in a name")
    try:
        return text.encode(server.option("encoding", "utf-8"), "surrogateescape").decode("latin-1")
    except (UnicodeError, LookupError) as error:
        raise OSError(errno.EINVAL, f'the connection\'s "encoding" does not fit ({error})') from error


def from_wire(text: str, server: Server) -> str:
    return text.encode("latin-1").decode(server.option("encoding", "utf-8"), "surrogateescape")


@contextlib.contextmanager
def as_os_errors() -> Iterator[None]:
    try:
        yield
    except (ftplib.error_perm, ftplib.error_temp) as error:
        answer = f'the server answered "{" ".join(str(error).split())}"'
        if str(error).startswith(_LOST_CODES):
            raise ConnectionError(answer) from error
        code = next((code for code, words in _CAUSES.items() if words.search(answer)), errno.EIO)
        raise OSError(code, os.strerror(code) if code == errno.ENOENT else answer) from error
    except (ConnectionError, TimeoutError):
        raise
    except ssl.SSLEOFError as error:
        raise ConnectionError("the connection was closed") from error
    except (ftplib.Error, EOFError, OSError) as error:
        raise ConnectionError(cause_of(error)) from error


def _new_session(server: Server) -> ftplib.FTP:
    if server.scheme == "ftp":
        return ftplib.FTP(timeout=server.timeout, encoding="latin-1")
    authorities = server.option("caFile")
    try:
        context = ssl.create_default_context(cafile=authorities)
    except OSError as error:
        raise ConnectError(
            f"Cannot load the certificates in {authorities}: {cause_of(error)}.",
            '"caFile" is the path of a PEM file.',
        ) from error
    return _TlsSession(context=context, timeout=server.timeout, encoding="latin-1")


def _connect(session: ftplib.FTP, server: Server) -> None:
    if not isinstance(session, _TlsSession):
        session.connect(server.host, server.port)
        return
    try:
        if server.option("implicitTls", server.port == _IMPLICIT_TLS_PORT):
            session.connect_implicitly(server)
        else:
            session.connect(server.host, server.port)
            session.auth()
    except ssl.SSLCertVerificationError as error:
        raise ConnectError(
            f"The certificate of {server} is not trusted: {error.verify_message.rstrip('.')}.",
            'Use the host name on the certificate, and set "caFile" if a private authority signed it.',
        ) from error
    except (ftplib.error_perm, ssl.SSLError, TimeoutError) as error:
        raise ConnectError(
            f"Cannot start TLS with {server}: {cause_of(error)}.",
            'Check that the server offers FTPS on this port, and the connection\'s "implicitTls".',
        ) from error


def _keep_alive(session: ftplib.FTP) -> None:
    """The control connection is silent during a long transfer, and firewalls forget silent ones."""
    assert session.sock
    session.sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    if hasattr(socket, "TCP_KEEPIDLE"):
        session.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, _KEEPALIVE_SECONDS)


def _log_in(session: ftplib.FTP, server: Server) -> None:
    try:
        session.login(to_wire(server.user, server), to_wire(server.option("password", ""), server))
    except ftplib.error_perm as error:
        raise ConnectError(
            f'{server} refused the login of "{server.user or "anonymous"}": {cause_of(error)}.',
            "Check the user and the password; in a URL, percent-encode them. For TLS, use ftps://.",
        ) from error
    if isinstance(session, _TlsSession):
        session.prot_p()
    session.voidcmd("TYPE I")


class Transfer(io.RawIOBase):
    """One data connection. It has succeeded only when the control connection says so."""

    def __init__(self, session: ftplib.FTP, command: str, offset: int, upload: bool) -> None:
        self._session = session
        self._upload = upload
        self.afterwards: Callable[[], object] | None = None
        self.received = 0
        self._finished = True
        with as_os_errors():
            self.socket = session.transfercmd(command, offset or None)
        self._finished = False

    def readable(self) -> bool:
        return not self._upload

    def writable(self) -> bool:
        return self._upload

    def readinto(self, buffer: Any) -> int:
        if self._finished:
            return 0
        with as_os_errors():
            count = self.socket.recv_into(buffer)
        self.received += count
        if not count:
            self._finish()
        return count

    def write(self, data: Any) -> int:
        view = memoryview(data)
        with as_os_errors():
            sent = 0
            try:
                while sent < len(view):  # Not sendall: its timeout covers all of a block on a slow line.
                    sent += self.socket.send(view[sent : sent + 65536])
            except (ConnectionError, ssl.SSLError):
                self._session.voidresp()  # A server that hangs up, as on a full disk, says why here.
                raise
        return sent

    def close(self) -> None:
        super().close()
        if self._finished:
            return
        if self._upload and self._session.sock:
            self._finish()
        else:
            # Servers differ in how many replies follow an aborted transfer, so the session ends too.
            self._finished = True
            self.socket.close()
            self._session.close()

    def _finish(self) -> None:
        self._finished = True
        with as_os_errors():
            with self.socket:
                if isinstance(self.socket, ssl.SSLSocket):
                    with contextlib.suppress(ssl.SSLError, ConnectionError):  # Many just hang up.
                        self.socket.unwrap()
            self._session.voidresp()
        if self.afterwards:
            self.afterwards()
