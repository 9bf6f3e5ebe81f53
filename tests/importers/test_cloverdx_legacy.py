"""Blank rows, quotes, disabled inputs and older spellings in imported graphs."""

import pytest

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


def test_single_quotes_are_pointed_out(project):
    copy(project, "'a';1\n", quotedStrings="true", quoteCharacter="both")
    assert any("set quoteCharacter" in str(each) for each in imported(project).findings)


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


def test_code_in_a_parameter_is_not_taken_for_text(project):
    mapping = node("X", "REFORMAT", transform=ctl('$0.key = "${DAY}";'))
    reader = node("R", "DATA_READER", fileURL="in.txt")
    job(project, PAIR, parameter("DAY", "`today()`"), reader, mapping, WRITE, edges("R > X M, X > W M"))
    assert "DAY is CTL between back quotes" in str(imported(project).problems[0])


@pytest.mark.parametrize(("key", "problems"), [("key(d)", 1), ("n(a)", 0)])
def test_a_sort_of_text_by_locale_is_not_converted(project, key, problems):
    record = metadata("M", "key", "n:integer", locale="cs.CZ")
    work = node("R", "DATA_READER", fileURL="in.txt"), node("S", "EXT_SORT", sortKey=key), WRITE
    job(project, record, *work, edges("R > S M, S > W"))
    assert ["locale cs.CZ" in str(each) for each in imported(project).problems] == [True] * problems
