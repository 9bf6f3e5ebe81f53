"""Runs a script on another host, in a process group that ends when its SSH channel does."""

import asyncio
import os
import re
import selectors
import shlex
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from jobflow.api import JobflowError, Step

from .script_text import invocation

if TYPE_CHECKING:
    import paramiko

POLL_SECONDS = 0.05
# Longer than the supervisor's pause between SIGTERM and SIGKILL.
STOP_SECONDS = 5.0
BLOCK_BYTES = 1 << 16
MAX_PREAMBLE_BYTES = 2000

# All that `ps` shows. The supervisor, the script and its input follow as data, and dd never reads ahead.
_COMMAND = """exec sh -c 'eval "$(dd bs=1 count={size} 2>/dev/null)"'"""
# Written once the script is about to start. What comes before it is the login shell's, or a complaint.
_STARTED = b"\x01jobflow-started\x01"
# The channel's input stays open, and its end is the order to stop, whether the engine asks or dies.
# The output passes through cat so that, as locally, the step lasts while any process can still write.
_SUPERVISOR = """{{
fail() {{ printf '%s\\n' "$1"; [ -z "$dir" ] || rm -rf "$dir"; exit 126; }}
dir=
kill -s 0 -- -$$ 2>/dev/null || fail 'The server gave the script no process group of its own.'
for folder in {folders}; do
  CDPATH= cd -- "$folder" 2>/dev/null || fail "The working directory \\"$folder\\" does not exist."
done
dir=$(mktemp -d "${{TMPDIR:-/tmp}}/jobflow-XXXXXXXX") || fail 'No temporary folder can be made.'
trap : TERM PIPE
set -- "$dir"/{name}
dd bs=1 count={script_size} 2>/dev/null >"$1"
if [ {input_size} -gt 0 ]; then head -c {input_size}; fi >"$dir/input"
[ $(wc -c <"$1") -eq {script_size} ] && [ $(wc -c <"$dir/input") -eq {input_size} ] ||
  fail 'The script and its input could not be stored.'
exec 3<&0 4>&2 2>/dev/null
end() {{ rm -rf "$dir"; kill -s KILL -- -$$; }}
relay() {{ trap '' TERM; cat || true >"$dir/stop"; }}
(trap '' TERM; read -r line <&3; true >"$dir/stop"; kill -s TERM -- -$$; sleep 2; end) >/dev/null 4>&- &
watcher=$!
printf '\\001jobflow-started\\001' || end
{{ {{
  trap : TERM
  (exec <"$dir/input" 2>&1 >&5 3<&- 4>&- 5>&-; {exports}{invocation})
  echo $? >"$dir/status"
}} | relay >&4 5>&-; }} 5>&1 | relay
[ ! -e "$dir/stop" ] || end
read -r status <"$dir/status" || end
kill -s KILL $watcher
wait $watcher
rm -rf "$dir"
exit "$status"
}}"""


class RemoteScript(NamedTuple):
    code: bytes
    file_name: str
    interpreter: str | None
    variables: dict[str, str]
    working_directory: str | None
    # An open file.
    stdin: int | None

    @property
    def input_size(self) -> int:
        return 0 if self.stdin is None else os.fstat(self.stdin).st_size

    def supervisor(self, url_path: str) -> bytes:
        # A URL without a path means the login folder, as it does for ssh.
        folders = [_from_login_folder(re.sub("^/$|^/~", "~", url_path))]
        if self.working_directory:
            is_absolute = self.working_directory.startswith(("/", "~"))
            folders = [*([] if is_absolute else folders), _from_login_folder(self.working_directory)]
        text = _SUPERVISOR.format(
            folders=shlex.join(folders),
            name=shlex.quote(self.file_name),
            script_size=len(self.code),
            input_size=self.input_size,
            exports="".join(
                f"export {name}={shlex.quote(value)}; " for name, value in self.variables.items()
            ),
            invocation=invocation(self.interpreter, '"$1"'),
        )
        return text.encode(errors="surrogateescape")

    def blocks(self) -> Iterator[bytes]:
        yield self.code
        size = self.input_size
        for offset in range(0, size, BLOCK_BYTES):
            yield os.pread(self.stdin or 0, min(BLOCK_BYTES, size - offset), offset)


def _from_login_folder(path: str) -> str:
    return "." + path[1:] if path.partition("/")[0] == "~" else path


class _Conversation:
    def __init__(
        self,
        step: Step[Any],
        channel: "paramiko.Channel",
        stdout: Callable[[bytes], None],
        stderr: Callable[[bytes], None],
    ) -> None:
        self._step = step
        self._channel = channel
        self._stdout = stdout
        self._stderr = stderr
        # None once the script has started.
        self.preamble: bytes | None = b""

    def send(self, data: bytes) -> None:
        while data and not self._channel.closed:
            self._step.check_cancelled()
            self._receive()
            # It times out while the window is full, and fails if the other side has given up.
            with suppress(OSError):
                data = data[self._channel.send(data) :]

    def _receive(self) -> bool:
        channel = self._channel
        if has_errors := channel.recv_stderr_ready():
            self._stderr(channel.recv_stderr(BLOCK_BYTES))
        if has_output := channel.recv_ready():
            data = channel.recv(BLOCK_BYTES)
            if self.preamble is not None:
                before, started, data = (self.preamble + data).partition(_STARTED)
                self.preamble = None if started else before[-MAX_PREAMBLE_BYTES:]
            self._stdout(data)
        return has_errors or has_output

    def finish(self) -> int:
        """The exit status, or -1 if none came."""
        channel, deadline = self._channel, None
        with selectors.PollSelector() as selector:
            selector.register(channel, selectors.EVENT_READ)
            while deadline is None or time.monotonic() < deadline:
                if self._step.is_cancelled and deadline is None:
                    channel.shutdown_write()
                    deadline = time.monotonic() + STOP_SECONDS
                is_over = channel.closed or (channel.eof_received and channel.exit_status_ready())
                if self._receive():
                    continue
                if is_over:
                    break
                if channel.eof_received:
                    channel.status_event.wait(POLL_SECONDS)
                else:
                    selector.select(POLL_SECONDS)
        return channel.exit_status


def run(
    step: Step[Any], script: RemoteScript, stdout: Callable[[bytes], None], stderr: Callable[[bytes], None]
) -> int:
    """Blocks until the script has ended, and gives its exit status."""
    import paramiko

    url, connection = step.settings.host_url, step.settings.connection
    place = step.files.locate(url or ".", connection)
    supervisor = script.supervisor(place.path)
    try:
        with step.files.connect_ssh(url, connection) as transport, transport.open_session() as channel:
            step.check_cancelled()
            # paramiko would wait for the answer without end.
            timer = threading.Timer(transport.channel_timeout, transport.close)
            timer.daemon = True
            timer.start()
            try:
                channel.exec_command(_COMMAND.format(size=len(supervisor)))
            finally:
                timer.cancel()
            channel.settimeout(POLL_SECONDS)
            conversation = _Conversation(step, channel, stdout, stderr)
            conversation.send(supervisor)
            for block in script.blocks():
                if channel.closed:
                    break
                conversation.send(block)
            code = conversation.finish()
    except (paramiko.SSHException, EOFError) as error:
        raise JobflowError(
            f"The SSH session with {place.server} failed: {error or 'it was closed'}"
        ) from error
    # A stopped script never reports a status: one that does had finished its work.
    if code < 0 and step.is_cancelled:
        raise asyncio.CancelledError
    if conversation.preamble is not None:
        said = conversation.preamble.decode(errors="replace").strip()
        raise JobflowError(
            f"The script did not start on {place.server}. {said or 'The account needs a shell.'}"
        )
    if code < 0:
        raise JobflowError(
            f"The session with {place.server} ended before the script reported its exit status.",
            "The connection was lost, or the script's process group was killed.",
        )
    return code
