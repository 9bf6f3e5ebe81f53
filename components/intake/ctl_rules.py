"""Rules written in CTL."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from jobflow.api import Batch, Check, Code, CtlError, JobflowError, RunningProgram, Source, Token, to_text

from ..transformers.bad_rows import BadRows
from ..transformers.batches import evaluate_batch, evaluate_rows, input_rows
from .judging import Error, empties, is_empty

_NULL = "It is null, which is neither true nor false."


class _Failures(BadRows):
    def __init__(self) -> None:
        super().__init__()
        self.reasons: dict[int, str] = {}

    def add(self, position: int, error: JobflowError, program: RunningProgram) -> None:
        located = program.located(error) if isinstance(error, CtlError) else error
        if program.is_hopeless:
            raise located
        self.reasons[position] = f"The rule could not be evaluated. {located.message}"


class CtlRule(NamedTuple):
    # An empty value of this field skips the rule. None for a rule on the whole record.
    field: str | None
    code: Code
    reason: str

    def of_token(self, program: RunningProgram, token: Token) -> Iterator[tuple[int, Error]]:
        value = token.row[self.field] if self.field else None
        try:
            if (self.field and is_empty(value)) or program.test(token, (token.row,)):
                return
            yield 0, self._error(value, self.reason)
        except JobflowError as error:
            (failures := _Failures()).add(0, error, program)
            yield 0, self._error(value, failures.reasons[0])

    def of_batch(self, program: RunningProgram, batch: Batch) -> Iterator[tuple[int, Error]]:
        failures = _Failures()
        positions, judged = self._filled(batch)
        if judged.is_columnar:
            verdicts = evaluate_batch(program, judged, failures, null_problem=_NULL)
            bad = (~verdicts.fill_null(False)).arg_true().to_list()
            rows = Batch(batch.record, judged.frame()[bad]).rows()
        else:
            calls = enumerate(input_rows(program, [judged]))
            bad = [
                at
                for at, it in enumerate(evaluate_rows(program, calls, failures, null_problem=_NULL))
                if not it
            ]
            rows = [judged.rows()[at] for at in bad]
        for at, row in zip(bad, rows, strict=True):
            yield positions[at], self._error(row.get(self.field or ""), failures.reasons.get(at, self.reason))

    def _filled(self, batch: Batch) -> tuple[Any, Batch]:
        if self.field is None:
            return range(len(batch)), batch
        if batch.is_columnar:
            kept = ~empties(batch.frame()[self.field], batch.record[self.field])
            return kept.arg_true(), Batch(batch.record, batch.frame().filter(kept))
        rows = {at: row for at, row in enumerate(batch.rows()) if not is_empty(row[self.field])}
        return list(rows), Batch(batch.record, list(rows.values()))

    def _error(self, value: Any, reason: str) -> Error:
        from jobflow.ctl.text.display import quoted

        text = None if value is None else to_text(value)
        return Error(self.field, text, reason if text is None else f"{quoted(text)}: {reason}")


def compile_ctl_rules(check: Check[Any]) -> list[CtlRule]:
    """From the settings as written, so that `${...}` is a value, as in all CTL."""
    rules = []
    for setting, kind in (("rules", dict), ("recordRules", list)):
        written = check.node.written.get(setting)
        for key, rule in () if not isinstance(written, kind) else _items(written):
            if isinstance(rule, dict) and isinstance(text := rule.get("ctl"), str):
                source = _source(check, (setting, key, "ctl"), text)
                code = check.expression(f"{setting}.{key}.ctl", check.input_slots(), source=source)
                reason = rule.get("message") or f"It is not true that {text}"
                rules.append(CtlRule(key if kind is dict else None, code, reason))
    return rules


def _items(written: Any) -> Any:
    return written.items() if isinstance(written, dict) else enumerate(written)


def _source(check: Check[Any], pointer: tuple[str | int, ...], text: str) -> Source:
    document, whole = check.job.document, (*check.node.pointer, *pointer)
    return Source(text, lambda start, end: document.place_within(whole, start, end))
