import pytest

from jobflow.storage import Files
from tests.servers.places import SERVERS


@pytest.fixture
def connections():
    return {}


@pytest.fixture
def files(tmp_path, connections, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    files = Files(tmp_path, lambda: connections)
    yield files
    files.close()


@pytest.fixture(scope="session")
def pooled_files(tmp_path_factory):
    files = Files(tmp_path_factory.mktemp("project"))
    yield files
    files.close()


@pytest.fixture(params=["local", *SERVERS])
def place(request, new_place):
    return new_place(request.param)


@pytest.fixture
def top(pooled_files, place):
    return pooled_files.locate(place.url())
