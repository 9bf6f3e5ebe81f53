"""Checks assignment, in all its forms."""

from jobflow.ctl.check.base import copied, initial_value, intrinsic, literal, make
from jobflow.ctl.check.operators import OperatorChecker
from jobflow.ctl.check.places import root_of
from jobflow.ctl.conversion import pairs_by_name, unsized
from jobflow.ctl.python import records
from jobflow.ctl.sources import Span
from jobflow.ctl.syntax.expressions import Syntax
from jobflow.ctl.tree import ERROR, NULL, VOID, Node
from jobflow.ctl.types import INTEGER, NUMERIC_KINDS, UNKNOWN, Field


def is_writable(node: Node) -> bool:
    root = root_of(node)
    if root.op == "variable":
        return not root.value.is_constant
    return root.op in ("output", "context", "error")


def in_turn(steps: list[Node], last: Node, span: Span) -> Node:
    return make("then", last.type, span, *steps, last) if steps else last


class AssignmentChecker(OperatorChecker):
    def target(self, syntax: Syntax) -> Node:
        node = self.place(syntax, is_target=True)
        return node if is_writable(node) else self.refuse_change(node)

    def refuse_change(self, node: Node) -> Node:
        root = root_of(node)
        reasons = {"input": "an input is read-only", "variable": "it is a constant"}
        message = (
            f"{self.quote(node)} cannot be assigned: {reasons.get(root.op, 'it is no variable or field')}."
        )
        return self.report(node, "read-only", message, "Assign to $out." if root.op == "input" else None)

    def check_assign(self, syntax: Syntax) -> Node:
        target, value = self.target(syntax.parts[0]), self.value(syntax.parts[1])
        if syntax.value == "=":
            is_whole = target.op == "output" or syntax.parts[0].kind == "whole"
            if is_whole and target.type != ERROR:
                return self.copy_by_name(target, value, syntax)
            return self.assign(target, value, syntax)
        steps: list[Node] = []
        target = self.for_update(target, steps)
        type = unsized(value.type if target.type == NULL else target.type)
        current = make("nvl", type, target, target, initial_value(type, target))
        result = self.binary(syntax.value[0], current, value, syntax)
        return in_turn(steps, self.assign(target, result, syntax), syntax)

    def check_step(self, syntax: Syntax) -> Node:
        steps: list[Node] = []
        target = self.for_update(self.target(syntax.parts[0]), steps)
        if target.type.kind not in NUMERIC_KINDS:
            return self.misuse(syntax.value, syntax, target)
        before = self.remember(target, steps) if syntax.kind == "step_after" else target
        result = self.binary(syntax.value[0], before, literal(1, INTEGER, syntax), syntax)
        change = self.assign(target, result, syntax)
        return (
            in_turn(steps, change, syntax) if before is target else in_turn([*steps, change], before, syntax)
        )

    check_step_after = check_step

    def for_update(self, target: Node, steps: list[Node]) -> Node:
        """A target that can be read and then written, with its keys worked out only once."""
        if target.op == "context":
            self.effects.add("reads-dictionary")
        if target.op not in ("field", "filled", "index"):
            return target
        owner = target.args[0]
        if owner.op == "output" and target.type == ERROR and owner.value in self.open_records:
            field = self.open_records[owner.value].read(target.value.name)
            return target._replace(type=field.type, value=field)
        owner = self.for_update(owner, steps)
        keys = (key if key.op == "literal" else self.remember(key, steps) for key in target.args[1:])
        return target._replace(args=(owner, *keys))

    def assign(self, target: Node, value: Node, span: Span) -> Node:
        self.note_change(target)
        subject = f"The value of {self.quote(target)}"
        if target.op == "field":
            owner = target.args[0]
            if owner.op == "output" and owner.value in self.open_records:
                self.open_records[owner.value].assign(target.value.name, value)
            value = self.stored(value, target.value, subject)
        elif target.op == "index" and target.type != unsized(target.type):
            value = self.stored(value, Field(self.quote(target), target.type), subject)
        else:
            value = copied(self.coerce(value, target.type, subject))
        return make("assign", target.type, span, target, value)

    def copy_by_name(self, target: Node, source: Node, span: Span) -> Node:
        if source.type == NULL:
            self.note_change(target)
            return intrinsic(records.reset, VOID, span, target.type.record, target)
        if source.type.record is None and source.type != ERROR:
            message = f"{self.quote(target)} is a record, but {self.quote(source)} is {source.type}."
            return self.report(source, "type-mismatch", message)
        given, wanted = source.type.record or UNKNOWN, target.type.record or UNKNOWN
        if target.op == "output" and (open_record := self.open_records.get(target.value)):
            open_record.copies_unknown |= given is UNKNOWN
            for field in given:
                open_record.gain(field)
        if given is UNKNOWN:
            self.note_change(target)
        steps: list[Node] = []
        target = self.for_update(target, steps)
        origin = source if source.op == "input" else self.remember(source, steps)
        pairs = pairs_by_name(given, wanted)
        places = [make("field", field.type, target, target, value=field) for _, field in pairs]
        if source.op != "input":
            # A null record, such as a lookup's miss, gives null for each field.
            blank = literal(dict.fromkeys(given.fields), origin.type, source)
            origin = self.remember(make("nvl", origin.type, source, origin, blank), steps)
        for place, (partner, _) in zip(places, pairs, strict=True):
            steps.append(self.assign(place, make("field", partner.type, source, origin, value=partner), span))
        return make("then", VOID, span, *steps, literal(None, VOID, span))
