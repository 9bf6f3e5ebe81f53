"""Runs shell commands, each in a process group of its own that never outlives the engine."""

import asyncio
import os
import shlex
import signal
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from jobflow.runtime.threads import Threads, Work
from jobflow.runtime.turns import outlast
from jobflow.secret_store import environment_without_secrets

# How long a stopped script gets between SIGTERM and SIGKILL.
TERMINATE_SECONDS = 2.0

Receiver = Callable[[bytes], None]


class _Pipe:
    """Hands what a process writes to a receiver, until every writer has closed its end."""

    def __init__(self, receive: Receiver) -> None:
        self._loop = asyncio.get_running_loop()
        self._receive = receive
        self._reading, self.writing = os.pipe()
        self.ended: asyncio.Future[None] = self._loop.create_future()
        os.set_blocking(self._reading, False)
        self._loop.add_reader(self._reading, self.read)

    def read(self) -> None:
        try:
            # The second read usually finds the end already, which spares a turn of the loop.
            for _ in range(2):
                if self._reading < 0 or not (data := os.read(self._reading, 1 << 16)):
                    self.close()
                    return
                self._receive(data)
        except BlockingIOError:
            pass
        except Exception as error:
            if not self.ended.done():
                self.ended.set_exception(error)
            self.close()

    def close(self) -> None:
        if self._reading >= 0:
            self._loop.remove_reader(self._reading)
            os.close(self._reading)
            self._reading = -1
        if not self.ended.done():
            self.ended.set_result(None)


def _signal_group(group: int, number: int) -> bool:
    """False if the group has no process left."""
    try:
        os.killpg(group, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True


class Processes:
    def __init__(self, threads: Threads) -> None:
        self._threads = threads
        self._inherited = environment_without_secrets()
        self._nothing = os.open(os.devnull, os.O_RDWR)
        reading, self._to_watchdog = os.pipe()
        self._watchdog = os.posix_spawn(
            sys.executable,
            [sys.executable, "-I", "-S", str(Path(__file__).with_name("watchdog.py"))],
            self._inherited,
            file_actions=[
                (os.POSIX_SPAWN_DUP2, *pair)
                for pair in ((reading, 0), (self._nothing, 1), (self._nothing, 2))
            ],
            setsid=True,
        )
        os.close(reading)

    @property
    def inherited(self) -> Mapping[str, str]:
        """The engine's environment, without its secrets."""
        return self._inherited

    async def run(
        self,
        script: str,
        folder: Path,
        variables: Mapping[str, str],
        stdout: Receiver,
        stderr: Receiver,
        stdin: int | None = None,
    ) -> int:
        """Run shell code to its end, and give its exit status: 128 + N for signal N.

        If this is cancelled, the whole group has ended by the time it raises.
        """
        # The shell reports itself, holding the pipe open meanwhile, so no crash can fall in between.
        prologue = f"echo +$$ >&3; exec 3>&-; cd {shlex.quote(str(folder))} || exit 126; "
        pipes = _Pipe(stdout), _Pipe(stderr)
        # Users' text reaches a script as UTF-8 whatever the locale, as it does from a script's file.
        encoded: dict[str, Any] = {
            name: text.encode(errors="surrogateescape") for name, text in variables.items()
        }
        sources = (
            self._nothing if stdin is None else stdin,
            pipes[0].writing,
            pipes[1].writing,
            self._to_watchdog,
        )
        try:
            try:
                pid = os.posix_spawn(
                    "/bin/sh",
                    [b"sh", b"-c", os.fsencode(prologue) + script.encode(errors="surrogateescape")],
                    {**self._inherited, **encoded},
                    file_actions=[
                        (os.POSIX_SPAWN_DUP2, source, target) for target, source in enumerate(sources)
                    ],
                    setsid=True,
                    setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),
                )
            finally:
                for pipe in pipes:
                    os.close(pipe.writing)
            return await self._wait(pid, pipes)
        finally:
            for pipe in pipes:
                pipe.close()

    async def _wait(self, pid: int, pipes: tuple[_Pipe, _Pipe]) -> int:
        exit: Work[int] | None = None
        try:
            for pipe in pipes:
                await pipe.ended
            found, code = os.waitpid(pid, os.WNOHANG)
            if not found:
                exit = self._threads.start(lambda: os.waitpid(pid, 0)[1])
                if not exit.ends_quickly():
                    await asyncio.shield(exit.future())
                code = exit.result()
        except BaseException as error:
            exit = exit or self._threads.start(lambda: os.waitpid(pid, 0)[1])
            # A script that had just ended by itself has done its work, and must be recorded so.
            was_over = (exit.is_done or exit.ends_quickly()) and not _signal_group(pid, 0)
            if was_over and isinstance(error, asyncio.CancelledError):
                for pipe in pipes:
                    pipe.read()
                code = exit.result()
            else:
                for each in (signal.SIGTERM, signal.SIGKILL):
                    _signal_group(pid, each)
                    await outlast({exit.future()}, TERMINATE_SECONDS)
                raise
        finally:
            with suppress(BrokenPipeError):
                os.write(self._to_watchdog, b"-%d\n" % pid)
        status = os.waitstatus_to_exitcode(code)
        return status if status >= 0 else 128 - status

    def close(self) -> None:
        os.close(self._to_watchdog)
        os.close(self._nothing)
        threading.Thread(target=os.waitpid, args=(self._watchdog, 0), daemon=True).start()
