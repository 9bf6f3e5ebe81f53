import csv
import io
import random
import struct
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import polars as pl
import pytest

from tests.writers.writing import mistake, refused, writing_job, written

WRITER = "FlatFileWriter"
PAIR = {"id": "integer", "text": "string"}
NOON = datetime(2024, 6, 1, 12, 5, 9, tzinfo=UTC)


def test_every_type_has_an_exact_default_text(project):
    types = [
        "long",
        "number",
        "decimal(20,8)",
        "boolean",
        "date",
        "byte",
        "list[string]",
        "variant",
        "string",
    ]
    fields = dict(zip("abcdefghi", types, strict=True))
    row = (2**62, 1.5e-7, Decimal("1E-8"), True, NOON.replace(microsecond=7), b"\0\xff", ["x"], {"k": 1}, "")
    assert written(project, WRITER, fields, [row, (None,) * 9]).decode().splitlines() == [
        "a,b,c,d,e,f,g,h,i",
        '4611686018427387904,1.5e-7,0.00000001,true,2024-06-01T12:05:09.000007Z,00ff,"[""x""]","{""k"": 1}",""',
        '"",,,,,,,,',
    ]


def test_fields_give_their_label_format_locale_and_zone(project):
    fields = {
        "day": {
            "type": "date",
            "format": "d MMMM yyyy HH:mm",
            "locale": "de.DE",
            "timeZone": "Europe/Berlin",
        },
        "sum": {"type": "decimal(8,2)", "format": "#,##0.00", "locale": "de.DE", "label": "Sum; net"},
        "rate": {"type": "number", "locale": "de.DE"},
        "paid": {"type": "boolean", "format": "/J/N/"},
        "at": {"type": "date", "timeZone": "Asia/Kolkata"},
    }
    assert written(
        project, WRITER, fields, [(NOON, Decimal("-1234.50"), 0.125, False, NOON)], delimiter=";"
    ) == (b'day;"Sum; net";rate;paid;at\n1 Juni 2024 14:05;-1.234,50;0,125;N;2024-06-01T17:35:09.000+05:30\n')


def test_rows_and_frames_agree_on_numbers_and_dates(project):
    chance = random.Random(1)
    numbers = [
        None,
        "0",
        "0.00",
        "0.000",
        "#,##0.###",
        "000,000.0#;(#)",
        "#.#",
        "0.0%",
        "0.0E0",
        "'$'#,#0.00 'x'",
    ]
    dates = [None, "yyyy-MM-dd", "d.M.yy h:m:s", "yyyyMMdd'%'HHmmss.SSSXXX", "EEE DDD y", "joda:hh:mm.SSSSSS"]

    def instant(years):
        return NOON + timedelta(
            days=chance.randrange(-years * 365, years * 365), milliseconds=chance.random() * 1e8
        )

    makers = [
        ("long", lambda: chance.choice([-(2**63), 0, chance.randrange(-(10**9), 10**9)])),
        (
            "decimal(9,3)",
            lambda: Decimal(chance.choice([5, 999999999, chance.randrange(-9999, 9999)])).scaleb(-3),
        ),
        ("number", lambda: chance.choice([-0.0, 0.5, 2.5, 0.125, 1.005, -0.001, chance.uniform(-1e6, 1e6)])),
        ("number", lambda: chance.random() * 10.0 ** chance.randrange(-12, 22)),
        (
            "number",
            lambda: chance.choice([float("nan"), -float("inf"), *struct.unpack("d", chance.randbytes(8))]),
        ),
    ]
    columns = [({"type": kind, "format": each}, make) for kind, make in makers for each in numbers]
    for zone in ("UTC", "Europe/Prague", "America/St_Johns"):
        for make in (
            lambda: instant(200),
            lambda: instant(2000),
            lambda: datetime(2024, 10, 26, tzinfo=UTC) + timedelta(minutes=chance.randrange(3000)),
        ):
            columns += [({"type": "date", "format": each, "timeZone": zone}, make) for each in dates]
    rows = [[make() if chance.random() < 0.9 else None for _, make in columns] for _ in range(200)]
    fields = {f"f{at}": field for at, (field, _) in enumerate(columns)}
    text = written(project, WRITER, fields, [*rows, [None] * len(columns)]).decode()
    assert [len(row) for row in csv.reader(io.StringIO(text))] == [len(columns)] * 202


@pytest.mark.parametrize("quoting", ["needed", "always"])
@pytest.mark.parametrize(
    ("delimiter", "quote", "ending"), [(",", '"', "\n"), ("\t", "'", "\r\n"), ("1", '"', "\n")]
)
def test_any_text_reads_back(project, quoting, delimiter, quote, ending):
    chance = random.Random(2)
    rows = [(at, "".join(chance.choices("a ,\t\"'\r\né\\", k=at % 5))) for at in range(300)]
    settings = {
        "delimiter": delimiter,
        "quoteCharacter": quote,
        "recordDelimiter": ending,
        "quoting": quoting,
    }
    text = written(project, WRITER, PAIR, rows, header=False, **settings).decode()
    found = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, quotechar=quote)
    assert [(int(id), value) for id, value in found] == rows


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"quoting": "always"}, b'"id","text"\n"1","a|"\n"2",\n'),
        ({"quoting": "unchecked", "delimiter": "|", "header": False}, b"1|a|\n2|\n"),
        ({"delimiter": "||"}, b'id||text\n1||"a|"\n2||\n'),
        ({"skipLastRecordDelimiter": True, "recordDelimiter": "\r\n"}, b"id,text\r\n1,a|\r\n2,"),
        ({"excludeFields": ["id"]}, b'text\na|\n""\n'),
        ({"charset": "UTF-16"}, "id,text\n1,a|\n2,\n".encode("utf-16")),
        ({"widths": {"id": 3, "text": 4}}, b"  1a|  \n  2    \n"),
        (
            {"widths": {"id": 3, "text": 4}, "header": True, "align": {"id": "left"}},
            b"id text\n1  a|  \n2      \n",
        ),
        ({"widths": {"id": 1, "text": 2}, "recordDelimiter": ""}, b"1a|2  "),
    ],
)
def test_layouts(project, settings, expected):
    assert written(project, WRITER, PAIR, [(1, "a|"), (2, None)], **settings) == expected


def test_a_fixed_width_counts_characters(project):
    assert written(project, WRITER, PAIR, [(1, "žš")], widths={"id": 1, "text": 3}) == "1žš \n".encode()


def test_the_default_bytes_are_those_of_polars(project):
    fields = {
        "id": "long",
        "day": {"type": "date", "format": "yyyy-MM-dd"},
        "name": "string",
        "sum": "decimal(18,2)",
    }
    names = ["Søn", "A, Inc.", '"Ltd"', "", None]
    rows = [(at, NOON + timedelta(at), names[at % 5], Decimal(at * 70 - 140).scaleb(-2)) for at in range(250)]
    frame = pl.DataFrame(rows, list(fields), orient="row").with_columns(pl.col("day").dt.date())
    assert written(project, WRITER, fields, rows).decode() == frame.write_csv()


def test_empty_input_gives_the_header(project):
    assert written(project, WRITER, PAIR, []) == b"id,text\n"


@pytest.mark.parametrize(
    ("value", "settings", "problem"),
    [
        ("Žatec", {"charset": "ISO-8859-1"}, '"Žatec" has the character U+017D'),
        ("a,b", {"quoting": "never"}, '"a,b" holds a delimiter'),
        ("abcde", {"widths": {"id": 3, "text": 4}}, '"abcde" is longer than its width of 4'),
        ("a\nb", {"widths": {"id": 3, "text": 4}}, '"a\\nb" holds a line break'),
    ],
)
def test_a_value_that_does_not_fit_is_named(project, value, settings, problem):
    rows = [(1, "ok")] * 150 + [(2, value)]
    assert f'record 151, field "text": {problem}' in refused(project, WRITER, PAIR, rows, **settings)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"excludeFields": ["txt"]}, 'Did you mean "text"?'),
        ({"partitionKey": ["region"]}, 'no field "region"'),
        ({"charset": "latin-99"}, 'no character set "latin-99"'),
        ({"widths": {"id": 2}}, '"text" has no width'),
        ({"widths": {"id": 1, "text": 9}, "header": True}, 'heading of "id" is longer'),
        ({"delimiter": '"'}, "must all differ"),
        ({"fileURL": "a.zip", "append": True}, "cannot be appended to"),
        ({"fileURL": "zip:(a.zip"}, "not a valid archive URL"),
    ],
)
def test_the_check_finds_bad_settings(project, settings, message):
    assert message in mistake(project, WRITER, PAIR, **settings)


def test_the_check_finds_a_bad_format(project):
    assert 'Field "day"' in mistake(project, WRITER, {"day": {"type": "date", "format": "yyyy-qq"}})


@pytest.mark.parametrize("kind", ["graph", "jobflow"])
def test_rows_are_written_without_polars(project, kind):
    writing_job(project, WRITER, {"at": "date"}, [(NOON,)], fileURL="out.csv", kind=kind)
    script = "import jobflow, sys; assert jobflow.run('job.json').ok; assert 'polars' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], cwd=project.root, check=True)
    assert project.lines("out.csv") == ["at", "2024-06-01T12:05:09.000Z"]


@pytest.mark.parametrize(
    ("kind", "rows", "expected"),
    [
        ("long", [(None, None), (" ", None), (None, 1)], b',""\n ,""\n,1\n'),
        ("string", [(None, None), (None, " "), ("", None)], b'"",\n"", \n"",\n'),
        ("string", [(" ", None), (" a", None)], b'" ",\n a,\n'),
    ],
)
def test_no_record_looks_like_a_blank_row(project, kind, rows, expected):
    assert written(project, "FlatFileWriter", {"a": "string", "b": kind}, rows, header=False) == expected


@pytest.mark.parametrize("zone", ["UTC", "Europe/Prague"])
@pytest.mark.parametrize("step", [timedelta(), timedelta(minutes=47), timedelta(microseconds=1500)])
def test_dates_that_share_days(project, zone, step):
    forms = [None, "yyyy-MM-dd", "EEE, d MMMM yyyy", "dd-MMM-yy h:mm a"]
    fields = {
        f"d{at}": {"type": "date", "timeZone": zone} | ({"format": form} if form else {})
        for at, form in enumerate(forms)
    }
    start = datetime(1969, 12, 30, tzinfo=ZoneInfo(zone))
    rows = [[start + timedelta(n % 5) + step * n] * 4 for n in range(60)] + [[None, start, None, None]]
    first = written(project, WRITER, fields, rows, header=False).decode().splitlines()[0]
    assert first.endswith(',1969-12-30,"Tue, 30 December 1969",30-Dec-69 12:00 AM')


@pytest.mark.parametrize(
    ("quoting", "expected"), [("always", b',""\n" ",\n"a","1"\n'), ("all", b'"",""\n" ",""\n"a","1"\n')]
)
def test_nulls_among_quoted_values(project, quoting, expected):
    fields, rows = {"a": "string", "b": "long"}, [(None, None), (" ", None), ("a", 1)]
    assert written(project, WRITER, fields, rows, header=False, quoting=quoting) == expected
