"""Splits source text into tokens."""

import re
from typing import NamedTuple


class Token(NamedTuple):
    """`kind` is a group of the pattern below, "end", or the standard spelling of an operator."""

    kind: str
    text: str
    start: int
    end: int


PARAMETER = r"\$\{(?:secret:)?[\w.-]+\}"

_TOKEN = rf"""(?xs)
    (?P<space>[\s\ufeff]+|//[^\r\n]*|/\*.*?\*/)
  | (?P<name>[^\W\d]\w*)
  | (?P<parameter>{PARAMETER})
  | (?P<reference>\$(?:(?:in|out)\.)?\w+(?:\.(?:\w++(?!\s*\()|\*))?)
  | (?P<string>\"\"\".*?\"\"\"|"(?!"")(?:[^"\\\r\n]|\\.)*+"|'(?:\\'|[^'\r\n])*')
  | (?P<date>\d{{4}}-\d\d?-\d\d?(?:\ \d\d?:\d\d?:\d\d?)?(?![\w.]\d))
  | (?P<number>0[xX]\w+|(?:\d+\.\d+|\d+\.(?!\w\w)|\.\d+|\d+)(?:[eE][-+]?\d+)?\w*)
  | (?P<unclosed>(?:/\*|\"\"\").*|["'][^\r\n]*)
  | (?P<operator>\.(?:eq|ne|lt|le|gt|ge|regex)\.|\+\+|--|->|&&|\|\||=<|=>|<>|[-+*/%=!<>~?]=|.)
"""

_SPELLINGS = {
    ".eq.": "==",
    ".ne.": "!=",
    "<>": "!=",
    ".lt.": "<",
    ".gt.": ">",
    ".regex.": "~=",
    ".le.": "<=",
    "=<": "<=",
    ".ge.": ">=",
    "=>": ">=",
}
_WORDS = {"and": "&&", "or": "||", "not": "!"}


def tokenize(source: str, base: int = 0) -> list[Token]:
    tokens = []
    for match in re.finditer(_TOKEN, source):
        kind, text = match.lastgroup or "", match[0]
        if kind == "space":
            continue
        if kind == "operator":
            kind = _SPELLINGS.get(text, text)
        elif kind == "name":
            kind = "typeof" if text == "typeof" else _WORDS.get(text.lower(), kind)
        tokens.append(Token(kind, text, base + match.start(), base + match.end()))
    end = tokens[-1].end if tokens else base
    return [*tokens, Token("end", "", end, end)]
