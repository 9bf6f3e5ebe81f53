"""What a locale such as "de.DE" means for dates and numbers. The default needs no locale data."""

from datetime import date, timedelta
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from jobflow.ctl.environment import CtlError
from jobflow.ctl.text.display import quoted

if TYPE_CHECKING:
    from babel import Locale

DEFAULT_LOCALE = "en.US"
_DEFAULT_SPELLINGS = (None, "", DEFAULT_LOCALE)


class Calendar(NamedTuple):
    """`names` holds the short and the full names for the pattern letters M, L, E, a and G."""

    names: dict[str, tuple[list[str], list[str]]]
    first_weekday: int
    days_in_first_week: int

    def week_anchor(self, day: date) -> date:
        """The day of the same week that decides which month and year the week belongs to."""
        return day + timedelta(7 - self.days_in_first_week - (day.weekday() - self.first_weekday) % 7)

    def week_of_year(self, day: date) -> int:
        return (self.week_anchor(day).timetuple().tm_yday + 6) // 7

    def week_of_month(self, day: date) -> int:
        return ((self.week_anchor(day) - day).days + day.day + 6) // 7


class NumberSymbols(NamedTuple):
    decimal: str = "."
    group: str = ","
    minus: str = "-"
    currency: str = "$"
    currency_code: str = "USD"


def find_locale(name: str) -> "Locale":
    from babel import Locale, UnknownLocaleError

    try:
        return Locale.parse(name.replace(".", "_").replace("-", "_"))
    except (ValueError, UnknownLocaleError):
        raise CtlError(
            f"There is no locale {quoted(name)}.", 'Give a language and a country, such as "de.DE".'
        ) from None


@lru_cache(maxsize=64)
def calendar_of(name: str | None) -> Calendar:
    if name in _DEFAULT_SPELLINGS:
        months = _english(
            "January February March April May June July August September October November December"
        )
        days = _english("Monday Tuesday Wednesday Thursday Friday Saturday Sunday")
        eras = (["BC", "AD"], ["Before Christ", "Anno Domini"])
        return Calendar({"M": months, "L": months, "E": days, "a": _english("AM PM"), "G": eras}, 6, 1)
    locale = find_locale(str(name))
    sources = {
        "M": (locale.months["format"], range(1, 13)),
        "L": (locale.months["stand-alone"], range(1, 13)),
        "E": (locale.days["format"], range(7)),
        "G": (locale.eras, range(2)),
    }
    names = {
        letter: ([widths["abbreviated"][key] for key in keys], [widths["wide"][key] for key in keys])
        for letter, (widths, keys) in sources.items()
    }
    periods = [locale.day_periods["format"]["abbreviated"].get(key, key.upper()) for key in ("am", "pm")]
    return Calendar({**names, "a": (periods, periods)}, locale.first_week_day, locale.min_week_days)


def _english(words: str) -> tuple[list[str], list[str]]:
    return [word[:3] for word in words.split()], words.split()


def symbols_of(name: str | None) -> NumberSymbols:
    if name in _DEFAULT_SPELLINGS:
        return NumberSymbols()
    from babel import numbers

    locale = find_locale(str(name))
    code = next(iter(numbers.get_territory_currencies(locale.territory or "ZZ")), "XXX")
    return NumberSymbols(
        numbers.get_decimal_symbol(locale),
        numbers.get_group_symbol(locale),
        numbers.get_minus_sign_symbol(locale),
        numbers.get_currency_symbol(code, locale),
        code,
    )
