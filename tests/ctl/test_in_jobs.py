"""What keeps a mapping from hanging or quietly going wrong, seen through whole jobs."""

import time

import pytest

from jobflow.ctl.text import regexes


def mapping(project, code, text="a", rows=1, **keys):
    project.write("in.csv", "s\n" + "".join(f"{text}{number}\n" for number in range(rows)))
    components = {
        "read": {"type": "FlatFileReader", "fileURL": "in.csv"},
        "map": {"type": "Map", "transform": f"$out.0.r = {code};"},
        "write": {"type": "FlatFileWriter", "fileURL": "out.csv", "header": False},
    }
    project.graph(components, "read > map > write", **keys)


@pytest.mark.parametrize(
    "use", ["$in.0.s ~= @", "$in.0.s ?= @", "replace($in.0.s, @, '')", "split($in.0.s, @)[0]"]
)
def test_a_runaway_regex_fails_the_job_without_trying_every_row(project, monkeypatch, use):
    monkeypatch.setattr(regexes, "MAX_SECONDS", 0.05)
    mapping(project, use.replace("@", "'(a|aa)+$'"), "a" * 60, rows=1000)
    start = time.process_time()
    assert '"(a|aa)+$" passed its limit of 0.05 seconds on a text of 61' in project.fail()
    assert time.process_time() - start < 10


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("str2byte($in.0.s, 'ISO-8859-1')", "ISO-8859-1 has no character U+20AC"),
        ("escapeUrlFragment($in.0.s, 'ISO-8859-1')", "ISO-8859-1 has no character U+20AC"),
        ("byte2str(hex2byte('61ff'), 'UTF-8')", "the byte at position 1 is not valid in UTF-8"),
        ("unescapeUrl('caf%E9')", "its escapes are not valid in UTF-8"),
        (
            "parseJson('{}')['meta']['next']",
            "is null, not a list or a map, in parseJson('{}')['meta']['next'].",
        ),
        ("0001-01-01", "outside the years 1 to 9999"),
    ],
)
def test_a_failure_names_its_cause(project, code, expected):
    project.write("jobflow.toml", 'timeZone = "Asia/Tokyo"')
    mapping(project, code, "€")
    assert expected in project.fail()


def test_characters_are_replaced_on_request(project):
    mapping(
        project,
        "byte2str(str2byte($in.0.s, 'ASCII', true), 'ASCII') + byte2str(hex2byte('ff'), 'UTF-8', true)",
        "€",
    )
    project.succeed()
    assert project.lines("out.csv") == ["?0\ufffd"]


@pytest.mark.parametrize(
    ("pattern", "hint"),
    [
        ("YYYY-MM-DD", "Use yyyy, and dd."),
        ("yyyy-mm-dd", "Use MM for the month."),
        ("yyyy-MM-dd HH:MM", "Use mm for the minute."),
        ("yyyyMMddhhmmss", "Use HH."),
        ("HH:mm:ss.SSSSSS", 'Use the prefix "joda:" for a fraction of a second.'),
        ("%Y-%m-%d", 'Write it like "yyyy-MM-dd HH:mm:ss".'),
        ("yyyy-MM-ddTHH", "Put plain text in quotes: 'T'."),
        *(
            (each, None)
            for each in ("YYYY-ww", "yyyyDDD", "joda:YYYY-MM-dd HH:mm:ss.SSSSSS", "h:mm a", "iso-8601:date")
        ),
    ],
)
def test_the_check_warns_of_slips_in_date_patterns(project, pattern, hint):
    records = {"R": {"day": {"type": "date", "format": pattern}}}
    mapping(project, f"date2str(today(), '{pattern}')", records=records)
    assert [(each.severity, each.hint) for each in project.check()] == [("warning", hint)] * 2 * bool(hint)


@pytest.mark.parametrize(
    ("code", "hint"),
    [
        ("coalesce($in.0.s, '')", 'Did you mean "nvl"?'),
        ("now()", 'Did you mean "today"?'),
        ("1; int n = 1", 'Did you mean "integer"?'),
        ("$in.0.s IS NULL", "isnull(x)"),
        ("$in.0.s in ['a']", "in(x, list)"),
        ("“a”", "straight quotes"),
        ("1; if ($in.0.s = 'a') return SKIP", 'Compare with "=="'),
        ("dateAdd(today(), 1, 'day')", "without quotes"),
        ("'${dictionary.day}'", "write dictionary.day, outside any string"),
        ("$in.s", "as in $in.0.s."),
    ],
)
def test_a_habit_from_another_language_gets_one_error_with_the_way_here(project, code, hint):
    mapping(project, code)
    [problem] = project.check()
    assert hint in problem.hint


@pytest.mark.parametrize("rows", [9, 1000])
@pytest.mark.parametrize(
    ("judge", "port"),
    [
        ({"type": "Map", "transform": "$out.0.r = $in.0.s ~= '(a|aa)+$';"}, "error"),
        ({"type": "Validate", "recordRules": [{"ctl": "$in.0.s ~= '(a|aa)+$'"}]}, "1"),
    ],
)
def test_a_port_for_bad_records_takes_only_a_few_runaway_regexes(project, monkeypatch, judge, port, rows):
    monkeypatch.setattr(regexes, "MAX_SECONDS", 0.005)
    project.write("in.csv", "s\n" + "".join(f"{'a' * 60}{number}\n" for number in range(rows)))
    components = {
        "read": {"type": "FlatFileReader", "fileURL": "in.csv"},
        "judge": judge,
        "good": {"type": "Trash"},
        "bad": {"type": "Trash"},
    }
    project.graph(components, "read > judge > good", f"judge:{port} > bad")
    result = project.run()
    assert result.ok if rows == 9 else "That has happened 10 times." in result.error


def test_recursion_without_a_loop_can_be_timed_out(project):
    code = """function integer both(integer n) { return n == 0 ? 0 : both(n - 1) + both(n - 1); }
        function integer transform() { both(60); return ALL; }"""
    project.job({"map": {"type": "Success", "mapping": code}}, name="inner.json")
    project.job({"call": {"type": "ExecuteJobflow", "jobURL": "inner.json", "timeout": "100ms"}})
    assert "timeout" in project.fail()


def test_a_long_run_of_joins_keeps_its_order_and_widens(project):
    mapping(project, "join(' ', " + " + ".join(f"[{n}]" for n in range(500)) + " + [1L] + [2] + [3L] + [4L])")
    project.succeed()
    assert project.lines("out.csv") == [" ".join(map(str, [*range(500), 1, 2, 3, 4]))]
