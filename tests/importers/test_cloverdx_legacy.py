"""Blank rows, quotes, disabled inputs and older spellings in imported graphs."""

import pytest

from jobflow.importers.cloverdx import parameters

from .clover import ctl, edges, imported, job, metadata, node, parameter, run

PAIR = metadata("M", "key", "n:integer")
WRITE = node("W", "DATA_WRITER", fileURL="out.txt")


def copy(project, text, **reader):
    project.write("in.txt", text)
    job(project, PAIR, node("R", "DATA_READER", **{"fileURL": "in.txt"} | reader), WRITE, edges("R > W M"))


@pytest.mark.parametrize(
    "policy", [{"dataPolicy": "lenient"}, {"dataPolicy": "controlled"}, {"DataPolicy": "Lenient"}]
)
@pytest.mark.parametrize("copies", [1, 30_000])
def test_a_record_of_nulls_is_kept_and_an_empty_line_is_not(project, policy, copies):
    rows = "abcdefghijklmnopqrstuvwxyz0123456789;1\n" * copies
    copy(project, f"{rows};\n\nb;2\n", **policy)
    run(project)
    assert project.read("out.txt") == f"{rows};\nb;2\n"


def test_an_empty_line_is_a_short_row_for_a_strict_reader(project):
    copy(project, "a;1\n\nb;2\n")
    assert not imported(project).problems
    assert "has 1 field, not 2" in str(project.run("graph/g.json").error)


def test_text_in_single_quotes_fails_rather_than_keep_them(project):
    copy(project, '"a;b";1\n\'s-Hertogenbosch;2\n;3\n', quotedStrings="true", quoteCharacter="both")
    run(project)
    assert project.lines("out.txt") == ["a;b;1", "'s-Hertogenbosch;2", ";3"]
    project.write("in.txt", "'a';1\n")
    assert "key is in single quotes. Set the reader's quoteCharacter" in project.fail("graph/g.json")


@pytest.mark.parametrize(("start", "skipped"), [("sep=;\nkey;n\n", 2), ("sep=;\n", 1), ("sep=;\n", 0)])
def test_a_sep_line_costs_no_record(project, start, skipped):
    copy(project, f"{start}a;1\nb;2\n", skipSourceRows=skipped)
    run(project)
    assert project.lines("out.txt") == ["a;1", "b;2"]


def test_code_in_a_url_is_not_taken_for_a_name(project):
    copy(project, "", fileURL='in_`date2str(today(), "yyyy")`.txt')
    assert "CTL between back quotes" in str(imported(project).problems[0])


@pytest.mark.parametrize(
    "joining", [node("X", "CONCATENATE"), node("X", "SIMPLE_GATHER"), node("X", "MERGE", mergeKey="key")]
)
def test_the_first_input_may_be_disabled(project, joining):
    project.write("in.txt", "a;1\n")
    readers = [node(id, "DATA_READER", fileURL="in.txt", enabled=id != "A") for id in "ABC"]
    job(project, PAIR, *readers, joining, WRITE, edges("A > X M, B > X:1 M, C > X:2 M, X > W M"))
    run(project)
    assert project.read("out.txt") == "a;1\na;1\n"


def test_code_in_a_message_is_not_taken_for_text_unless_it_is_escaped(project):
    job(project, node("F", "FAIL", errorMessage="Failed on `today()`."))
    assert "errorMessage has CTL between back quotes" in str(imported(project).problems[0])
    job(project, node("F", "FAIL", errorMessage="No \\`orders\\`."))
    assert not imported(project).problems
    assert "No `orders`." in project.fail("graph/g.json")


@pytest.mark.parametrize(
    "code", ["while (true) try { length(''); } catch (CTLException e) {}", "sleep(99999); return '';"]
)
def test_a_dynamic_parameter_cannot_hold_up_the_import(project, monkeypatch, code):
    monkeypatch.setattr(parameters, "MAX_COMPUTING_SECONDS", 0.01)
    dynamic = parameter("P", dynamicValue=f"function string getValue() {{ {code} }}")
    job(project, dynamic, node("F", "FAIL", errorMessage="${P}"))
    assert "P takes too long to compute" in str(imported(project).problems[0])


@pytest.mark.parametrize("value", ["`today()`", "day_`today()`.txt"])
def test_code_in_a_parameter_is_not_taken_for_text(project, value):
    mapping = node("X", "REFORMAT", transform=ctl('$0.key = "${DAY}";'))
    reader = node("R", "DATA_READER", fileURL="in.txt")
    job(project, PAIR, parameter("DAY", value), reader, mapping, WRITE, edges("R > X M, X > W M"))
    assert "DAY has CTL between back quotes" in str(imported(project).problems[0])


@pytest.mark.parametrize(("key", "problems"), [("key(d)", 1), ("n(a)", 0)])
@pytest.mark.parametrize(("type", "setting"), [("EXT_SORT", "sortKey"), ("MERGE", "mergeKey")])
def test_an_order_of_text_by_locale_is_not_converted(project, type, setting, key, problems):
    record = metadata("M", "key", "n:integer", locale="cs.CZ")
    work = node("R", "DATA_READER", fileURL="in.txt"), node("S", type, **{setting: key}), WRITE
    job(project, record, *work, edges("R > S M, S > W"))
    assert ["locale cs.CZ" in str(each) for each in imported(project).problems] == [True] * problems


def test_a_merge_join_takes_text_in_the_order_of_a_locale(project):
    project.write("in.txt", "hora;1\nchata;2\n")
    readers = [node(id, "DATA_READER", fileURL="in.txt") for id in "AB"]
    join = node("J", "EXT_MERGE_JOIN", joinKey="$key;#$key;", transform=ctl("$out.0.* = $in.1.*;"))
    record = metadata("M", "key", "n:integer", locale="cs.CZ")
    job(project, record, *readers, join, WRITE, edges("A > J M, B > J:1 M, J > W M"))
    run(project)
    assert project.lines("out.txt") == ["hora;1", "chata;2"]
