import contextlib
import os
import signal
import socket
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, urlencode

import pytest

HOST = "127.0.0.1"
PASSWORD = "p!w^d$1/@"


@dataclass
class FileServer:
    """A running server. What it serves is in `root` on this machine's disk."""

    scheme: str
    port: int
    user: str
    root: Path
    password: str | None = None
    options: dict = field(default_factory=dict)

    def bare_url(self, path=""):
        """The URL, without credentials, of a path below `root`. Wildcards are left as they are."""
        on_disk = self.root / path
        served = str(on_disk) if self.scheme == "sftp" else f"/{on_disk.relative_to(self.root)}"
        slash = "/" if str(path).endswith("/") else ""
        return f"{self.scheme}://{self.user}@{HOST}:{self.port}{quote(served, '/*?')}{slash}"

    def url(self, path="", **options):
        """A URL that alone reaches a path below `root`."""
        url = self.bare_url(path)
        if self.password:
            url = url.replace("@", f":{quote(self.password, '')}@", 1)
        query = urlencode({**self.options, **options}, quote_via=quote)
        return f"{url}?{query}" if query else url

    def connection(self, path="", **options):
        """The same as an entry of a job's "connections"."""
        password = {"password": self.password} if self.password else {}
        return {"url": self.bare_url(path), **password, **self.options, **options}

    def new_folder(self):
        return Path(tempfile.mkdtemp(dir=self.root))


def missing_server(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def free_port():
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def serve(command_for_port, log, ready, stop=signal.SIGTERM, **options):
    """Run a server on a free port, which is given once the server has logged the text `ready`."""
    for _ in range(3):  # Another process may take the port first.
        port = free_port()
        with log.open("wb") as output:
            process = subprocess.Popen(
                command_for_port(port), stdin=subprocess.DEVNULL, stdout=output, stderr=output, **options
            )
        try:
            deadline = time.monotonic() + 60
            while process.poll() is None and time.monotonic() < deadline:
                if ready in log.read_text():
                    yield port
                    return
                time.sleep(0.02)
        finally:
            process.send_signal(stop)
            process.wait()
    pytest.fail(f"The server did not start:\n{log.read_text()}")
