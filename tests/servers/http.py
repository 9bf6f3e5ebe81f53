"""An HTTP server on loopback whose answers the test scripts."""

import contextlib
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest

from tests.servers.base import HOST
from tests.servers.ftp import write_certificate


class Request(NamedTuple):
    method: str
    path: str
    headers: object
    body: bytes
    client_port: int


def server_tls(folder):
    """A server's context, and the file with which a client trusts it."""
    folder.mkdir()
    ca_file = write_certificate(folder)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(ca_file, folder / "key.pem")
    return context, ca_file


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, self.headers, body, self.client_address[1])
        self.server.requests.append(request)
        answers = self.server.answers.get(self.path.partition("?")[0], [(200, "ok")])
        answer = answers.pop(0) if answers[1:] else answers[0]
        status, content, *headers = answer(request) if callable(answer) else answer
        content = content.encode() if isinstance(content, str) else content
        self.send_response(status)
        for name, value in ({"Content-Length": len(content)} | dict(*headers)).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_DELETE = answer

    def log_message(self, *arguments):
        pass


class WebServer(ThreadingHTTPServer):
    scheme = "http"

    def __init__(self):
        super().__init__((HOST, 0), _Handler)
        self.requests, self.answers, self.released = [], {}, threading.Event()

    def url(self, path="/"):
        return f"{self.scheme}://{HOST}:{self.server_port}{path}"

    def on(self, path, *answers):
        """Each answer is (status, body[, headers]) or a function of the request. The last one repeats."""
        self.answers[path] = list(answers)
        return self.url(path)

    def stall(self, request):
        self.released.wait(60)
        return 200, "late"

    def handle_error(self, *arguments):
        """Clients hang up on purpose."""


@contextlib.contextmanager
def run_web_server(tls_folder=None):
    with WebServer() as server:
        if tls_folder:
            context, server.ca_file = server_tls(tls_folder)
            server.socket, server.scheme = context.wrap_socket(server.socket, server_side=True), "https"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.released.set()
            server.shutdown()


@pytest.fixture
def web():
    with run_web_server() as server:
        yield server
