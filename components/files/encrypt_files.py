from functools import partial
from typing import Any, Literal

from pydantic import Field

from jobflow.api import Check, JobflowError, Password, Results, Size, Step, Url
from jobflow.storage import Location

from . import cobblestone, openpgp
from .base import SourceSettings, TransferAction
from .openpgp import Key
from .operations import as_list
from .transfers import Rules

_ONE_KEY = "Exactly one key is needed.", 'Set either "key" or "keyFile", or for OpenPGP a "passphrase".'
_MAX_KEY_FILE = 16 << 20


class CipherSettings(SourceSettings):
    target_url: Url | None = Field(
        None, description="The new name or a folder. By default, the source's folder."
    )
    format: Literal["cobblestone", "openpgp"] | None = Field(
        None, description="By default, what the key or passphrase is for."
    )
    key: Password | None = Field(
        None, description="An OpenPGP key, or 16 or 32 random bytes in hexadecimal or Base64: use a secret."
    )
    key_file: Url | list[Url] | None = Field(
        None, description="A file that holds the key. OpenPGP takes several."
    )
    passphrase: Password | None = Field(
        None, description="OpenPGP: unlocks the private key. With no key, it is the shared password."
    )


class CipherAction(TransferAction):
    repeatable = True
    # Settings that only OpenPGP has.
    openpgp_settings: tuple[str, ...]

    def check(self, check: Check[Any]) -> None:
        super().check(check)
        if not _has_one_key(check.settings) and not self.assigned(0) & {"key", "keyFile", "passphrase"}:
            check.error(*_ONE_KEY)

    def load_keys(self, step: Step[Any]) -> list[Key]:
        if not _has_one_key(step.settings):
            raise JobflowError(*_ONE_KEY)
        return _read_keys(step, step.settings.key, step.settings.key_file)

    def is_openpgp(self, settings: Any, keys: list[Key]) -> bool:
        is_asked = any(getattr(settings, name) for name in ("passphrase", *self.openpgp_settings))
        if settings.format == "cobblestone" and is_asked:
            raise JobflowError(
                "Passphrases, armour and signatures need OpenPGP.", 'Set "format" to "openpgp".'
            )
        if settings.format:
            return bool(settings.format == "openpgp")
        return is_asked or any(key.is_openpgp for key in keys)


class EncryptFiles(CipherAction):
    """Encrypt files with OpenPGP or a shared key. Each gets a suffix, unless the target names a file."""

    class Settings(CipherSettings):
        create_key: bool = Field(False, description="If `keyFile` is missing, make it with a new shared key.")
        recipients: list[str] = Field(
            [], description="OpenPGP: addresses or fingerprints among the keys. By default, all of them."
        )
        armor: bool = Field(False, description="OpenPGP: write text, with the suffix .asc.")
        signing_key: Password | None = Field(None, description="OpenPGP: your private key, to sign with.")
        signing_key_file: Url | None = Field(None, description="A file that holds that key.")

    openpgp_settings = ("recipients", "armor", "signing_key", "signing_key_file")

    def work(self, step: Step[Settings]) -> Results:
        settings = step.settings
        if settings.create_key and isinstance(settings.key_file, str) and not self.is_openpgp(settings, []):
            cobblestone.create_key(step.files.locate(settings.key_file))
        keys = self.load_keys(step)
        if not self.is_openpgp(settings, keys):
            send = partial(cobblestone.encrypt, _shared_key(keys))
            return self.transfer(
                step, Rules(send, "encrypt", name_for=lambda file: file.name + cobblestone.SUFFIX)
            )
        own = _read_keys(step, settings.signing_key, settings.signing_key_file)
        if keys and settings.passphrase and not own:
            raise JobflowError(
                "A public key needs no passphrase.", 'Remove "passphrase", or add a "signingKey".'
            )
        with openpgp.open_keyring(settings.passphrase) as keyring:
            everyone = keyring.add(keys)
            recipients = [f"<{each}>" if _is_bare_address(each) else each for each in settings.recipients]
            options = [f"--recipient={each}" for each in recipients or everyone]
            options += ["--encrypt"] if options else ["--symmetric", "--cipher-algo=AES256"]
            options += [f"--local-user={each}" for each in keyring.add(own, private=True)]
            options += ["--sign"] * bool(own) + ["--armor"] * settings.armor
            suffix = ".asc" if settings.armor else ".gpg"
            rules = Rules(
                partial(keyring.encrypt, options), "encrypt", name_for=lambda file: file.name + suffix
            )
            return self.transfer(step, rules)


class DecryptFiles(CipherAction):
    """Decrypt OpenPGP files, or what EncryptFiles wrote. A wrong key or a damaged file leaves no output."""

    class Settings(CipherSettings):
        signer_key: Password | None = Field(
            None, description="OpenPGP: the sender's public key. A file that it has not signed then fails."
        )
        signer_key_file: Url | list[Url] | None = Field(None, description="Files that hold such keys.")
        max_size: Size = Field(
            "100GB", validate_default=True, description="OpenPGP: the most that one file may unpack to."
        )

    openpgp_settings = ("signer_key", "signer_key_file")

    def work(self, step: Step[Settings]) -> Results:
        settings, keys = step.settings, self.load_keys(step)
        for url in as_list(settings.source_url) if settings.target_url is None else ():
            if not (source := step.files.locate(url, settings.source_connection)).is_local:
                raise JobflowError(
                    f"Without a target, the plain text of {source} would be written to that server.",
                    'Set "targetURL", to a folder there if you mean that.',
                )
        if not self.is_openpgp(settings, keys):
            send = partial(cobblestone.decrypt, _shared_key(keys))
            return self.transfer(step, Rules(send, "decrypt", name_for=_plain_name))
        senders = _read_keys(step, settings.signer_key, settings.signer_key_file)
        if not senders and (settings.signer_key, settings.signer_key_file) != (None, None):
            raise JobflowError(
                "The signer's key is empty.", "Give it, or remove the setting to accept any file."
            )
        with openpgp.open_keyring(settings.passphrase) as keyring:
            keyring.add(keys, private=True)
            send = partial(keyring.decrypt, keyring.add(senders), settings.max_size)
            return self.transfer(step, Rules(send, "decrypt", name_for=_plain_name))


def _has_one_key(settings: CipherSettings) -> bool:
    given = [each for each in (settings.key, settings.key_file) if each is not None]
    return len(given) == 1 if given else settings.passphrase is not None


def _read_keys(step: Step[Any], text: str | None, urls: str | list[str] | None) -> list[Key]:
    keys = [] if text is None else [Key(text.encode(), "The key in the settings")]
    for url in as_list([] if urls is None else urls):
        file = step.files.locate(url)
        if not file.stat():
            hint = 'Check the path. EncryptFiles makes a new shared key with "createKey".'
            raise JobflowError(f"There is no key file {file}.", hint)
        with file.open_read() as stream:
            keys.append(Key(stream.read(_MAX_KEY_FILE), f"The content of {file}"))
    return keys


def _shared_key(keys: list[Key]) -> bytes:
    if len(keys) != 1:
        raise JobflowError(*_ONE_KEY)
    return cobblestone.parse_key(keys[0].content.decode("utf-8-sig", "replace"), keys[0].origin)


def _is_bare_address(name: str) -> bool:
    """Without angle brackets, gpg would take ann@example.org for joann@example.org."""
    return "@" in name and "<" not in name


def _plain_name(file: Location) -> str:
    stem, _, suffix = file.name.rpartition(".")
    is_known = f".{suffix.lower()}" in (cobblestone.SUFFIX, *openpgp.SUFFIXES)
    return stem if is_known and stem.strip(".") else file.name
