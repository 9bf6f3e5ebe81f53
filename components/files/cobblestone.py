"""Files in the C2SP chunked encryption format, which `cryptography` calls Cobblestone."""

import base64
import contextlib

from cryptography import cobblestone
from cryptography.exceptions import InvalidTag

from jobflow.api import JobflowError
from jobflow.storage import Location, Progress, StorageError, copy_file

SUFFIX = ".enc"
_CONTEXT = b"jobflow"


def parse_key(text: str, origin: str) -> bytes:
    """A key from hexadecimal or Base64. The format has no salt, so a password is not good enough."""
    for decode in (bytes.fromhex, lambda text: base64.b64decode(text, b"-_", validate=True)):
        with contextlib.suppress(ValueError):
            if len(key := decode(text.strip())) in (16, 32):
                return key
    raise JobflowError(
        f"{origin} is not a key: that is 16 or 32 random bytes in hexadecimal or Base64, not a password.",
        "Make one with: openssl rand -hex 16",
    )


def create_key(file: Location) -> None:
    """Make the key file unless it exists. Of two runs that try at once, one key survives for both."""
    if file.stat():
        return
    if not file.is_local:
        raise JobflowError(f'"createKey" cannot keep {file} private.', 'Make "keyFile" a local path.')
    file.parent.mkdir(parents=True)
    with file.append_lock():
        if not file.stat():
            with file.open_write(permissions=0o600) as stream:
                stream.write(f"{cobblestone.Cobblestone128Encryptor.generate_key().hex()}\n".encode())


def encrypt(key: bytes, source: Location, target: Location, progress: Progress) -> None:
    kind = cobblestone.Cobblestone128Encryptor if len(key) == 16 else cobblestone.Cobblestone256Encryptor
    copy_file(source, target, progress, kind(key, _CONTEXT))


def decrypt(key: bytes, source: Location, target: Location, progress: Progress) -> None:
    kind = cobblestone.Cobblestone128Decryptor if len(key) == 16 else cobblestone.Cobblestone256Decryptor
    try:
        copy_file(source, target, progress, kind(key, _CONTEXT))
    except InvalidTag as error:
        raise StorageError(
            f"Cannot decrypt {source}: the key is wrong, or the file is cut short, changed or not encrypted.",
            "Use the key that encrypted it, and check that all of the file has arrived.",
        ) from error
