"""The Dask executor. Workers talk back through queues on the scheduler, so nothing else need be reachable.

Dask starts a task again when its worker is lost. The coordinator listens only to the first execution
that it hears from, and a step that is unsafe to repeat waits to be heard before it acts.
"""

import asyncio
import ipaddress
import logging
import os
import pickle
import threading
import time
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import suppress
from importlib.metadata import version
from typing import Any
from urllib.parse import urlsplit

from jobflow.errors import JobflowError, import_extra
from jobflow.model.project import Project
from jobflow.runtime.executors.protocol import Call, Reply, Report, Serve, Task, WorkerLost

CONNECT_SECONDS = 10
POLL_SECONDS = 0.25
# After this long without a word from a task, the coordinator asks whether its worker is still there.
SILENCE_SECONDS = 2
# A cluster may be starting its workers. Past this, having none is a failure.
NO_WORKER_SECONDS = 120
# A worker that gets no answer for this long takes the coordinator for dead.
ANSWER_SECONDS = 120
MEMBERSHIP_SECONDS = 1

_VERSION = version("jobflow-engine")


def _is_private(address: str) -> bool:
    parts = urlsplit(address)
    with suppress(ValueError):
        return (
            parts.scheme == "tls"
            or parts.hostname == "localhost"
            or ipaddress.ip_address(parts.hostname or "").is_loopback
        )
    return False


class _Pending:
    def __init__(self, serve: Serve) -> None:
        self.serve = serve
        self.worker: str | None = None
        self.heard_at = time.monotonic()
        self.is_lost = False


class Cluster:
    is_local = False

    def __init__(self, address: str, project: Project) -> None:
        self._dask: Any = import_extra("distributed", "dask")
        self._address = address
        # Its own warnings are about what we handle, such as a lost worker.
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        try:
            self._client = self._dask.Client(
                address, timeout=CONNECT_SECONDS, security=self._security(project), set_as_default=False
            )
        except (OSError, RuntimeError, TypeError, ValueError) as error:
            cause = error.__cause__ or error
            raise JobflowError(f"Cannot connect to the Dask scheduler {address}: {cause}") from error
        self._name = f"jobflow-{os.urandom(8).hex()}"
        self._inbox = self._dask.Queue(self._name, self._client)
        self._outboxes: dict[str, Any] = {}
        self._pending: dict[int, _Pending] = {}
        self._members: tuple[float, list[str]] = 0.0, []
        self._listener = threading.Thread(target=self._listen, name="jobflow-dask", daemon=True)
        self._listener.start()

    def _security(self, project: Project) -> Any:
        """Without [dask] in jobflow.toml, Dask's own configuration applies."""
        if not (settings := project.config.dask):
            return None
        files = (
            str(project.resolve(each)) if each else None
            for each in (settings.ca_file, settings.cert_file, settings.key_file)
        )
        named = dict(zip(("tls_ca_file", "tls_client_cert", "tls_client_key"), files, strict=True))
        return self._dask.Security(require_encryption=True, **named)

    def _workers(self) -> list[str]:
        if time.monotonic() - self._members[0] > MEMBERSHIP_SECONDS:
            self._members = time.monotonic(), list(self._client.nthreads())
        return self._members[1]

    def is_private(self) -> bool:
        # A scheduler on loopback can still relay to workers elsewhere.
        return self._address.startswith("tls://") or all(map(_is_private, [self._address, *self._workers()]))

    def _listen(self) -> None:
        # It ends when the client closes or loses its scheduler, which fails every task that waits.
        with suppress(Exception):
            while True:
                for message in self._inbox.get(batch=True) or [self._inbox.get()]:
                    if not message:
                        return
                    outbox, call = pickle.loads(message)
                    if outbox not in self._outboxes:
                        self._outboxes[outbox] = self._dask.Queue(outbox, self._client)
                    self._outboxes[outbox].put(pickle.dumps(self._answer(call)))

    def _answer(self, call: Call) -> Reply:
        pending = self._pending.get(call.task)
        if pending is None:
            return Reply(error=WorkerLost())
        pending.worker, pending.heard_at = pending.worker or call.worker, time.monotonic()
        reply = pending.serve(call)
        pending.is_lost |= isinstance(reply.error, WorkerLost)
        return reply

    def run(self, task: Task, serve: Serve, is_given_up: Callable[[], bool]) -> Report:
        self._pending[task.id] = pending = _Pending(serve)
        future, ended = None, threading.Event()
        try:
            future = self._client.submit(
                run_task, _VERSION, self._name, pickle.dumps(task), key=f"{self._name}-{task.id}", retries=0
            )
            future.add_done_callback(lambda _: ended.set())
            while not ended.wait(POLL_SECONDS):
                if is_given_up() or self._has_lost(pending):
                    raise WorkerLost(f" ({pending.worker})")
            report: Report = pickle.loads(future.result())
        except (WorkerLost, JobflowError):
            raise
        except self._dask.KilledWorker:
            raise WorkerLost(f" ({pending.worker})") from None
        except Exception as error:
            hint = "Is the scheduler still there, and is jobflow installed beside it and on every worker?"
            raise JobflowError(f"Dask could not run it: {type(error).__name__}: {error}", hint) from error
        finally:
            del self._pending[task.id]
            if future is not None:
                future.release()
        return report

    def _has_lost(self, pending: _Pending) -> bool:
        silence = time.monotonic() - pending.heard_at
        if pending.worker is None and silence > NO_WORKER_SECONDS and not self._workers():
            raise JobflowError(
                f"The Dask scheduler {self._address} has had no worker for {NO_WORKER_SECONDS} seconds."
            )
        return pending.is_lost or bool(
            pending.worker and silence > SILENCE_SECONDS and pending.worker not in self._workers()
        )

    def close(self) -> None:
        with suppress(Exception):
            self._inbox.put(b"")
            self._listener.join(CONNECT_SECONDS)
            for each in (self._inbox, *self._outboxes.values()):
                each.close()
        with suppress(Exception):
            self._client.close()


_queues = threading.local()


async def _exchange(up: Any, down: Any, message: bytes) -> bytes:
    await up.put(message)
    while True:
        # Bounded, so that the scheduler does not wait for ever on behalf of a worker that has given up.
        with suppress(TimeoutError):
            answer: bytes = await down.get(timeout=SILENCE_SECONDS)
            return answer


def run_task(coordinators_version: str, inbox: str, pickled: bytes) -> bytes:
    """What a Dask worker runs."""
    from jobflow.runtime.executors import worker

    if coordinators_version != _VERSION:
        raise JobflowError(
            f"A worker has jobflow {_VERSION}, but this is {coordinators_version}.", "Install the same."
        )
    dask: Any = import_extra("distributed", "dask")
    host, task = dask.get_worker(), pickle.loads(pickled)
    own = vars(_queues)

    def is_wanted() -> bool:
        """Dask cannot stop a running task, but marks it once its client has let go of it or is gone."""
        state = host.state.tasks.get(f"{inbox}-{task.id}")
        return state is not None and state.state != "cancelled" and host.status.name != "closing"

    def send(call: Call) -> Reply:
        with suppress(OSError, RuntimeError, KeyError):
            if own.get("name") != inbox:
                client = dask.get_client(host.scheduler.address)
                for old in own.pop("queues", ()):
                    old.close()
                names = inbox, f"{inbox}-{call.execution}"
                own.update(name=inbox, queues=[dask.Queue(name, client) for name in names])
            up, down = own["queues"]
            deadline = time.monotonic() + ANSWER_SECONDS
            # Not Dask's blocking calls: without a scheduler, they would keep the child from being stopped.
            answer = asyncio.run_coroutine_threadsafe(
                _exchange(up, down, pickle.dumps((down.name, call))), up.client.loop.asyncio_loop
            )
            while is_wanted() and time.monotonic() < deadline:
                if wait([answer], POLL_SECONDS).done:
                    reply: Reply = pickle.loads(answer.result())
                    return reply
            answer.cancel()
        # A late answer must not be taken for that of another call.
        own["name"] = None
        return Reply(error=WorkerLost())

    return pickle.dumps(worker.execute(task, host.address, send, is_shared=True))
