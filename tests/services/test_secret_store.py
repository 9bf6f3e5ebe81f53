import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from cryptography.fernet import Fernet

from jobflow import JobflowError
from jobflow.secret_store import SecretStore, key_path
from tests.runtime.parts import SEEN, child, keep, script
from tests.runtime.test_secrets import PASSWORD, assert_hidden


@pytest.fixture
def store(project, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.delenv("JOBFLOW_STORE_KEY", raising=False)
    return SecretStore(project.root)


def test_set_use_list_and_delete(project, store, monkeypatch):
    project.start("secret", "set", "PW", stdin=subprocess.PIPE).communicate(PASSWORD + "\n")
    project.cli("secret", "set", "OTHER", "value")
    assert project.cli("secret", "list").stdout == "OTHER\nPW\n"
    assert key_path().stat().st_mode & 0o777 == 0o600
    text = 'printf %s "$X" > got; printf %s "$X" | base64 >&2; echo "$X" >&2; exit 1'
    project.job({"s": script(text, environmentVariables={"X": "${secret:PW}"})})
    assert_hidden(project, project.fail(), store.path.read_text())
    assert project.read("got") == PASSWORD
    assert project.cli("secret", "delete", "OTHER").returncode == 0
    assert store.names() == ["PW"]
    monkeypatch.setenv("JOBFLOW_SECRET_PW", "from the environment")
    project.fail()
    assert project.read("got") == "from the environment"


@pytest.mark.parametrize(
    ("key", "error"),
    [(None, "is missing"), (Fernet.generate_key(), "does not fit"), (b"x", "not a Fernet key")],
)
def test_a_bad_key_loses_nothing(store, key, error):
    store.set("A", "one")
    before = store.path.read_bytes()
    key_path().write_bytes(key) if key else key_path().unlink()
    for action in (lambda: store.get("A"), lambda: store.set("B", "two"), lambda: store.delete("A")):
        with pytest.raises(JobflowError, match=error):
            action()
    assert (store.path.read_bytes(), key_path().exists()) == (before, bool(key))


@pytest.mark.parametrize(
    ("text", "error"), [("<<<<", "damaged"), ('{"version": 2, "secrets": {}}', "too new")]
)
def test_an_unreadable_store_is_not_overwritten(store, text, error):
    store.path.write_text(text)
    with pytest.raises(JobflowError, match=error):
        store.set("A", "one")
    assert store.path.read_text() == text


def test_concurrent_sets_all_count(store):
    names = [f"S{number}" for number in range(16)]
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda name: store.set(name, name), names))
    assert [store.get(name) for name in names] == names


def test_a_job_sees_only_the_secrets_that_it_names(project, store, monkeypatch):
    monkeypatch.setenv("JOBFLOW_STORE_KEY", key := Fernet.generate_key().decode())
    store.set("PW", PASSWORD)
    project.write("jobflow.toml", '[parameters]\nSHARED = "${secret:PW}"\nPLAIN = "p"')
    looks = 'toString(isnull(getParamValue("secret:" + "PW"))) + containsKey(getParamValues(), "SHARED") + containsKey(getParamValues(), "PLAIN")'
    project.job(
        {"s": script("env > child.env"), "keep": keep(looks)}, "s > keep", name="child.json", dictionary=SEEN
    )
    call = child("child.json", outputMapping='$out.0.seen = $in.dictionary.seen[0] + length("${SHARED}");')
    project.job({"c": call, "keep": keep("$in.0.seen")}, "c > keep", dictionary=SEEN)
    assert project.succeed() == {"seen": [f"truefalsetrue{len(PASSWORD)}"]}
    assert not any(secret in project.read("child.env") for secret in (key, PASSWORD))
    assert not key_path().exists()


def test_a_python_subprocess_inherits_no_key(project, monkeypatch):
    monkeypatch.setenv("JOBFLOW_STORE_KEY", "the key")
    project.write("look.py", "import os\ndef look():\n    assert 'JOBFLOW_STORE_KEY' not in os.environ\n")
    project.job({"p": {"type": "ExecutePython", "function": "look:look", "timeout": "1m"}})
    project.succeed()


def test_one_damaged_secret_is_named_and_can_be_set_again(store):
    store.set("A", "one")
    store.set("B", "two")
    store.path.write_text(store.path.read_text().replace("gAAAA", "gAAAB", 1))
    store.path.chmod(0o600)
    with pytest.raises(JobflowError, match=r'The secret "A" .* is damaged'):
        store.get("A")
    store.set("A", "again")
    assert (store.get("A"), store.get("B"), store.path.stat().st_mode & 0o777) == ("again", "two", 0o600)
