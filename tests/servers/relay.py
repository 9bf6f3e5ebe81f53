"""A loopback relay in front of a test server that can delay, stall or cut its connections."""

import contextlib
import dataclasses
import math
import queue
import socket
import threading
import time

from tests.servers.base import HOST


class Relay:
    """`server` is a FileServer, or the port of any other. A `narrow` line buffers as little as a real one."""

    def __init__(self, server, delay=0.0, narrow=False):
        self._listener = socket.create_server((HOST, 0))
        if narrow:
            self._listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1400)
            self._listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 15)
        self._port, self._delay = getattr(server, "port", server), delay
        self._sockets = []
        self.port = self._listener.getsockname()[1]
        self.server = None if isinstance(server, int) else dataclasses.replace(server, port=self.port)
        self._fault, self._bytes_left = None, math.inf
        self.connections = 0
        self.stalled = False
        self.bytes_to_client = 0
        _spawn(self._accept)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._sockets.append(self._listener)
        self.cut()

    def break_after(self, count, fault):
        """After that many more bytes, "cut" or "freeze" all connections, later ones too, until `mend`."""
        self._fault, self._bytes_left = fault, count

    def mend(self):
        self.break_after(math.inf, None)

    def cut(self):
        sockets, self._sockets = self._sockets, []
        for each in sockets:
            with contextlib.suppress(OSError), each:
                each.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        while True:
            client, _ = self._listener.accept()
            if self._fault == "cut" and self._bytes_left < 0:
                client.close()
                continue
            upstream = socket.create_connection((HOST, self._port))
            self.connections += 1
            for source, sink in ((client, upstream), (upstream, client)):
                sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                line = queue.SimpleQueue()
                _spawn(self._receive, source, line)
                _spawn(self._deliver, line, sink, sink is client)
            self._sockets += [client, upstream]

    def _receive(self, source, line):
        try:
            while data := source.recv(1 << 18):
                self._bytes_left -= len(data)
                if self._bytes_left < 0:
                    return self.cut() if self._fault == "cut" else None
                line.put((time.monotonic() + self._delay, data))
        finally:
            line.put(None)

    def _deliver(self, line, sink, to_client):
        for due, data in iter(line.get, None):
            time.sleep(max(0, due - time.monotonic()))
            if not self.stalled:
                self.bytes_to_client += len(data) * to_client
                sink.sendall(data)
        if not (self._fault == "freeze" and self._bytes_left < 0):
            sink.shutdown(socket.SHUT_WR)


def _spawn(function, *arguments):
    def until_closed():
        with contextlib.suppress(OSError):
            function(*arguments)

    threading.Thread(target=until_closed, daemon=True).start()
