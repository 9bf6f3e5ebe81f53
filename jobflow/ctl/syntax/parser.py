"""Parses statements and whole scripts, and carries on after a syntax error."""

from collections.abc import Callable

from jobflow.ctl.sources import Problem
from jobflow.ctl.syntax.expressions import HABITS, ExpressionParser, ParseError, Syntax

_KEYWORDS = ("if", "switch", "for", "foreach", "while", "do", "break", "continue", "return")


class Parser(ExpressionParser):
    """What cannot be parsed becomes a "broken" node, and an entry in `problems`."""

    def __init__(self, source: str, problems: list[Problem], base: int = 0) -> None:
        super().__init__(source, base)
        self.problems = problems

    def script(self) -> list[Syntax]:
        items = []
        while self.token.kind != "end":
            items.append(self.recovering(self.top_level))
        return items

    def bare_expression(self) -> Syntax:
        try:
            result = self.expression()
            self.accept(";")
            if self.token.kind != "end":
                raise self.unexpected("the end of the expression")
        except ParseError as error:
            self.problems.append(error.problem)
            return self.node("broken", self.tokens[0])
        return result

    def recovering(self, parse: Callable[[], Syntax]) -> Syntax:
        position, depth = self.position, self.depth
        try:
            return parse()
        except ParseError as error:
            if error.problem.code == "limit" and depth:
                raise
            if not self.problems or self.problems[-1].start != error.problem.start:
                self.problems.append(error.problem)
            self.depth = depth
            self.skip_statement(position)
            return self.node("broken", self.tokens[position])

    def skip_statement(self, first: int) -> None:
        failed, self.position = self.position, first
        in_header = self.token.text == "for"
        braces = 0
        while self.token.kind != "end":
            if self.token.kind == "}" and not braces and self.position > first:
                return
            kind = self.advance().kind
            braces += (kind == "{") - (kind == "}")
            in_header = in_header and kind != ")"
            ends = kind in ("}", "unclosed") or (kind == ";" and not in_header)
            if ends and braces <= 0 and self.position >= failed and self.token.text != "else":
                return

    def end_statement(self) -> None:
        if self.accept(";"):
            return
        if self.token.kind not in ("name", "reference", "}", "end") or self.token.text.lower() in HABITS:
            raise self.unexpected('";"')
        last = self.peek(-1)
        self.problems.append(Problem("syntax", 'Expected ";" after this.', None, last.start, last.end))

    def top_level(self) -> Syntax:
        first = self.token
        if self.accept("import"):
            is_metadata = self.accept("metadata")
            if self.token.kind != "string":
                raise self.unexpected("a file name in quotes")
            path = self.literal(self.advance())
            alias = [self.name()] if is_metadata and self.token.kind == "name" else []
            self.end_statement()
            text = "".join(part.value for part in path.parts)
            return self.node("metadata" if is_metadata else "import", first, text, *alias)
        if not self.accept("function"):
            return self.statement()
        result, name = self.type(), self.name()
        self.expect("(")
        parameters = self.separated(self.variable, ")")
        return self.node("function", first, name, result, *parameters, self.block())

    def variable(self) -> Syntax:
        first = self.token
        constant = self.accept("const")
        return self.node("declare", first, constant, self.type(), self.name())

    def block(self) -> Syntax:
        first = self.token
        self.expect("{")
        statements = self.statements_until("}")
        self.expect("}")
        return self.node("block", first, None, *statements)

    def statements_until(self, *closers: str) -> list[Syntax]:
        statements = []
        while self.token.kind != "end" and self.token.text not in closers:
            statements.append(self.recovering(self.statement))
        return statements

    def statement(self) -> Syntax:
        self.descend()
        first = self.token
        if first.text in ("function", "import"):
            raise ParseError(first, f'"{first.text}" is only allowed at the top level.', 'Is a "}" missing?')
        if first.text in ("else", "case", "default", "catch"):
            raise self.unexpected("a statement")
        if first.kind == "{":
            result = self.block()
        elif self.accept(";"):
            result = self.node("block", first)
        elif first.text in _KEYWORDS or (first.text == "try" and self.peek(1).kind == "{"):
            result = getattr(self, f"parse_{first.text}")(self.name())
        else:
            result = self.simple_statement()
        self.depth -= 1
        return result

    def declaration_ahead(self) -> bool:
        """A declaration starts with a name, any brackets, and another name."""
        distance, brackets = 1, 0
        while (kind := self.peek(distance).kind) == "[" or (brackets and kind in ("]", ",", "name")):
            brackets += (kind == "[") - (kind == "]")
            distance += 1
        return self.token.kind == kind == "name"

    def simple_statement(self) -> Syntax:
        if not self.declaration_ahead():
            return self.terminated_expression()
        variable = self.variable()
        if not self.accept("="):
            self.end_statement()
            return variable
        # The variable is declared even if its value is broken, so that its uses raise no more problems.
        value = self.recovering(self.terminated_expression)
        return self.node("declare", variable, variable.value, *variable.parts, value)

    def terminated_expression(self) -> Syntax:
        result = self.expression()
        self.end_statement()
        return result

    def parenthesised(self) -> Syntax:
        self.expect("(")
        result = self.expression()
        self.expect(")")
        return result

    def parse_if(self, first: Syntax) -> Syntax:
        parts = [self.parenthesised(), self.statement()]
        while self.accept("else"):
            if not self.accept("if"):
                parts.append(self.statement())
                break
            parts += [self.parenthesised(), self.statement()]
        return self.node("if", first, None, *parts)

    def parse_switch(self, first: Syntax) -> Syntax:
        parts = [self.parenthesised()]
        self.expect("{")
        while not self.accept("}"):
            start = self.token
            if start.text not in ("case", "default"):
                raise self.unexpected('"case", "default" or "}"')
            label = self.unary() if self.advance().text == "case" else None
            self.expect(":")
            parts.append(self.node("case", start, label, *self.statements_until("case", "default", "}")))
        return self.node("switch", first, None, *parts)

    def parse_for(self, first: Syntax) -> Syntax:
        self.expect("(")
        setup = self.node("block", first) if self.accept(";") else self.simple_statement()
        condition = self.node("name", first, "true") if self.token.kind == ";" else self.expression()
        self.expect(";")
        step = self.node("block", first) if self.token.kind == ")" else self.expression()
        self.expect(")")
        loop = self.node("loop", first, True, condition, step, self.statement())
        return self.node("block", first, None, setup, loop)

    def parse_while(self, first: Syntax) -> Syntax:
        return self.node(
            "loop", first, True, self.parenthesised(), self.node("block", first), self.statement()
        )

    def parse_do(self, first: Syntax) -> Syntax:
        body = self.statement()
        self.expect("while")
        condition = self.parenthesised()
        self.end_statement()
        return self.node("loop", first, False, condition, self.node("block", first), body)

    def parse_foreach(self, first: Syntax) -> Syntax:
        self.expect("(")
        variable = self.variable()
        self.expect(":")
        items = self.expression()
        self.expect(")")
        return self.node("foreach", first, None, variable, items, self.statement())

    def parse_break(self, first: Syntax) -> Syntax:
        self.end_statement()
        return self.node("jump", first, first.value)

    parse_continue = parse_break

    def parse_return(self, first: Syntax) -> Syntax:
        parts = [] if self.accept(";") else [self.terminated_expression()]
        return self.node("return", first, None, *parts)

    def parse_try(self, first: Syntax) -> Syntax:
        body = self.block()
        self.expect("catch")
        self.expect("(")
        variable = self.variable()
        self.expect(")")
        return self.node("try", first, None, body, variable, self.block())
