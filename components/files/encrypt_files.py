from functools import partial
from typing import Any

from pydantic import Field

from jobflow.api import Check, JobflowError, Password, Results, Step, Url
from jobflow.storage import Location

from . import cobblestone
from .base import SourceSettings, TransferAction
from .transfers import Rules

_ONE_KEY = 'Set either "key" or "keyFile".'


class CipherSettings(SourceSettings):
    target_url: Url | None = Field(
        None, description="The new name or a folder. By default, the source's folder."
    )
    key: Password | None = Field(
        None, description="16 or 32 random bytes in hexadecimal or Base64: use a secret."
    )
    key_file: Url | None = Field(None, description="A file that holds the key.")


class CipherAction(TransferAction):
    repeatable = True

    def check(self, check: Check[Any]) -> None:
        super().check(check)
        given = [check.settings.key, check.settings.key_file]
        if given.count(None) != 1 and not self.assigned(0) & {"key", "keyFile"}:
            check.error("Exactly one key is needed.", _ONE_KEY)

    def load_key(self, step: Step[Any], create: bool = False) -> bytes:
        text, url = step.settings.key, step.settings.key_file
        if bool(text) == bool(url):
            raise JobflowError("Exactly one key is needed.", _ONE_KEY)
        if text:
            return cobblestone.parse_key(text, 'The setting "key"')
        file = step.files.locate(url)
        if create:
            cobblestone.create_key(file)
        elif not file.stat():
            raise JobflowError(
                f"There is no key file {file}.",
                'Check the path. EncryptFiles makes a new key with "createKey".',
            )
        return cobblestone.read_key(file)


class EncryptFiles(CipherAction):
    """Encrypt files with a shared key. Each gets the suffix .enc, unless the target names a file."""

    class Settings(CipherSettings):
        create_key: bool = Field(False, description="If `keyFile` is missing, make it with a new random key.")

    def work(self, step: Step[Settings]) -> Results:
        send = partial(cobblestone.encrypt, self.load_key(step, step.settings.create_key))
        return self.transfer(
            step, Rules(send, "encrypt", name_for=lambda file: file.name + cobblestone.SUFFIX)
        )


class DecryptFiles(CipherAction):
    """Decrypt what EncryptFiles wrote. A wrong key or a damaged file fails and leaves no output."""

    Settings = CipherSettings

    def work(self, step: Step[CipherSettings]) -> Results:
        send = partial(cobblestone.decrypt, self.load_key(step))
        return self.transfer(step, Rules(send, "decrypt", name_for=_plain_name))


def _plain_name(file: Location) -> str:
    stem = file.name.removesuffix(cobblestone.SUFFIX)
    return stem if stem.strip(".") else file.name
