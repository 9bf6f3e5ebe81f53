"""Parameters inside CTL, SQL and scripts: which can stay values, and of what type."""

import re

from jobflow.importers.cloverdx.parameters import REFERENCE, Parameters
from jobflow.importers.conversion import Origin

_BARE = r"(?P<before>[\w$.]?)(?P<reference>\$\{(?P<name>\w+)\})(?P<after>\w*)"
CTL_STRING = r'"""(?s:.*?)"""|"(?:[^"\\\n]|\\.)*+"' + r"|'(?:[^'\\\n]|\\.)*+'"
CTL_COMMENT = r"//.*|/\*(?s:.*?)\*/"
SQL_STRING = r"'[^']*'"
SQL_COMMENT = r"--.*|/\*(?s:.*?)\*/"
_CTL = re.compile(rf"(?P<comment>{CTL_COMMENT})|(?P<string>{CTL_STRING})|{_BARE}")
_SQL = re.compile(rf"(?P<comment>{SQL_COMMENT})|(?P<string>{SQL_STRING})|{_BARE}")
_TYPES = {
    "integer": r"0|-?[1-9]\d{0,8}",
    "long": r"-?[1-9]\d{9,17}",
    "number": r"-?(0|[1-9]\d{0,5})\.(0|\d{0,2}[1-9])",
    "boolean": "true|false",
}
_DATES = {"yyyy-MM-dd": r"\d{4}-\d\d-\d\d", "yyyy-MM-dd HH:mm:ss": r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d"}


def _kind(value: str, kinds: dict[str, str]) -> str | None:
    return next((kind for kind, pattern in kinds.items() if re.fullmatch(pattern, value)), None)


def _rewrite(pattern: re.Pattern[str], code: str, parameters: Parameters, origin: Origin) -> str:
    def replace(match: re.Match[str]) -> str:
        if match["comment"]:
            return match[0]
        if match["string"]:
            for name in REFERENCE.findall(match[0]):
                if match[0][0] in parameters.value(name):
                    parameters.freeze(f"${{{name}}}")
            return parameters.keep(match[0], origin)
        name, value = match["name"], parameters.value(match["name"])
        if name not in parameters.definitions:
            return parameters.keep(match[0], origin)
        kind = _kind(value, _TYPES)
        is_long = pattern is _CTL and kind in ("integer", "long") and match["after"] in ("l", "L")
        if not (match["before"] or (match["after"] and not is_long) or parameters.must_paste(name)):
            if kind and parameters.types.setdefault(name, "long" if is_long else kind):
                return match["reference"]
            if pattern is _CTL and (spelling := _kind(value, _DATES)):
                return f'str2date("{match["reference"]}", "{spelling}")'
        return parameters.freeze(match[0])

    return pattern.sub(replace, code)


def convert_ctl(code: str, parameters: Parameters, origin: Origin) -> str:
    return _rewrite(_CTL, code, parameters, origin)


def convert_sql(code: str, parameters: Parameters, origin: Origin) -> str:
    return _rewrite(_SQL, code, parameters, origin)


def convert_script(script: str, parameters: Parameters, *, is_shell: bool) -> str:
    """A shell finds a plain word in its environment. Anything else is pasted in."""
    if not is_shell or "<<" in script:
        return parameters.freeze(script)

    def replace(match: re.Match[str]) -> str:
        is_word = match[1] and not parameters.must_paste(match[1])
        is_word = is_word and re.fullmatch(r"[\w./:@%+,=${}-]*", parameters.value(match[1]))
        return match[0] if is_word else parameters.freeze(match[0])

    return re.sub(rf"'[^']*'|{REFERENCE.pattern}", replace, script)


def outside_strings(code: str, pattern: str, replacement: str) -> str:
    """Replace in CTL, other than in its strings and comments."""
    found = rf"(?P<kept>{CTL_COMMENT}|{CTL_STRING})|{pattern}"
    return re.sub(found, lambda match: match["kept"] or replacement, code)


def ctl_string(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n").replace("\r", "\\r")
    return f'"{escaped}"'


def ctl_with_fields(text: str, fields: list[str]) -> str:
    """An expression for a text in which `$field` is a field of the input, and null is empty."""
    pieces = re.split(rf"\$({any_field(fields)})", text)
    terms = (
        f"nvl2($in.0.{piece}, '' + $in.0.{piece}, '')" if at % 2 else ctl_string(piece)
        for at, piece in enumerate(pieces)
        if piece
    )
    return " + ".join(terms) or '""'


def any_field(fields: list[str]) -> str:
    """A pattern for the longest of these names."""
    return "|".join(sorted(fields, key=len, reverse=True)) or "(?!)"
