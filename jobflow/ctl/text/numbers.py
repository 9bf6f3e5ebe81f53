"""Numbers to and from text, by DecimalFormat patterns."""

import re
from decimal import MAX_PREC, ROUND_HALF_EVEN, Context, Decimal
from functools import cached_property, lru_cache

from jobflow.ctl.environment import CtlError
from jobflow.ctl.text.display import quoted
from jobflow.ctl.text.locales import symbols_of

# Nine characters can spell a decimal of a million digits, which rounding or formatting would write out.
MAX_EXPONENT = 9999
EXACT = Context(prec=MAX_PREC, rounding=ROUND_HALF_EVEN)

_AFFIX = r"((?:'[^']*'|[^'#0,.;])*+)"
_FORM = rf"{_AFFIX}((?:[#0,.]+(?:E0+)?)?){_AFFIX}"
_SPACES = " \xa0\u202f"


def check_exponent(value: Decimal) -> Decimal:
    if abs(value.adjusted()) > MAX_EXPONENT:
        raise CtlError(f"{value:.3E} is out of range: a decimal's exponent is at most {MAX_EXPONENT}.")
    return value


class NumberFormat:
    """Get one from `number_format`. The public attributes describe the pattern."""

    def __init__(self, pattern: str, locale: str | None = None) -> None:
        self.pattern = pattern
        self.symbols = symbols_of(locale)
        self.multiplier = 1
        forms = re.fullmatch(f"{_FORM}(?:;{_FORM})?", pattern or "#,##0.###")
        digits = forms and re.fullmatch(r"([#,]*[0,]*)(?<!,)(\.0*#*)?(?:E(0+))?", forms[2])
        if not forms or not digits:
            raise CtlError(
                f"{quoted(pattern)} is not a valid number pattern.",
                'Write it like "#,##0.00" whatever the locale, and put plain text in single quotes.',
            )
        self.positive = self._affix(forms[1]), self._affix(forms[3])
        self.negative = self._affix(forms[4] or ""), self._affix(forms[6] or "")
        if self.negative == self.positive or not (forms[4] or forms[5]):
            self.negative = self.symbols.minus + self.positive[0], self.positive[1]
        self._read_digits(digits[1], digits[2] or "")
        self.exponent_digits = len(digits[3] or "")

    def _read_digits(self, whole: str, fraction: str) -> None:
        self.group_size = len(whole.rpartition(",")[2]) if "," in whole else 0
        self.min_whole, self.max_whole = whole.count("0"), len(whole.replace(",", ""))
        self.min_fraction, self.max_fraction = fraction.count("0"), len(fraction[1:])
        self.always_point = fraction == "."
        if fraction and "0" not in whole + fraction:
            if whole:
                self.min_whole = 1
            else:
                self.min_fraction = min(1, self.max_fraction)

    def _affix(self, source: str) -> str:
        symbols = self.symbols
        special = {"''": "'", "-": symbols.minus, "¤": symbols.currency, "¤¤": symbols.currency_code}

        def expand(match: re.Match[str]) -> str:
            self.multiplier = {"%": 100, "‰": 1000}.get(match[0], self.multiplier)
            return match[1].replace("''", "'") if match[1] else special.get(match[0], match[0])

        return re.sub(r"''|'((?:[^']|'')+)'|¤¤?|[-%‰]", expand, source)

    def format(self, value: int | float | Decimal) -> str:
        if isinstance(value, float):
            value *= self.multiplier
            exact, shortest = Decimal(value), Decimal(repr(value))
            negative = exact.is_signed()
        else:
            exact = shortest = check_exponent(EXACT.multiply(value, self.multiplier))
            negative = value < 0
        if exact.is_nan():
            return "NaN"
        prefix, suffix = self.negative if negative else self.positive
        if exact.is_infinite():
            return f"{prefix}∞{suffix}"
        write = self._scientific if self.exponent_digits else self._plain
        return prefix + write(exact.copy_abs(), shortest.copy_abs()) + suffix

    def _plain(self, exact: Decimal, shortest: Decimal) -> str:
        whole, _, fraction = f"{_rounded(exact, shortest, self.max_fraction):f}".partition(".")
        whole = whole.lstrip("0").zfill(self.min_whole)
        fraction = fraction.rstrip("0").ljust(self.min_fraction, "0")
        if size := self.group_size:
            ends = range(len(whole) % size or size, len(whole) + 1, size)
            whole = self.symbols.group.join([whole[max(end - size, 0) : end] for end in ends])
        return self._join(whole if whole or fraction else "0", fraction)

    def _scientific(self, exact: Decimal, shortest: Decimal) -> str:
        value = _rounded(exact, shortest, self.max_whole + self.max_fraction - 1 - shortest.adjusted())
        magnitude = value.adjusted() if value else 0
        is_engineering = self.max_whole > max(self.min_whole, 1)
        whole_digits = magnitude % self.max_whole + 1 if is_engineering else self.min_whole
        exponent = magnitude + 1 - whole_digits if value else 0
        digits = "".join(map(str, value.as_tuple().digits)).rstrip("0")
        digits = digits.ljust(max(self.min_whole + self.min_fraction, whole_digits), "0")
        sign = self.symbols.minus if exponent < 0 else ""
        mantissa = self._join(digits[:whole_digits], digits[whole_digits:])
        return f"{mantissa}E{sign}{abs(exponent):0{self.exponent_digits}}"

    def _join(self, whole: str, fraction: str) -> str:
        return whole + self.symbols.decimal + fraction if fraction or self.always_point else whole

    @cached_property
    def _reader(self) -> re.Pattern[str]:
        whole = r"\d*"
        if self.group_size:
            # Java skips separators wherever they are, and so reads the German "1,5" as 15.
            group = _SPACES if self.symbols.group in _SPACES else re.escape(self.symbols.group)
            whole = rf"(?:\d+[{group}])+\d{{{self.group_size}}}|\d*"
        return re.compile(rf"({whole})(?:{re.escape(self.symbols.decimal)}(\d*))?(?:[Ee]([+-]?\d{{1,9}}))?")

    def parse(self, text: str) -> Decimal:
        """The whole text must fit, apart from white space around it."""
        minus = self.symbols.minus
        plain = text.replace(minus, "-").strip()
        for sign, affixes in (("", self.positive), ("-", self.negative)):
            prefix, suffix = affixes[0].replace(minus, "-").lstrip(), affixes[1].replace(minus, "-").rstrip()
            if not (plain.startswith(prefix) and plain.endswith(suffix)):
                continue
            match = self._reader.fullmatch(plain, len(prefix), len(plain) - len(suffix))
            if match and (match[1] or match[2]):
                whole = re.sub(r"\D", "", match[1])
                value = check_exponent(Decimal(f"{sign}{whole}.{match[2] or ''}E{match[3] or 0}"))
                return value if self.multiplier == 1 else EXACT.divide(value, self.multiplier)
        form = f"the form {quoted(self.pattern)}" if self.pattern else "the locale's form"
        raise CtlError(
            f"{quoted(text)} is not a number of {form}.",
            f"That form looks like {quoted(self.format(Decimal('1234.5')))}; check pattern and locale.",
        )


def _rounded(exact: Decimal, shortest: Decimal, places: int) -> Decimal:
    """A double shows no more digits than its shortest form has, but its exact value decides a tie."""
    step = Decimal((0, (1,), -places))
    rounded = EXACT.quantize(shortest, step)
    return rounded if rounded == shortest else EXACT.quantize(exact, step)


@lru_cache(maxsize=256)
def number_format(pattern: str, locale: str | None = None) -> NumberFormat:
    return NumberFormat(pattern, locale)
