"""Open an SSH transport: check the server's key first, then log in."""

import contextlib
import getpass
import logging
import socket
import time
from collections.abc import Callable, Generator, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import paramiko
from paramiko.hostkeys import HostKeyEntry, InvalidHostKey

from jobflow.storage.backend import Server
from jobflow.storage.errors import ConnectError, cause_of

# Without a handler, paramiko's thread prints a traceback for each failure that we report anyway.
logging.getLogger("paramiko").addHandler(logging.NullHandler())

_DEFAULT_KEYS = ("id_ed25519", "id_ecdsa", "id_rsa")


class _ImpatientSocket(socket.socket):
    """paramiko repeats a send that times out for ever, so a server that stops reading would hang it."""

    patience: float

    def send(self, data: Any, flags: int = 0) -> int:
        deadline = time.monotonic() + self.patience
        while time.monotonic() < deadline:
            with contextlib.suppress(TimeoutError):
                return super().send(data, flags)
        self.shutdown(socket.SHUT_RDWR)
        raise BrokenPipeError


@contextlib.contextmanager
def as_lost_session(timeout: float, cause: str = "") -> Iterator[None]:
    """paramiko's errors as `OSError`. They do not say whether a wait ran out, but the clock does."""
    started = time.monotonic()
    try:
        yield
    except (paramiko.SSHException, paramiko.SFTPError, EOFError, OSError) as error:
        if isinstance(error, TimeoutError) or time.monotonic() - started >= timeout:
            raise TimeoutError from error
        raise ConnectionError(cause or cause_of(error)) from error


def connect_ssh(server: Server) -> paramiko.Transport:
    known, revoked = _known_keys(server)
    with contextlib.ExitStack() as unless_ready:
        transport = _handshake(server, known)
        unless_ready.callback(transport.close)
        _check_host_key(server, transport.get_remote_server_key(), known, revoked)
        _log_in(transport, server)
        unless_ready.pop_all()
    transport.set_keepalive(30)
    return transport


def _handshake(server: Server, known: list[paramiko.PKey]) -> paramiko.Transport:
    """A fingerprint does not say which of the server's keys it is for, so each type is asked for in turn."""
    pinned = _fingerprints(server)
    transport = _open(server, known, without=[])
    seen: list[str] = []
    while pinned and (key := transport.get_remote_server_key()).fingerprint not in pinned:
        transport.close()
        seen += _algorithms(key)
        try:
            transport = _open(server, known, without=seen)
        except OSError:
            return _open(server, known, without=[])
    return transport


def _fingerprints(server: Server) -> list[str]:
    written = [each.strip().rstrip("=") for each in server.option("hostKey", "").split(",")]
    return [each for each in written if each.startswith("SHA256:")]


def _algorithms(key: paramiko.PKey) -> list[str]:
    return ["ssh-rsa", "rsa-sha2-512", "rsa-sha2-256"] if key.get_name() == "ssh-rsa" else [key.get_name()]


def _open(server: Server, known: list[paramiko.PKey], without: list[str]) -> paramiko.Transport:
    plain = socket.create_connection((server.host, server.port), server.timeout)
    connection = _ImpatientSocket(fileno=plain.detach())
    connection.patience = server.timeout
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    transport = paramiko.Transport(connection, disabled_algorithms={"keys": without})
    transport.banner_timeout = transport.handshake_timeout = server.timeout
    transport.auth_timeout = transport.channel_timeout = server.timeout
    security = transport.get_security_options()
    security.ciphers = sorted(security.ciphers, key=lambda name: "gcm" not in name)
    # A server has a key of each type: ask for one that can be checked.
    types = {name for key in known for name in _algorithms(key)}
    security.key_types = sorted(security.key_types, key=lambda name: name not in types)
    try:
        with as_lost_session(server.timeout):
            transport.start_client(timeout=server.timeout)
            transport.get_remote_server_key()  # It fails unless the handshake has ended.
    except BaseException:
        transport.close()
        raise
    return transport


def _known_hosts_file(server: Server) -> Path:
    return Path(server.option("knownHosts", "~/.ssh/known_hosts")).expanduser()


def _known_keys(server: Server) -> tuple[list[paramiko.PKey], list[paramiko.PKey]]:
    """The keys on file for this server, and all revoked keys."""
    if pinned := server.option("hostKey"):
        entry = _parse_entry(f"host {pinned}")
        return [entry.key] if entry else [], []
    path = _known_hosts_file(server)
    if not path.exists():
        return [], []
    name = server.host if server.port == 22 else f"[{server.host}]:{server.port}"
    known, revoked = [], []
    for line in path.read_text(errors="replace").splitlines():
        hosts, *rest = line.split() or [""]
        if hosts == "@revoked" and (entry := _parse_entry(" ".join(rest))):
            revoked.append(entry.key)
        elif _names_host(hosts, name) and (entry := _parse_entry(line)):
            known.append(entry.key)
    return known, revoked


def _names_host(hosts: str, name: str) -> bool:
    if hosts.startswith("|1|"):
        with contextlib.suppress(ValueError, AssertionError):
            return paramiko.HostKeys.hash_host(name, hosts) == hosts
    return name in hosts.lower().split(",")


def _parse_entry(line: str) -> HostKeyEntry | None:
    try:
        return HostKeyEntry.from_line(" ".join(line.split()))
    except (InvalidHostKey, paramiko.SSHException, ValueError):
        return None


def _check_host_key(
    server: Server, key: paramiko.PKey, known: list[paramiko.PKey], revoked: list[paramiko.PKey]
) -> None:
    pinned = server.option("hostKey", "")
    if key not in revoked and (key in known or key.fingerprint in _fingerprints(server)):
        return
    shown = f"Its {key.get_name()} key has the fingerprint {key.fingerprint}."
    if key in revoked:
        raise ConnectError(f"The host key of {server} is revoked in {_known_hosts_file(server)}. {shown}")
    if pinned or known:
        source = '"hostKey"' if pinned else _known_hosts_file(server)
        raise ConnectError(
            f"The host key of {server} is not the one in {source}. {shown}",
            f"Someone may be posing as the server. If its owner confirms this key, update {source}.",
        )
    raise ConnectError(
        f"The host key of {server} is not known. {shown}",
        f'If the server\'s owner confirms it, set "hostKey" to that in the connection, add '
        f"?hostKey={key.fingerprint} to the URL, or add the server to {_known_hosts_file(server)}.",
    )


def _log_in(transport: paramiko.Transport, server: Server) -> None:
    user = server.user or getpass.getuser()
    password = server.option("password")
    with contextlib.closing(_keys(server)) as keys:
        for key in keys:
            if _is_accepted(server, partial(transport.auth_publickey, user, key)):
                break  # The server may want the password as well.
    if password is not None and not transport.is_authenticated():
        _is_accepted(server, partial(transport.auth_password, user, password))
    if not transport.is_authenticated():
        raise ConnectError(
            f'{server} refused the login of "{user}".',
            'Check the user, and the "password", "privateKey" or "agent" of the connection.',
        )


def _is_accepted(server: Server, log_in: Callable[[], object]) -> bool:
    with as_lost_session(server.timeout):
        try:
            log_in()
        except paramiko.AuthenticationException as error:
            # paramiko raises this for a silent or closed connection too, and only its words differ.
            if "timeout" in str(error) or "transport shut down" in str(error):
                raise ConnectionError("the connection was closed during the login") from error
            return False
    return True


def _keys(server: Server) -> Generator[paramiko.PKey, None, None]:
    """The keys to offer. With no credentials given, they are the agent's and the user's own, as in ssh."""
    path, passphrase = server.option("privateKey"), server.option("passphrase")
    unspecified = path is None and server.option("password") is None
    if path:
        yield _load_key(path, passphrase)
    if server.option("agent", unspecified):
        with contextlib.closing(paramiko.Agent()) as agent:
            yield from agent.get_keys()
    for name in _DEFAULT_KEYS if unspecified else ():
        with contextlib.suppress(ConnectError):
            yield _load_key(Path("~/.ssh", name).expanduser(), passphrase)


def _load_key(key: Path, passphrase: str | None) -> paramiko.PKey:
    try:
        return paramiko.PKey.from_path(key, passphrase.encode() if passphrase else None)  # type: ignore[arg-type]
    except OSError as error:
        shown = "given" if "PRIVATE KEY" in str(key) else key
        raise ConnectError(
            f"Cannot read the private key {shown}: {cause_of(error)}.",
            '"privateKey" is the path of a key file.',
        ) from None
    except (ValueError, TypeError, paramiko.SSHException, paramiko.UnknownKeyType) as error:  # type: ignore[attr-defined]
        raise ConnectError(
            f"Cannot use the private key {key}.",
            'It must be an OpenSSH or PEM private key, with the right "passphrase" if it has one.',
        ) from error
