"""An empty folder on each kind of storage, which a test can also reach on disk."""

import os
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.servers.base import FileServer

SERVERS = ["sftp", "basic_sftp", "ftp", "basic_ftp", "ftps", "implicit_ftps"]


@dataclass
class Place:
    folder: Path
    server: FileServer | None

    def url(self, path=""):
        whole = f"{self.folder}/{path}" if path else str(self.folder)
        return self.server.url(whole) if self.server else whole

    def fill(self, tree):
        """Create files from {path: text}; a path that ends in "/" is a folder."""
        for name, text in tree.items():
            path = self.folder / name
            (path if name.endswith("/") else path.parent).mkdir(parents=True, exist_ok=True)
            if not name.endswith("/"):
                path.write_text(text)

    def read_bytes(self, name):
        return (self.folder / name).read_bytes()

    def remove(self, name):
        (self.folder / name).unlink()

    def names(self):
        return os.listdir(self.folder)

    def tree(self):
        """The reverse of `fill`, with hidden files. Only empty folders are named."""
        found = {}
        for path in self.folder.rglob("*"):
            name = str(path.relative_to(self.folder))
            if path.is_file():
                found[name] = path.read_text()
            elif path.is_dir() and not os.listdir(path):
                found[f"{name}/"] = ""
        return found


@pytest.fixture
def new_place(request, tmp_path_factory):
    def create(kind):
        if kind == "local":
            return Place(tmp_path_factory.mktemp("place"), None)
        if kind == "s3":
            return request.getfixturevalue("s3_server").new_bucket()
        server = request.getfixturevalue(f"{kind}_server")
        return Place(server.new_folder(), server)

    return create
