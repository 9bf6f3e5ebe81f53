"""Checks literals and operators."""

from jobflow.ctl.check.base import container, intrinsic, literal, make, widen
from jobflow.ctl.check.places import PlaceChecker
from jobflow.ctl.conversion import common_type, is_mutable, unsized
from jobflow.ctl.environment import CtlError
from jobflow.ctl.python import operations
from jobflow.ctl.sources import Span
from jobflow.ctl.syntax.expressions import Syntax
from jobflow.ctl.text.regexes import compile_regex
from jobflow.ctl.tree import ERROR, NULL, Node
from jobflow.ctl.types import BOOLEAN, DATE, NUMERIC_KINDS, STRING, VARIANT, Type, list_of, map_of


def _item_type(items: list[Node]) -> Type:
    """Items of mixed types make a container of variants."""
    type = NULL
    for item in items:
        type = common_type(type, item.type) or VARIANT
    return type


class OperatorChecker(PlaceChecker):
    def check_number(self, syntax: Syntax) -> Node:
        value, type = syntax.value
        return literal(value, type, syntax)

    def check_date(self, syntax: Syntax) -> Node:
        return make("date", DATE, syntax, value=syntax.value)

    def check_text(self, syntax: Syntax) -> Node:
        return literal(syntax.value, STRING, syntax)

    def check_string(self, syntax: Syntax) -> Node:
        if len(syntax.parts) == 1:
            return self.check_text(syntax.parts[0])
        return make("concat", STRING, syntax, *(self.value(part) for part in syntax.parts if part.value))

    def check_list(self, syntax: Syntax) -> Node:
        items = [self.value(part) for part in syntax.parts]
        return container(list_of(_item_type(items)), syntax, items)

    def check_map(self, syntax: Syntax) -> Node:
        items = [self.value(part) for entry in syntax.parts for part in entry.parts]
        for key in items[::2]:
            if key.type != VARIANT and is_mutable(key.type):
                return self.report(key, "type-mismatch", f"A map's key cannot be {key.type}.")
        return container(map_of(_item_type(items[::2]), _item_type(items[1::2])), syntax, items)

    def check_not(self, syntax: Syntax) -> Node:
        operand = self.coerce(self.value(syntax.parts[0]), BOOLEAN, "What is negated")
        return make("not", BOOLEAN, syntax, operand)

    def check_negate(self, syntax: Syntax) -> Node:
        operand = self.value(syntax.parts[0])
        if operand.type.kind not in NUMERIC_KINDS:
            return self.misuse("-", syntax, operand)
        return make("negate", unsized(operand.type), syntax, operand)

    def check_choose(self, syntax: Syntax) -> Node:
        conditions = [self.condition(part) for part in syntax.parts[:-1:2]]
        values = [self.value(part) for part in (*syntax.parts[1::2], syntax.parts[-1])]
        type, values = self.unify(values, syntax, "The alternatives")
        branches = (node for branch in zip(conditions, values, strict=False) for node in branch)
        return make("choose", type, syntax, *branches, values[-1])

    def check_first_of(self, syntax: Syntax) -> Node:
        type, options = self.unify([self.value(part) for part in syntax.parts], syntax, "The alternatives")
        return make("first_of", type, syntax, *options)

    def check_operators(self, syntax: Syntax) -> Node:
        if syntax.value[0] in ("&&", "||"):
            conditions = map(self.condition, syntax.parts)
            return make("and" if syntax.value[0] == "&&" else "or", BOOLEAN, syntax, *conditions)
        left, *operands = map(self.value, syntax.parts)
        index = 0
        while index < len(operands):
            operator, right = syntax.value[index], operands[index]
            if left.type == STRING and set(syntax.value[index:]) == {"+"}:
                return make("concat", STRING, syntax, left, *operands[index:])
            left = self.binary(operator, left, right, left._replace(end=right.end))
            index = first = index + 1
            if _is_join(left):
                # All that follow with its type at once, as each would copy those before it.
                while index < len(operands) and (syntax.value[index], operands[index].type) == (
                    "+",
                    left.type,
                ):
                    index += 1
                left = left._replace(args=(*left.args, *operands[first:index]), end=operands[index - 1].end)
        return left._replace(start=syntax.start, end=syntax.end)

    def binary(self, operator: str, left: Node, right: Node, span: Span) -> Node:
        if operator in ("~=", "?="):
            text = self.coerce(left, STRING, "The text")
            test = operations.matches if operator == "~=" else operations.contains_match
            return intrinsic(test, BOOLEAN, span, text, self.pattern(right))
        if operator == "+" and STRING in (left.type, right.type):
            return make("concat", STRING, span, left, right)
        type = common_type(left.type, right.type)
        if type is None or type == ERROR:
            return self.misuse(operator, span, left, right)
        operands = widen(left, type), widen(right, type)
        is_ordered = type.kind in (*NUMERIC_KINDS, "string", "date")
        if operator in ("==", "!=") or (operator[0] in "<>" and is_ordered):
            return make("compare", BOOLEAN, span, *operands, value=operator)
        if type.kind in NUMERIC_KINDS:
            return make("arithmetic", type, span, *operands, value=operator)
        if operator == "+" and type.element:
            # A run of joins is one node, so that the tree stays shallow.
            joined = left.args if _is_join(operands[0]) else operands[:1]
            return make("intrinsic", type, span, *joined, operands[1], value=operations.join)
        return self.misuse(operator, span, left, right)

    def misuse(self, operator: str, span: Span, *operands: Node) -> Node:
        types = [operand.type for operand in operands]
        if ERROR in types:
            return make("error", ERROR, span)
        hint = None
        if VARIANT in types:
            hint = "Use cast(value, type) first."
        elif DATE in types and operator in "+-":
            hint = "Use dateAdd() or dateDiff()."
        elif STRING in types:
            hint = "Convert the string first, as with str2integer() or str2date()."
        message = f'"{operator}" cannot be used with {" and ".join(map(str, types))}.'
        return self.report(span, "type-mismatch", message, hint)

    def pattern(self, node: Node) -> Node:
        node = self.coerce(node, STRING, "A pattern")
        if node.op == "literal" and node.value is not None:
            try:
                compile_regex(node.value)
            except CtlError as error:
                return self.report(node, "bad-regex", error.message, error.hint)
        return node

    def tested_type(self, syntax: Syntax) -> Type:
        """A type in `cast` or `typeof`, where a container needs no item types."""
        bare = {"list": list_of(VARIANT), "map": map_of(VARIANT, VARIANT)}
        return bare[syntax.value] if syntax.value in bare and not syntax.parts else self.resolve_type(syntax)

    def check_cast(self, syntax: Syntax) -> Node:
        value, types = self.value(syntax.parts[0]), syntax.parts[1:]
        if not types or (len(types) > 1 and types[0].value not in ("list", "map")):
            return self.report(syntax, "wrong-arguments", "cast needs a value and a type.")
        type = self.tested_type(types[0]._replace(parts=types[0].parts + types[1:]))
        return intrinsic(operations.cast, type, syntax, value, type)

    def check_typeof(self, syntax: Syntax) -> Node:
        value, name = self.value(syntax.parts[0]), syntax.parts[1]
        type = Type("record") if name.value == "record" else self.tested_type(name)
        return intrinsic(operations.is_of_type, BOOLEAN, syntax, value, value.type, type)


def _is_join(node: Node) -> bool:
    return node.op == "intrinsic" and node.value is operations.join
