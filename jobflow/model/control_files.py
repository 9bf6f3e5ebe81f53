"""ETLp control files: a line for each field, with its name, whether it may be empty, and its rules."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from jobflow.ctl.text.display import quoted
from jobflow.ctl.types import DATE, LONG, NUMBER, STRING, Field, Record
from jobflow.errors import JobflowError, did_you_mean
from jobflow.model.project import Project

_RULES_HINT = "The rules are varchar(n), integer, float, range(a,b), date(format) and qr/regex/."
_LISTED_RULE = r'\s*+(?:"((?:[^"]|"")*+)"\s*+|([^;"]*+))(?:;|\Z)'
_BOUND = r"\s*+([+-]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++))?\s*+"
_POSIX_CLASS = r"\[:(alpha|alnum|digit|xdigit|upper|lower|space|blank|punct|graph|print|cntrl):\]"
_DIRECTIVES = {
    "Y": "yyyy",
    "y": "yy",
    "m": "MM",
    "b": "MMM",
    "h": "MMM",
    "B": "MMMM",
    "d": "dd",
    "e": "d",
    "j": "DDD",
    "a": "EEE",
    "A": "EEEE",
    "H": "HH",
    "k": "H",
    "I": "hh",
    "l": "h",
    "M": "mm",
    "S": "ss",
    "p": "a",
    "P": "a",
    "z": "Z",
    "Z": "z",
    "F": "yyyy-MM-dd",
    "T": "HH:mm:ss",
    "R": "HH:mm",
    "D": "MM/dd/yy",
    "r": "hh:mm:ss a",
    "%": "%",
}


class ControlRule(NamedTuple):
    """`kind` is length or range (with two bounds), integer, float, date or regex (with a pattern)."""

    kind: str
    arguments: tuple[Any, ...] = ()


class ControlField(NamedTuple):
    name: str
    is_required: bool
    rules: tuple[ControlRule, ...]

    def typed(self) -> Field:
        """Always nullable: it is for a validation to refuse an empty value."""
        arguments = dict(self.rules)
        if "date" in arguments:
            return Field(self.name, DATE, arguments["date"][0])
        return Field(
            self.name, LONG if "integer" in arguments else NUMBER if "float" in arguments else STRING
        )


class ControlFile(NamedTuple):
    fields: tuple[ControlField, ...]

    def record(self, name: str | None = None) -> Record:
        return Record((field.typed() for field in self.fields), name)

    def text_record(self) -> Record:
        return Record(Field(field.name, STRING) for field in self.fields)


def read_control_file(project: Project, url: str) -> ControlFile:
    path = project.resolve(url)
    return parse_control_file(project.read_code(path), project.name_of(path))


def parse_control_file(text: str, name: str) -> ControlFile:
    fields: dict[str, ControlField] = {}
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if not (content := line.partition("#")[0].strip()):
            continue
        try:
            field = _field(content)
            if fields.setdefault(field.name, field) is not field:
                raise JobflowError(f'The field "{field.name}" is there twice.')
        except JobflowError as error:
            message = f"{name}, line {number}: {error.message} The line is: {line.strip()[:200]}"
            raise JobflowError(message, error.hint) from None
    if not fields:
        raise JobflowError(f"{name} has no fields.", "Write a line such as: name N varchar(20)")
    return ControlFile(tuple(fields.values()))


def _field(content: str) -> ControlField:
    name, flag, listed = [*content.split(None, 2), "", ""][:3]
    if not name.isidentifier():
        hint = "Use letters, digits and underscores, with spaces before the flag. A comment starts with #."
        raise JobflowError(f"{quoted(name)} is not a valid field name.", hint)
    if flag.upper() not in ("Y", "N"):
        raise JobflowError(f"The nullable flag is {quoted(flag)}, not Y or N.", "A comment starts with #.")
    if not (rules := tuple(map(_rule, _split(listed)))):
        raise JobflowError(f'The field "{name}" has no rule.', _RULES_HINT)
    return ControlField(name, flag.upper() == "N", rules)


def _split(listed: str) -> Iterator[str]:
    position = 0
    while position < len(listed):
        if not (match := re.compile(_LISTED_RULE).match(listed, position)):
            hint = 'Quotes go around a whole rule that holds ; or ", and each " inside is written twice.'
            raise JobflowError("The rules have a stray double quote.", hint)
        if rule := (match[2] if match[1] is None else match[1].replace('""', '"')).strip():
            yield rule
        position = match.end()


def _rule(text: str) -> ControlRule:
    from jobflow.ctl.text.regexes import compile_regex

    if text.lower() in ("integer", "float"):
        return ControlRule(text.lower())
    if match := re.fullmatch(r"(?i)varchar\s*\(\s*([0-9]{1,9})\s*\)", text):
        return ControlRule("length", (None, int(match[1])))
    if (match := re.fullmatch(rf"(?i)range\s*\({_BOUND},{_BOUND}\)", text)) and any(match.groups()):
        low, high = (Decimal(bound) if bound else None for bound in match.groups())
        if low is not None and high is not None and low > high:
            raise JobflowError(f"No value is in {text}.", "The lower bound comes first.")
        return ControlRule("range", (low, high))
    if match := re.fullmatch(r"(?i)date\s*\((.+)\)", text):
        return ControlRule("date", (from_strptime(match[1].strip()),))
    if match := re.fullmatch(r"qr/(.+)/", text):
        pattern = re.sub(_POSIX_CLASS, lambda name: rf"\p{{{name[1].title().replace('Xd', 'XD')}}}", match[1])
        compile_regex(pattern)
        return ControlRule("regex", (pattern,))
    hint = did_you_mean(text, ["integer", "float"]) or _RULES_HINT
    if text.startswith("qr/"):
        hint = r"End it with / and no flags. Write \x23 for #, and put a rule with ; in double quotes."
    raise JobflowError(f"There is no rule {quoted(text)}.", hint)


def from_strptime(form: str) -> str:
    """`%d/%m/%Y` as the pattern `dd/MM/yyyy`."""

    def translated(match: re.Match[str]) -> str:
        if match[1] is None:
            text = match[0].replace("'", "''")
            return f"'{text}'" if re.search("[a-zA-Z]", text) else text
        if match[1] not in _DIRECTIVES:
            hint = f"The directives are %{', %'.join(_DIRECTIVES)}."
            raise JobflowError(f"{quoted(match[0])} is not a directive of a date format.", hint)
        return _DIRECTIVES[match[1]]

    if "%" not in form:
        raise JobflowError(f"The date format {quoted(form)} has no directive.", "Write it as in %Y-%m-%d.")
    return re.sub(r"%(.?)|[^%]+", translated, form)
