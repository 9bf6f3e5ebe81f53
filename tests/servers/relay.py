"""A loopback relay in front of a test server that can delay, stall or cut its connections."""

import contextlib
import dataclasses
import queue
import socket
import threading
import time

from tests.servers.base import HOST


class Relay:
    def __init__(self, server, delay=0.0):
        self._listener = socket.create_server((HOST, 0))
        self._port, self._delay = server.port, delay
        self._sockets = []
        self.server = dataclasses.replace(server, port=self._listener.getsockname()[1])
        self.connections = 0
        self.stalled = False
        self.bytes_to_client = 0
        _spawn(self._accept)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._sockets.append(self._listener)
        self.cut()

    def cut(self):
        sockets, self._sockets = self._sockets, []
        for each in sockets:
            with contextlib.suppress(OSError), each:
                each.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        while True:
            client, _ = self._listener.accept()
            upstream = socket.create_connection((HOST, self._port))
            self.connections += 1
            self._sockets += [client, upstream]
            for source, sink in ((client, upstream), (upstream, client)):
                sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                line = queue.SimpleQueue()
                _spawn(self._receive, source, line)
                _spawn(self._deliver, line, sink, sink is client)

    def _receive(self, source, line):
        try:
            while data := source.recv(1 << 18):
                line.put((time.monotonic() + self._delay, data))
        finally:
            line.put(None)

    def _deliver(self, line, sink, to_client):
        for due, data in iter(line.get, None):
            time.sleep(max(0, due - time.monotonic()))
            if not self.stalled:
                self.bytes_to_client += len(data) * to_client
                sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


def _spawn(function, *arguments):
    def until_closed():
        with contextlib.suppress(OSError):
            function(*arguments)

    threading.Thread(target=until_closed, daemon=True).start()
