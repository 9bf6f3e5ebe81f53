"""The Dask executor. Workers talk back through the scheduler, so nothing else need be reachable.

Dask starts a task again when its worker is lost. The coordinator listens only to the first execution
that it hears from, and a step that is unsafe to repeat waits to be heard before it acts.
"""

import ipaddress
import logging
import os
import pickle
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from jobflow.errors import JobflowError, import_extra
from jobflow.model.project import Project
from jobflow.runtime.executors.dask_task import POLL_SECONDS, VERSION, run_task
from jobflow.runtime.executors.protocol import Call, Reply, Report, Serve, Task, WorkerLost

CONNECT_SECONDS = 10
CLOSE_SECONDS = 3
# A scheduler that takes longer to answer is given up.
STALL_SECONDS = 60
# A cluster may be starting its workers. Past this, having none is a failure.
NO_WORKER_SECONDS = 120
MEMBERSHIP_SECONDS = 1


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
    """Connects again after a loss, since a scheduler that has restarted has none of the queues."""

    is_local = False

    def __init__(self, address: str, project: Project) -> None:
        self._connection = _Connection(address, project)
        self._origin = address, project
        self._guard = threading.Lock()

    def _connected(self) -> "_Connection":
        with self._guard:
            if self._connection.loss:
                self._connection = _Connection(*self._origin)
            connection = self._connection
        connection.wait_until_open()
        return connection

    def is_private(self) -> bool:
        return self._connected().is_private()

    def run(self, task: Task, serve: Serve, is_given_up: Callable[[], bool]) -> Report:
        return self._connected().run(task, serve, is_given_up)

    def close(self) -> None:
        self._connection.close()


class _Connection:
    def __init__(self, address: str, project: Project) -> None:
        self._dask: Any = import_extra("distributed", "dask")
        self._address = address
        self._name = f"jobflow-{os.urandom(8).hex()}"
        self._outboxes: dict[str, Any] = {}
        self._pending: dict[int, _Pending] = {}
        self._had_workers_at = time.monotonic()
        self._is_over = threading.Event()
        # What became of the scheduler, once it is lost.
        self.loss: str | None = None
        self._is_settled = threading.Event()
        # Its own warnings are about what we handle, such as a lost worker.
        for name in ("distributed", "distributed.client"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        self._listener = threading.Thread(target=self._listen, name="jobflow-dask", daemon=True)
        self._watcher = threading.Thread(target=self._watch, args=[project], name="jobflow-dask", daemon=True)
        self._watcher.start()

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

    def _ask_for_workers(self) -> None:
        asked_at = time.monotonic()
        self._members = asked_at, list(self._client.nthreads(callback_timeout=STALL_SECONDS))
        if self._members[1]:
            self._had_workers_at = asked_at

    def _lose(self, how: str = "was lost") -> None:
        self._end_with(f"The Dask scheduler {self._address} {how}.")

    def _fail_to_open(self, cause: object) -> None:
        self._end_with(f"Cannot connect to the Dask scheduler {self._address}: {cause}.")

    def _end_with(self, message: str) -> None:
        self.loss = self.loss or message
        self._is_over.set()
        self._is_settled.set()

    def _require_scheduler(self) -> None:
        if self.loss:
            raise JobflowError(
                self.loss, "Is it running? To do without it, resume with --executor processes."
            )

    def wait_until_open(self) -> None:
        if not self._is_settled.wait(2 * CONNECT_SECONDS):
            self._fail_to_open("it does not answer")
        self._require_scheduler()

    def _open(self, project: Project) -> None:
        self._client = self._dask.Client(
            self._address, timeout=CONNECT_SECONDS, security=self._security(project), set_as_default=False
        )
        self._ask_for_workers()
        self._inbox = self._dask.Queue(self._name, self._client)
        self._listener.start()

    def _watch(self, project: Project) -> None:
        """Dask's calls wait for a stalled scheduler without end, so only our own threads make them."""
        try:
            self._open(project)
        except Exception as error:
            self._fail_to_open(str(error.__cause__ or error).rpartition(">: ")[2] or "it does not answer")
        self._is_settled.set()
        try:
            while not self._is_over.wait(MEMBERSHIP_SECONDS):
                self._ask_for_workers()
            if not self.loss:
                self._inbox.put(b"", callback_timeout=CLOSE_SECONDS)
                self._listener.join(CLOSE_SECONDS)
                for each in (self._inbox, *self._outboxes.values()):
                    each.close()
        except TimeoutError:
            self._lose(f"has not answered for {STALL_SECONDS} seconds")
        except Exception:
            self._lose()
        with suppress(Exception):
            self._client.close(timeout=CLOSE_SECONDS)

    def is_private(self) -> bool:
        # A scheduler on loopback can still relay to workers elsewhere.
        workers = [*self._members[1], *(each.worker for each in list(self._pending.values()) if each.worker)]
        return self._address.startswith("tls://") or all(map(_is_private, [self._address, *workers]))

    def _listen(self) -> None:
        try:
            while True:
                for message in self._inbox.get(batch=True) or [self._inbox.get()]:
                    if not message:
                        return
                    outbox, call = pickle.loads(message)
                    if outbox not in self._outboxes:
                        self._outboxes[outbox] = self._dask.Queue(outbox, self._client)
                    self._outboxes[outbox].put(pickle.dumps(self._answer(call)))
        except Exception:
            self._lose()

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
                run_task, VERSION, self._name, pickle.dumps(task), key=f"{self._name}-{task.id}", retries=0
            )
            future.add_done_callback(lambda _: ended.set())
            while not ended.wait(POLL_SECONDS):
                self._require_cluster(pending)
                if is_given_up() or self._has_lost_worker(pending):
                    raise WorkerLost(f" ({pending.worker})")
            report: Report = pickle.loads(future.result())
        except (WorkerLost, JobflowError):
            raise
        except self._dask.KilledWorker:
            raise WorkerLost(f" ({pending.worker})") from None
        except Exception as error:
            if (
                self._client.status != "running"
                or getattr(error, "reason", "") == "scheduler-connection-lost"
            ):
                self._lose()
            self._require_cluster(pending)
            hint = "Is jobflow installed beside the scheduler and on every worker?"
            raise JobflowError(f"Dask could not run it: {type(error).__name__}: {error}", hint) from error
        finally:
            del self._pending[task.id]
            if future is not None:
                future.release()
        return report

    def _require_cluster(self, pending: _Pending) -> None:
        self._require_scheduler()
        if self._members[0] - max(self._had_workers_at, pending.heard_at) > NO_WORKER_SECONDS:
            raise JobflowError(
                f"The Dask scheduler {self._address} has had no worker for {NO_WORKER_SECONDS} seconds."
            )

    def _has_lost_worker(self, pending: _Pending) -> bool:
        asked_at, workers = self._members
        return pending.is_lost or bool(
            pending.worker and asked_at > pending.heard_at and pending.worker not in workers
        )

    def close(self) -> None:
        self._is_over.set()
        self._watcher.join(CLOSE_SECONDS * (1 if self.loss else 2))
