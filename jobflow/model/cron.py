"""The moments that a cron expression names in a time zone."""

import re
from collections import deque
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import takewhile

from cronsim import CronSim, CronSimError

from jobflow.errors import JobflowError

MAX_LENGTH = 500

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_FIELDS = 'The fields are minute, hour, day, month and weekday, as in "30 2 * * *". Seconds may come first.'
_QUARTZ = 'Write "*" for the "?" of Quartz. Name the weekdays, as in "MON-FRI": here 1 is Monday, not Sunday.'
_ANY_TIME = datetime(2000, 1, 1)


class Cron:
    def __init__(self, expression: str, zone: tzinfo) -> None:
        if len(expression) > MAX_LENGTH:
            raise JobflowError(f"A cron expression may be at most {MAX_LENGTH} characters long.")
        self.expression, self.zone = " ".join(expression.split()), zone
        fields = _NICKNAMES.get(self.expression.lower(), self.expression).split()
        # With six fields cronsim follows the clock, and leaves the rules for fixed times to us.
        self._fields = " ".join(["0", *fields] if len(fields) == 5 else fields)
        try:
            parsed = CronSim(self._fields, _ANY_TIME)
        except (CronSimError, RecursionError) as error:
            hint = _QUARTZ if "?" in fields else _FIELDS
            raise JobflowError(f'"{expression}" is not a cron expression: {error}.', hint) from None
        minute, hour = parsed.parts[1:3]
        self._is_interval = "*" in minute + hour or "/" in minute or len(parsed.hours) == 24
        if next(parsed, None) is None:
            raise JobflowError(f'"{expression}" never fires: no date fits its day, month and weekday.')

    @classmethod
    def daily_or_cron(cls, text: str, zone: tzinfo) -> "Cron":
        if ":" not in text:
            return cls(text, zone)
        if clock := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?", text.strip()):
            return cls(" ".join(str(int(part)) for part in clock.groups()[::-1] if part) + " * * *", zone)
        raise JobflowError(f'"{text}" is not a time of day.', 'Write "06:00", or a cron expression.')

    def explain(self) -> str:
        return CronSim(self._fields, _ANY_TIME).explain()

    def after(self, start: datetime) -> Iterator[datetime]:
        """Its moments after `start`, in UTC and in order."""
        last, local = start.astimezone(UTC), start.astimezone(self.zone)
        for found in CronSim(self._fields, local if self._is_interval else local.replace(tzinfo=None)):
            moment = found.astimezone(UTC) if self._is_interval else self._first_reached(found)
            if moment > last:
                yield (last := moment)

    def latest(self, start: datetime, end: datetime, count: int) -> list[datetime]:
        """The last `count` moments after `start` and up to `end`, however many come before them."""
        reach = timedelta(minutes=1)
        while True:
            moments = self.after(max(start, end - reach))
            found = deque(takewhile(lambda moment: moment <= end, moments), count)
            if len(found) == count or end - reach <= start:
                return list(found)
            reach *= 4

    def _first_reached(self, wall: datetime) -> datetime:
        """When the clock first shows this time, or jumps past it."""
        while True:
            moment = wall.replace(tzinfo=self.zone).astimezone(UTC)
            if moment.astimezone(self.zone).replace(tzinfo=None) == wall:
                return moment
            wall = wall.replace(second=0) + timedelta(minutes=1)
