"""SFTP requests in flight together, and file streams built on them.

paramiko's own files either wait for each block or read ahead without a limit on memory.
"""

import errno
import io
import os
import threading
from collections import deque
from typing import Any, cast

import paramiko
from paramiko import sftp
from paramiko.sftp import int64

from jobflow.storage.ssh import as_lost_session

_CLOSED = "the connection was closed"
_BLOCK_SIZE = 32768 - 512  # Every server takes it, and with its header it fits in one SSH packet.
_WINDOW = 64  # Blocks in flight: one SSH window of 2 MiB.
_ERRNOS = {
    sftp.SFTP_NO_SUCH_FILE: errno.ENOENT,
    sftp.SFTP_PERMISSION_DENIED: errno.EACCES,
    sftp.SFTP_OP_UNSUPPORTED: errno.ENOTSUP,
    sftp.SFTP_EOF: errno.ENODATA,
}


class _BulkChannel:
    """Takes all that has arrived at once, since each read of a channel shifts what it still holds."""

    def __init__(self, channel: paramiko.Channel) -> None:
        self._channel = channel
        self._arrived = io.BytesIO()
        self.send = channel.send

    def recv(self, size: int) -> bytes:
        if data := self._arrived.read(size):
            return data
        self._arrived = io.BytesIO(self._channel.recv(_WINDOW * _BLOCK_SIZE))
        return self._arrived.read(size)


class Requests:
    def __init__(self, transport: paramiko.Transport, timeout: float) -> None:
        self._timeout = timeout
        with as_lost_session(timeout, "the server did not start SFTP"):
            channel = transport.open_session(timeout=timeout)
            channel.settimeout(timeout)
            # The channel's timeout does not cover this wait.
            giving_up = threading.Timer(timeout, transport.close)
            giving_up.start()
            try:
                channel.invoke_subsystem("sftp")
            finally:
                giving_up.cancel()
            self._client: Any = paramiko.SFTPClient(channel)
        self._client.sock = cast(paramiko.Channel, _BulkChannel(channel))
        self._replies: dict[int, tuple[int, paramiko.Message]] = {}
        self._ignored: set[int] = set()

    def send(self, command: int, *arguments: object) -> int:
        with as_lost_session(self._timeout, _CLOSED):
            number: int = self._client._async_request(type(None), command, *arguments)
        del self._client._expecting[number]
        return number

    def wait(self, number: int) -> paramiko.Message:
        """The reply to a request; a refusal is raised."""
        while number not in self._replies:
            self._receive()
        kind, reply = self._replies.pop(number)
        if kind == sftp.CMD_STATUS and (code := reply.get_int()) != sftp.SFTP_OK:
            if code in (sftp.SFTP_NO_SUCH_FILE, sftp.SFTP_PERMISSION_DENIED):
                raise OSError(_ERRNOS[code], os.strerror(_ERRNOS[code]))
            text = reply.get_binary().decode(errors="replace")
            # OpenSSH has this one word for most causes.
            guess = ", which can mean a full or read-only disk" if text == "Failure" else ""
            raise OSError(_ERRNOS.get(code, errno.EIO), f'the server answered "{text}"{guess}')
        return reply

    def wait_unless(self, number: int, *codes: int) -> paramiko.Message | None:
        """The reply, or None if the request was refused with one of these errno codes."""
        try:
            return self.wait(number)
        except OSError as error:
            if error.errno in codes:
                return None
            raise

    def call(self, command: int, *arguments: object) -> paramiko.Message:
        return self.wait(self.send(command, *arguments))

    def ignore(self, number: int) -> None:
        if self._replies.pop(number, None) is None:
            self._ignored.add(number)

    def _receive(self) -> None:
        with as_lost_session(self._timeout, _CLOSED):
            kind, data = self._client._read_packet()
        reply = paramiko.Message(data)
        number = reply.get_int()
        if number in self._ignored:
            self._ignored.remove(number)
        else:
            self._replies[number] = kind, reply


class Download(io.RawIOBase):
    def __init__(self, requests: Requests, handle: bytes, offset: int, size: int) -> None:
        self._requests, self._handle = requests, handle
        self._size = size  # Only steers the reading ahead: the file ends where the server says.
        self._next_offset = offset
        self._asked: deque[tuple[int, int, int]] = deque()
        self._block = memoryview(b"")
        self._ended = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._block and not self._ended:
            self._block = memoryview(self._next_block())
            self._ended = not self._block
        count = min(len(buffer), len(self._block))
        buffer[:count] = self._block[:count]
        self._block = self._block[count:]
        return count

    def close(self) -> None:
        if not self.closed:
            super().close()
            for number, _, _ in self._asked:
                self._requests.ignore(number)
            self._requests.ignore(self._requests.send(sftp.CMD_CLOSE, self._handle))

    def _next_block(self) -> bytes:
        while not self._asked or (len(self._asked) < _WINDOW and self._next_offset <= self._size):
            left = self._size - self._next_offset
            length = left if 0 < left < _BLOCK_SIZE else _BLOCK_SIZE
            self._asked.append(self._ask(self._next_offset, length))
            self._next_offset += length
        number, offset, length = self._asked.popleft()
        reply = self._requests.wait_unless(number, errno.ENODATA)
        data = reply.get_binary() if reply else b""
        if 0 < len(data) < length:
            self._asked.appendleft(self._ask(offset + len(data), length - len(data)))
        return data

    def _ask(self, offset: int, length: int) -> tuple[int, int, int]:
        return self._requests.send(sftp.CMD_READ, self._handle, int64(offset), length), offset, length


class Upload(io.RawIOBase):
    def __init__(self, requests: Requests, handle: bytes, offset: int) -> None:
        self._requests, self._handle = requests, handle
        self._offset = offset
        self._sent: deque[int] = deque()

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        view = memoryview(data)
        for start in range(0, len(view), _BLOCK_SIZE):
            if len(self._sent) >= _WINDOW:
                self._requests.wait(self._sent.popleft())
            block = bytes(view[start : start + _BLOCK_SIZE])
            self._sent.append(self._requests.send(sftp.CMD_WRITE, self._handle, int64(self._offset), block))
            self._offset += len(block)
        return len(view)

    def close(self) -> None:
        if self.closed:
            return
        super().close()
        synced = self._requests.send(sftp.CMD_EXTENDED, "fsync@openssh.com", self._handle)
        self._requests.ignore(synced)  # Servers without this extension refuse it in all sorts of ways.
        self._sent.append(self._requests.send(sftp.CMD_CLOSE, self._handle))
        for number in self._sent:
            self._requests.wait(number)
