"""Parses expressions and types."""

from collections.abc import Callable
from typing import Any, NamedTuple

from jobflow.ctl.sources import Problem, Span
from jobflow.ctl.syntax.lexer import Token, tokenize
from jobflow.ctl.syntax.literals import read_date, read_number, read_string
from jobflow.errors import JobflowError

MAX_NESTING = 64

_LEVELS = {
    operator: level
    for level, operators in enumerate(("||", "&&", "== !=", "< <= > >= ~= ?= typeof", "+ -", "* / %"), 1)
    for operator in operators.split()
}
# A run of these stays flat, however long it is.
_FLAT_LEVELS = {_LEVELS[operator] for operator in ("||", "&&", "+", "*")}
_ASSIGNMENTS = ("=", "+=", "-=", "*=", "/=", "%=")
# Hints for what other languages allow, by the token that gives it away.
HABITS = {
    "#": "A comment starts with //.",
    "is": "Test for null with isnull(x).",
    "in": "Write in(x, list).",
    "like": "Match a regular expression with ~=.",
    **dict.fromkeys("“”‘’", "Use straight quotes."),
}


class Syntax(NamedTuple):
    kind: str
    value: Any
    parts: tuple["Syntax", ...]
    start: int
    end: int
    height: int = 1


class ParseError(Exception):
    def __init__(self, span: Span, message: str, hint: str | None = None, code: str = "syntax") -> None:
        self.problem = Problem(code, message, hint, span.start, span.end)


class ExpressionParser:
    def __init__(self, source: str, base: int = 0) -> None:
        self.tokens = tokenize(source, base)
        self.position = 0
        self.depth = 0

    @property
    def token(self) -> Token:
        return self.tokens[self.position]

    def peek(self, distance: int) -> Token:
        return self.tokens[min(self.position + distance, len(self.tokens) - 1)]

    def advance(self) -> Token:
        token = self.token
        self.position += token.kind != "end"
        return token

    def accept(self, text: str) -> bool:
        found = self.token.text == text
        self.position += found
        return found

    def expect(self, text: str) -> None:
        if not self.accept(text):
            raise self.unexpected(f'"{text}"')

    def unexpected(self, wanted: str) -> ParseError:
        token = self.token
        if token.kind == "unclosed":
            return ParseError(token, f"This {'comment' if token.text[0] == '/' else 'string'} is not closed.")
        found = "the end" if token.kind == "end" else f'"{token.text[:40]}"'
        return ParseError(token, f"Expected {wanted}, but found {found}.", HABITS.get(token.text.lower()))

    def node(self, kind: str, first: Span, value: Any = None, *parts: Syntax) -> Syntax:
        """A node that reaches from `first` to the last token read."""
        height = 1 + max((part.height for part in parts), default=0)
        self.limit_nesting(height, first)
        return Syntax(kind, value, parts, first.start, max(first.start, self.peek(-1).end), height)

    def descend(self) -> None:
        self.depth += 1
        self.limit_nesting(self.depth, self.token)

    def limit_nesting(self, levels: int, span: Span) -> None:
        """Bounds the parser's own recursion, and the height of the tree that later passes walk."""
        if levels > MAX_NESTING:
            message = f"Code may be nested at most {MAX_NESTING} levels deep."
            raise ParseError(span, message, "Move a part into a variable or a function.", "limit")

    def name(self) -> Syntax:
        if self.token.kind != "name":
            raise self.unexpected("a name")
        token = self.advance()
        return self.node("name", token, token.text)

    def separated(self, item: Callable[[], Syntax], closer: str) -> list[Syntax]:
        items: list[Syntax] = []
        while not self.accept(closer):
            if items and not self.accept(","):
                raise self.unexpected(f'"," or "{closer}"')
            items.append(item())
        return items

    def type(self) -> Syntax:
        self.descend()
        name = self.name()
        arguments = []
        if name.value in ("list", "map") and self.accept("["):
            arguments = self.separated(self.type, "]")
        result = self.node("type", name, name.value, *arguments)
        while self.accept("["):
            self.expect("]")
            result = self.node("type", name, "list", result)
        self.depth -= 1
        return result

    def expression(self) -> Syntax:
        self.descend()
        options = [self.conditional()]
        while self.accept(":"):
            options.append(self.conditional())
        result = options[0] if len(options) == 1 else self.node("first_of", options[0], None, *options)
        if self.token.kind in _ASSIGNMENTS:
            result = self.node("assign", result, self.advance().kind, result, self.expression())
        self.depth -= 1
        return result

    def conditional(self) -> Syntax:
        parts = [self.binary(1)]
        while self.accept("?"):
            self.descend()
            parts.append(self.conditional())
            self.depth -= 1
            self.expect(":")
            parts.append(self.binary(1))
        return parts[0] if len(parts) == 1 else self.node("choose", parts[0], None, *parts)

    def binary(self, lowest: int) -> Syntax:
        depth = self.depth
        left = self.unary()
        while (level := _LEVELS.get(self.token.kind, 0)) >= lowest:
            self.descend()
            if self.accept("typeof"):
                left = self.node("typeof", left, None, left, self.type())
                continue
            operators, operands = [self.advance().kind], [left, self.binary(level + 1)]
            while level in _FLAT_LEVELS and _LEVELS.get(self.token.kind) == level:
                operators.append(self.advance().kind)
                operands.append(self.binary(level + 1))
            left = self.node("operators", left, operators, *operands)
        self.depth = depth
        return left

    def unary(self) -> Syntax:
        token = self.token
        if token.kind not in ("-", "!", "++", "--"):
            return self.postfix(self.primary())
        self.advance()
        if token.kind == "-" and self.token.kind == "number" and self.peek(1).kind != ".":
            number = self.advance()
            return self.literal(Token("number", f"-{number.text}", token.start, number.end))
        self.descend()
        operand = self.unary()
        self.depth -= 1
        return self.node({"-": "negate", "!": "not"}.get(token.kind, "step"), token, token.kind, operand)

    def postfix(self, result: Syntax) -> Syntax:
        while self.token.kind in ("[", ".", "++", "--"):
            operator = self.advance().kind
            if operator == "[":
                key = self.expression()
                self.expect("]")
                result = self.node("index", result, None, result, key)
            elif operator == ".":
                result = self.member(result)
            else:
                result = self.node("step_after", result, operator, result)
        return result

    def member(self, owner: Syntax) -> Syntax:
        if self.accept("*"):
            return self.node("whole", owner, None, owner)
        if not self.token.text.isidentifier():
            raise self.unexpected("a name")
        token = self.advance()
        name = self.node("name", token, token.text)
        if self.accept("("):
            return self.node("call", owner, name, owner, *self.separated(self.expression, ")"))
        return self.node("member", owner, name, owner)

    def primary(self) -> Syntax:
        token = self.token
        if token.kind in ("number", "string", "date", "parameter", "reference"):
            return self.literal(self.advance())
        if token.kind == "name":
            name = self.name()
            return self.call(name) if self.accept("(") else name
        if self.accept("("):
            inner = self.expression()
            self.expect(")")
            return self.node(inner.kind, token, inner.value, *inner.parts)
        if self.accept("["):
            return self.node("list", token, None, *self.separated(self.expression, "]"))
        if self.accept("{"):
            return self.node("map", token, None, *self.separated(self.entry, "}"))
        raise self.unexpected("a value")

    def entry(self) -> Syntax:
        key = self.expression()
        self.expect("->")
        return self.node("entry", key, None, key, self.expression())

    def call(self, name: Syntax) -> Syntax:
        if name.value not in ("cast", "lookup", "sequence"):
            return self.node("call", name, name, *self.separated(self.expression, ")"))
        parts = [self.expression() if name.value == "cast" else self.name()]
        while self.accept(","):
            parts.append(self.type())
        self.expect(")")
        return self.node(name.value, name, None, *parts)

    def literal(self, token: Token) -> Syntax:
        value: Any = token.text
        parts: tuple[Syntax, ...] = ()
        try:
            if token.kind == "number":
                value = read_number(token.text)
            elif token.kind == "date":
                value = read_date(token.text)
            elif token.kind == "string":
                parts = tuple(
                    Syntax("text", part, (), token.start, token.end)
                    if isinstance(part, str)
                    else self.literal(part)
                    for part in read_string(token)
                )
        except JobflowError as error:
            raise ParseError(token, error.message, error.hint, "bad-literal") from None
        return Syntax(token.kind, value, parts, token.start, token.end)
