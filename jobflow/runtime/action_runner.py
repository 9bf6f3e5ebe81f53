"""Takes each token of an action through its mapping, attempts and routing."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from copy import copy
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from jobflow import ctl
from jobflow.ctl.types import Row
from jobflow.errors import JobflowError
from jobflow.journal import status
from jobflow.journal.store import JournalError
from jobflow.model.settings import settings_of
from jobflow.model.values import format_duration
from jobflow.runtime.context import Context
from jobflow.runtime.failures import StepFailed, describe
from jobflow.runtime.fingerprints import definition_of, work_of
from jobflow.runtime.overrides import as_row, overridden
from jobflow.runtime.step import Outcome, Step
from jobflow.runtime.tokens import Lineage, Token, digest

if TYPE_CHECKING:
    from jobflow.runtime.action import Action, ActionSettings

T = TypeVar("T")
_MILLISECOND = timedelta(milliseconds=1)


class _Enough(Exception):
    """The job wants no more reports on something that is still running."""


class _MappingFailed(JobflowError):
    """An output or error mapping could not use a step's result."""


def _apply_aliases(row: Row, aliases: dict[str, str]) -> None:
    """What was written under a second name goes to the setting. A map adds to it."""
    for alias, name in aliases.items():
        if (value := row.pop(alias, None)) is not None:
            row[name] = (row[name] or {}) | value if isinstance(value, dict) else value


async def within_time(step: Step[Any], work: Callable[[Step[Any]], Awaitable[T]]) -> T:
    """Do the work within the step's `timeout`."""
    limit: timedelta = step.settings.timeout
    loop = asyncio.get_running_loop()
    step.deadline = time.monotonic() + limit.total_seconds()

    def expire() -> None:
        step.has_timed_out = True
        scope.reschedule(0)

    timer = loop.call_later(limit.total_seconds(), expire)
    try:
        async with asyncio.timeout(None) as scope:
            results = await work(step)
            timer.cancel()
    except TimeoutError:
        if not step.has_timed_out:
            raise
    else:
        # Work that is unsafe to repeat and got done just too late is still done.
        if not (step.has_timed_out and step.is_repeatable):
            step.is_cancelled = step.is_cancelled and not step.has_timed_out
            return results
    finally:
        timer.cancel()
    raise StepFailed(
        f"It did not finish within its timeout of {format_duration(limit)}.", status=status.TIMEOUT
    )


class ActionRunner:
    """One action in one run."""

    def __init__(self, action: "Action", context: Context[Any]) -> None:
        self._action = action
        self._context = context
        self._settings: ActionSettings = context.settings
        self._input_mapping = action.input_mapping and context.start(action.input_mapping)
        self._mappings = {port: context.start(code) for port, code in action.mappings.items()}
        self._outputs = {port: context.output(port) for port in ("out", "error")}
        self._written = as_row(self._settings) if action.assigned(0) else {}
        for alias, name in action.mapping_aliases.items() if self._written else ():
            self._written[alias] = {} if isinstance(self._written[name], dict) else None
        fields = settings_of(action.Settings)
        self._required = {name: each.attribute for name, each in fields.items() if each.info.is_required()}
        # The first failure, once `stopOnFail` has stopped the action.
        self._stopped_by: Lineage | None = None
        self._errors: dict[int, Exception] = {}
        if replay := context.run.replay:
            failed = context.run.session.recall.facts_under(context.run.id, f"{context.component}/unusable/")
            replay.unusable |= {number for number, mappings in failed if mappings == self._mappings_hash()}

    def _mappings_hash(self) -> str:
        return digest(repr([code.source.text for code in self._action.mappings.values()]).encode()).hex()

    async def handle(self, token: Token, carried: Any = None) -> Outcome | None:
        """None if no step was done, or if the mapping of a RUNNING result returned STOP."""
        if self._stopped_by:
            await self._skip(token, self._stopped_by)
        elif step := self.prepare(token):
            step.carried = carried
            if outcome := await self._context.perform(step, self.attempts):
                try:
                    await self.route(outcome, token.lineage.epoch)
                except _Enough:
                    return None
                except _MappingFailed:
                    # Nothing has followed from its one result, so getting another repeats no other step.
                    is_alone = step.number and len(outcome.results) == 1 and not step.child_id
                    if is_alone and step.is_repeatable:
                        key = f"{step.component}/unusable/{step.number}"
                        step.run.recorder.fact(key, [step.number, self._mappings_hash()])
                    raise
                return outcome
        return None

    def prepare(self, token: Token) -> Step[Any] | None:
        """The token's step, or None if the input mapping skips it."""
        action, context = self._action, self._context
        changes: Row = {}
        mapped: dict[str, Row] = {slot.name or "": {} for slot in action.argument_slots}
        if self._input_mapping:
            row = {name: copy(value) for name, value in self._written.items()}
            if not self._input_mapping.transform(token, (token.row,), (row, *mapped.values())):
                return None
            _apply_aliases(row, action.mapping_aliases)
            changes = {name: value for name, value in row.items() if value != self._written.get(name)}
        settings = overridden(self._settings, changes) if changes else self._settings
        changes.pop("timeout", None)
        input = changes | {name: row for name, row in mapped.items() if row}
        for name in changes:
            role = settings_of(action.Settings)[name].role
            if role == "password" and changes[name]:
                context.run.session.masker.add(f"{name} of {context.component}", changes[name])
            elif role == "headers" and changes[name]:
                context.run.session.masker.notice_headers(changes[name])
        step = context.new_step(token, {**input, "token": token.row} if action.reads_token else input)
        step.settings, step.mapped = settings, mapped
        step.is_repeatable, step.is_destructive = action.is_repeatable(settings), action.is_destructive
        if changes:
            # By the values in force, so that a setting that the mapping replaces may change freely.
            step.fingerprint = digest(
                definition_of(context.run, context.node, settings) + step.input.encode()
            )
        if (more := action.depends_on(step)) is not None:
            step.compare(more)
        step.work = partial(work_of, context.run, context.node, settings, step.input, more)
        if context.run.replay:
            step.child = partial(action.child, step)
        return step

    async def attempts(self, step: Step[Any]) -> list[Row]:
        attempts, pauses = self._action.retries(self._settings)
        results = await self._attempt(step)
        for attempt, delay in zip(range(2, attempts + 1), pauses, strict=False):
            failed = next((row for row in results if row["status"] in status.FAILURES), None)
            if not failed or (step.is_cancelled and not step.has_timed_out):
                break
            error = self._errors.get(step.number or 0)
            if step.is_in_doubt or (isinstance(error, StepFailed) and error.is_final):
                break
            if step.child_id and step.run.session.recall.has_failed_in_doubt(step.child_id):
                step.log("It is not tried again, since a step of the child may have taken effect.", "warn")
                break
            seconds = max(delay, error.retry_after if isinstance(error, StepFailed) else 0)
            pause = format_duration(timedelta(seconds=seconds))
            step.log(f"{failed['errorMessage']} Attempt {attempt} of {attempts} follows in {pause}.", "warn")
            if step.straggler:
                await asyncio.shield(step.straggler.future())
                await step.roll_back()
            await step.pause(seconds)
            step.begin_again()
            step.notes["tries"] = attempt
            self._errors.pop(step.number or 0, None)
            results = await self._attempt(step)
        return results

    async def _attempt(self, step: Step[Any]) -> list[Row]:
        started = datetime.now(UTC)
        try:
            for name, attribute in self._required.items():
                if getattr(step.settings, attribute) is None:
                    raise JobflowError(
                        f'The setting "{name}" has no value.', "The input mapping left it null."
                    )
            is_timed = step.settings.timeout and not self._action.keeps_own_time
            given = await (
                within_time(step, self._action.execute) if is_timed else self._action.execute(step)
            )
            results = self._rows(step, [given] if isinstance(given, dict) else given, started)
            await step.commit(results)
        except Exception as error:
            if isinstance(error, JournalError) or step.is_committed:
                raise
            await step.roll_back()
            return self._rows(step, [error], started)
        return results

    def _rows(self, step: Step[Any], given: Any, started: datetime) -> list[Row]:
        ended = datetime.now(UTC)
        common = {
            "status": status.FINISHED_OK,
            "startTime": started,
            "endTime": ended,
            "duration": (ended - started) // _MILLISECOND,
            **step.result,
        }
        return [common | (each if isinstance(each, dict) else self._failure(step, each)) for each in given]

    def _failure(self, step: Step[Any], error: Exception) -> Row:
        self._errors.setdefault(step.number or 0, error)
        if step.is_in_doubt and isinstance(error, JobflowError):
            error.hint = f"It may have taken effect. {error.hint or ''}".strip()
        message = str(describe(error))
        row = {"status": status.ERROR, "errorMessage": message, **self._action.failure_fields(error, message)}
        return row | {**error.result, "status": error.status} if isinstance(error, StepFailed) else row

    async def route(self, outcome: Outcome, input_epoch: int = 0) -> None:
        results = outcome.results
        error = self._errors.pop(outcome.number, None)
        for ordinal, result in enumerate(results):
            token = outcome.token.nth(ordinal) if ordinal else outcome.token
            if result.get("doneEarlier"):
                # Nothing new has happened to it, so the steps that have followed from it still stand.
                token = Token(
                    token.id,
                    token.row,
                    token.lineage._replace(epoch=input_epoch),
                    token.parents,
                )
            if result["status"] in status.FAILURES:
                await self._route_failure(outcome.number, token, result, error)
            else:
                await self._send("out", token, result)

    async def _route_failure(self, number: int, token: Token, result: Row, error: Exception | None) -> None:
        context, settings, message = self._context, self._settings, result["errorMessage"]
        port = "out" if settings.redirect_error_output else "error"
        file, policy = context.run.file, settings.on_error
        if policy == "fail" and context.run.request.file and not self._outputs[port]:
            policy = context.run.request.file.policy
        if policy in ("warn", "ignore"):
            context.warn(message)
            if file and policy == "ignore":
                file.ignored_failures.append(message)
            await self._send("out", token, result)
            return
        if not self._outputs[port]:
            if file and settings.on_error in ("die", "skip"):
                file.overriding_policy = settings.on_error
            context.run.recorder.redo([number], status.REDO_FAILED)
            raise error or JobflowError(message)
        context.flow.failures_in_phase.add(number)
        lineage = Lineage(token.lineage.epoch, (number,), message)
        if port == "error" and settings.stop_on_fail:
            self._stopped_by = self._stopped_by or lineage
        await self._send(port, Token(token.id, token.row, lineage, token.parents), result)

    async def _skip(self, token: Token, first: Lineage) -> None:
        message = f"Skipped, because an earlier token failed: {first.cause}"
        lineage = Lineage(max(first.epoch, token.lineage.epoch), first.failures, message)
        skipped = Token(token.id, token.row, lineage, token.parents)
        await self._send("error", skipped, {"status": status.SKIPPED, "errorMessage": message})

    async def _send(self, port: str, token: Token, given: Row) -> None:
        action, output = self._action, self._outputs[port]
        result = action.result.defaults | given
        if "shown" in given:
            result |= given["shown"]
        if "withheld" in given:
            self._refuse_withheld(port, given["withheld"])
        if result["errorMessage"] is None and isinstance(earlier := token.row.get("errorMessage"), str):
            result["errorMessage"] = earlier
        if mapping := self._mappings.get(port):
            number = int(port == "error")
            row = mapping.program.outputs[number].defaults.copy()
            details = [
                slot.record.defaults | action.detail(self._context, slot.name or "", given)
                if index in mapping.program.read
                else {}
                for index, slot in enumerate(action.detail_slots, 2)
            ]
            try:
                returned = mapping.call("transform", token, (token.row, result, *details), (row, row))
            except JobflowError as error:
                raise _MappingFailed(error.message, error.hint) from error
            if returned is None or returned <= ctl.STOP:
                raise _Enough if result["status"] == status.RUNNING else mapping.stopped(returned)
            if returned != ctl.SKIP:
                await output.send(row, token)
        elif output:
            await output.send(token.row | {name: result[name] for name in action.result.fields}, token)

    def _refuse_withheld(self, port: str, reasons: dict[str, str]) -> None:
        """A result field that was too large to keep is null, which no mapping may mistake for its value."""
        if mapping := self._mappings.get(port):
            read = mapping.program.read.get(1, set())
        else:
            nodes = {edge.target for edge in self._context.node.downstream(port)}
            read = {
                name
                for node in nodes
                for code in node.codes
                for names in code.program.read.values()
                for name in names
            }
        for name in read & reasons.keys():
            raise JobflowError(f'A mapping reads "{name}", but {reasons[name]}')
