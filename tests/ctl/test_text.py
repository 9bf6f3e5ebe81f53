from datetime import UTC, datetime
from decimal import Decimal

import pytest

from jobflow.ctl.environment import CtlError
from jobflow.ctl.text.dates import date_format
from jobflow.ctl.text.numbers import number_format
from jobflow.ctl.text.regexes import compile_regex
from jobflow.ctl.text.zones import find_zone

MOMENT = datetime(2021, 1, 3, 15, 4, 9, 45000, UTC)


@pytest.mark.parametrize(
    ("pattern", "locale", "zone", "text"),
    [
        ("yyyyMMddHHmmssSSS", None, "UTC", "20210103150409045"),
        ("EEE MMM d yy h:m:s.S a z", None, "America/Chicago", "Sun Jan 3 21 9:4:9.45 AM CST"),
        ("YYYY-'W'ww-u HH:mm:ss.SSSXXX", "de.DE", "GMT+5:30", "2020-W53-7 20:34:09.045+05:30"),
        ("d. MMMM yyyy H 'o''clock' m s S", "cs.CZ", "UTC", "3. ledna 2021 15 o'clock 4 9 45"),
        ("joda:YYYY-DDD HH:mm:ss.SSSSSSZZ", None, "UTC", "2021-003 15:04:09.045000+00:00"),
        ("iso-8601:dateTime", None, "Europe/Prague", "2021-01-03T16:04:09.045+01:00"),
    ],
)
def test_dates_both_ways(pattern, locale, zone, text):
    form = date_format(pattern, locale, find_zone(zone))
    assert form.format(MOMENT) == text
    assert form.parse(text, True, lambda: MOMENT) == MOMENT


@pytest.mark.parametrize(
    ("pattern", "text", "reason"),
    [
        ("yyyy-MM-dd", "2020-01-01 10:00", '"10:00" is left over'),
        ("yyyy-MM-dd", "2019-02-29", "out of range"),
        ("EEE d.M.yyyy", "Mon 7.3.2021", "contradicts"),
        ("h:mm a", "13:30 PM", "out of range"),
        ("yyyy-MM-dd HH:mm", "2021-03-28 02:30", "skip that time"),
        ("ss.SSSSSS", "01.123456", "joda:"),
    ],
)
def test_dates_refused(pattern, text, reason):
    with pytest.raises(CtlError, match=reason):
        date_format(pattern, None, find_zone("Europe/Prague")).parse(text)


@pytest.mark.parametrize(
    ("pattern", "value", "text"),
    [
        ("0.00", 2.675, "2.67"),
        ("0.00", Decimal("2.675"), "2.68"),
        ("0.00", 0.005, "0.01"),
        ("#.00", 0.5, ".50"),
        ("#.##", -0.001, "-0"),
        ("0.00000000000000000000", 0.1, "0.10000000000000000000"),
        ("000,000", 12, "000,012"),
        ("##0.##E0", 12345, "12.345E3"),
        ("00.##E00", 0.000123, "12.3E-05"),
        ("¤#,##0.00;(#)", -1500, "(1,500.00)"),
    ],
)
def test_numbers_written(pattern, value, text):
    assert number_format(pattern).format(value) == text


@pytest.mark.parametrize(
    ("pattern", "locale", "text", "value"),
    [
        ("#,##0.00", None, "-1,234.50", "-1234.50"),
        ("#,##0.00", "fr.FR", "1 234,5", "1234.5"),
        ("0.0%", None, "45.5%", "0.455"),
        ("0;(0)", None, "(4)", "-4"),
    ],
)
def test_numbers_read(pattern, locale, text, value):
    assert str(number_format(pattern, locale).parse(text)) == value


@pytest.mark.parametrize("text", ["", "-", "12abc", "1,5", "1.2.3"])
def test_numbers_refused(text):
    with pytest.raises(CtlError, match="is not a number of the form"):
        number_format("#,##0.00").parse(text)


@pytest.mark.parametrize(
    ("pattern", "text", "found"),
    [
        (r"\w+", "señor", ["se", "or"]),
        (r"\p{L}+", "señor", ["señor"]),
        (r"(?i)[a-c]|É", "Bé", ["B"]),
        (r"(?iu)É", "é", ["é"]),
        (r"[a-z&&[^b]]", "abc", ["a", "c"]),
        (r"\Qa.\E", "ab a.", ["a."]),
        (r".+$", "a\r\nb\r\n", ["b"]),
        (r"(?m)^.", "a\rb", ["a", "b"]),
        (r"a*+a", "aaa", []),
        (r"(?<x>a)\k<x>\1\z", "aaa", ["aaa"]),
    ],
)
def test_regexes_mean_what_they_do_in_java(pattern, text, found):
    assert [match[0] for match in compile_regex(pattern).matches(text)] == found


@pytest.mark.parametrize(
    "pattern", ["(a", "a)", "[a", "*", "a{", r"\y", "(?P<n>a)", "(a{999}){999}", "a{90000}" * 2, "(" * 5000]
)
def test_invalid_regexes(pattern):
    with pytest.raises(CtlError, match="not a valid regular expression"):
        compile_regex(pattern)
