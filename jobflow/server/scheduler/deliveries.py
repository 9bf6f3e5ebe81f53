"""Turns what a look has found into firings, each arrival once."""

import json
from datetime import datetime

from jobflow.model.triggers import FACT_ENTRIES
from jobflow.server.scheduler.arrivals import Arrival, Look, Watch
from jobflow.server.scheduler.catalogue import Scheduled
from jobflow.server.scheduler.firings import Firings
from jobflow.server.scheduler.store import Key, Store

# How long a server may be out of reach, or a batch be held back, before that raises an alert.
PATIENCE_SECONDS = 300
BATCH_PATIENCE_SECONDS = 3600


class Deliveries:
    def __init__(self, store: Store, firings: Firings) -> None:
        self._store, self._firings = store, firings
        # What stands in the way of each trigger now, alerted or not.
        self.troubles: dict[Key, str] = {}

    def receive(self, job: Scheduled, watch: Watch, look: Look, now: datetime) -> None:
        key = Key(job.name, watch.trigger.name)
        if look.problem:
            return self._trouble(key, watch, look.problem, PATIENCE_SECONDS if look.is_passing else 0, now)
        known = self._store.arrivals(key)
        new = [file for file in look.files if known.get(file.path) != file.stamp]
        ready = [file for file in new if file.has_settled]
        if ready and len(ready) < len(new) and _takes_whole_folder(watch):
            changing = next(file for file in new if not file.has_settled)
            self._trouble(
                key, watch, f"Its batch waits for {changing.path} to settle.", BATCH_PATIENCE_SECONDS, now
            )
            ready = []
        else:
            self._trouble(key, watch, None, 0, now)
        groups = self._groups(key, watch, ready)
        gone = known.keys() - {file.path for file in look.files}
        if groups or gone:
            with self._store.transaction():
                for path in gone:
                    self._store.forget_arrival(key, path)
                for files in groups:
                    self._fire(key, job, watch, files)
        return None

    def _groups(self, key: Key, watch: Watch, ready: list[Arrival]) -> list[list[Arrival]]:
        """The files of each run. Those that are left out are still there for a later look."""
        if not ready:
            return []
        if not watch.spec.batch:
            return [[file] for file in ready[: max(self._firings.room(key), 0)]]
        return [] if watch.spec.overlap != "allow" and self._firings.is_busy(key.job) else [ready]

    def _fire(self, key: Key, job: Scheduled, watch: Watch, files: list[Arrival]) -> None:
        paths = [file.path for file in files]
        one = {} if watch.spec.batch else {"TRIGGER_FILE": paths[0], "TRIGGER_FILE_NAME": files[0].name}
        values = watch.trigger.values({"TRIGGER_FILES": paths, **one})
        subject = f"{paths[0]} and {len(paths) - 1:,} more" if paths[1:] else paths[0]
        self._firings.add(
            job, watch.trigger, values, may_skip=False, subject=subject, files=json.dumps(paths)
        )
        for file in files:
            self._store.note_arrival(key, file.path, file.stamp)

    def _trouble(self, key: Key, watch: Watch, text: str | None, patience: float, now: datetime) -> None:
        moment = now.timestamp()
        if text is None:
            watch.troubled_since = None
            self.troubles.pop(key, None)
            self._store.note_problem(key, "source", None, moment)
            return
        self.troubles[key] = text = f'The trigger "{key.name}" cannot fire. {text}'
        watch.troubled_since = watch.troubled_since or moment
        if moment - watch.troubled_since >= patience:
            self._store.note_problem(key, "source", text, moment, watch.trigger.spec.profile)


def _takes_whole_folder(watch: Watch) -> bool:
    """A job that is not told its files lists them itself, and would take one that is half written."""
    interface, spec = watch.trigger.interface, watch.spec
    is_told = (
        "TRIGGER_FILES" in interface.parameters
        or FACT_ENTRIES["TRIGGER_FILES"] in interface.inputs
        or "${TRIGGER_FILES}" in json.dumps([spec.parameters, spec.dictionary])
    )
    return spec.batch and not is_told
