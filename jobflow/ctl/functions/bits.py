"""Bits"""

from jobflow.ctl.functions.guards import guarded, overloads

_WHOLE = "integer long"


@guarded(*overloads("@ bitAnd(@ left, @ right)", _WHOLE))
def bit_and(left: int, right: int) -> int:
    """The bits set in both."""
    return left & right


@guarded(*overloads("@ bitOr(@ left, @ right)", _WHOLE))
def bit_or(left: int, right: int) -> int:
    """The bits set in either."""
    return left | right


@guarded(*overloads("@ bitXor(@ left, @ right)", _WHOLE))
def bit_xor(left: int, right: int) -> int:
    """The bits set in exactly one."""
    return left ^ right


@guarded(*overloads("@ bitNegate(@ value)", _WHOLE))
def bit_negate(value: int) -> int:
    """Every bit inverted."""
    return ~value


def _enter_for_width(kind: str, width: int) -> None:
    sign = 1 << (width - 1)

    def signed(value: int) -> int:
        return (value + sign) % (2 * sign) - sign

    def bit(position: int) -> int:
        if not 0 <= position < width:
            raise ValueError(f"the position must be from 0 to {width - 1}")
        return 1 << position

    @guarded(f"{kind} bitLShift({kind} value, {kind} count)")
    def shift_left(value: int, count: int) -> int:
        """The bits moved left; those that leave the type are dropped."""
        return signed(value << count % width)

    @guarded(f"{kind} bitRShift({kind} value, {kind} count)")
    def shift_right(value: int, count: int) -> int:
        """The bits moved right, keeping the sign."""
        return value >> count % width

    @guarded(f"boolean bitIsSet({kind} value, integer position)")
    def is_set(value: int, position: int) -> bool:
        """Whether a bit is set; the lowest is 0."""
        return bool(value & bit(position))

    @guarded(f"{kind} bitSet({kind} value, integer position, boolean on)")
    def set_bit(value: int, position: int, on: bool) -> int:
        """The value with one bit set or cleared."""
        return signed(value | bit(position) if on else value & ~bit(position))


_enter_for_width("integer", 32)
_enter_for_width("long", 64)
