"""Binds the server to an address, and serves until it is stopped."""

import ipaddress
import os
import secrets
import signal
import socket
import ssl
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import uvicorn

from jobflow.errors import JobflowError
from jobflow.server.accounts import digest_of
from jobflow.server.app import create_app, start_tasks
from jobflow.server.context import STOP_SECONDS, Server


class Address(NamedTuple):
    host: str
    port: int
    allowed_hosts: tuple[str, ...]
    cert: Path | None
    key: Path | None
    allows_plain_http: bool


def _bind(address: Address) -> socket.socket:
    try:
        family, _, _, _, where = socket.getaddrinfo(address.host, address.port, type=socket.SOCK_STREAM)[0]
        if not (address.cert or address.allows_plain_http or ipaddress.ip_address(where[0]).is_loopback):
            raise JobflowError(
                f"{address.host} can be reached from other machines, and without TLS passwords travel as plain text.",
                "Give --cert and --key, or --insecure-http if a proxy or a private network protects it.",
            )
        listener = socket.create_server(where, family=family)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", error)
        hint = "Pick another with --host or --port; --port 0 takes any free port."
        raise JobflowError(f"Cannot listen on {address.host} port {address.port}: {cause}.", hint) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _configure(server: Server, address: Address) -> uvicorn.Config:
    config = uvicorn.Config(
        create_app(server, [address.host, *address.allowed_hosts]),
        ssl_certfile=address.cert,
        ssl_keyfile=address.key,
        lifespan="off",
        ws="none",
        log_level="warning",
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=STOP_SECONDS,
    )
    try:
        config.load()
    except (ssl.SSLError, OSError) as error:
        hint = "Give a PEM certificate chain as --cert, and its PEM private key as --key."
        raise JobflowError(f"Cannot use {address.cert} for TLS: {error.strerror}.", hint) from None
    return config


def listen(server: Server, address: Address, announce: Callable[[str, str], None]) -> None:
    """`announce` gets the server's URL and the one-time link, once connections are accepted."""
    web = uvicorn.Server(_configure(server, address))
    with _bind(address) as listener:
        bound, port = listener.getsockname()[:2]
        is_everywhere = ipaddress.ip_address(bound).is_unspecified
        host = next(iter(address.allowed_hosts), "localhost") if is_everywhere else address.host
        url = f"http{'s' if address.cert else ''}://{f'[{host}]' if ':' in host else host}:{port}"
        server.lock.sign(f"{url}, process {os.getpid()}")
        token = secrets.token_urlsafe(32)
        server.links.add(digest_of(token))
        # uvicorn raises the signal again when it has stopped, which would skip the tidying up.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: setattr(web, "should_exit", True))
        start_tasks(server)
        announce(url, f"{url}/login?token={token}")
        web.run([listener])
