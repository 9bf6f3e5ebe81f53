"""One file's step: its child run, then its move to the archive or the fail folder."""

import shutil
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jobflow.api import (
    IntakeFile,
    Job,
    JobflowError,
    Row,
    RunRequest,
    RunResult,
    Step,
    StepFailed,
    canonical_name,
    content_hash,
    status,
    within_time,
)
from jobflow.storage import Location, StorageError

from ..files.operations import contains
from ..jobs.calling import child_parameters
from .folders import Claims, Tracked

if TYPE_CHECKING:
    from .process_files import ProcessFiles


def path_of(file: Location) -> str:
    return file.path if file.is_local else file.url


class FileStep:
    def __init__(
        self,
        step: "Step[ProcessFiles.Settings]",
        job: Job,
        listed: Row,
        namesakes: Collection[str],
        claims: Claims,
    ) -> None:
        """`namesakes` are the other incoming files of the same canonical name that are still to come."""
        self._step = step
        self._settings = step.settings
        self._job = job
        self._listed = listed
        self._namesakes = namesakes
        self._claims = claims
        self._scratch: Path | None = None
        # The field of the summary that counts the file, if it is left to another run.
        self._left_as: str | None = None
        # The file as the latest child run had it.
        self._given: IntakeFile | None = None
        self._tracked = Tracked(step, self._folder(self._settings.incoming_url) / listed["name"], namesakes)

    def _folder(self, url: str) -> Location:
        place = url, self._settings.connection
        return self._step.run.once((FileStep, place), lambda: self._step.files.locate(*place))

    def _file(self) -> IntakeFile:
        step, listed, policy = self._step, self._listed, self._settings.on_error
        return IntakeFile(
            *(listed["fileId"], listed["name"], listed["canonicalName"], self._tracked.state.get("hash", "")),
            *("die" if policy == "defer" else policy, step.run.bindings.usable_connections),
            *(listed["source"], self._settings.file_source is not None),
        )

    def request(self) -> RunRequest:
        step, listed, start, file = self._step, self._listed, self._tracked.start, self._file()
        file.before_write = partial(self._claims.take, listed["name"])
        file.before_load = self._tracked.note_load
        entries = {"path": path_of(start), "name": start.name, "fileId": file.id}
        return RunRequest(
            self._job,
            child_parameters(step, self._settings, self._job, {}),
            {name: value for name, value in entries.items() if name in self._job.interface.inputs},
            label=listed["name"],
            file=file,
            executor=self._settings.executor,
        )

    def _take_up(self) -> bool:
        """Find the file, and decide whether its child run goes on or starts anew. False if it is not to be had."""
        step, tracked = self._step, self._tracked
        was_archived = tracked.state.get("target") and not tracked.state.get("failedHash")
        if step.child_id and was_archived:
            return True
        is_under_way = step.child_id and not tracked.state.get("failedHash")
        is_away = step.run.replay and not is_under_way and not tracked.current()
        if is_away and (later := self._file().later_run(step.run)):
            return self._give_way(later)
        if tracked.may_be_arriving(self._settings.min_age):
            return self._leave_young()
        is_repaired = bool(tracked.state) and tracked.bring_back()
        found = tracked.current()
        if found is None:
            # Unless it failed, the child may have moved it itself.
            return bool(step.child_id) and not tracked.state.get("failedHash")
        if not tracked.state.get("failedHash"):
            # Its sender may have replaced it while the run was down.
            is_repaired = tracked.has_changed_since_load(found)
        # A child that has renamed the file cannot start anew: its first steps have nothing left to work on.
        if is_repaired and found == tracked.start:
            step.child_id = None
        if not step.child_id or is_repaired:
            tracked.begin(found, is_new_run=not step.child_id)
        self._refuse_rivals(found)
        return True

    def _leave_young(self) -> bool:
        """A file that has been worked on keeps its run unfinished, since a new run would start it anew."""
        said = f'{self._tracked.original} is younger than "minAge", and may still be growing'
        if self._tracked.state:
            raise JobflowError(f"{said}.", "It stays where it is. Resume once it is old enough.")
        self._step.log(f"{said}, so it stays for a later run.")
        self._left_as = "youngCount"
        return False

    def _give_way(self, later_run: int) -> bool:
        """Whether an older copy should be loaded over a newer one is for the user to say."""
        tracked = self._tracked
        said = f"Run {later_run} has processed {tracked.original.name} in the meantime"
        if tracked.state.get("failedHash") and (copy := tracked.finished_move()):
            raise JobflowError(
                f"{said}, so {copy} may be out of date.",
                f"Delete that to go on without it, or move it to {tracked.original} to process it.",
            )
        self._step.log(f"{said}.")
        self._left_as = "takenCount"
        return False

    def _refuse_rivals(self, file: Location) -> None:
        rivals = (name for name in self._namesakes if canonical_name(name) == canonical_name(file.name))
        for rival in (file.parent / name for name in rivals if name != file.name):
            if (
                rival.stat()
                and content_hash(rival, self._step.check_cancelled) != self._tracked.state["hash"]
            ):
                raise _Rivalry(
                    f"{file.name} and {rival.name} are one file by name, but differ.",
                    "Packing or unpacking one could overwrite the other, so they are not processed together.",
                )

    async def perform(self, step: Step[Any]) -> list[Row]:
        name = self._listed["name"]
        row = {**self._listed, "status": status.FINISHED_OK, "policy": self._settings.on_error}
        try:
            if not await step.blocking(self._take_up):
                if not self._left_as:
                    step.warn(message := f"{name} had gone by the time that its turn came.")
                    step.audit(row["fileId"], name, status.SKIPPED, message)
                return [row | {"isGone": True, "leftAs": self._left_as}]
        except _Rivalry as rivalry:
            return [await self._finish(row | {"status": status.ERROR, "errorMessage": str(rivalry)}, None)]
        outcome, result = await self._run_child()
        retry = self._settings.retry
        for attempt, seconds in (
            zip(range(2, retry.attempts + 1), retry.pauses(), strict=False) if retry else ()
        ):
            if step.carried and step.child_id and step.run.session.recall.has_failed_in_doubt(step.child_id):
                step.log(f"{name} is not tried again, since a step of its job may have taken effect.", "warn")
                break
            if not (step.carried and await step.blocking(self._start_again, result)):
                break
            step.log(f"{name}: {outcome['errorMessage']} Attempt {attempt} follows.", "warn")
            await step.pause(seconds)
            step.begin_again()
            step.notes["tries"] = attempt
            outcome, result = await self._run_child()
        return [await self._finish(row | outcome, result)]

    async def _run_child(self) -> tuple[Row, RunResult | None]:
        step, request = self._step, self.request()
        assert request.file
        self._given = request.file
        call = partial(step.run.children.call, request=request)
        step.carried = None
        try:
            result = await (within_time(step, call) if self._settings.timeout else call(step))
        except StepFailed as error:
            if not step.has_timed_out:
                raise
            # The file still has to be put away.
            step.is_cancelled, step.has_timed_out, step.carried = False, False, error
            return {"runId": step.child_id, "status": status.ERROR, "errorMessage": str(error)}, None
        self._scratch = request.file.scratch
        row: Row = {"runId": result.run_id, "recordCount": step.record_count}
        if not result.ok:
            policy = request.file.overriding_policy or self._settings.on_error
            row |= {"status": status.ERROR, "errorMessage": result.error, "policy": policy}
            step.carried = StepFailed(str(result.error), inner=result.failure)
        elif ignored := request.file.ignored_failures:
            row |= {"status": status.ERROR, "errorMessage": ignored[0], "policy": "ignore"}
        return row, result

    def _start_again(self, result: RunResult | None) -> bool:
        return self._tracked.start_again(self._reported(result))

    def _reported(self, result: RunResult | None) -> Location | None:
        path = result and result.dictionary.get("path")
        if not path:
            return None
        if path == path_of(self._tracked.original):
            return self._tracked.original
        if not (self._tracked.original.is_local or "://" in path):
            # A file action's plain `path` does not say which server it is on.
            remote: Location = self._tracked.original.parent / path
            try:
                if remote.stat():
                    return remote
            except StorageError as error:
                if error.is_lost_connection:
                    raise
        return self._step.files.locate(path)

    async def _finish(self, row: Row, result: RunResult | None) -> Row:
        step, has_failed = self._step, row["status"] != status.FINISHED_OK
        step.is_destructive = True
        final = await step.blocking(self._put_away, result, has_failed, grace=None)
        if has_failed:
            row["errorMessage"] = f"{row['name']}: {row['errorMessage']}"
        stays = final == self._tracked.original
        where = f"It {'stays at' if stays else 'is now'} {final}." if final else "Its job moved it."
        step.audit(
            row["fileId"],
            row["name"],
            row["status"],
            f"{row['errorMessage']} {where}" if has_failed else where,
        )
        if not has_failed:
            step.log(f"{row['name']} is done. {where}")
        return row | {"path": final and path_of(final), "stays": stays}

    def _can_wait(self) -> bool:
        step = self._step
        return bool(self._given and step.child_id and self._given.can_wait(step.run, step.child_id))

    def _put_away(self, result: RunResult | None, has_failed: bool) -> Location | None:
        tracked, url = self._tracked, self._settings.fail_url if has_failed else self._settings.archive_url
        if moved := tracked.finished_move():
            return moved
        file = tracked.current(self._reported(result))
        if (
            file
            and file != tracked.original
            and file.describe().is_directory
            and contains(file, tracked.original.parent)
        ):
            self._step.warn(
                f'The job of {tracked.original.name} set "path" to {file}, which is not moved: '
                "other files arrive there. Unpack an archive of several files into a folder of its own."
            )
            file = tracked.current()
        if file is None:
            return None
        if url and not has_failed and tracked.has_changed_since_load(file):
            self._step.warn(f"{file.name} changed after its load had begun, so it stays for the next run.")
            url = None
        if has_failed and file == tracked.original and self._can_wait():
            url = None
        final = tracked.put_away(file, self._folder(url) if url else None, has_failed=has_failed)
        if url and self._scratch:
            shutil.rmtree(self._scratch, ignore_errors=True)
        return final


class _Rivalry(JobflowError):
    pass
