"""The values of literal tokens."""

import re
from datetime import datetime
from decimal import Decimal
from math import isinf
from typing import Any

from jobflow.ctl.numbers import INTEGER_RANGE, LONG_RANGE
from jobflow.ctl.syntax.lexer import PARAMETER, Token
from jobflow.ctl.types import DECIMAL, INTEGER, LONG, NUMBER, Type
from jobflow.errors import JobflowError

MAX_NUMBER_LENGTH = 400

_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "\\": "\\", '"': '"', "'": "'"}


def read_number(text: str) -> tuple[Any, Type]:
    """`text` may start with a minus sign, because the lowest integer has no positive partner."""
    if len(text) > MAX_NUMBER_LENGTH:
        raise JobflowError(f"A number may have at most {MAX_NUMBER_LENGTH} digits.")
    if match := re.fullmatch(r"(-?(?:(0[xX][0-9a-fA-F]+)|(0[0-7]*)|[1-9]\d*))([lL]?)", text):
        value = int(match[1], 16 if match[2] else 8 if match[3] else 10)
        if not LONG_RANGE[0] <= value <= LONG_RANGE[1]:
            raise JobflowError(f"{text} is too large for a long.", "End it with D to make it a decimal.")
        return value, INTEGER if not match[4] and INTEGER_RANGE[0] <= value <= INTEGER_RANGE[1] else LONG
    if re.fullmatch(r"-?0\d+[lL]?", text):
        raise JobflowError(f"{text} is not a number: a leading zero means octal.", "Remove the zero.")
    if re.fullmatch(r"-?[\d.]+([eE][-+]?\d{1,3})?[dD]", text):
        return Decimal(text[:-1]), DECIMAL
    if re.fullmatch(r"-?[\d.]+([eE][-+]?\d+)?", text) and not isinf(float(text)):
        return float(text), NUMBER
    raise JobflowError(f"{text} is not a possible number.")


def read_date(text: str) -> datetime:
    """Without a zone: that is known only when the program runs."""
    year, month, day, hour, minute, second = [*map(int, re.split("[- :]", text)), 0, 0, 0][:6]
    try:
        return datetime(year, month, day, hour, minute, second)
    except ValueError:
        raise JobflowError(f"There is no date {text}.", 'To subtract, put spaces round "-".') from None


def read_string(token: Token) -> list[str | Token]:
    """The stretches of text in a string, and the parameters between them."""
    quotes = 3 if token.text.startswith('"""') else 1
    body = token.text[quotes:-quotes]
    if "$" not in body and "\\" not in body:
        return [body]
    escape = r"\\'" if token.text[0] == "'" else r"\\(?:u[0-9a-fA-F]{4}|[0-3][0-7]{2}|[0-7]{1,2}|.)"
    pattern = r"(?s)(\$\$\{|" + PARAMETER + (")" if quotes == 3 else f"|{escape})")
    parts: list[str | Token] = []
    text: list[str] = []
    offset = token.start + quotes
    for index, piece in enumerate(re.split(pattern, body)):
        if index % 2 == 0:
            text.append(piece)
        elif piece.startswith("${"):
            parts += [_join(text), Token("parameter", piece, offset, offset + len(piece))]
            text = []
        else:
            text.append("${" if piece == "$${" else _unescape(piece[1:]))
        offset += len(piece)
    return [*parts, _join(text)]


def _unescape(code: str) -> str:
    if code in _ESCAPES:
        return _ESCAPES[code]
    if len(code) == 5:
        return chr(int(code[1:], 16))
    if code[0] in "01234567":
        return chr(int(code, 8))
    raise JobflowError(
        f'There is no escape "\\{code}".', f'Write "\\\\{code}", or put the text in single quotes.'
    )


def _join(pieces: list[str]) -> str:
    """Two \\u escapes may spell one character."""
    try:
        return "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeError:
        raise JobflowError("This string holds half of a surrogate pair.") from None
