"""OpenPGP through GnuPG, in a home folder that lives only as long as the step."""

import contextlib
import os
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from jobflow.api import JobflowError
from jobflow.storage import Location, Progress, StorageError

from .formats import pour
from .gpg_reports import Report, decryption_fault, encryption_fault

SUFFIXES = (".gpg", ".pgp", ".asc")
MAX_PASSPHRASE = 1000
_KEY_TAGS = (b"\x94", b"\x95", b"\x98", b"\x99", b"\xc5", b"\xc6")
# Its input ends when the step does, or when the engine is killed.
_CLEANER = (
    'read _; gpgconf --homedir "$1" --kill gpg-agent; gpgconf --homedir "$1" --remove-socketdir; rm -rf "$1"'
)
_OPTIONS = (
    *("--batch", "--no-tty", "--no-options", "--pinentry-mode=loopback", "--no-symkey-cache"),
    *("--trust-model=always", "--disable-dirmngr", "--no-auto-key-locate", "--no-auto-key-retrieve"),
)


class Key(NamedTuple):
    """One key or several, and where they came from."""

    content: bytes
    origin: str

    @property
    def is_openpgp(self) -> bool:
        # A binary key starts with the tag of a key packet.
        return b"-----BEGIN PGP" in self.content or self.content.startswith(_KEY_TAGS)


@contextlib.contextmanager
def open_keyring(passphrase: str | None) -> Iterator["Keyring"]:
    if not (shutil.which("gpg") and shutil.which("gpgconf")):
        raise JobflowError("OpenPGP needs GnuPG, but gpg is not on the PATH.", "Install the gnupg package.")
    passphrase = (passphrase or "").rstrip("\r\n")
    if "\n" in passphrase or len(passphrase) > MAX_PASSPHRASE:
        raise JobflowError(f'"passphrase" must be one line of at most {MAX_PASSPHRASE} characters.')
    home = Path(tempfile.mkdtemp(prefix="jobflow-gpg-"))
    with subprocess.Popen(
        ["/bin/sh", "-c", _CLEANER, "sh", home],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ):
        # Several files are in flight at once.
        (home / "gpg-agent.conf").write_text("auto-expand-secmem\ndisable-scdaemon\n")
        yield Keyring(home, passphrase)


class Keyring:
    def __init__(self, home: Path, passphrase: str) -> None:
        self._home, self._passphrase = home, passphrase

    def add(self, keys: Sequence[Key], private: bool = False) -> list[str]:
        """Import keys and give their fingerprints."""
        fingerprints = []
        for key in keys:
            report = self._run(["--import"], lambda write, key=key: write(key.content), len)  # type: ignore[misc]
            found = [
                words[1] for words in report.status.get("IMPORT_OK", ()) if not private or int(words[0]) & 16
            ]
            if not found:
                kind = "private" if private else "public"
                raise JobflowError(
                    f"{key.origin} holds no OpenPGP {kind} key.",
                    f"Export one with: gpg --armor --export{'-secret-keys' if private else ''} NAME",
                )
            fingerprints += found
        return list(dict.fromkeys(fingerprints))

    def encrypt(self, options: Sequence[str], source: Location, target: Location, progress: Progress) -> None:
        def judge(report: Report) -> None:
            if fault := encryption_fault(report):
                raise StorageError(f"Cannot encrypt {source}: {fault[0]}.", fault[1])

        self._convert([*options, f"--set-filename={source.name}"], source, target, progress, judge)

    def decrypt(
        self, signers: Sequence[str], max_size: int, source: Location, target: Location, progress: Progress
    ) -> None:
        def judge(report: Report) -> None:
            if fault := decryption_fault(report, signers):
                raise StorageError(f"Cannot decrypt {source}: {fault[0]}.", fault[1])

        options = ["--decrypt", f"--max-output={max_size}", *([] if signers else ["--skip-verify"])]
        self._convert(options, source, target, progress, judge)

    def _convert(
        self,
        options: Sequence[str],
        source: Location,
        target: Location,
        progress: Progress,
        judge: Callable[[Report], None],
    ) -> None:
        info, done = source.describe(), 0

        def advance(size: int) -> None:
            nonlocal done
            done += size
            progress(done, max(done, info.size))

        def feed(write: Callable[[bytes], object]) -> None:
            with source.open_read() as stream:
                if pour(stream, write, advance) < info.size:
                    raise StorageError(f"Cannot read {source}: only {done} of its {info.size} bytes arrived.")

        with target.open_write(permissions=info.permissions) as sink:
            judge(self._run(options, feed, sink.write))

    def _run(
        self,
        options: Sequence[str],
        feed: Callable[[Callable[[bytes], object]], object],
        write: Callable[[bytes], object],
    ) -> Report:
        with contextlib.ExitStack() as stack:
            status, log = (stack.enter_context(tempfile.TemporaryFile(dir=self._home)) for _ in range(2))
            reading, writing = os.pipe()
            stack.callback(os.close, reading)
            with open(writing, "wb") as pipe:
                pipe.write(f"{self._passphrase}\n".encode())
            descriptors = f"--status-fd={status.fileno()}", f"--passphrase-fd={reading}"
            with subprocess.Popen(
                ["gpg", f"--homedir={self._home}", *_OPTIONS, *descriptors, *options],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                pass_fds=(status.fileno(), reading),
                env={"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C"},
            ) as process:
                _exchange(process, feed, write)
            lines: dict[str, list[list[str]]] = {}
            for _, name, *words in map(str.split, _lines(status)):
                lines.setdefault(name, []).append(words)
            said = [
                line.removeprefix("gpg: ").strip(" .") for line in _lines(log) if str(self._home) not in line
            ]
            return Report(process.returncode == 0, lines, "; ".join(said[-3:]) or "gpg failed")


def _exchange(
    process: subprocess.Popen[bytes],
    feed: Callable[[Callable[[bytes], object]], object],
    write: Callable[[bytes], object],
) -> None:
    failures: list[BaseException] = []

    def send() -> None:
        assert process.stdin
        try:
            # If gpg stops reading, it says why.
            with contextlib.suppress(BrokenPipeError), process.stdin:
                feed(process.stdin.write)
        except BaseException as error:
            failures.append(error)
            process.kill()

    assert process.stdout
    (sender := threading.Thread(target=send)).start()
    try:
        pour(process.stdout, write, lambda _: None)
    except BaseException:
        process.kill()
        raise
    finally:
        sender.join()
    if failures:
        raise failures[0]


def _lines(file: IO[bytes]) -> list[str]:
    file.seek(0)
    return [line.decode(errors="replace").rstrip("\n") for line in file]
