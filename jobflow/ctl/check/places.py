"""Checks what names a value: variables, fields, items and parameters."""

from jobflow.ctl.check.base import CONSTANTS, BaseChecker, copied, literal, make, suggest
from jobflow.ctl.conversion import is_mutable
from jobflow.ctl.sources import Span
from jobflow.ctl.syntax.expressions import Syntax
from jobflow.ctl.tree import ERROR, Node, record_type
from jobflow.ctl.types import INTEGER, STRING, UNKNOWN, VARIANT, Field
from jobflow.errors import did_you_mean


def root_of(node: Node) -> Node:
    while node.op in ("field", "filled", "index"):
        node = node.args[0]
    return node


def _is_shared(node: Node) -> bool:
    """Whether the value may be, or hold, a container that belongs to the caller."""
    if not is_mutable(node.type) or node.op in ("copy", "invoke", "list", "map"):
        return False
    return node.op in ("input", "parameter") or any(_is_shared(arg) for arg in node.args)


class PlaceChecker(BaseChecker):
    def check_name(self, syntax: Syntax) -> Node:
        name = syntax.value
        for block in reversed(self.blocks):
            if name in block:
                return make("variable", block[name].type, syntax, value=block[name])
        if name in CONSTANTS:
            return literal(*CONSTANTS[name], syntax)
        if name == "dictionary":
            return self.report(syntax, "syntax", "Name an entry of the dictionary, as in dictionary.count.")
        hint = did_you_mean(name, [*CONSTANTS, *(known for block in self.blocks for known in block)])
        for number, slot in self.scope.inputs.items():
            if name in slot.record:
                hint = f'Did you mean "$in.{number}.{name}"?'
        if name in self.scope.parameters:
            hint = f'Did you mean "${{{name}}}"?'
        return self.report(syntax, "unknown-variable", f'There is no variable "{name}".', hint)

    def check_parameter(self, syntax: Syntax) -> Node:
        name = syntax.value[2:-1]
        type = STRING if name.startswith("secret:") else self.scope.parameters.get(name)
        if type is None:
            hint = did_you_mean(name, self.scope.parameters) or 'Declare it, or write "$${" for a plain "${".'
            hint = f"In CTL, write {name}, outside any string." if name.startswith("dictionary.") else hint
            return self.report(syntax, "unknown-parameter", f'There is no parameter "{name}".', hint)
        self.parameters.add(name)
        return make("parameter", type, syntax, value=name)

    def check_reference(self, syntax: Syntax, is_target: bool = False) -> Node:
        side, port, name = self.split_reference(syntax.value, "out" if is_target else "in")
        slots = self.scope.inputs if side == "in" else self.scope.outputs
        op = f"{side}put"
        number = self.slot_number(side, port)
        if number is None:
            known = (f"${side}.{slot.name or number}" for number, slot in slots.items())
            hint = suggest(f"${side}.{port}", known, f"{op}s")
            if (
                name == "*"
                and 0 in slots
                and (port in slots[0].record or (side == "out" and port.isidentifier()))
            ):
                hint += f" A field comes after that, as in ${side}.0.{port}."
            return self.report(syntax, "unknown-port", f"There is no ${side}.{port} here.", hint)
        record = slots[number].record
        open_record = self.open_records.get(number) if side == "out" else None
        is_by_name = name != "*" and not name.isdecimal()
        whole = open_record.record() if open_record and not is_by_name else record
        owner = make(op, record_type(whole), syntax, value=number)
        if name == "*":
            if side == "in":
                self.read[number].update(record.fields)
            return owner
        if open_record and is_by_name and name not in record:
            field = Field(name, ERROR) if is_target else open_record.read(name)
            return make("field", field.type, syntax, owner, value=field)
        end = syntax.start + len(syntax.value)
        label = Syntax("name", name, (), end - len(name), end)
        node = self.field(owner, label, syntax, f"${side}.{port}")
        if side == "in" and node.op == "field":
            self.read[number].add(node.value.name)
        return node

    def split_reference(self, text: str, default_side: str) -> tuple[str, str, str]:
        """The side, port and field. The older forms leave out the side, and perhaps the port."""
        parts = text[1:].split(".")
        if parts[0] in ("in", "out") and len(parts) > 1:
            return parts[0], parts[1], parts[2] if len(parts) > 2 else "*"
        if len(parts) == 2:
            return default_side, parts[0], parts[1]
        return (default_side, parts[0], "*") if parts[0].isdecimal() else (default_side, "0", parts[0])

    def slot_number(self, side: str, port: str) -> int | None:
        slots = self.scope.inputs if side == "in" else self.scope.outputs
        named = [number for number, slot in slots.items() if port in (str(number), slot.name)]
        return next(iter(named or [n for n, slot in slots.items() if slot.record.name == port]), None)

    def field(self, owner: Node, name: Syntax, span: Span, subject: str) -> Node:
        record = owner.type.record
        if record is UNKNOWN or owner.type == ERROR:
            return make("error", ERROR, span)
        if record is None:
            hint = f'Use ["{name.value}"].' if owner.type.kind in ("map", "variant") else None
            return self.report(span, "type-mismatch", f"{subject} is {owner.type}, and has no fields.", hint)
        field = record.fields.get(name.value)
        if field is None and name.value.isdecimal():
            field = next((each for index, each in enumerate(record) if str(index) == name.value), None)
        if field is None:
            noun, plural = ("entry", "entries") if owner.op == "context" else ("field", "fields")
            hint = suggest(name.value, record.fields, plural)
            return self.report(name, f"unknown-{noun}", f'{subject} has no {noun} "{name.value}".', hint)
        return make("field", field.type, span, owner, value=field)

    def check_member(self, syntax: Syntax, is_target: bool = False) -> Node:
        owner = syntax.parts[0]
        if (owner.kind, owner.value) != ("name", "dictionary"):
            return self.field(self.place(owner, is_target), syntax.value, syntax, self.quote(owner))
        if not is_target:
            self.effects.add("reads-dictionary")
        dictionary = make("context", record_type(self.scope.dictionary), owner, value="dictionary")
        return self.field(dictionary, syntax.value, syntax, "The dictionary")

    def check_whole(self, syntax: Syntax, is_target: bool = False) -> Node:
        node = self.place(syntax.parts[0], is_target)
        if node.type.kind in ("record", "error"):
            return node
        return self.report(syntax, "type-mismatch", f"{self.quote(node)} is {node.type}, not a record.")

    def check_index(self, syntax: Syntax, is_target: bool = False) -> Node:
        container, key = self.place(syntax.parts[0], is_target), self.value(syntax.parts[1])
        if is_target and container.op == "field" and container.type.element:
            container = container._replace(op="filled")
        if container.type in (VARIANT, ERROR):
            return make("index", container.type, syntax, container, key)
        if container.type.element is None:
            message = f"{self.quote(container)} is {container.type}, not a list or a map."
            return self.report(syntax, "type-mismatch", message)
        key = self.coerce(
            key, container.type.key or INTEGER, "The key" if container.type.key else "A position"
        )
        return make("index", container.type.element, syntax, container, key)

    def place(self, syntax: Syntax, is_target: bool) -> Node:
        if is_target and syntax.kind in ("reference", "member", "whole", "index"):
            node: Node = getattr(self, f"check_{syntax.kind}")(syntax, True)
            return node
        return self.value(syntax)

    def lend(self, node: Node) -> Node:
        """The value, for code that may change it. What belongs to the caller is copied."""
        if _is_shared(node):
            return copied(node)
        if is_mutable(node.type):
            self.note_change(node)
        return node

    def note_change(self, node: Node) -> None:
        if node.op in ("field", "filled") and node.args[0].op == "context":
            self.set_entries.add(node.value.name)
        if node.op in ("field", "filled") and node.args[0].op == "output":
            self.assigned[node.args[0].value].add(node.value.name)
        elif node.op == "output" and node.type.record:
            self.assigned[node.value].update(node.type.record.fields)
        elif node.op == "context" and node.value == "dictionary":
            self.effects.add("writes-dictionary")
        elif node.op == "variable" and node.value.is_global and self.routine:
            self.effects.add("globals")
        elif node.op != "copy":
            for arg in node.args:
                if is_mutable(arg.type):
                    self.note_change(arg)
