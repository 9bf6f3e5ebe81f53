"""Validate's settings, and the rules that they and a control file stand for."""

from datetime import tzinfo
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from jobflow import api
from jobflow.api import ControlField, RecordField

from .rules import Date, Float, Integer, Length, Range, Regex, Rule, Values

Bound = int | float | str | None


def _bounds(written: Any) -> Any:
    return dict(zip(("min", "max"), written, strict=True)) if _is_pair(written) else written


def _is_pair(written: Any) -> bool:
    return isinstance(written, list) and len(written) == 2


def _lengths(written: Any) -> Any:
    return {"max": written} if isinstance(written, int | str) else _bounds(written)


class Lengths(api.Settings):
    min: int | None = Field(None, ge=0, lt=1 << 31)
    max: int | None = Field(None, ge=0, lt=1 << 31)


class Bounds(api.Settings):
    min: Bound = None
    max: Bound = None


_Lengths = Annotated[Lengths, BeforeValidator(_lengths, Lengths | int | tuple[int | None, int | None])]
_Bounds = Annotated[Bounds, BeforeValidator(_bounds, Bounds | tuple[Bound, Bound])]


class FieldRules(api.Settings):
    required: bool = Field(False, description="It is neither null nor empty.")
    length: _Lengths | None = Field(None, description="The most characters, or `min` and `max`.")
    integer: bool = Field(False, description="An optional sign, then digits.")
    float_: bool = Field(False, description="An optional sign, then digits with at most one point.")
    range: _Bounds | None = Field(None, description="`min` and `max`, both inclusive.")
    date: str | None = Field(None, min_length=1, description="A pattern: `yyyy-MM-dd` or `%Y-%m-%d`.")
    regex: str | None = Field(None, description="It matches the whole value.")
    values: list[Any] | None = Field(None, min_length=1, description="The values that are allowed.")
    ctl: str | None = Field(None, description="A boolean expression on `$in.0`.")
    message: str | None = Field(None, description="What to report when `ctl` is false.")

    def of(self, field: RecordField, zone: tzinfo) -> list[Rule]:
        date = self.date and (api.from_strptime(self.date) if "%" in self.date else self.date)
        rules = (
            self.length and Length(field, self.length.min, self.length.max),
            self.integer and Integer(field),
            self.float_ and Float(field),
            self.range and Range(field, self.range.min, self.range.max, zone),
            date and Date(field, date),
            self.regex and Regex(field, self.regex, is_whole=True),
            self.values and Values(field, self.values, zone),
        )
        return [rule for rule in rules if isinstance(rule, Rule)]


class RecordRule(api.Settings):
    ctl: str = Field(description="A boolean expression on `$in.0`.")
    message: str | None = Field(None, description="What to report when it is false.")


class ValidateSettings(api.Settings):
    rules: dict[str, FieldRules] = Field({}, description="The rules of each field, by its name.")
    record_rules: list[RecordRule] = Field([], description="CTL rules on the whole record.")
    control_file: str | None = Field(
        None, description="An ETLp control file. It has rules, and the record for a reader that feeds this."
    )
    max_errors_shown: int = Field(100, ge=1, le=100_000, description="How many errors the failure lists.")
    source_field: str | None = Field(None, description="The input's field that names the record's file.")
    line_field: str | None = Field(None, description="The input's field that holds the record's line.")


_KINDS: dict[str, type[Rule]] = {
    kind.__name__.lower(): kind for kind in (Date, Float, Integer, Length, Range, Regex)
}


def control_rules(control: ControlField, field: RecordField) -> list[Rule]:
    return [_KINDS[kind](field, *arguments) for kind, arguments in control.rules]
