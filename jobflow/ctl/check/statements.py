"""Checks statements."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from jobflow.ctl.check.assignments import in_turn
from jobflow.ctl.check.base import container, copied, initial_value, intrinsic, literal, make, widen
from jobflow.ctl.check.calls import CallChecker
from jobflow.ctl.check.flow import jumps_away
from jobflow.ctl.conversion import assignable, is_mutable, unsized
from jobflow.ctl.python import operations
from jobflow.ctl.scope import ALL
from jobflow.ctl.sources import Span
from jobflow.ctl.syntax.expressions import Syntax
from jobflow.ctl.tree import ERROR, EXCEPTION, VOID, Node, Routine, record_type
from jobflow.ctl.types import INTEGER, VARIANT, Type, list_of

# Python allows 20 such blocks in a function. A `try` takes two, and each function has one of its own.
MAX_LOOP_NESTING = 16


class StatementChecker(CallChecker):
    # The kinds of the loops, switches and trys round the current statement.
    enclosing: tuple[str, ...] = ()
    # The entry point, if its body is the program's bare statements.
    bare_routine: Routine | None = None

    @contextmanager
    def inside(self, span: Span, *kinds: str) -> Iterator[None]:
        outer = self.enclosing
        self.enclosing += kinds
        if len(outer) <= MAX_LOOP_NESTING < len(self.enclosing):
            message = f"Loops and switches may be nested at most {MAX_LOOP_NESTING} deep; a try counts twice."
            self.report(span, "limit", message, "Move the inner part into a function.")
        self.blocks.append({})
        yield
        self.blocks.pop()
        self.enclosing = outer

    def statement(self, syntax: Syntax) -> Node:
        if syntax.kind == "operators" and syntax.value == ["=="]:
            self.report(syntax, "unused-value", "This comparison has no effect.", 'Assign with a single "=".')
        # Where its value is not used, x++ is the simpler ++x.
        return self.check(syntax._replace(kind="step") if syntax.kind == "step_after" else syntax)

    def statements(self, parts: Sequence[Syntax], span: Span) -> Node:
        nodes = [self.statement(part) for part in parts]
        for node, following in zip(nodes, parts[1:], strict=False):
            if jumps_away(node) and following.kind != "broken" and self.quote(following) != ";":
                self.report(following, "unreachable-code", "This statement can never run.")
                break
        return make("block", VOID, span, *nodes)

    def nested(self, syntax: Syntax, *kinds: str) -> Node:
        with self.inside(syntax, *kinds):
            return self.statements(syntax.parts if syntax.kind == "block" else [syntax], syntax)

    def check_block(self, syntax: Syntax) -> Node:
        return self.nested(syntax)

    def check_declare(self, syntax: Syntax) -> Node:
        type, name = self.resolve_type(syntax.parts[0]), syntax.parts[1]
        value = self.value(syntax.parts[2]) if len(syntax.parts) > 2 else initial_value(type, syntax)
        variable = make("variable", type, name, value=self.declare(syntax, type))
        value = copied(self.coerce(value, type, f"The value of {name.value}"))
        return make("assign", type, syntax, variable, value, value="declaration")

    def check_if(self, syntax: Syntax) -> Node:
        last = len(syntax.parts) - 1
        parts = (
            self.nested(part) if index % 2 or index == last else self.condition(part)
            for index, part in enumerate(syntax.parts)
        )
        return make("if", VOID, syntax, *parts)

    def check_switch(self, syntax: Syntax) -> Node:
        subject = self.value(syntax.parts[0])
        if is_mutable(subject.type):
            subject = self.misuse("switch", subject, subject)
        labels: list[Node | None] = []
        seen = set()
        with self.inside(syntax, "switch"):
            sections = [self.statements(section.parts, section) for section in syntax.parts[1:]]
        for section in syntax.parts[1:]:
            label = section.value and self.label(section.value, subject.type)
            key = label and (label.op, label.value)
            if key in seen and (label is None or label.type != ERROR):
                self.report(label or section, "duplicate-case", "The switch already has this case.")
            seen.add(key)
            labels.append(label)
        # A jump to a later case skips a declaration, but the variable is in scope there.
        declared = [node.args[0] for each in sections for node in each.args if node.value == "declaration"]
        setup = (make("assign", each.type, each, each, initial_value(each.type, each)) for each in declared)
        return make(
            "block", VOID, syntax, *setup, make("switch", VOID, syntax, subject, *sections, value=labels)
        )

    def label(self, syntax: Syntax, type: Type) -> Node:
        label = self.coerce(self.value(syntax), type, "A case")
        if label.op in ("literal", "date", "error"):
            return label
        return self.report(syntax, "syntax", "A case must be a literal.", "Use if and else if.")

    def check_loop(self, syntax: Syntax) -> Node:
        condition, step, body = syntax.parts
        parts = self.condition(condition), self.statement(step), self.nested(body, "loop")
        return make("loop", VOID, syntax, *parts, value=syntax.value)

    def check_foreach(self, syntax: Syntax) -> Node:
        declaration, source, body = syntax.parts
        type = self.resolve_type(declaration.parts[0])
        items = self.loop_items(self.value(source), type)
        with self.inside(syntax):
            variable = self.declare(declaration, type)
            return make("foreach", VOID, syntax, items, self.nested(body, "loop"), value=variable)

    def loop_items(self, source: Node, type: Type) -> Node:
        if source.type.record:
            steps: list[Node] = []
            owner = source if source.op == "input" else self.remember(source, steps)
            fields = (field for field in source.type.record if type in (VARIANT, unsized(field.type)))
            values = [make("field", field.type, source, owner, value=field) for field in fields]
            return in_turn(steps, container(list_of(type), source, values), source)
        element = source.type if source.type in (VARIANT, ERROR) else source.type.element
        if element is None:
            return self.misuse("foreach", source, source)
        if not assignable(element, type):
            message = f"The loop's variable is {type}, but the items of {self.quote(source)} are {element}."
            return self.report(source, "type-mismatch", message)
        source = self.lend(source) if is_mutable(element) else source
        return widen(intrinsic(operations.items_of, list_of(element), source, source), list_of(type))

    def check_jump(self, syntax: Syntax) -> Node:
        if "loop" in self.enclosing or (syntax.value == "break" and "switch" in self.enclosing):
            return make(syntax.value, VOID, syntax)
        place = "a loop or a switch" if syntax.value == "break" else "a loop"
        return self.report(syntax, "misplaced-jump", f'"{syntax.value}" is only allowed in {place}.')

    def check_return(self, syntax: Syntax) -> Node:
        if self.routine is None:
            return self.report(syntax, "misplaced-jump", '"return" is only allowed in a function.')
        name, result = self.routine.name, self.routine.result
        if syntax.parts and result != VOID:
            value = self.coerce(self.value(syntax.parts[0]), result, f"The result of {name}()")
            return make("return", VOID, syntax, self.lend(value))
        if self.routine is self.bare_routine and result == INTEGER:
            return make("return", VOID, syntax, literal(ALL, INTEGER, syntax))
        if syntax.parts or result != VOID:
            wanted = "nothing" if result == VOID else result
            return self.report(syntax, "type-mismatch", f"{name}() must return {wanted}.")
        return make("return", VOID, syntax)

    def check_try(self, syntax: Syntax) -> Node:
        body, declaration, handler = syntax.parts
        attempt = self.nested(body, "try", "try")
        if declaration.parts[0].value != EXCEPTION.name:
            self.report(declaration.parts[0], "type-mismatch", f"Only {EXCEPTION.name} can be caught.")
        with self.inside(syntax):
            variable = self.declare(declaration, record_type(EXCEPTION))
            return make("try", VOID, syntax, attempt, self.nested(handler, "try", "try"), value=variable)
