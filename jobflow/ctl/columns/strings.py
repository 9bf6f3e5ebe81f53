"""The column forms of functions on strings."""

import re

import polars as pl

from jobflow.ctl.columns.operators import concat, text_of
from jobflow.ctl.columns.site import Site, constants, form
from jobflow.ctl.columns.values import Value
from jobflow.ctl.environment import CtlError
from jobflow.ctl.functions.cleaning import WHITE_SPACE
from jobflow.ctl.text.regexes import compile_regex
from jobflow.ctl.types import STRING

# Letters whose case depends on the version of Unicode, in which Python and Polars differ.
_RECENT_LETTERS = r"[\u019b\u0264\u1c80-\u1c8f\ua7c0-\ua7ff\U00010d40-\U00010d8f\U00016ea0-\U00016edf]"
_BLANK = r"\A[\s\x1c-\x1f]*\z"
_LONGEST_PADDING = 1000

# The part of Java's regular expressions that Polars reads alike, once these are spelt out.
_CLASSES = {r"\d": "[0-9]", r"\w": "[0-9A-Za-z_]", r"\s": r"[ \t-\r]", ".": r"[^\n\r\x85\u2028\u2029]"}
_ATOM = r"""\\[dws.+*?()\[\]{}|^$\\/-]|[\w .,:;@#%=/'"!_-]|\[\^?(?:\w-\w|[\w .,:;@#%=/+])+-?\]"""
_REPEAT = r"(?:[*+?]|\{\d\d?(?:,\d?\d?)?\})?"
_PIECE = re.compile(rf"({_ATOM})({_REPEAT})|\||\((?!\?)|\)[*+?]?", re.ASCII)

form("concat", "toString")(
    lambda site, *parts: concat(site, *parts) if all(p.is_native for p in parts) else None
)


@form("num2str")
def num2str(site: Site, value: Value, *style: Value) -> Value | None:
    text = None if style else text_of(value)
    return None if text is None else site.exact(text, nullable=value.nullable)


@form("length")
def length(site: Site, text: Value) -> Value | None:
    if text.type != STRING:
        return None
    return site.exact(text.expr.str.len_chars().fill_null(0).cast(pl.Int32))


@form("upperCase", "lowerCase")
def change_case(site: Site, text: Value) -> Value:
    beyond_ascii = text.expr.filter(text.expr.str.len_bytes() != text.expr.str.len_chars())
    site.doubt(beyond_ascii.str.contains(_RECENT_LETTERS).any())
    changed = (
        text.expr.str.to_uppercase() if site.node.value.name == "upperCase" else text.expr.str.to_lowercase()
    )
    return site.exact(changed, nullable=text.nullable)


@form("trim")
def trim(site: Site, text: Value) -> Value:
    return site.exact(text.expr.str.strip_chars(WHITE_SPACE), nullable=text.nullable)


@form("isEmpty", "isBlank")
def is_empty(site: Site, text: Value) -> Value | None:
    if text.type != STRING or (site.node.value.name == "isEmpty" and site.node.args[0].type != STRING):
        return None
    test = text.expr == "" if site.node.value.name == "isEmpty" else text.expr.str.contains(_BLANK)
    return site.exact(test.fill_null(True))


@form("substring")
def substring(site: Site, text: Value, *span: Value) -> Value:
    site.require(*span)
    for each in span:
        if not each.is_constant or (each.constant or 0) < 0:
            site.doubt(each.expr < 0)
    whole = text.expr if text.name else site.exact(text.expr).expr
    bounds = (each.expr.cast(pl.Int64).clip(0) for each in span)
    return site.exact(whole.str.slice(*bounds), nullable=text.nullable)


@form("left", "right")
def end_of(site: Site, text: Value, count: Value, *pad: Value) -> Value | None:
    if pad or count.constant is None or count.constant <= 0:
        return None
    take = text.expr.str.head if site.node.value.name == "left" else text.expr.str.tail
    return site.exact(take(count.constant), nullable=text.nullable)


@form("charAt")
def char_at(site: Site, text: Value, position: Value) -> Value | None:
    if position.constant is None or position.constant < 0:
        return None
    character = text.expr.str.slice(position.constant, 1)
    return site.checked(pl.when(character != "").then(character))


@form("lpad", "rpad")
def pad(site: Site, text: Value, *options: Value) -> Value | None:
    width, filler, *_ = [*(constants(*options) or [-1]), " "]
    if not 0 <= width <= _LONGEST_PADDING or len(filler) != 1:
        return None
    fill = text.expr.str.pad_start if site.node.value.name == "lpad" else text.expr.str.pad_end
    return site.exact(fill(width, filler), nullable=text.nullable)


@form("startsWith", "endsWith", "contains")
def has_part(site: Site, text: Value, part: Value) -> Value | None:
    if part.constant is None:
        return None
    tests = {
        "startsWith": text.expr.str.starts_with(part.constant),
        "endsWith": text.expr.str.ends_with(part.constant),
        "contains": text.expr.str.contains(part.constant, literal=True),
    }
    return site.exact(tests[site.node.value.name].fill_null(False))


@form("indexOf")
def index_of(site: Site, text: Value, part: Value, *start: Value) -> Value | None:
    if start or not part.constant:
        return None
    before = text.expr.str.splitn(part.constant, 2).struct.field("field_0").str.len_chars().cast(pl.Int32)
    return site.exact(pl.when(text.expr.str.contains(part.constant, literal=True)).then(before).otherwise(-1))


@form("in")
def is_in(site: Site, item: Value, container: Value) -> Value | None:
    if container.constant is None or site.node.args[0].type.kind not in ("string", "integer", "long"):
        return None
    if container.type.kind not in ("list", "map"):
        return None
    values = [each for each in container.constant if each is not None]
    if not all(type(each) is (str if item.type == STRING else int) for each in values):
        return None
    return site.exact(item.expr.is_in(values).fill_null(False) if values else pl.lit(False))


def plain_regex(source: str | None) -> str | None:
    """A pattern for Polars, if it is of the plain kind."""
    pieces = list(_PIECE.finditer(source or ""))
    if not source or len(source) > 200 or "".join(piece[0] for piece in pieces) != source:
        return None
    try:
        compile_regex(source)
    except CtlError:
        return None
    return "".join(_CLASSES.get(each[1], each[1]) + each[2] if each[1] else each[0] for each in pieces)


@form("matches")
def matches(site: Site, text: Value, pattern: Value) -> Value | None:
    regex = plain_regex(pattern.constant)
    return site.exact(text.expr.str.contains(rf"\A(?:{regex})\z").fill_null(False)) if regex else None


@form("contains_match")
def contains_match(site: Site, text: Value, pattern: Value) -> Value | None:
    regex = plain_regex(pattern.constant)
    return site.checked(text.expr.str.contains(regex)) if regex else None


@form("replace")
def replace(site: Site, text: Value, pattern: Value, replacement: Value) -> Value | None:
    regex, new = plain_regex(pattern.constant), replacement.constant
    # The two engines differ on empty matches, and on groups that repeat.
    if not regex or ")" in regex or compile_regex(pattern.constant).fullmatch(""):
        return None
    if new is None or "$" in new or "\\" in new:
        return None
    return site.exact(text.expr.str.replace_all(regex, new), nullable=text.nullable)
