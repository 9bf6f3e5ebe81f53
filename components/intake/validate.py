from collections.abc import Collection, Iterator
from datetime import tzinfo
from typing import Any

from jobflow import api
from jobflow.api import (
    UNKNOWN,
    Batch,
    Check,
    Component,
    Context,
    ControlFile,
    JobflowError,
    Origin,
    Port,
    Ports,
    Project,
    Record,
    Row,
    Token,
    did_you_mean,
)

from .ctl_rules import CtlRule, compile_ctl_rules
from .judging import Conversion, Error, Errors, FieldJudge, typing_readers
from .validate_settings import ValidateSettings, control_rules

_DETAILS = Record.of(
    errorFile="string",
    errorLine="long",
    errorRecordNumber="long",
    errorField="string",
    errorValue="string",
    errorCount="integer",
    errorMessage="string",
)
# Fewer rows are judged sooner one by one.
FEWEST_COLUMN_ROWS = 128


class Validate(Component):
    """Check each record against rules. Report every error and then fail, or set the bad records aside."""

    Settings = ValidateSettings
    inputs = Ports(Port("in", required=True))
    outputs = Ports(
        Port("out", "The valid records."),
        Port("error", "The others, with `errorMessage` and their place. If not connected, the job fails."),
    )
    keeps_record = True
    judges_text = True

    def check(self, check: Check[ValidateSettings]) -> None:
        settings, record = check.settings, check.input or UNKNOWN
        self._record, self._control = record, check.node.control
        self._judged_by: tuple[ValidateSettings, list[FieldJudge]] | None = None
        self._named: dict[str, ControlFile] = {}
        self._ctl_rules = compile_ctl_rules(check)
        if not (self._control or {"rules", "recordRules", "controlFile"} & check.node.written.keys()):
            check.error("It has no rules.", 'Give it "rules" or a "controlFile".')
        for setting, name in (("sourceField", settings.source_field), ("lineField", settings.line_field)):
            if name and record is not UNKNOWN and name not in record:
                check.error(*_no_field(record, name), setting=setting)
        if record is not UNKNOWN:
            self._check_rules(check)
            wanted = check.declared("out") or check.node.typed_input
            self._readers = typing_readers(record, wanted, check.project.zone)
            check.provide("out", Conversion(record, self._readers).record)
        check.provide("error", record + _DETAILS)

    def _check_rules(self, check: Check[ValidateSettings]) -> None:
        for name in self._names(check.settings, self._control):
            try:
                if name not in self._record or "rules" not in check.unknown:
                    self._judge(name, check.settings, self._control, check.project.zone)
            except JobflowError as error:
                pointer = ("rules", name) if name in check.settings.rules else ()
                place = check.job.document.place((*check.node.pointer, *pointer), key=True)
                check.report(place, "bad-value", error.message, error.hint)

    def referenced(self, project: Project, settings: ValidateSettings) -> Any:
        try:
            return self._control_of(project, settings)
        except JobflowError:
            return None

    def _control_of(self, project: Project, settings: ValidateSettings) -> ControlFile | None:
        """A parameter may name another file than the check saw."""
        if (url := settings.control_file) and url not in self._named:
            self._named[url] = api.read_control_file(project, url)
        return self._named[url] if url else self._control

    def _names(self, settings: ValidateSettings, control: ControlFile | None) -> list[str]:
        names = [*(field.name for field in (control.fields if control else ())), *settings.rules]
        return list(dict.fromkeys(names))

    def _judge(
        self, name: str, settings: ValidateSettings, control: ControlFile | None, zone: tzinfo
    ) -> FieldJudge:
        if name not in self._record:
            raise JobflowError(*_no_field(self._record, name))
        field, own = self._record[name], settings.rules.get(name)
        listed = next((each for each in (control.fields if control else ()) if each.name == name), None)
        try:
            rules = (control_rules(listed, field) if listed else []) + (own.of(field, zone) if own else [])
        except JobflowError as error:
            raise JobflowError(f'The rules of "{name}": {error.message}', error.hint) from None
        return FieldJudge(field, bool((listed and listed.is_required) or (own and own.required)), rules)

    def _judges(self, context: Context[ValidateSettings]) -> list[FieldJudge]:
        settings = context.settings
        if not self._judged_by or self._judged_by[0] is not settings:
            control = self._control_of(context.project, settings)
            if control and self._control and control.text_record() != self._control.text_record():
                hint = "Leave the parameter without a default, and let the file's header name the fields."
                raise JobflowError(
                    f"{settings.control_file} has other fields than the job was checked for.", hint
                )
            names = self._names(settings, control)
            self._judged_by = settings, [self._judge(name, settings, control, context.zone) for name in names]
        return self._judged_by[1]

    async def run(self, context: Context[ValidateSettings]) -> None:
        conversion = Conversion(self._record, self._readers)
        await _Validation(context, self._judges(context), self._ctl_rules, conversion).run()


def _no_field(record: Record, name: str) -> tuple[str, str]:
    return f'The input has no field "{name}".', did_you_mean(name, record.fields) or f"It has: {record!r}."


class _Validation:
    def __init__(
        self,
        context: Context[ValidateSettings],
        judges: list[FieldJudge],
        ctl_rules: list[CtlRule],
        conversion: Conversion,
    ) -> None:
        self._context, self._settings = context, context.settings
        self._judges, self._conversion = judges, conversion
        self._ctl_rules = [(rule, context.start(rule.code)) for rule in ctl_rules]
        self._diverts = bool(context.output("error"))
        self._listed: list[str] = []
        self._seen = self._bad_records = self._errors = 0

    async def run(self) -> None:
        context, source = self._context, self._context.inputs["in"]
        # In a loop, no further token comes once a bad one has been held back.
        while (item := await source.item(or_stall=self._is_doomed and not context.is_graph)) is not None:
            token = item if isinstance(item, Token) else None
            batch = item if isinstance(item, Batch) else Batch(source.record, [item.row])
            if len(batch) < FEWEST_COLUMN_ROWS:
                good, bad = self._sort(batch, token)
            else:
                good, bad = await context.compute(self._sort, batch, None)
            for port, part in (("error", bad), ("out", good)):
                if part and token:
                    await context.output(port).send(part.rows()[0], token)
                elif part:
                    await context.output(port).send_batch(part)
        if self._is_doomed:
            raise self._failure()

    @property
    def _is_doomed(self) -> bool:
        return bool(self._errors) and not self._diverts

    def _sort(self, batch: Batch, token: Token | None) -> tuple[Batch | None, Batch | None]:
        """The good records and the bad. Nothing is sent on once the job is sure to fail."""
        errors = self._find_errors(batch, token)
        converted = self._conversion.apply(batch, errors)
        self._bad_records += len(errors)
        self._errors += sum(map(len, errors.values()))
        bad = self._divert(batch, errors) if errors and self._diverts else None
        if errors and not self._diverts:
            self._list(batch, errors)
        self._seen += len(batch)
        return None if self._is_doomed else _without(converted, errors), bad

    def _find_errors(self, batch: Batch, token: Token | None) -> Errors:
        errors: Errors = {}
        for judge in self._judges:
            for position, found in judge.of_batch(batch):
                errors.setdefault(position, []).extend(found)
        for rule, program in self._ctl_rules:
            for position, error in rule.of_token(program, token) if token else rule.of_batch(program, batch):
                errors.setdefault(position, []).append(error)
        return errors

    def _placed(self, batch: Batch, positions: list[int]) -> Iterator[tuple[int, Origin]]:
        source, line = self._settings.source_field, self._settings.line_field
        rows = _only(batch, positions).rows() if source or line else ()
        for index, position in enumerate(positions):
            origin = batch.origin(position) if batch.origin else Origin(None, None, self._seen + position + 1)
            if source:
                origin = origin._replace(file=rows[index][source] and api.to_text(rows[index][source]))
            if line:
                origin = origin._replace(
                    line=api.coerce(rows[index][line], _DETAILS["errorLine"].type, self._context.zone)
                )
            yield position, origin

    def _list(self, batch: Batch, errors: Errors) -> None:
        limit = self._settings.max_errors_shown
        for position, origin in self._placed(batch, sorted(errors)[: limit - len(self._listed)]):
            self._listed += [f"{origin}{',' if error.field else ':'} {error}" for error in errors[position]]
        del self._listed[limit:]

    def _divert(self, batch: Batch, errors: Errors) -> Batch:
        positions = sorted(errors)
        details = [self._details(origin, errors[at]) for at, origin in self._placed(batch, positions)]
        bad, record = _only(batch, positions), self._context.output("error").record
        if bad.is_columnar:
            return Batch(record, bad.frame().with_columns(Batch(_DETAILS, details).frame()))
        return Batch(record, [row | more for row, more in zip(bad.rows(), details, strict=True)])

    def _details(self, origin: Origin, errors: list[Error]) -> Row:
        return {
            "errorFile": origin.file,
            "errorLine": origin.line,
            "errorRecordNumber": origin.number,
            "errorField": errors[0].field,
            "errorValue": errors[0].value,
            "errorCount": len(errors),
            "errorMessage": self._context.mask("; ".join(map(str, errors))),
        }

    def _failure(self) -> JobflowError:
        count, left_out = self._errors, self._errors - len(self._listed)
        lines = [
            f"{count:,} error{'s' * (count > 1)} in {self._bad_records:,} of {self._seen:,} records:",
            *self._listed,
            *([f'And {left_out:,} more than "maxErrorsShown" lets this message list.'] if left_out else []),
        ]
        return JobflowError("\n".join(lines), 'Connect the "error" port to set bad records aside.')


def _only(batch: Batch, positions: list[int]) -> Batch:
    if batch.is_columnar:
        return Batch(batch.record, batch.frame()[positions])
    return Batch(batch.record, [batch.rows()[at] for at in positions])


def _without(batch: Batch, positions: Collection[int]) -> Batch:
    if not positions:
        return batch
    if not batch.is_columnar:
        return Batch(batch.record, [row for at, row in enumerate(batch.rows()) if at not in positions])
    import polars as pl

    return Batch(batch.record, batch.frame().filter(~pl.int_range(pl.len()).is_in(list(positions))))
