"""The Validator's built-in rules, each as the statements of a CTL function that says whether it passes."""

import re
from collections.abc import Callable
from typing import NamedTuple

from jobflow.importers.cloverdx.code import ctl_string
from jobflow.importers.cloverdx.metadata import Metadata, kind_of
from jobflow.importers.cloverdx.sources import Element, Unsupported, is_true

_PARSERS = {"integer": "str2integer", "long": "str2long", "number": "str2double", "decimal": "str2decimal"}
_COMPARISONS = {"LT": "<", "LE": "<=", "E": "==", "NE": "!=", "GE": ">=", "GT": ">"}
_ATOMS = r"[\w!#$%&'*+/=?^`{|}~-]+"
_ADDRESS = rf"{_ATOMS}(\.{_ATOMS})*@[\w-]+(\.[\w-]+)"


class Rule(NamedTuple):
    element: Element
    path: list[str]
    language: dict[str, str]
    given: Metadata
    valid: Metadata

    def get(self, name: str, default: str = "") -> str:
        return self.element.get(name) or self.element.findtext(name) or default

    def flag(self, name: str) -> bool:
        return is_true(self.get(name))

    @property
    def field(self) -> str:
        return self.get("inputField")

    @property
    def kind(self) -> str:
        return kind_of(self.given.field(self.field))

    def reject(self, type: str, message: str, fields: list[str]) -> str:
        message = ctl_string(own) if (own := self.get("customRejectMessage")) else message
        values = ", ".join(f'"{name}" -> getValueAsString($in.0, "{name}")' for name in fields)
        path = ", ".join(map(ctl_string, self.path))
        return f'reject("{type}", [{path}], {self.get("statusCode", "null")}, {message}, {{{values}}})'

    def check(self, type: str, test: str, fault: str, value: str = "", kind: str = "") -> list[str]:
        """`test` reads the field's text as `text`. A valid `value` of that `kind` goes to the output field."""
        text = f'getValueAsString($in.0, "{self.field}")' if self.kind != "string" else f"$in.0.{self.field}"
        lines = [f"string text = {f'trim({text})' if self.flag('trimInput') else text};"]
        lines += ["if (isEmpty(text)) return true;"] if self.flag("acceptEmpty") else []
        rejection = self.reject(type, ctl_string(f"{self.field} {fault}."), [self.field])
        lines += [f"if (isEmpty(text) || !({test})) {{", f"    return {rejection};", "}"]
        return [
            *lines,
            *self.output(value or ("text" if self.kind == "string" else ""), kind or self.kind),
            "return true;",
        ]

    def output(self, value: str, kind: str) -> list[str]:
        if not (name := self.get("outputField")):
            return []
        value, wanted = value or f"$in.0.{self.field}", kind_of(self.valid.field(name))
        if wanted != kind and (wanted == "string" or wanted in _PARSERS):
            value = f"toString({value})" if wanted == "string" else f"{_PARSERS[wanted]}(toString({value}))"
        return [f"valid.{name} = {value};"]

    def parsing(self, kind: str) -> tuple[str, str]:
        """The test that `text` is of a kind, and its value."""
        if kind == "string" or kind == self.kind:
            return "true", "text" if kind == "string" else f"$in.0.{self.field}"
        names = ("dateFormat", "locale", "timezone") if kind == "date" else ("numberFormat", "locale")
        given = [self.language.get(name, "yyyy-MM-dd" if name == "dateFormat" else "") for name in names]
        while given and not (given[-1] and given[0]):
            given.pop()
        arguments = ", ".join(["text", *(ctl_string(each) if each else "null" for each in given)])
        return f"is{kind.title()}({arguments})", f"{_PARSERS.get(kind, 'str2date')}({arguments})"

    def operand(self) -> tuple[str, str, Callable[[str], str]]:
        """As `parsing`, in the type that the rule compares in, and the way to spell a constant of it."""
        kind = self.get("useType", "DEFAULT").lower().replace("default", self.kind)
        kind = "decimal" if kind == "number" else kind
        test, value = self.parsing(kind)
        pattern = ctl_string(self.language.get("dateFormat", "yyyy-MM-dd"))
        spelling = {"string": "{}", "date": f"str2date({{}}, {pattern})", "boolean": "str2bool({})"}.get(
            kind, "str2decimal({})"
        )
        return test, value, lambda text: spelling.format(ctl_string(text))


def _all(*tests: str) -> str:
    return " && ".join(test for test in tests if test not in ("", "true")) or "true"


def _non_empty(rule: Rule) -> list[str]:
    if rule.get("goal") != "EMPTY":
        return rule.check("Empty/Nonempty field", "true", "is empty")
    return _subset(rule)


def _subset(rule: Rule) -> list[str]:
    fields = [each for each in rule.field.split(";") if each]
    is_empty = "isBlank" if rule.flag("trimInput") else "isEmpty"
    wanted = "1 : 0" if rule.get("goal") == "EMPTY" else "0 : 1"
    count = " + ".join(f'({is_empty}(getValueAsString($in.0, "{name}")) ? {wanted})' for name in fields)
    message = ctl_string(f"Too few of {', '.join(fields)} are {rule.get('goal').lower()}.")
    return [
        f"return {count} >= {rule.get('count', '1')} ||",
        f"    {rule.reject('Empty/Nonempty subset', message, fields)};",
    ]


def _length(rule: Rule) -> list[str]:
    tests = (
        f"length(text) {sign} {rule.get(name)}"
        for name, sign in (("min", ">="), ("max", "<="))
        if rule.get(name)
    )
    return rule.check("String Length", _all(*tests), "is too short or too long")


def _pattern(rule: Rule) -> list[str]:
    pattern = ctl_string("(?i)" * rule.flag("ignoreCase") + rule.get("pattern"))
    return rule.check("Pattern Match", f"text ~= {pattern}", "does not match the pattern")


def _number(rule: Rule) -> list[str]:
    kind = rule.get("numberType", "DECIMAL").lower()
    test, value = rule.parsing(kind)
    return rule.check("Is Number", test, f"is not a valid {kind}", value, kind)


def _date(rule: Rule) -> list[str]:
    test, value = rule.parsing("date")
    return rule.check("Is Date", test, "is not a valid date", value, "date")


def _interval(rule: Rule) -> list[str]:
    test, value, constant = rule.operand()
    lower, _, upper = rule.get("boundaries", "CLOSED_CLOSED").partition("_")
    bounds = (("from", ">" + "=" * (lower == "CLOSED")), ("to", "<" + "=" * (upper == "CLOSED")))
    tests = (f"{value} {sign} {constant(rule.get(name))}" for name, sign in bounds if rule.get(name))
    return rule.check("Interval", _all(test, *tests), "is outside the interval")


def _comparison(rule: Rule) -> list[str]:
    test, value, constant = rule.operand()
    compared = f"{value} {_COMPARISONS[rule.get('operator', 'E')]} {constant(rule.get('value'))}"
    return rule.check("Comparison", _all(test, compared), "fails the comparison")


def _enumeration(rule: Rule) -> list[str]:
    test, value, constant = rule.operand()
    values = [each.text or "" for each in rule.element.iter("value")] or rule.get("values").split(",")
    if rule.flag("ignoreCase") and value == "text":
        value, values = "lowerCase(text)", [each.lower() for each in values]
    return rule.check(
        "Enum Match",
        _all(test, f"in({value}, [{', '.join(map(constant, values))}])"),
        "is not an allowed value",
    )


def _email(rule: Rule) -> list[str]:
    address = _ADDRESS + ("*" if rule.flag("allowNoTLD") else "+")
    pattern = address if rule.flag("plainAddress") else f"{address}|[^<>]*<{address}>"
    return rule.check("E-mail Address", f"text ~= {ctl_string(pattern)}", "is not a valid address")


def _phone(rule: Rule) -> list[str]:
    if rule.get("pattern"):
        raise Unsupported("A phone number rule has a pattern.", "Use a pattern rule for it.")
    region = ctl_string(re.sub(r"\W.*", "", rule.get("region")))
    style = rule.get("outputFormat", "NONE")
    value = "text" if style == "NONE" else f'formatPhoneNumber(text, {region}, "{style}")'
    return rule.check("Phone Number", f"isPhoneNumber(text, {region})", "is not a valid phone number", value)


RULES: dict[str, Callable[[Rule], list[str]]] = {
    "comparison": _comparison,
    "copyAllByName": lambda rule: ["valid.* = $in.0.*;", "return true;"],
    "email": _email,
    "enumMatch": _enumeration,
    "interval": _interval,
    "isDate": _date,
    "isNumber": _number,
    "nonEmptyField": _non_empty,
    "nonEmptySubset": _subset,
    "patternMatch": _pattern,
    "phoneNumber": _phone,
    "stringLength": _length,
}
