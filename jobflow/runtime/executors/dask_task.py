"""What a Dask worker runs. It talks back through queues on the scheduler."""

import asyncio
import pickle
import threading
import time
from concurrent.futures import wait
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jobflow.errors import JobflowError, import_extra
from jobflow.runtime.executors.protocol import Call, Reply, WorkerLost

VERSION = version("jobflow-engine")
POLL_SECONDS = 0.25
QUEUE_SECONDS = 2
# A worker that gets no answer for this long takes the coordinator for dead.
ANSWER_SECONDS = 120

_queues = threading.local()


async def _exchange(up: Any, down: Any, message: bytes) -> bytes:
    await up.put(message)
    while True:
        # Bounded, so that the scheduler does not wait for ever on behalf of a worker that has given up.
        with suppress(TimeoutError):
            answer: bytes = await down.get(timeout=QUEUE_SECONDS)
            return answer


def run_task(coordinators_version: str, inbox: str, pickled: bytes) -> bytes:
    from jobflow.runtime.executors import worker

    if coordinators_version != VERSION:
        raise JobflowError(
            f"A worker has jobflow {VERSION}, but this is {coordinators_version}.", "Install the same."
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

    # Dask clears a dead worker's folder when it next starts one there.
    return pickle.dumps(worker.execute(task, host.address, send, Path(host.local_directory)))
