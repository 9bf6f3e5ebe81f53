import copy
import fnmatch
from collections import Counter
from typing import Any, Literal, Self

from pydantic import Field

from jobflow import api
from jobflow.api import (
    Check,
    Component,
    ConnectionName,
    Context,
    Ctl,
    Duration,
    Group,
    JobflowError,
    Outcome,
    Port,
    Ports,
    Record,
    Retry,
    Row,
    Slot,
    Step,
    StepFailed,
    Token,
    Url,
    status,
)
from jobflow.ctl.text.regexes import compile_regex
from jobflow.storage import StorageError

from ..jobs.calling import RunSettings, check_call, check_passed, child_job, find_child
from .folders import Claims, is_young
from .one_file import FileStep
from .sources import source_of
from .turns import Turn

_ENTRIES = {
    "path": {"type": "string", "input": True, "output": True},
    "name": {"type": "string", "input": True},
    "fileId": {"type": "long", "input": True},
}
_PLACE_SETTINGS = ("incomingURL", "connection", "pattern", "regex")
_COUNTS = ("fileCount", "failedCount", "recordCount", "youngCount", "takenCount")
_SUMMARY = Record.of(status="string", errorMessage="string", **dict.fromkeys(_COUNTS, "long"))
_FILE = Record.of(
    name="string",
    path="string",
    fileId="long",
    runId="long",
    status="string",
    errorMessage="string",
    recordCount="long",
)


class ProcessFiles(Component):
    """Run a child job for each file of an incoming folder, then move the file to an archive or a fail folder.

    The child gets `path`, `name` and `fileId` as input entries, and returns `path` if it renamed the file.
    """

    class Settings(RunSettings):
        incoming_url: Url = Field(description="The folder that files arrive in.")
        archive_url: Url | None = Field(
            None, description="Where a file goes after success. Without it, it stays."
        )
        fail_url: Url | None = Field(
            None, description="Where a file goes after failure. Without it, it stays."
        )
        connection: ConnectionName | None = Field(
            None, description="The connection that relative folders are on."
        )
        pattern: str | None = Field(
            None, description="A glob for the names, such as `*.csv`. By default, all."
        )
        regex: str | None = Field(
            None,
            description="Matched from the start of a name. Its first group, if any, is the canonical name.",
        )
        min_age: Duration | None = Field(
            None, description="Leave files that changed less than this long ago for a later run."
        )
        allow_empty: bool = Field(True, description="If false, it is a failure that no file has come.")
        file_source: str | None = Field(
            None,
            description="A name for the sender, whose files are told from others of the same name. "
            "By default, the incoming folder.",
        )
        on_error: Literal["die", "defer", "skip", "ignore"] = Field(
            "die",
            description="After a failure: stop, fail once the other files are done, go to the next file, "
            "or go to the file's next step. A step of the child can override it.",
        )
        executors_number: int = Field(1, ge=1, le=1000, description="How many files to work on at once.")
        timeout: Duration | None = Field(None, description="The longest that one run of the child may take.")
        retry: Retry | None = Field(None, description="Run a file's child anew after it has failed.")
        input_mapping: Ctl = Field(
            "", description="Sets settings for each token: reads `$in.0`, writes `$out.0`."
        )

    inputs = Ports(Port("in", "One pass over the folder for each token. With no edge, one in all."))
    outputs = Ports(
        Port(
            "out",
            "At the end: `status`, `fileCount`, `failedCount`, `recordCount`, `youngCount` and `takenCount`.",
        ),
        Port("error", "The same and `errorMessage`, after a failure. With no edge, the job fails."),
        Port(
            "files",
            "For each file when done: `name`, `path`, `fileId`, `runId`, `status`, `errorMessage` and `recordCount`.",
        ),
    )
    sure_output = "out"
    _heeds_age = True

    def without_waits(self) -> Self:
        """For a job test, whose files have only just been made."""
        hasty = copy.copy(self)
        hasty._heeds_age = False
        return hasty

    def check(self, check: Check[Settings]) -> None:
        settings, self._mapping = check.settings, None
        if settings.input_mapping:
            targets = {0: Slot(api.overridable(self.Settings))}
            self._mapping = check.program("inputMapping", check.input_slots(), targets)
        assigned = self._mapping.program.assigned.get(0, set()) if self._mapping else set()
        if not ({"job", "jobURL"} & (check.node.written.keys() | assigned)):
            check.missing.add("jobURL")
        check.missing -= assigned
        self._child = find_child(check, _ENTRIES)
        check_passed(check)
        if self._child and "jobURL" not in assigned:
            check_call(check, self._child, None if "jobParameters" in assigned else (), _ENTRIES)
        if settings.pattern and settings.regex:
            check.error('"pattern" and "regex" exclude each other.', "Remove one.", setting="regex")
        if settings.regex and "regex" not in check.unknown:
            try:
                compile_regex(settings.regex)
            except JobflowError as error:
                check.error(error.message, error.hint, setting="regex")
        _check_followers(check)
        for port in ("out", "error"):
            check.provide(port, (check.input or Record()) + _SUMMARY)
        check.provide("files", _FILE)

    async def run(self, context: Context[Settings]) -> None:
        mapping = self._mapping and context.start(self._mapping)

        async def handle(token: Token) -> None:
            changes: Row = {}
            if not mapping or mapping.transform(token, (token.row,), (changes,)):
                settings = api.overridden(context.settings, changes)
                if not self._heeds_age:
                    settings = settings.model_copy(update={"min_age": None})
                await _Pass(context, settings, self._child, token).run()

        await context.for_each_token(handle)


def _check_followers(check: Check[ProcessFiles.Settings]) -> None:
    """One that waits for the folder takes no more tokens, and this one keeps the folder until it has sent all."""
    ours = check.node.written
    for other in dict.fromkeys(edge.target for edge in check.node.downstream("files")):
        if (
            isinstance(other.component, ProcessFiles)
            and other is not check.node
            and other.phase == check.node.phase
            and "inputMapping" not in other.written.keys() | ours.keys()
            and all(other.written.get(name) == ours.get(name) for name in _PLACE_SETTINGS)
        ):
            message = f'"{other.id}" follows the files port, and would wait for this very folder and pattern.'
            check.error(message, "Let it follow the out port.")


def _canonical(settings: ProcessFiles.Settings, name: str) -> str | None:
    """None if the name does not match."""
    if settings.regex:
        match = compile_regex(settings.regex).match(name)
        return ((match.groups() and match[1]) or api.canonical_name(name)) if match else None
    pattern = settings.pattern or "*"
    # As in a shell, a dot at the start must be asked for: senders write under such names.
    is_match = fnmatch.fnmatchcase(name, pattern.replace("[", "[[]")) and (
        name[0] != "." or pattern[0] == "."
    )
    return api.canonical_name(name) if is_match else None


class _Pass:
    """One token's pass over the folder."""

    def __init__(
        self, context: Context[Any], settings: ProcessFiles.Settings, inline: api.Job | None, token: Token
    ) -> None:
        self._context = context
        self._settings = settings
        self._job = child_job(context, settings, inline)
        self._token = token
        self._folder = context.files.locate(settings.incoming_url, settings.connection)
        named = settings.file_source
        self._source = source_of(context, self._folder) if named is None else named
        self._turn = Turn(context, self._folder, settings.regex or settings.pattern or "*")
        self._done = Group([token])
        self._counts: Counter[str] = Counter()
        self._fatal: list[tuple[Outcome, Exception | None]] = []
        self._has_stopped = False
        self._untried = 0

    def _step(self, token: Token, input: Row) -> Step[ProcessFiles.Settings]:
        # A file that is in the archive is done, however the job is edited afterwards.
        step = self._context.new_step(token, input, compared=False)
        step.settings = self._settings
        return step

    def _list(self, step: Step[ProcessFiles.Settings]) -> list[Row]:
        settings, folder = self._settings, self._folder
        # What an earlier attempt listed may be in the fail folder by now, and still has to be seen to.
        names, young = dict(step.remembered(f"listed in {folder}") or {}), 0
        for each in folder.children():
            if (info := each.describe()).is_file and (canonical := _canonical(settings, each.name)):
                if each.name not in names and is_young(info.modified, settings.min_age):
                    young += 1
                else:
                    names[each.name] = canonical
        step.result["youngCount"] = young
        found = f"Found {_files(len(names))} in {folder}"
        found += f', beside {young:,} younger than "minAge".' if young else "."
        if not (names or settings.allow_empty):
            raise StorageError(
                found, 'Check the pattern and the sender, or set "allowEmpty" if that is expected.'
            )
        step.log(found)
        step.remember(f"listed in {folder}", names)
        ordered = sorted(names.items())
        ids = api.file_ids(step.run, [str(canonical) for _, canonical in ordered], self._source)
        return [
            {"name": name, "canonicalName": canonical, "fileId": id}
            for (name, canonical), id in zip(ordered, ids, strict=True)
        ]

    async def _listing(self, step: Step[ProcessFiles.Settings]) -> list[Row]:
        await self._turn.take()
        try:
            rows = await step.blocking(self._list, step)
        except StorageError as error:
            step.carried = error
            rows = [{"status": status.ERROR, "errorMessage": str(error)}]
        # It is a row of the result so that a resume has it too.
        return [*rows, {"youngCount": young}] if (young := step.result.pop("youngCount", 0)) else rows

    async def run(self) -> None:
        context, settings = self._context, self._settings
        where = {"incomingURL": settings.incoming_url, "pattern": settings.regex or settings.pattern}
        step = self._step(self._token, where)
        step.compare(where)
        with self._turn:
            listing = await context.perform(step, self._listing)
            if listing is None:
                return
            self._turn.reserve()
            self._done.add(listing.token)
            self._counts["youngCount"] = sum(row.get("youngCount", 0) for row in listing.results)
            if any("errorMessage" in row for row in listing.results):
                self._fatal.append((listing, step.carried))
            else:
                await self._process_all(listing)
        await self._report()

    async def _process_all(self, listing: Outcome) -> None:
        # Files of one canonical name never run at once, since one may be unpacked onto the other.
        namesakes: dict[int, list[Row]] = {}
        files = [row for row in listing.results if "fileId" in row]
        for row in files:
            namesakes.setdefault(row["fileId"], []).append(row)
        groups, self._untried = iter(namesakes.values()), len(files)
        claims = Claims(self._folder, [row["name"] for row in files])

        async def take() -> list[Row] | None:
            return None if self._has_stopped else next(groups, None)

        async def process(group: list[Row]) -> None:
            for index, row in enumerate(group):
                self._untried -= 1
                later = [each["name"] for each in group[index + 1 :]]
                is_settled = await self._process(listing.token, row, later, claims)
                claims.release(row["name"])
                # A resume must not load an older version after a newer one.
                if self._has_stopped or not is_settled:
                    break

        await self._context.concurrently(take, process, self._settings.executors_number)

    async def _process(self, listing: Token, listed: Row, namesakes: list[str], claims: Claims) -> bool:
        """False if the file's failure counts against the run."""
        context = self._context
        step = self._step(listing.nth(listed["name"]), listed)
        file = FileStep(step, self._job, listed | {"source": self._source}, namesakes, claims)
        step.child, step.is_final = file.request, True

        async def perform(step: Step[Any]) -> list[Row]:
            await self._turn.take()
            return await file.perform(step)

        outcome = await context.perform(step, perform)
        if outcome is None:
            return True
        if (row := outcome.results[0]).get("isGone"):
            if count := row.get("leftAs"):
                self._counts[count] += 1
            return True
        self._done.add(outcome.token)
        has_failed = row["status"] != status.FINISHED_OK
        self._counts.update(fileCount=1, failedCount=has_failed, recordCount=row.get("recordCount") or 0)
        if is_fatal := has_failed and row["policy"] in ("die", "defer"):
            self._has_stopped |= row["policy"] == "die"
            self._fatal.append((outcome, step.carried and _naming(row["name"], step.carried)))
        elif has_failed:
            where = _whereabouts(row, f"To try it again, move it back to {self._folder} under its own name.")
            context.warn(f"A file failed, and the rest went on. {row['errorMessage']} {where}")
        await context.output("files").send({name: row.get(name) for name in _FILE.fields}, outcome.token)
        return not is_fatal

    async def _report(self) -> None:
        context, done = self._context, self._done.token()
        counts = {name: int(self._counts[name]) for name in _COUNTS}
        row = {"errorMessage": None, **self._token.row, **counts, "status": status.FINISHED_OK}
        if not self._fatal:
            await context.output("out").send(row, self._token.following(done))
            return
        (first, error), numbers = self._fatal[0], tuple(outcome.number for outcome, _ in self._fatal)
        message = first.results[0]["errorMessage"]
        for outcome, _ in self._fatal[1:]:
            context.warn(f"Another file failed too. {outcome.results[0]['errorMessage']}")
        failed = self._token.following(done).reporting(numbers, message)
        if not context.output("error"):
            context.flow.blame(failed)
            advice = _whereabouts(first.results[0], "A resume takes it from there; a new run does not.")
            if self._untried:
                advice += f" Not tried: {_files(self._untried)}."
            raise _advising(error or JobflowError(message), advice)
        await context.output("error").send(row | {"status": status.ERROR, "errorMessage": message}, failed)


def _whereabouts(row: Row, if_moved: str) -> str:
    if row.get("stays"):
        return "The file stays where it is, for a resume or the next run."
    return f"The file is now {row['path']}. {if_moved}" if row.get("path") else ""


def _files(count: int) -> str:
    return f"{count:,} file{'s' * (count != 1)}"


def _naming(name: str, error: StepFailed) -> StepFailed:
    if not error.inner:
        return StepFailed(f"{name}: {error.message}")
    return StepFailed(error.message, inner=error.inner._replace(message=f"{name}: {error.inner.message}"))


def _advising(error: Exception, advice: str) -> Exception:
    if isinstance(error, StepFailed) and (inner := error.inner):
        error.inner = inner._replace(hint=f"{inner.hint or ''} {advice}".strip())
    elif isinstance(error, JobflowError):
        error.hint = f"{error.hint or ''} {advice}".strip()
    return error
