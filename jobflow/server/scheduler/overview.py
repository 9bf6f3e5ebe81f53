"""The schedule as JSON, for the API and the command line."""

import sqlite3
from collections import defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from jobflow.masking import mask_urls
from jobflow.model.cron import Cron
from jobflow.model.triggers import Trigger, WebhookTrigger
from jobflow.model.values import to_json
from jobflow.server.scheduler.catalogue import Scheduled
from jobflow.server.scheduler.store import Key, Store

Json = dict[str, Any]


def _moment(seconds: float | None) -> Any:
    return seconds and to_json(datetime.fromtimestamp(seconds, UTC))


def describe_firing(row: sqlite3.Row) -> Json:
    return {
        "id": row["id"],
        "job": row["job"],
        "trigger": row["name"],
        "time": _moment(row["time"]),
        "scheduledTime": _moment(row["scheduled"]),
        "subject": row["subject"],
        "state": row["state"],
        "reason": row["reason"],
        "runId": row["run_id"],
    }


class Overview:
    def __init__(self, store: Store | None, start: datetime, count: int, troubles: Mapping[Key, str]) -> None:
        """`store` is None where no server has ever run."""
        self._store, self._start, self._count = store, start, count
        self._pauses = store.pauses() if store else {}
        self._problems: dict[Key, dict[str, str]] = defaultdict(dict)
        for row in store.problems() if store else ():
            self._problems[Key(row["job"], row["name"])][row["about"]] = row["text"]
        for key, text in troubles.items():
            self._problems[key]["source"] = text

    def whole(self, jobs: Mapping[str, Scheduled], problems: tuple[str, ...]) -> Json:
        listed = [self._job(job) for job in jobs.values()]
        return {"pause": self._pause(Key()), "problems": list(problems), "jobs": listed}

    def _pause(self, key: Key) -> Json | None:
        row = self._pauses.get(key)
        return {"by": row["who"], "time": _moment(row["time"])} if row else None

    def _times(self, cron: Cron | None) -> Json:
        return {
            "timeZone": cron and str(cron.zone),
            "explanation": cron and cron.explain(),
            "next": to_json(list(islice(cron.after(self._start), self._count))) if cron else [],
        }

    def _job(self, job: Scheduled) -> Json:
        return {
            "job": job.name,
            "pause": self._pause(Key(job.name)),
            "problems": list(job.problems),
            "expectBy": job.plan.deadline and self._deadline(job.name, job.plan.deadline),
            "triggers": [self._trigger(job, each) for each in job.plan.triggers],
        }

    def _deadline(self, job: str, cron: Cron) -> Json:
        rows = self._store.run("SELECT missed FROM deadlines WHERE job = ?", job) if self._store else []
        return {"cron": cron.expression, **self._times(cron), "missed": _moment(rows[0][0]) if rows else None}

    def _trigger(self, job: Scheduled, trigger: Trigger) -> Json:
        key, spec, store = Key(job.name, trigger.name), trigger.spec, self._store
        last = store.firings(key, 1) if store else []
        return {
            "job": job.name,
            "name": trigger.name,
            "type": spec.kind,
            "source": mask_urls(getattr(spec, spec.kind)),
            "description": spec.description,
            "profile": spec.profile,
            "overlap": spec.overlap,
            "url": f"/api/webhooks/{spec.webhook}" if isinstance(spec, WebhookTrigger) else None,
            "enabled": spec.enabled,
            "paused": any(scope in self._pauses for scope in key.scopes()),
            "pause": self._pause(key),
            **self._times(trigger.cron),
            **({} if spec.enabled else {"next": []}),
            "waiting": store.count_waiting(key) if store else 0,
            "last": describe_firing(last[0]) if last else None,
            "problems": list(self._problems[key].values()),
        }
