"""The `processes` executor: worker processes on this machine, kept warm until the top-level run ends."""

import os
import queue
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from jobflow.runtime.executors.protocol import Call, Report, Serve, Task, WorkerLost
from jobflow.secret_store import environment_without_secrets

# The components' executorsNumber decides how many start. This only keeps a mistake from filling the machine.
MAX_WORKERS = max(64, os.cpu_count() or 1)
POLL_SECONDS = 0.1
EXIT_SECONDS = 5


class _Worker:
    def __init__(self) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            # In a session of its own, so that Ctrl-C reaches only the coordinator, which stops it in order.
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"import {__name__} as pool; pool.main({theirs.fileno()})"],
                stdin=subprocess.DEVNULL,
                env=environment_without_secrets(),
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self.connection: Any = Connection(ours.detach())

    def run(self, task: Task, serve: Serve, is_given_up: Callable[[], bool]) -> Report:
        self.connection.send(task)
        while not is_given_up():
            if self.connection.poll(POLL_SECONDS):
                message = self.connection.recv()
                if isinstance(message, Report):
                    return message
                self.connection.send(serve(message))
        raise EOFError

    def end(self) -> int:
        self.connection.close()
        with suppress(subprocess.TimeoutExpired):
            return self.process.wait(EXIT_SECONDS)
        self.process.kill()
        return self.process.wait()


class Pool:
    is_local = True

    def __init__(self) -> None:
        self._idle: list[_Worker] = []
        self._busy: set[_Worker] = set()
        self._places = threading.Semaphore(MAX_WORKERS)

    def is_private(self) -> bool:
        return True

    def run(self, task: Task, serve: Serve, is_given_up: Callable[[], bool]) -> Report:
        with self._places:
            worker = self._take()
            self._busy.add(worker)
            try:
                report = worker.run(task, serve, is_given_up)
            except (EOFError, OSError):
                worker.process.kill()
                raise WorkerLost(f" (process {worker.process.pid}, exit status {worker.end()})") from None
            finally:
                self._busy.discard(worker)
            self._idle.append(worker)
            return report

    def _take(self) -> _Worker:
        with suppress(IndexError):
            while (worker := self._idle.pop()).process.poll() is not None:
                worker.end()
            return worker
        return _Worker()

    def close(self) -> None:
        # These were given up. One that is frozen would never notice that its coordinator has gone.
        for worker in list(self._busy):
            worker.process.kill()
        for worker in self._idle:
            worker.connection.close()
        while self._idle:
            self._idle.pop().end()


def main(descriptor: int) -> None:
    from jobflow.runtime.executors import worker

    os.set_inheritable(descriptor, False)
    connection: Any = Connection(descriptor)
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
    is_busy = threading.Event()

    def listen() -> None:
        with suppress(EOFError, OSError):
            while True:
                inbox.put(connection.recv())
        # The coordinator is gone. The watchdog then ends this process's scripts.
        if is_busy.is_set():
            os._exit(1)
        inbox.put(None)

    def send(call: Call) -> Any:
        connection.send(call)
        return inbox.get()

    threading.Thread(target=listen, daemon=True).start()
    while task := inbox.get():
        is_busy.set()
        report = worker.execute(task, str(os.getpid()), send)
        is_busy.clear()
        with suppress(OSError):
            connection.send(report)
    worker.close_all()
    sys.stdout.flush()
    os._exit(0)
