"""Whole columns of dates, in the spellings that Polars and `dates` read alike. Other texts become null."""

import re
from datetime import UTC

import polars as pl

from jobflow.ctl.text.date_patterns import Piece
from jobflow.ctl.text.dates import DateFormat
from jobflow.ctl.text.locales import calendar_of
from jobflow.reading.values import ValueReader

# The directives of Polars, and a pattern for the texts that may be left to them.
Form = tuple[str, str]

_YEAR, _ONE_OR_TWO = "[1-8][0-9]{3}", "[0-9][0-9]?"
# By a pattern's letter and width.
_NUMBERS = {
    ("y", 4): ("%Y", _YEAR),
    ("M", 2): ("%m", "[01][0-9]"),
    ("d", 2): ("%d", "[0-3][0-9]"),
    ("H", 2): ("%H", "[0-2][0-9]"),
    ("h", 2): ("%I", "[01][0-9]"),
    ("m", 2): ("%M", "[0-5][0-9]"),
    ("s", 2): ("%S", "[0-5][0-9]"),
    ("S", 3): ("%3f", "[0-9]{3}"),
    ("f", 3): ("%3f", "[0-9]{3}"),
    ("f", 6): ("%6f", "[0-9]{6}"),
}
_NAMES = {("M", False): "%b", ("M", True): "%B", ("E", False): "%a", ("E", True): "%A", ("a", False): "%p"}
_ISO_DAY, _ISO_TIME = f"{_YEAR}-[01][0-9]-[0-3][0-9]", r"[0-2][0-9]:[0-5][0-9]:[0-5][0-9](\.[0-9]{1,6})?"
_OFFSET = "[+-][01][0-9]:[0-5][0-9]"
_IN_UTC = "%Y-%m-%dT%H:%M:%S%.fZ", f"{_ISO_DAY}T{_ISO_TIME}Z"
_ISO_FORMS = [
    ("%Y-%m-%d", _ISO_DAY),
    _IN_UTC,
    ("%Y-%m-%dT%H:%M:%S%.f%#z", f"{_ISO_DAY}T{_ISO_TIME}(Z|{_OFFSET})"),
    ("%Y-%m-%dT%H:%M:%S%.f", f"{_ISO_DAY}T{_ISO_TIME}"),
    ("%Y-%m-%d %H:%M:%S%.f%#z", f"{_ISO_DAY} {_ISO_TIME}[+-][01][0-9](:[0-5][0-9])?"),
]
_MINUTES = f" {_ONE_OR_TWO}:[0-5][0-9]"
_CLOCKS = [
    ("", ""),
    (" %H:%M:%S%.f", rf"{_MINUTES}:[0-5][0-9](\.[0-9]{{1,6}})?"),
    (" %H:%M", _MINUTES),
    (" %I:%M:%S %p", f"{_MINUTES}:[0-5][0-9] [AP]M"),
    (" %I:%M %p", f"{_MINUTES} [AP]M"),
]


def only(column: pl.Series, is_kept: pl.Series) -> pl.Series:
    return column if is_kept.all() else pl.select(pl.when(is_kept).then(column)).to_series()


def english_directive(piece: Piece, form: DateFormat) -> str | None:
    """The directive for a name, if the format's locale has the names that Polars has."""
    is_english = form.calendar.names[piece.letter] == calendar_of(None).names[piece.letter]
    return _NAMES.get((piece.letter, piece.width > 3)) if is_english else None


def _usual_forms(order: str | None) -> list[Form]:
    days = [("%Y-%m-%d", _ISO_DAY), ("%Y/%m/%d", _ISO_DAY.replace("}-", "}/").replace("]-", "]/"))]
    days.append(("%d-%b-%Y", f"{_ONE_OR_TWO}-[A-Za-z]{{3}}-{_YEAR}"))
    for mark in "/.-" if order in ("dM", "Md") else "":
        directives = ("%d", "%m", "%Y") if order == "dM" else ("%m", "%d", "%Y")
        days.append((mark.join(directives), f"[{mark}]".join((_ONE_OR_TWO, _ONE_OR_TWO, _YEAR))))
    return _ISO_FORMS[1:] + [(day + clock, shape + more) for day, shape in days for clock, more in _CLOCKS]


def _part(piece: Piece, following: Piece, form: DateFormat) -> Form | None:
    letter, width, text = piece
    if not letter:
        return None if text[:1].isdigit() else (text.replace("%", "%%"), pl.escape_regex(text))
    if piece.is_name:
        directive = english_directive(piece, form)
        names = form.calendar.names[letter][width > 3]
        spellings = "|".join(spelt for name in names for spelt in (name, name.upper()))
        return (directive, f"({spellings})") if directive else None
    if (letter, width) == ("X", 3):
        return "%#z", f"(Z|{_OFFSET})"
    if letter in "MdHh" and width <= 2 and not following.is_number:
        return _NUMBERS[letter, 2][0], _ONE_OR_TWO
    return _NUMBERS.get((letter, width))


def _forms(reader: ValueReader) -> list[Form]:
    assert reader.dates
    form = reader.dates.format
    if not form:
        return _usual_forms(reader.dates.order)
    if form.dialect == "iso-8601":
        return (
            _ISO_FORMS[1:4]
            if len(form.pieces) > 9
            else _ISO_FORMS[:1]
            if form.pieces[0].letter == "y"
            else []
        )
    letters = "".join(sorted(piece.letter for piece in form.pieces))
    if not re.fullmatch("Mdy|HMX?dmy|HMS?X?df?msy|Madhmy|MS?adf?hmsy", letters):
        return []
    parts = [_part(*pair, form) for pair in zip(form.pieces, [*form.pieces[1:], Piece("")], strict=True)]
    known = [part for part in parts if part]
    return [("".join(each for each, _ in known), "".join(each for _, each in known))] if all(parts) else []


def dates_in_format(text: pl.Series, reader: ValueReader) -> pl.Series | None:
    found, left, forms = None, text.drop_nulls(), _forms(reader)
    while len(left) and (form := _first_fitting(forms, left)):
        forms.remove(form)
        directives, pattern = form
        if "%.f" in directives and not text.str.contains(r":[0-9]{2}\.").any():
            # Polars is much faster without it.
            directives = directives.replace("%.f", "")
        fitting = only(text, text.str.contains(f"^{pattern}$"))
        zone = "UTC" if form is _IN_UTC else None
        moments = fitting.str.to_datetime(
            directives, time_unit="us", time_zone=zone, strict=False, cache=False
        )
        if (instants := in_utc(moments, reader)) is None:
            return None
        found = instants if found is None else found.fill_null(instants)
        left = text.filter(found.is_null()).drop_nulls()
    return found


def _first_fitting(forms: list[Form], texts: pl.Series) -> Form | None:
    """A few texts from all over the column say which form is worth trying on it."""
    sample = texts.gather_every(len(texts) // 16 + 1).to_list()
    return next((form for form in forms if any(re.fullmatch(form[1], text) for text in sample)), None)


def in_utc(moments: pl.Series, reader: ValueReader) -> pl.Series | None:
    """Times that the clocks repeat or skip become null."""
    if not getattr(moments.dtype, "time_zone", None) and reader.zone is not UTC:
        if (offset := reader.zone.utcoffset(None)) is not None:
            moments = moments - offset
        else:
            # Polars knows the rules of daylight saving time only up to the end of this century.
            moments = only(moments, moments.dt.year().is_between(1970, 2099))
            try:
                moments = moments.dt.replace_time_zone(
                    str(reader.zone), ambiguous="null", non_existent="null"
                )
            except pl.exceptions.PolarsError:
                return None
    return moments.cast(pl.Datetime("us", "UTC"))
