import asyncio
import math
import time
from datetime import timedelta
from typing import Any, Literal

from pydantic import Field

from jobflow.api import (
    ActionRunner,
    Check,
    Context,
    Duration,
    Results,
    Row,
    Step,
    StepFailed,
    Token,
    format_duration,
    status,
)
from jobflow.storage import Location, StorageError

from ..files.base import FileAction, FileSettings
from ..files.list_files import ListFiles, describe_entry
from ..files.operations import as_list
from .watching import Watcher

_SHORTEST_PAUSE = 0.01


class WatchFiles(FileAction):
    """Wait for files, and send a token for each as soon as it has stopped changing."""

    class Settings(FileSettings):
        mode: Literal["all", "first"] = Field(
            "all", description='"all" watches until `timeout`; "first" ends with the first file.'
        )
        settle: Duration = Field(
            "5s", validate_default=True, description="How long a file's size and time must stay the same."
        )
        poll_interval: Duration = Field("1s", validate_default=True, description="How often to look.")
        timeout: Duration | None = Field(None, description="How long to watch; by default, without end.")
        allow_empty: bool = Field(False, description="Succeed when no file has come by `timeout`.")
        min_age: Duration | None = Field(None, description="Wait until a file's time is this far back.")
        max_age: Duration | None = Field(None, description="Ignore files whose time is further back.")

    result = ListFiles.result
    repeatable = True
    keeps_own_time = True

    def check(self, check: Check[Settings]) -> None:
        super().check(check)
        least, most = check.settings.min_age, check.settings.max_age
        if least and most and least >= most:
            check.error("No file can match: `minAge` must be less than `maxAge`.", setting="minAge")

    async def run(self, context: Context[Settings]) -> None:
        runner = ActionRunner(self, context)

        async def watch(token: Token) -> None:
            """Each step waits for the next files. The last one finds none."""
            watcher, current, steps = Watcher(), token, 0
            while (outcome := await runner.handle(current, watcher)) and outcome.results:
                if not outcome.results[0].get("goesOn"):
                    break
                watcher.began = outcome.results[0]["watchBegan"]
                watcher.count_as_sent(outcome.results)
                steps += 1
                current = token.nth(f"watch {steps}").following(outcome.token)

        await context.for_each_token(watch, context.settings.executors_number)

    async def execute(self, step: Step[Settings]) -> Results:
        settings, watcher = step.settings, step.carried
        if watcher.began is None:
            watcher.began = _start_time(step)
        end = watcher.began + settings.timeout.total_seconds() if settings.timeout else math.inf
        while True:
            is_late = time.time() >= end
            ready = await self._look(step, is_late)
            if ready and settings.mode == "first":
                return describe_entry(ready[0])
            if ready:
                return [
                    describe_entry(file) | {"goesOn": True, "watchBegan": watcher.began} for file in ready
                ]
            if is_late and not watcher.is_waiting:
                return _conclude(step)
            pause = min(settings.poll_interval.total_seconds(), watcher.until_settled(settings))
            await asyncio.sleep(max(pause if is_late else min(pause, end - time.time()), _SHORTEST_PAUSE))

    async def _look(self, step: Step[Settings], is_late: bool) -> list[Location]:
        """A server that has answered before gets until the time limit to come back."""
        watcher: Watcher = step.carried
        try:
            ready = await step.blocking(watcher.look, step.files, step.settings, is_late)
        except StorageError as error:
            if is_late or not (error.is_lost_connection and watcher.has_looked):
                raise
            if not watcher.is_cut_off:
                step.log(f"{error.message} The watch goes on.", "warn")
            watcher.is_cut_off = True
            return []
        watcher.is_cut_off = False
        return ready


def _start_time(step: Step[Any]) -> float:
    """A resume keeps the time limit. A retry gets a new one, as for any action."""
    earlier = step.parts_done()
    if earlier and "tries" not in step.notes:
        return float(earlier[0])
    step.part_done("began", now := time.time())
    return now


def _conclude(step: Step[Any]) -> list[Row]:
    settings, watcher = step.settings, step.carried
    changing = ", ".join(map(str, watcher.changing[:5]))
    if watcher.has_sent or settings.allow_empty:
        if changing:
            step.warn(f"The watch ended while files were still changing: {changing}.")
        return []
    watcher.start_over()
    places = ", ".join(str(step.files.locate(url, settings.connection)) for url in as_list(settings.file_url))
    cause = f" Still changing: {changing}." if changing else ""
    raise StepFailed(
        f"No file was ready at {places} within {format_duration(settings.timeout or timedelta())}.{cause}",
        'Check the pattern and the sender, or set "allowEmpty" if that is expected.',
        status=status.TIMEOUT,
    )
