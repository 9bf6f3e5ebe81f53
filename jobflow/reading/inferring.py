"""Proposes a record for a file, from the values in it."""

import json
import re
from collections.abc import Callable, Collection, Iterator
from datetime import UTC
from typing import Any

from jobflow.ctl.text.dates import date_format
from jobflow.ctl.types import DATE, MAX_PRECISION, STRING, VARIANT, Field, Record
from jobflow.errors import JobflowError
from jobflow.reading.file import InputFile
from jobflow.reading.gathering import Gatherer
from jobflow.reading.reader import Reader
from jobflow.reading.values import BOOLEANS, SPACE, ValueReader

Spec = dict[str, Any]

_DAYS = ["yyyy-MM-dd", "yyyy/MM/dd", "dd-MMM-yyyy", "d MMM yyyy", "MMM d, yyyy"]
_DAYS += [
    f"{first}{mark}{second}{mark}yyyy" for mark in "/.-" for first, second in (("dd", "MM"), ("MM", "dd"))
]
_TIMES = ["", " HH:mm", " HH:mm:ss", "'T'HH:mm:ss", " h:mm a", " h:mm:ss a"]
# A leading zero or plus sign is part of a code, and would be lost.
_WHOLE = r"-?(?:0|[1-9][0-9]*)"
_NUMERALS = {
    None: rf"({_WHOLE})(?:\.([0-9]+))?",
    "en.US": rf"({_WHOLE}|-?[1-9][0-9]{{0,2}}(?:,[0-9]{{3}})+)(?:\.([0-9]+))?",
    "de.DE": rf"({_WHOLE}|-?[1-9][0-9]{{0,2}}(?:\.[0-9]{{3}})+)(?:,([0-9]+))?",
}


def sample_texts(reader: Reader, file: InputFile[Any], limit: int) -> tuple[dict[str, set[str]], int]:
    """The different texts of each string or variant field among the first records, and the count of bad rows."""
    texts: dict[str, set[str]] = {
        field.name: set() for field in file.record if field.type in (STRING, VARIANT)
    }
    left, bad = limit, 0
    for whole in Gatherer(file).tables(reader.read, limit):
        table = whole.head(min(left, whole.height))
        left, bad = left - table.height, bad + len(table.faults)
        for name in texts.keys() & table.columns.keys():
            good = (value for index, value in enumerate(table.columns[name]) if index not in table.faults)
            texts[name].update(str(value).strip(SPACE) for value in good if value is not None)
    return {name: found - {""} for name, found in texts.items()}, bad


def propose(record: Record, texts: dict[str, set[str]]) -> tuple[dict[str, str | Spec], list[str]]:
    """The fields as a job file has them, and what is ambiguous."""
    fields: dict[str, str | Spec] = {}
    notes = []
    for field in record:
        specs = _fitting(texts[field.name]) if texts.get(field.name) else []
        if len(specs) > 1:
            notes.append(f'"{field.name}" is left as text. It may be {" or ".join(map(json.dumps, specs))}.')
        spec = specs[0] if len(specs) == 1 else {"type": str(field.type)}
        spec |= {"label": field.label} if field.label else {}
        fields[field.name] = spec if len(spec) > 1 else spec["type"]
    return fields, notes


def _fitting(texts: Collection[str]) -> list[Spec]:
    if numbers := list(_numbers(texts)):
        return numbers if "locale" in numbers[0] else numbers[:1]
    if all(re.fullmatch(rf"{_WHOLE}(\.[0-9]+([eE][+-]?[0-9]{{1,2}})?)?", text) for text in texts):
        return [{"type": "number"}] if any("e" in text.lower() for text in texts) else []
    if all(text.lower() in BOOLEANS for text in texts):
        return [{"type": "boolean"}]
    return _dates(texts)


def _numbers(texts: Collection[str]) -> Iterator[Spec]:
    for locale, numeral in _NUMERALS.items():
        matches = [match for text in texts if (match := re.fullmatch(numeral, text))]
        if len(matches) < len(texts):
            continue
        whole = max(len(re.sub(r"\D", "", match[1])) for match in matches)
        scale = max(len(match[2] or "") for match in matches)
        if whole + scale <= (MAX_PRECISION if scale else 18):
            precision = 18 if whole + scale <= 15 else MAX_PRECISION
            spec = {"type": f"decimal({precision},{scale})" if scale else "long"}
            yield spec | ({"locale": locale} if locale else {})


def _dates(texts: Collection[str]) -> list[Spec]:
    if not all(re.search(r"\d{4}", text) for text in texts):
        return []
    patterns = [day + time for day in _DAYS for time in _TIMES]
    fitting = [pattern for pattern in patterns if _accepts(date_format(pattern).parse, texts)]
    if fitting:
        return [{"type": "date", "format": pattern} for pattern in fitting]
    is_dated = not any(text.isdigit() for text in texts)
    return [{"type": "date"}] if is_dated and _accepts(ValueReader(Field("", DATE), UTC).read, texts) else []


def _accepts(parse: Callable[[str], object], texts: Collection[str]) -> bool:
    try:
        for text in texts:
            parse(text)
    except JobflowError:
        return False
    return True
