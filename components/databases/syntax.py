"""Cuts SQL into tokens and statements, knowing just enough of each database's quoting."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from jobflow.api import JobflowError

NAME = r"[A-Za-z_][A-Za-z0-9_]*"
# `$${` is a literal `${`.
BRACED = rf"\$\$\{{|\$\{{(?:secret:|dictionary\.)?{NAME}\}}"
_REFERENCE = rf"{BRACED}|\$(?:in\.0\.|out\.)?{NAME}(?![\w$])"
_STRING = r"'[^']*+(?:''[^']*+)*+'"
_ESCAPED = r"'(?:[^'\\]++|\\.|'')*+'"
_QUOTED = r'"[^"]*+(?:""[^"]*+)*+"'
_BACKTICKED = r"`[^`]*+(?:``[^`]*+)*+`"
_COMMON = {"comment": r"--[^\n]*|/\*.*?\*/", "string": _STRING, "name": _QUOTED}
_GRAMMARS = {
    "sqlite": _COMMON | {"name": rf"{_QUOTED}|{_BACKTICKED}|\[[^\]]*\]"},
    "postgresql": _COMMON
    | {"escaped": f"[eE]{_ESCAPED}", "dollars": rf"(?!\$\$\{{)\$(?P<tag>(?:{NAME})?)\$.*?\$(?P=tag)\$"},
    "mysql": {
        "comment": r"(?:--(?=\s|\Z)|#)[^\n]*|/\*(?!M?!).*?\*/",
        "escaped": _ESCAPED,
        "name": _ESCAPED.replace("'", '"') + f"|{_BACKTICKED}",
    },
    "oracle": _COMMON
    | {"alternative": r"[nN]?[qQ]'(?:\[.*?\]|\{.*?\}|\(.*?\)|<.*?>|(?P<tag>\S).*?(?P=tag))'"},
}
_DELIMITER_LINE = re.compile(r"delimiter[ \t]+(\S+)[^\n]*", re.IGNORECASE)
_SLASH_LINE = re.compile(r"/[ \t\r]*(?:\n|\Z)")
_COMMENT_MARK = re.compile(r"/\*|\*/")
_ROUTINE = re.compile(
    r"create (?:(?!table |view |index )\S+ ){0,8}?(?:trigger|procedure|function|event|package|type body) "
    r"|begin not atomic "
)
_READS = ("select", "values", "table", "with")
_CHANGES = frozenset(("insert", "update", "delete", "merge", "replace"))


class Piece(NamedTuple):
    kind: str
    text: str
    start: int


class Statement(NamedTuple):
    pieces: tuple[Piece, ...]
    # All but spaces and comments, in lower case.
    words: tuple[str, ...]
    line: int

    @property
    def verb(self) -> str:
        return next((word for word in self.words if word != "("), "")

    @property
    def is_query(self) -> bool:
        """Whether it only reads."""
        around = zip(self.words, self.words[1:], self.words[2:], strict=False)
        return self.verb in _READS and not any(
            word == "into" or (word in _CHANGES and before in ("(", ")") and after != "(")
            for before, word, after in around
        )

    @property
    def is_change(self) -> bool:
        return self.verb in _CHANGES or (self.verb == "with" and not self.is_query)

    @property
    def is_about_rows(self) -> bool:
        """Whether it leaves the schema and the session's settings as they are."""
        return self.verb in _READS or self.verb in _CHANGES or self.verb == "call"

    @property
    def is_routine(self) -> bool:
        return self.verb == "do" or _is_routine(self.words)


class BadSql(JobflowError):
    def __init__(self, message: str, hint: str | None, start: int, end: int) -> None:
        super().__init__(message, hint)
        self.start, self.end = start, end


def _is_routine(words: list[str] | tuple[str, ...]) -> bool:
    return bool(_ROUTINE.match(" ".join(words[:12]) + " "))


@cache
def _scanner(dialect: str, delimiter: str) -> re.Pattern[str]:
    ending = re.escape(delimiter) + (r"(?!\w)" if delimiter[-1].isalnum() else "")
    kinds = {
        "space": r"\s+",
        **({"delimiter": ending} if delimiter != "/" else {}),
        **_GRAMMARS[dialect],
        "reference": _REFERENCE,
        "word": rf"\w+(?:(?!{ending})\$(?!\$?\{{)\w*)*",
        "unclosed": r"""['"]|/\*(?!M?!)""",
        "symbol": ".",
    }
    if delimiter == "/":
        kinds = {"space": kinds["space"], "comment": kinds["comment"]} | kinds
    return re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in kinds.items()), re.DOTALL)


def scan(text: str, dialect: str, delimiter: str = ";") -> Iterator[Piece]:
    position, is_fresh, is_line_start = 0, True, True
    while position < len(text):
        if is_fresh and (line := _DELIMITER_LINE.match(text, position)):
            delimiter, position = line[1], line.end()
            continue
        match = _scanner(dialect, delimiter).match(text, position)
        assert match and match.lastgroup
        kind, end = match.lastgroup, match.end()
        if kind == "comment" and dialect == "postgresql" and match[0].startswith("/*"):
            end = _end_of_nested_comment(text, position)
        elif kind == "unclosed":
            raise BadSql(f"This {match[0]} in the SQL is never closed.", None, position, end)
        elif (
            is_line_start and (dialect == "oracle" or delimiter == "/") and _SLASH_LINE.match(text, position)
        ):
            kind = "delimiter"
        elif kind == "delimiter" and delimiter == ";":
            kind = "semicolon"
        yield Piece(kind, text[position:end], position)
        is_fresh = kind in ("delimiter", "semicolon") or (is_fresh and kind in ("space", "comment"))
        is_line_start = kind == "space" and "\n" in match[0]
        position = end


def _end_of_nested_comment(text: str, start: int) -> int:
    depth = 0
    for mark in _COMMENT_MARK.finditer(text, start):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    raise BadSql("This /* in the SQL is never closed.", None, start, start + 2)


def _blocks_opened(words: list[str], start: int) -> int:
    """How many more blocks begin than end in the words since the last semicolon."""
    depth, part = 0, words[start:]
    for before, word, after in zip([";", *part], part, [*part[1:], ";"], strict=False):
        if word == "begin" and before != "." and after not in (",", ")", "=", "."):
            depth += 1
        elif word == "end" and before in (";", "begin", "atomic"):
            depth -= after not in ("if", "loop", "while", "repeat", "case", "for")
    return depth


def _goes_on(words: list[str], dialect: str, depth: int) -> bool:
    """Whether a semicolon after these words is part of the statement."""
    if dialect == "oracle":
        return bool(words) and (words[0] in ("begin", "declare", "<") or _is_routine(words))
    is_rule = words[:1] == ["create"] and "rule" in words[:4]
    return words.count("(") > words.count(")") if is_rule else depth > 0


@lru_cache(maxsize=64)
def split(text: str, dialect: str, delimiter: str = ";") -> list[Statement]:
    statements: list[Statement] = []
    pieces: list[Piece] = []
    words: list[str] = []
    line, counted, depth, since = 1, 0, 0, 0
    for piece in (*scan(text, dialect, delimiter), Piece("delimiter", "", len(text))):
        if piece.kind == "semicolon" and _is_routine(words):
            depth, since = depth + _blocks_opened(words, since), len(words) + 1
        if piece.kind == "delimiter" or (piece.kind == "semicolon" and not _goes_on(words, dialect, depth)):
            if words:
                line, counted = line + text.count("\n", counted, pieces[0].start), pieces[0].start
                statements.append(Statement(tuple(pieces), tuple(words), line))
            pieces, words, depth, since = [], [], 0, 0
        elif piece.kind not in ("space", "comment"):
            pieces.append(piece)
            words.append(piece.text.lower())
        elif words:
            pieces.append(piece)
    return statements


def unquote(piece: Piece) -> str:
    """The name that a word or a quoted identifier stands for."""
    if piece.kind != "name":
        return piece.text
    return piece.text[1:-1].replace(piece.text[-1] * 2, piece.text[-1])


def selected_names(statement: Statement) -> list[str] | None:
    """The names in a query's select list, or None unless each item has one."""
    items: list[list[Piece]] = []
    depth = 0
    for piece in statement.pieces:
        word = piece.text.lower()
        depth += (word in ("(", "[")) - (word in (")", "]"))
        if not depth and ((word == "select" and not items) or (word == "," and items)):
            items.append([])
        elif not depth and items and word in ("from", "union", "where", "order", "limit"):
            break
        elif items and piece.kind not in ("space", "comment"):
            items[-1].append(piece)
    return [unquote(item[-1]) for item in items] if items and all(map(_is_named, items)) else None


def _is_named(item: list[Piece]) -> bool:
    if not item or item[-1].kind not in ("word", "name") or not re.fullmatch(NAME, unquote(item[-1])):
        return False
    if item[-1].text.lower() in ("end", "null"):
        return False
    return len(item) == 1 or item[-2].kind != "symbol" or item[-2].text in (".", ")")
