import os
import sys
from pathlib import Path

import pytest

from tests.servers.base import HOST


@pytest.fixture(autouse=True)
def _as_a_reader(project, tmp_path, monkeypatch):
    """In the project's folder, with `jobflow` on the path and an empty home folder."""
    (tmp_path / "home").mkdir()
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("no_proxy", HOST)
    for name in ("XDG_CONFIG_HOME", "SSH_AUTH_SOCK", "JOBFLOW_PROFILE", "JOBFLOW_STORE_KEY"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def secrets(monkeypatch):
    def supply(**values):
        for name, value in values.items():
            monkeypatch.setenv(f"JOBFLOW_SECRET_{name}", value)

    return supply
