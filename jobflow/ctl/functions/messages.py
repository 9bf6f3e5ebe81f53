"""Messages"""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo
from decimal import Decimal
from typing import Any

from jobflow.ctl.environment import Environment
from jobflow.ctl.functions.guards import guarded
from jobflow.ctl.text.dates import date_format
from jobflow.ctl.text.display import display, quoted
from jobflow.ctl.text.numbers import number_format

_NUMBER_STYLES = {"": "#,##0.###", "integer": "#,##0", "percent": "#,##0%", "currency": "¤#,##0.00"}
_DATE_STYLES = {
    "": {"": "M/d/yy, h:mm a"},
    "date": {
        "": "MMM d, y",
        "short": "M/d/yy",
        "medium": "MMM d, y",
        "long": "MMMM d, y",
        "full": "EEEE, MMMM d, y",
    },
    "time": {
        "": "h:mm:ss a",
        "short": "h:mm a",
        "medium": "h:mm:ss a",
        "long": "h:mm:ss a z",
        "full": "h:mm:ss a zzzz",
    },
}


@guarded("string formatMessage(string template, variant... item)", null=None, environment=True)
def format_message(environment: Environment, template: str, *items: Any) -> str:
    """Java's MessageFormat: `{0}`, `{1,number,0.00}`, `{2,date,yyyy-MM-dd}`, `{3,choice,0#none|1#some}`."""
    values = items[0] if len(items) == 1 and isinstance(items[0], list) else items
    return "".join(_fill(template, values, environment.zone))


def _fill(template: str, values: Sequence[Any], zone: tzinfo) -> Iterator[str]:
    depth, start = 0, 0
    for match in re.finditer(r"''|'((?:[^']|'')*+)'?|[{}]|[^'{}]+", template):
        if match[0] == "{":
            start, depth = start if depth else match.end(), depth + 1
        elif match[0] == "}" and depth:
            depth -= 1
            if not depth:
                yield _placeholder(template[start : match.start()], values, zone)
        elif not depth:
            yield (match[0] if match[1] is None else match[1]).replace("''", "'")
    if depth:
        raise ValueError('a "{" is not closed')


def _placeholder(source: str, values: Sequence[Any], zone: tzinfo) -> str:
    position, kind, style = [*source.split(",", 2), "", ""][:3]
    if not position.isdecimal():
        raise ValueError(f"{quoted(position)} is not the number of an argument")
    if int(position) >= len(values):
        return f"{{{position}}}"
    value, kind, style_name = values[int(position)], kind.strip().lower(), style.strip().lower()
    if type(value) in (int, float, Decimal):
        if kind == "choice":
            return "".join(_fill(_choose(style, value), values, zone))
        if kind in ("", "number"):
            return number_format(_NUMBER_STYLES.get(style_name, style)).format(value)
    if isinstance(value, datetime) and kind in _DATE_STYLES:
        return date_format(_DATE_STYLES[kind].get(style_name, style), None, zone).format(value)
    if kind and value is not None:
        raise ValueError(f"argument {position} cannot be written as {quoted(kind)}")
    return display(value, zone)


def _choose(choices: str, value: float) -> str:
    chosen = None
    for choice in choices.split("|"):
        match = re.fullmatch(r"(?s)([^#<≤]+)([#<≤])(.*)", choice)
        if match is None:
            raise ValueError(f'{quoted(choice)} is not a choice such as "1#one"')
        limit = float(match[1].replace("∞", "inf"))
        if chosen is None or value > limit or (value == limit and match[2] != "<"):
            chosen = match[3]
    return chosen or ""
