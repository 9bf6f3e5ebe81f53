"""Works out the fields of an open output from what is assigned to it."""

from decimal import Decimal

from jobflow.ctl.conversion import common_type
from jobflow.ctl.tree import ERROR, NULL, Node
from jobflow.ctl.types import MAX_PRECISION, STRING, VARIANT, Field, Record, Type

# A decimal's digits before and after the point.
Digits = tuple[int, int]

_ANY_DIGITS = (28, 10)
_WHOLE_DIGITS = {"integer": (10, 0), "long": (19, 0), "null": (0, 0)}


class OpenRecord:
    def __init__(self, declared: Record) -> None:
        self.declared = declared
        self.gained: dict[str, Field] = {}
        self._storable: dict[str, Field] = {}
        self._record: Record | None = declared
        # Whether the program reads a gained field, whose type may since have widened.
        self.is_read = False
        self.copies_unknown = False

    def record(self) -> Record:
        if self._record is None:
            self._record = Record([*self.declared, *self._storable.values()], self.declared.name)
        return self._record

    def is_hidden(self) -> bool:
        return self.copies_unknown or any(field.type == ERROR for field in self.gained.values())

    def read(self, name: str) -> Field:
        self.is_read = True
        return self.gained.get(name, Field(name, NULL))

    def assign(self, name: str, value: Node) -> None:
        if value.op == "field":
            field = value.value
            self.gain(field if field.name == name else field._replace(name=name, label=None, aliases=()))
        else:
            self.gain(Field(name, _decimal(_digits(value)) if value.type.kind == "decimal" else value.type))

    def gain(self, field: Field) -> None:
        if field.name in self.declared:
            return
        known = self.gained.get(field.name)
        if known is None or known.type == ERROR or (known.type == NULL and field.type != ERROR):
            self._set(field._replace(nullable=True, default=None))
        elif field.type not in (ERROR, NULL, known.type):
            # If the types clash, the first stays, and the second assignment is reported.
            common = common_type(known.type, field.type) or known.type
            if common.kind == "decimal":
                common = _decimal(_widest([_type_digits(known.type), _type_digits(field.type)]))
            self._set(known._replace(type=common))

    def _set(self, field: Field) -> None:
        self.gained[field.name] = field
        self._storable[field.name] = field._replace(type=_storable(field.type))
        self._record = None


def _storable(type: Type) -> Type:
    if type.element:
        return type._replace(key=type.key and _storable(type.key), element=_storable(type.element))
    if type.kind == "decimal" and type.precision is None:
        return _decimal(_ANY_DIGITS)
    return {"null": STRING, "unit": STRING, "level": STRING, "record": VARIANT}.get(type.kind, type)


def _decimal(digits: Digits) -> Type:
    whole, scale = digits
    if whole + scale > MAX_PRECISION:
        # Too few whole digits fail loudly and too few fraction digits lose data, so the scale comes first.
        scale = min(scale, MAX_PRECISION - min(whole, 10))
    return Type("decimal", max(1, min(whole + scale, MAX_PRECISION)), scale)


def _widest(sizes: list[Digits]) -> Digits:
    return max(whole for whole, _ in sizes), max(scale for _, scale in sizes)


def _type_digits(type: Type) -> Digits:
    if type.precision is None or type.scale is None:
        return _WHOLE_DIGITS.get(type.kind, _ANY_DIGITS)
    return type.precision - type.scale, type.scale


def _digits(node: Node) -> Digits:
    if node.op == "literal":
        _, digits, exponent = Decimal(str(node.value or 0)).as_tuple()
        return max(0, len(digits) + int(exponent)), max(0, -int(exponent))
    if node.type.kind != "decimal":
        return _type_digits(node.type)
    if node.op == "arithmetic":
        return _arithmetic_digits(node)
    if node.op in ("widen", "negate", "nvl", "first_of"):
        return _widest([_digits(arg) for arg in node.args])
    if node.op == "choose":
        return _widest([_digits(arg) for arg in (*node.args[1::2], node.args[-1])])
    if node.op == "call" and node.value.name in ("abs", "min", "max"):
        return _widest([_digits(arg) for arg in node.args])
    if node.op == "call" and node.value.name in ("round", "roundHalfToEven", "floor", "ceil"):
        whole, scale = _digits(node.args[0])
        if len(node.args) == 1:
            return whole + 1, 0
        return whole + 1, max(0, node.args[1].value or 0) if node.args[1].op == "literal" else scale
    return _type_digits(node.type)


def _arithmetic_digits(node: Node) -> Digits:
    steps = []
    while node.op == "arithmetic":
        steps.append(node)
        node = node.args[0]
    whole, scale = _digits(node)
    for step in reversed(steps):
        other = _digits(step.args[1])
        if step.value == "*":
            whole, scale = whole + other[0], scale + other[1]
        elif step.value == "/":
            whole, scale = _widest([(0, scale), _ANY_DIGITS])
        else:
            whole, scale = max(whole, other[0]) + 1, max(scale, other[1])
    return whole, scale
