"""Fires cron triggers, and decides about the times that were missed."""

from datetime import UTC, datetime, timedelta

from jobflow.model.triggers import CronTrigger, Trigger
from jobflow.server.scheduler.catalogue import Scheduled
from jobflow.server.scheduler.firings import Firings
from jobflow.server.scheduler.store import MISSED, Key, Store

# A time that is noticed later than this was missed, as when the machine was asleep.
GRACE = timedelta(minutes=1)


class Timer:
    """One cron trigger, for as long as it is able to fire."""

    def __init__(self, job: Scheduled, trigger: Trigger, handled: float, since: datetime) -> None:
        assert trigger.cron
        assert isinstance(trigger.spec, CronTrigger)
        self._job, self._trigger, self._spec, self._cron = job, trigger, trigger.spec, trigger.cron
        self.since = since
        self._handled = datetime.fromtimestamp(handled, UTC)
        self.due = next(self._cron.after(self._handled))

    def fire(self, store: Store, firings: Firings, now: datetime) -> None:
        """Call it within a transaction, and `advance` once that has been committed."""
        key, spec = Key(self._job.name, self._trigger.name), self._spec
        late = max(self._handled, min(now, max(self.since, now - GRACE)))
        punctual = self._cron.latest(late, now, GRACE.seconds)
        count = {"none": 0, "latest": 0 if punctual else 1, "all": spec.max_missed}[spec.missed]
        missed = self._cron.latest(self._handled, late, count + 1)
        if len(missed) > count:
            last = missed.pop(0)
            span = (
                self._local(last) if last == self.due else f"{self._local(self.due)} to {self._local(last)}"
            )
            reason = f'It could not fire at {span}, and "missed" is "{spec.missed}".'
            store.add_firing(key, now.timestamp(), MISSED, scheduled=last.timestamp(), reason=reason)
        catches_up = spec.missed == "all" and bool(missed)
        for moment in (*missed, *punctual):
            values = self._trigger.values({"SCHEDULED_TIME": moment.astimezone(self._cron.zone).isoformat()})
            firings.add(
                self._job, self._trigger, values, may_skip=not catches_up, scheduled=moment.timestamp()
            )
        store.run("UPDATE triggers SET handled = ? WHERE job = ? AND name = ?", now.timestamp(), *key)

    def advance(self, now: datetime) -> None:
        self._handled, self.due = now, next(self._cron.after(now))

    def _local(self, moment: datetime) -> str:
        return f"{moment.astimezone(self._cron.zone):%Y-%m-%d %H:%M:%S}"
