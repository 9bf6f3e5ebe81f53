import pytest


@pytest.fixture(autouse=True)
def own_secret_key(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.delenv("JOBFLOW_STORE_KEY", raising=False)
