"""Where secrets come from: the environment, or a file of Fernet tokens whose key is outside the project."""

import fcntl
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from jobflow.errors import did_you_mean
from jobflow.model.diagnostics import Refused
from jobflow.model.templates import NAME

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

VARIABLE_PREFIX = "JOBFLOW_SECRET_"
KEY_VARIABLE = "JOBFLOW_STORE_KEY"
FILE_NAME = "jobflow.secrets"
VERSION = 1
MAX_VALUE_BYTES = 64 << 10


def environment_without_secrets() -> dict[str, str]:
    return {k: v for k, v in os.environ.items() if not k.startswith(VARIABLE_PREFIX) and k != KEY_VARIABLE}


def find_secret(root: Path, name: str) -> str:
    value = os.environ.get(VARIABLE_PREFIX + name)
    if value is None and (value := SecretStore(root).get(name)) is None:
        hint = f"Run `jobflow secret set {name}`, or set the environment variable {VARIABLE_PREFIX}{name}."
        raise Refused(f'The secret "{name}" is not set.', hint)
    return value


def key_path() -> Path:
    folder = Path(os.environ.get("XDG_CONFIG_HOME", ""))
    return (folder if folder.is_absolute() else Path.home() / ".config") / "jobflow" / "secret.key"


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Refused(f"Cannot use {path}: {error.strerror}.") from None


@contextmanager
def _locked(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield descriptor
    finally:
        os.close(descriptor)


def _replace(path: Path, content: bytes, mode: int, locked_folder: int) -> None:
    temporary = path.with_name(f".{path.name}.part")
    temporary.unlink(missing_ok=True)
    with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
        with suppress(FileNotFoundError):
            os.fchmod(file.fileno(), path.stat().st_mode & 0o777)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    temporary.replace(path)
    os.fsync(locked_folder)


class SecretStore:
    def __init__(self, root: Path) -> None:
        self._root = root
        self.path = root / FILE_NAME

    def names(self) -> list[str]:
        return sorted(self._read())

    def get(self, name: str) -> str | None:
        tokens = self._read()
        if name not in tokens:
            return None
        if (value := self._decrypt(tokens[name])) is None:
            self._check_key(tokens)
            hint = f"Restore the file, or run `jobflow secret set {name}`."
            raise Refused(f'The secret "{name}" in {self.path} is damaged, or is from another store.', hint)
        return value

    def set(self, name: str, value: str) -> None:
        data = value.encode(errors="surrogateescape")
        if not re.fullmatch(NAME, name):
            # The name is not repeated, as it may be NAME=VALUE.
            raise Refused("A secret's name is made of letters, digits and _, and starts with no digit.")
        if not data or len(data) > MAX_VALUE_BYTES:
            raise Refused(f"A secret must hold between 1 byte and {MAX_VALUE_BYTES >> 10} KiB.")
        with self._changing() as tokens:
            if not tokens and not os.environ.get(KEY_VARIABLE):
                self._ensure_key()
            tokens[name] = self._cipher().encrypt(data).decode()

    def delete(self, name: str) -> None:
        with self._changing() as tokens:
            if name not in tokens:
                raise Refused(f'There is no secret "{name}" in {self.path}.', did_you_mean(name, tokens))
            del tokens[name]

    @contextmanager
    def _changing(self) -> Iterator[dict[str, str]]:
        with _explaining(self.path), _locked(self._root) as folder:
            tokens = self._read()
            # A store must never come to need two keys.
            self._check_key(tokens)
            yield tokens
            text = json.dumps({"version": VERSION, "secrets": tokens}, indent=2, sort_keys=True) + "\n"
            _replace(self.path.resolve(), text.encode(), 0o666, folder)

    def _read(self) -> dict[str, str]:
        stored = None
        with _explaining(self.path), suppress(ValueError, RecursionError):
            if not self.path.exists():
                return {}
            stored = json.loads(self.path.read_bytes())
        match stored:
            case {"version": int(version)} if version > VERSION:
                raise Refused(f"{self.path} has version {version}, which is too new.", "Upgrade jobflow.")
            case {"secrets": dict(tokens)} if all(isinstance(each, str) for each in tokens.values()):
                return tokens
        raise Refused(f"{self.path} is damaged.", "Restore it, or move it away and set the secrets again.")

    def _ensure_key(self) -> None:
        from cryptography.fernet import Fernet

        path = key_path()
        if path.resolve().is_relative_to(self._root):
            hint = f"Point XDG_CONFIG_HOME elsewhere, or set {KEY_VARIABLE}."
            raise Refused(f"The key {path} would be inside the project {self._root}.", hint)
        with _explaining(path):
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with _locked(path.parent) as folder:
                if not path.exists():
                    _replace(path, Fernet.generate_key() + b"\n", 0o600, folder)

    def _cipher(self) -> "Fernet":
        from cryptography.fernet import Fernet

        if not (key := os.environ.get(KEY_VARIABLE, "").encode()):
            with _explaining(path := key_path()):
                if not path.exists():
                    raise self._key_error("is missing")
                key = path.read_bytes()
        try:
            return Fernet(key.strip())
        except ValueError:
            raise self._key_error("is not a Fernet key") from None

    def _check_key(self, tokens: dict[str, str]) -> None:
        if tokens and all(self._decrypt(token) is None for token in tokens.values()):
            raise self._key_error("does not fit, or the store was altered")

    def _decrypt(self, token: str) -> str | None:
        from cryptography.fernet import InvalidToken

        with suppress(InvalidToken):
            return self._cipher().decrypt(token.encode(errors="replace")).decode(errors="surrogateescape")
        return None

    def _key_error(self, problem: str) -> Refused:
        source = KEY_VARIABLE if os.environ.get(KEY_VARIABLE) else key_path()
        return Refused(
            f"Cannot open {self.path}: the key in {source} {problem}.",
            f"Put the key that it was written with in {key_path()} or {KEY_VARIABLE}. "
            "If that is lost, move the store away and set the secrets again.",
        )
