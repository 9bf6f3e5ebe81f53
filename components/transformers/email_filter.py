import re
from itertools import islice
from typing import Literal

from pydantic import Field

from jobflow import api
from jobflow.api import (
    ROWS_PER_BATCH,
    UNKNOWN,
    Check,
    Component,
    Context,
    Port,
    Ports,
    Record,
    RecordField,
    Row,
    Token,
)
from jobflow.ctl.types import INTEGER, STRING

from .collecting import rows_with
from .keys import Items, find_field

_ATOM = r"[\w!#$%&'*+/=?^`{|}~-]++"
# At most a line of a mail, since each quote that is never closed is followed that far.
_QUOTED = r'"(?:[^"\\\r\n]|\\.){0,998}+"'
_LOCAL = re.compile(rf"{_ATOM}(?:\.{_ATOM})*+|{_QUOTED}")
_LABEL = r"(?!-)(?:[^\W_]|-){1,63}+(?<!-)"
_DOMAIN = re.compile(
    rf"(?:{_LABEL}\.)++(?!\d+$){_LABEL}|\[(?:\d{{1,3}}(?:\.\d{{1,3}}){{3}}|IPv6:[\da-fA-F:.]+)\]"
)
_NAMED = re.compile(rf'(?:{_QUOTED}|[^<>@"])*+<([^<>]*+)>')
_MAX_LOCAL, _MAX_ADDRESS = 64, 254
_BAD_SYNTAX = 1


def _problem_of(text: str) -> str | None:
    address = named[1] if (named := _NAMED.fullmatch(text)) else text
    local, at, domain = address.rpartition("@")
    if not at:
        return f'"{text}" has no @.'
    if len(local) > _MAX_LOCAL or len(address) > _MAX_ADDRESS:
        return f'"{text}" is too long for an address.'
    if not _LOCAL.fullmatch(local):
        return f'"{text}" has no valid name before the @.'
    return None if _DOMAIN.fullmatch(domain) else f'"{text}" has no valid domain.'


class EmailFilter(Component):
    """Split records by whether their mail addresses are well formed. Nothing is looked up or sent."""

    class Settings(api.Settings):
        field: Items = Field(min_length=1, description="The string fields that hold addresses.")
        accept_empty: bool = Field(False, description="Whether a null or blank field is valid.")
        accept_condition: Literal["strict", "lenient", "STRICT", "LENIENT"] = Field(
            "strict", description="`strict` needs every address to be valid, and `lenient` one."
        )
        multi_delimiter: str = Field(
            ",;", description="The characters that separate addresses in one field, outside quotes."
        )
        error_field: str | None = Field(None, description="A field of `rejected` that gets the reason.")
        status_field: str | None = Field(None, description="An integer field of `rejected` that gets 1.")

    inputs = Ports(Port("in", required=True))
    outputs = Ports(Port("out", "The valid records."), Port("rejected", "The others."))

    def check(self, check: Check[Settings]) -> None:
        settings, given = check.settings, check.input or UNKNOWN
        for name in settings.field or ():
            if (field := find_field(check, "field", name)) and field.type != STRING:
                check.error(f'"{name}" is {field.type}, not a string.', setting="field", code="type-mismatch")
        added = ((settings.error_field, STRING), (settings.status_field, INTEGER))
        extra = Record(RecordField(name, type) for name, type in added if name)
        check.provide("rejected", given if given is UNKNOWN else given + extra)

    async def run(self, context: Context[Settings]) -> None:
        judge, out, rejected = _Judge(context.settings), context.output("out"), context.output("rejected")
        while (item := await context.inputs["in"].item()) is not None:
            if isinstance(item, Token):
                valid, invalid = judge.split([item.row])
                await (out.send(valid[0], item) if valid else rejected.send(invalid[0], item))
            else:
                rows = rows_with(item, item.record.fields)
                while part := list(islice(rows, ROWS_PER_BATCH)):
                    valid, invalid = await context.compute(judge.split, part)
                    await out.send_batch(valid)
                    await rejected.send_batch(invalid)


class _Judge:
    def __init__(self, settings: EmailFilter.Settings) -> None:
        self._settings = settings
        separators = re.escape(settings.multi_delimiter)
        self._piece = re.compile(rf"(?:{_QUOTED}|[^{separators}])++" if separators else "(?s).+")

    def _problems(self, row: Row) -> list[str | None]:
        problems: list[str | None] = []
        for name in self._settings.field:
            texts = [text for piece in self._piece.findall(row[name] or "") if (text := piece.strip())]
            if not texts:
                problems.append(None if self._settings.accept_empty else f'"{name}" is empty.')
            problems += map(_problem_of, texts)
        return problems

    def split(self, rows: list[Row]) -> tuple[list[Row], list[Row]]:
        settings, valid, invalid = self._settings, [], []
        is_rejected = any if settings.accept_condition.lower() == "strict" else all
        for row in rows:
            if not is_rejected(problems := self._problems(row)):
                valid.append(row)
                continue
            added = (
                (settings.error_field, " ".join(filter(None, problems))),
                (settings.status_field, _BAD_SYNTAX),
            )
            invalid.append(row | {name: value for name, value in added if name})
        return valid, invalid
