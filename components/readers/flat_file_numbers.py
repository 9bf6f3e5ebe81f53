"""Tells from a file's first numbers whether their commas are decimal or separate thousands."""

import re
from collections.abc import Iterator
from typing import Any

from jobflow.api import Record, Table
from jobflow.ctl.types import NUMERIC_KINDS

SAMPLED_NUMBERS = 2000
_WITH_POINT = re.compile(r"-?(?:[0-9]*|[1-9][0-9]{0,2}(?:,[0-9]{3})+)(?:\.[0-9]+(?:[eE][+-]?[0-9]+)?)?")
_WITH_COMMA = re.compile(r"-?(?:[0-9]*|[1-9][0-9]{0,2}(?:\.[0-9]{3})+)(?:,[0-9]+(?:[eE][+-]?[0-9]+)?)?")


def locales_of(table: Table, record: Record) -> Iterator[tuple[str, str]]:
    """Each field whose column shows a notation that the field does not declare, and a locale that has it."""
    for name, column in table.columns.items():
        field = record[name]
        is_open = field.type.kind in NUMERIC_KINDS and not (field.format or field.locale)
        if is_open and (locale := _locale(_marked(column))):
            yield name, locale


def _marked(column: Any) -> list[str]:
    """The first texts that have a comma or a point, or none if no text has a comma."""
    texts = column[:SAMPLED_NUMBERS]
    if not isinstance(texts, list):
        texts = [] if texts.dtype.is_integer() else texts.to_list()
    has_comma = "," in "".join(filter(None, texts))
    return [text for text in texts if text and ("," in text or "." in text)] if has_comma else []


def _locale(texts: list[str]) -> str | None:
    """Most must show it and none the other, so that one slip cannot make 1.234 a thousand times larger."""
    fits = [
        (text, _WITH_POINT.fullmatch(text), _WITH_COMMA.fullmatch(text)) for text in map(str.strip, texts)
    ]
    points = [text for text, point, comma in fits if point and not comma]
    commas = [text for text, point, comma in fits if comma and not point]
    if bool(points) == bool(commas) or len(points or commas) * 2 <= len(texts):
        return None
    return "de.DE" if commas else "en.US" if any("," in text for text in points) else None
