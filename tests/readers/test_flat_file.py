import gzip
import zipfile
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from tests.projects import shared
from tests.readers.flat import read

DAY = {"type": "date", "format": "yyyy-MM-dd"}
ORDER = {"id": "long", "first_name": "string", "day": DAY, "price": "decimal(10,2)"}
CLEAN = "id,first_name,day,price\n1,Zoé,2024-03-25,1.50\n2,Bo,2024-12-13,20.00\n"
ORDERS = [
    (1, "Zoé", datetime(2024, 3, 25, tzinfo=UTC), Decimal("1.50")),
    (2, "Bo", datetime(2024, 12, 13, tzinfo=UTC), Decimal("20.00")),
]
PAIR = {"id": "integer", "text": "string"}
# With many rows the columnar path runs; with few, the exact one.
sizes = pytest.mark.parametrize("size", [1, 3000])

SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "spaced": CLEAN.replace(",", ", ").replace("Zoé", '"Zoé"'),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "sep line": "sep=^\r\n" + CLEAN.replace(",", "^"),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16BE": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n  \n,,,\n"),
    "blank semicolons": CLEAN.replace(",", ";").replace("\n", "\n;;;\n"),
    "titles": 'Orders, March\n"Run by: me",,,\n\n' + CLEAN,
    "quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
}
RESPELT = {
    "headings": CLEAN.replace("id,first_name,day", " ID ,First  Name,DAY"),
    "order and extras": "price,x,day,firstName,id\n1.5,,2024-03-25,Zoé,1\n20,,2024-12-13,Bo,2\n",
    "full-width digits": CLEAN.replace("1.50", "１.５０"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "slashed dates": CLEAN.replace("2024-03-25", "25/03/2024").replace("2024-12-13", "13/12/2024"),
    "named months": CLEAN.replace("2024-03-25", "25-MAR-2024").replace("2024-12-13", '"December 13, 2024"'),
    "midnight": CLEAN.replace("2024-03-25", "2024/03/25 00:00:00").replace("2024-12-13", "20241213"),
    "spaces around numbers": CLEAN.replace("1.50", " 1.500 ").replace("\n2,", "\n2.0 ,"),
}


@pytest.mark.parametrize("name", SAVED | RESPELT)
def test_a_file_as_people_save_it_reads_like_a_clean_one(project, name):
    assert read(project, (SAVED | RESPELT)[name], ORDER).values == ORDERS


@pytest.mark.parametrize("name", SAVED)
def test_without_a_record_the_header_names_text_fields(project, name):
    rows = read(project, SAVED[name]).rows
    assert rows[1:] == [{"id": "2", "first_name": "Bo", "day": "2024-12-13", "price": "20.00"}]


def test_labels_aliases_and_defaults(project):
    fields = {
        "a": {"label": "Amount (€)"},
        "b": {"aliases": ["zip", "postcode"]},
        "c": {"aliases": ["/^total \\d{4}$/"]},
        "d": {"type": "long", "default": 7},
    }
    assert read(project, "Total 2024,Post code,amount (€)\nx,0870,z\n", fields).values == [
        ("z", "0870", "x", 7)
    ]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            "id,txt\n1,a\n",
            'in.csv, line 1: There is no column "text". The columns are "id", "txt". Did you mean "txt"?',
        ),
        ("\nid,text,Text\n1,a,b\n", 'line 2: Columns 2 ("text") and 3 ("Text") all match'),
        ("1,a\n2,b\n", 'set "header" to false'),
        ("1,a\nid,text\n2,b\n", 'set "skipRows" to 1'),
        ("id,text\n1,a\n2,é\n".encode("cp1252"), 'in.csv, line 3: This is not UTF-8 text. Set "charset"'),
        ("id,text\n".encode("utf-16-le"), "UTF-16 without a byte order mark"),
        (gzip.compress(b"id,text\n"), "This is gzip data"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(project, content, expected):
    assert expected in read(project, content, PAIR, port=True).error


@sizes
@pytest.mark.parametrize(
    ("field", "good", "bad", "reason"),
    [
        ("decimal(10,2)", "1.25", "1.005", "more decimal places"),
        ("decimal(10,2)", "1.25", "1e-3", "more decimal places"),
        ("decimal(4,2)", "1.25", "100.00", "too large"),
        ("decimal(10,2)", "1.25", "1,50", '"locale"'),
        ("long", "1", "NA", '"nullValues"'),
        ("long", "1", "0x10", "not a valid long"),
        ("long", "1", "1_000", "not a valid long"),
        ("long", "1", "1.5", "not a whole number"),
        ("long", "1", "1.23457E+11", "exponent"),
        ("long", "1", "9223372036854775808", "out of range"),
        ("integer", "1", "2147483648", "out of range"),
        ("number", "1.5", "NaN", "not a valid number"),
        ("number", "1.5", "1e999", "out of range"),
        ("boolean", "Yes", "maybe", "not a valid boolean"),
        (DAY, "2020-02-29", "2019-02-29", "day is out of range"),
        (DAY, "2020-02-29", "03/04/2024", 'the day or the month may come first. Give the field a "format"'),
        (DAY, "2020-02-29", "05-01-24", "four-digit year"),
        (DAY, "2020-02-29", "2020-02-29 10:30", "left over"),
        ({"type": "date", "format": "dd/MM/yyyy"}, "03/04/2024", "03/25/2024", "not a date of the form"),
        (
            {"type": "date", "timeZone": "Europe/Prague"},
            "2024-03-31 01:30:00",
            "2024-03-31 02:30:00",
            "not a date",
        ),
        ({"type": "long", "nullable": False}, "1", "", "may not be null"),
    ],
)
def test_a_bad_value_fails_with_its_place(project, size, field, good, bad, reason):
    content = "k;v\n" + f"k;{good}\n" * size + f"k;{bad}\nk;{good}\n"
    error = read(project, content, {"k": "string", "v": field}).error
    assert f'in.csv, line {size + 2}, record {size + 1}, field "v": ' in error
    assert bad in error
    assert reason in error


@sizes
def test_bad_rows_go_to_the_port_with_physical_lines(project, size):
    rows = ['1,"a\nb"', "", "2", "3,c,d", 'x,"e\nf"', '4,"open', '5,5" disk', '6,"g"h', '7,""', '8,"last']
    outcome = read(project, "Title\n\nid,text\n" + "0,z\n" * size + "\n".join(rows), PAIR, port=True)
    assert outcome.values[size:] == [(1, "a\nb"), (5, '5" disk'), (7, "")]
    assert [(each["line"] - size, each["recordNumber"] - size, each["raw"]) for each in outcome.bad] == [
        (7, 2, "2"),
        (8, 3, "3,c,d"),
        (9, 4, 'x,"e\nf"'),
        (11, 5, '4,"open'),
        (13, 7, '6,"g"h'),
        (15, 9, '8,"last'),
    ]
    assert [outcome.bad[2][key] for key in ("file", "field", "value")] == ["in.csv", "id", "x"]


def test_text_that_starts_like_compressed_data_is_text(project):
    assert read(project, "a\n" + "x^y\n" * 8000).values == [("x^y",)] * 8000


def test_an_empty_file_is_warned_of(project):
    assert "not even a header" in read(project, "", PAIR).warnings[0]
    assert read(project, "id,text", PAIR) == read(project, "", PAIR, allowEmpty=True) == ([], [], None, [])


def test_a_title_with_an_open_quote_above_a_large_file(project):
    assert len(read(project, '"Sales\nid,text\n' + "1,abc\n" * 30_000, PAIR).values) == 30_000


def test_limits_and_skipping(project):
    content = "id,text\n1,a\nx,b\ny,c\n4,d\n"
    assert len(read(project, content, PAIR, port=True, maxErrors=2).bad) == 2
    assert '"maxErrors" allows. in.csv, line 4' in read(project, content, PAIR, port=True, maxErrors=1).error
    skipped = read(project, content, PAIR, badRows="skip")
    assert skipped.values == [(1, "a"), (4, "d")]
    assert "in.csv, line 3, record 2" in skipped.warnings[0]
    assert read(project, content, PAIR, maxRecords=1).values == [(1, "a")]


def test_a_bad_row_leaves_the_old_output(project):
    project.write("in.csv", "id,text\n" + "1,a\n" * 8000 + "x,b\n")
    project.write("out.csv", "old")
    components = {
        "read": {"type": "FlatFileReader", "fileURL": "in.csv"},
        "write": {"type": "FlatFileWriter", "fileURL": "out.csv"},
    }
    project.graph(components, "read > write Pair", records={"Pair": PAIR})
    assert "line 8002" in project.fail()
    assert project.read("out.csv") == "old"


@sizes
@pytest.mark.parametrize(
    ("line", "settings", "expected"),
    [
        ("1,é", {"charset": "windows-1252"}, (1, "é")),
        ("1,é", {"charset": "UTF-16LE"}, (1, "é")),
        ("1||a|b", {"delimiter": "||"}, (1, "a|b")),
        ('1,"a', {"quotedStrings": False}, (1, '"a')),
        ("1,'a,''b'", {"quoteCharacter": "'"}, (1, "a,'b")),
        ('1 , " a," ', {"trim": True}, (1, "a,")),
        ("-1,NA", {"nullValues": ["NA", "-1"]}, (None, None)),
        ("1,a,b", {"ignoreFieldCount": True}, (1, "a")),
        (",", {"skipBlankRows": False}, (None, None)),
        (" 1   a", {"delimiter": " ", "mergeDelimiters": True}, (1, "a")),
        (" 1--é  ", {"widths": {"id": 2, "filler": 2, "text": 3}}, (1, "é")),
        (" 1é  ", {"widths": {"id": 2, "text": 3}, "recordDelimiter": ""}, (1, "é")),
        ("1,a\nb", {"recordDelimiter": "~~"}, (1, "a\nb")),
    ],
)
def test_options(project, size, line, settings, expected):
    content = ((line + settings.get("recordDelimiter", "\n")) * size).encode(settings.get("charset", "utf-8"))
    assert read(project, content, PAIR, header=False, **settings).values == [expected] * size


@sizes
def test_a_fixed_row_of_another_length_is_bad(project, size):
    outcome = read(
        project, " 1abc\n" * size + " 2ab\n 3abcd\n 4abc  \n", PAIR, widths={"id": 2, "text": 3}, port=True
    )
    assert [each["line"] - size for each in outcome.bad] == [1, 2]
    assert outcome.values[-1] == (4, "abc")


@sizes
def test_locales_and_zones(project, size):
    fields = {
        "n": {"type": "decimal(18,6)", "locale": "de.DE"},
        "t": {"type": "date", "format": "dd.MM.yyyy HH:mm", "timeZone": "Asia/Kolkata"},
    }
    values = read(project, "n;t\n" + "5.000.000.000,000001;01.06.2024 05:30\n" * size, fields).values
    assert values == [(Decimal("5000000000.000001"), datetime(2024, 6, 1, tzinfo=UTC))] * size


def test_wildcards_lists_and_archives(project):
    project.write("in/a.csv", 'id,text\n1,"a\nb"\n')
    project.write("in/b.csv.gz", gzip.compress(b'text;id\n\n"c\nd";2\n'))
    project.write("in/empty.csv", "")
    project.write("packed", gzip.compress(b"id,text\n3,e\n"))
    with zipfile.ZipFile(project / "all.zip", "w") as archive:
        for name in ("x/z.csv", "readme.txt", "__MACOSX/._z.csv"):
            archive.writestr(name, "id,text\n4,f\n")
    urls = ["in/*", "gzip:(packed)", "zip:(all.zip)!*.csv"]
    assert read(
        project,
        None,
        PAIR | {"f": "string", "l": "long", "n": "long"},
        fileURL=urls,
        sourceField="f",
        lineField="l",
        recordNumberField="n",
    ).values == [
        (1, "a\nb", "in/a.csv", 2, 1),
        (2, "c\nd", "in/b.csv.gz", 3, 1),
        (3, "e", "packed", 2, 1),
        (4, "f", "all.zip!x/z.csv", 2, 1),
    ]


@pytest.mark.parametrize("fixture", ["sftp_server", "ftp_server"])
def test_files_on_a_server(project, request, fixture):
    server = request.getfixturevalue(fixture)
    folder = server.new_folder()
    (folder / "a.csv").write_text("id\n" + "01\n" * 100_000)
    (folder / "b.csv.gz").write_bytes(gzip.compress(b"id\n02\n"))
    with zipfile.ZipFile(folder / "c.zip", "w") as archive:
        archive.writestr("c.csv", "id\n03\n")
    values = read(project, None, fileURL=server.url(folder / "ANY").replace("ANY", "*")).values
    assert values == [("01",)] * 100_000 + [("02",), ("03",)]


def test_no_match_fails_unless_allowed(project):
    assert "No file matches" in read(project, None, PAIR, fileURL="*.tsv").error
    assert read(project, None, PAIR, fileURL="*.tsv", allowEmpty=True).values == []
    assert "in.csv" in read(project, None, PAIR, allowEmpty=True).error


@pytest.mark.parametrize("kept", [0, 5, 30, -4])
def test_a_truncated_gzip_fails_even_with_an_error_port(project, kept):
    project.write("in.gz", gzip.compress(b"id,text\n" + b"1,a\n" * 9000)[:kept])
    assert "Fetch it again" in read(project, None, PAIR, fileURL="in.gz", port=True).error


SCORE = {"id": "integer", "name": "string", "score": "integer"}
SCORES = [(1, "Smith", 50), (2, "Jones", 30), (3, "White", 89), (4, "Brown", 73)]


def etlp(project, name, fields=SCORE, **settings):
    path = next(shared("samples/etlp").rglob(name))
    return read(project, None, fields, **{"fileURL": str(path), "header": False} | settings)


def test_etlp_samples(project):
    assert etlp(project, "scores.csv").values == SCORES
    assert etlp(project, "scores_header.csv", skipRows=1).values == SCORES
    assert etlp(project, "scores_header_2rows.csv", skipRows=2).values == SCORES
    assert (
        'line 2, record 2: The row "2,Jones" has 2 fields, not 3 (id, name, score)'
        in etlp(project, "scores_bad.csv").error
    )
    assert etlp(project, "scores_missing.csv", ignoreFieldCount=True).values == [
        SCORES[0],
        (2, "Jones", None),
        *SCORES[2:],
    ]
    names = [row["name"] for row in etlp(project, "scores_whitespace.csv").rows]
    assert names == ["  Smith  ", "Jones ", "White    ", "Brown "]
    assert etlp(project, "scores_whitespace.csv", trim=True).values == SCORES
    assert len(etlp(project, "customer1.csv.gz", None, header=True).values) == 100


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_empty_lines_in_a_large_file_keep_the_line_numbers(project, end):
    lines = ["id,text", *["1,a", "", ""] * 5000, "x,b", "2,c", ""]
    outcome = read(project, (end.join(lines) + end).encode(), PAIR, port=True)
    assert outcome.values == [(1, "a")] * 5000 + [(2, "c")]
    assert [(each["line"], each["recordNumber"], each["raw"]) for each in outcome.bad] == [
        (15002, 5001, "x,b")
    ]


def test_a_line_past_the_limit_is_refused(project):
    assert "limit of 16 MB" in read(project, "id,text\n1," + "a" * (40 << 20), PAIR).error


@sizes
@pytest.mark.parametrize("fields", [PAIR, None])
@pytest.mark.parametrize(("header", "end"), [("", ","), (",", "")])
def test_a_separator_that_ends_only_the_header_or_only_the_rows(project, size, fields, header, end):
    content = f"id,text{header}\n" + f'1,a{end}\n2,{end}\n3,"b,"{end}\n' * size
    assert [text for _, text in read(project, content, fields).values] == ["a", None, "b,"] * size


@sizes
def test_a_trailing_separator_hides_no_shifted_or_missing_value(project, size):
    shifted = read(project, "id,text\n2,b,\n" + "1,a\n" * size, PAIR, port=True)
    assert [each["raw"] for each in shifted.bad] == ["2,b,"]
    ended = read(project, "1,a,\n" * (100 + size * 2) + "2,\n3,b,c\n4,d\n", PAIR, header=False, port=True)
    assert [each["raw"] for each in ended.bad] == ["2,", "3,b,c"]
    assert ended.values[-2:] == [(1, "a"), (4, "d")]


@pytest.mark.parametrize("size", [0, 1, 40_000])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "~~"])
def test_a_footer_is_passed_over(project, size, end):
    content = end.join(["id,text", *["1,a"] * size, "TOTAL,9", "", "Printed today", ",", ""])
    assert read(project, content, PAIR, skipFooterRows=2, recordDelimiter=end).values == [(1, "a")] * size


@sizes
@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ("4975,21 -0,5 1.234,5 1.234 7", "4975.21 -0.5 1234.5 1234 7"),
        ("1,234.5 2.5 1,234 7", "1234.5 2.5 1234 7"),
        ("1,234 7", "7"),
        ("1.234 2.500 1,5", "1.234 2.5"),
        ("1.5 2.5 1,234", "1.5 2.5"),
        ("1,5 2,5 3.5", "3.5"),
    ],
)
def test_a_file_shows_what_its_commas_mean_or_they_are_refused(project, size, texts, expected):
    content = "k;v\n" + "".join(f"k;{text}\n" for text in texts.split()) * size
    outcome = read(project, content, {"v": "decimal(9,3)"}, port=True)
    assert outcome.values == [(Decimal(text),) for text in expected.split()] * size
    assert all("comma" in each["reason"] for each in outcome.bad)


def test_a_notation_holds_for_the_whole_file_and_for_no_other(project):
    project.write("a.csv", "k;v\n" + "k;1,5\n" * 5000 + "k;1.5\nk;1.50\n")
    project.write("b.csv", "k;v\nk;1.234\n")
    outcome = read(project, None, {"v": "number"}, fileURL="?.csv", port=True)
    assert outcome.values == [(1.5,)] * 5000 + [(1.234,)]
    assert [each["value"] for each in outcome.bad] == ["1.5", "1.50"]


@pytest.mark.parametrize(("odd", "day"), [("2024-04-03", 3), ("03/04/2024\n1,25/04/2024", 3), ("x", None)])
def test_many_small_files_keep_their_order_and_their_own_faults(project, odd, day):
    for number in range(20):
        rows = f"{number},2024-04-01\n" * 250 + f"-1,{odd}\n" * (number == 7)
        project.write(f"in/{number:02}.csv", "id,day\n" + rows)
    fields = {"id": "long", "day": "date", "file": "string", "n": "long"}
    outcome = read(
        project, None, fields, fileURL="in/*", sourceField="file", recordNumberField="n", port=True
    )
    usual = [(id, file, n) for id, at, file, n in outcome.values if at.day == 1]
    assert usual == [(id, f"in/{id:02}.csv", n) for id in range(20) for n in range(1, 251)]
    assert [at.day for id, at, *_ in outcome.values if id < 0] == [day] * bool(day)
    assert [(each["file"], each["line"]) for each in outcome.bad] == [("in/07.csv", 252)] * (not day)


PAYMENT = {"id": "string", "day": "date", "amount": "decimal(9,2)"}


@sizes
def test_a_record_does_not_pass_for_a_footer(project, size):
    content = "id;day;amount\n" + "1;25/03/2024;1,50\n" * size + "2;03/04/2024;2,50\n"
    error = read(project, content, PAYMENT, skipFooterRows=1).error
    assert f"line {size + 2}" in error and '"2;03/04/2024;2,50", which reads as a record' in error


def test_an_only_record_does_not_pass_for_a_footer(project):
    assert "reads as a record" in read(project, "1,a\n", PAIR, skipFooterRows=1, header=False).error
    assert read(project, "END\n", PAIR, skipFooterRows=1, header=False).error is None


@pytest.mark.parametrize("end", ["\r\n", "\r\n\x1a", "\x1a", "\n\x1a\n"])
def test_a_total_is_a_footer_and_ctrl_z_is_none(project, end):
    outcome = read(project, f"id;day;amount\r\n1;;1.00\r\nTOTAL;;1.00{end}", PAYMENT, skipFooterRows=1)
    assert (len(outcome.values), outcome.warnings) == (1, [])


def test_a_footer_must_match_its_pattern(project):
    start, settings = "id;day;amount\n1;;1.00\n", {"skipFooterRows": 1, "footerPattern": "^TRL;"}
    assert len(read(project, start + "TRL;;1.00", PAYMENT, **settings).values) == 1
    assert 'does not match "footerPattern"' in read(project, start + "2;20", PAYMENT, **settings).error
