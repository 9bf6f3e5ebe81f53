from datetime import UTC, datetime

import pytest

from tests.readers.flat import read

DATE = {"d": "date"}
sizes = pytest.mark.parametrize("size", [1, 3000])


def days(outcome):
    return [(value.month, value.day) for (value,) in outcome.values]


@sizes
@pytest.mark.parametrize("time", ["", " 10:30:00"])
def test_each_file_shows_its_own_order(project, size, time):
    project.write("1.csv", "d\n" + f"03/04/2024{time}\n" * size + f"25/03/2024{time}\n")
    project.write("2.csv", "d\n" + f"03/04/2024{time}\n" * size + f"03/25/2024{time}\n")
    outcome = read(project, None, DATE, fileURL="?.csv")
    assert days(outcome) == [(4, 3)] * size + [(3, 25)] + [(3, 4)] * size + [(3, 25)]


@sizes
@pytest.mark.parametrize("field", ["date", {"type": "date", "format": "yyyy-MM-dd"}])
def test_two_orders_fail_the_whole_file(project, size, field):
    error = read(project, "d\n" + "25/03/2024\n" * size + "03/26/2024\n", {"d": field}, port=True).error
    assert f"line {size + 2}, " in error
    assert '"03/26/2024" has the month first, but earlier dates the day' in error


@sizes
def test_a_file_that_shows_no_order_fails_whole(project, size):
    error = read(project, "d\n" + "03/03/2024\n" * size + "03/04/2024\n", DATE, port=True).error
    assert f'line {size + 2}, record {size + 1}, field "d": "03/04/2024" is ambiguous' in error


def test_an_impossible_date_is_only_a_bad_row(project):
    outcome = read(project, "d\n25/03/2024\n13/13/2024\n31/02/2024\n00/05/2024\n", DATE, port=True)
    assert (days(outcome), len(outcome.bad)) == ([(3, 25)], 3)


def test_an_offset_with_seconds_is_read_as_writers_give_it(project):
    outcome = read(project, "d\n1850-01-01T00:57:44.000+00:57:44\n", DATE)
    assert outcome.values == [(datetime(1850, 1, 1, tzinfo=UTC),)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("9999-12-31 23:59:59", '"timeZone" UTC'),
        ("2024-03-10 02:30:00", "skip that time"),
        ("2023-02-29", "no such day"),
        ("2024-01-01T00:00:00.123456789Z", "microseconds"),
    ],
)
def test_a_well_spelt_date_is_refused_with_its_cause(project, text, cause):
    assert (
        cause in read(project, f"d\n{text}\n", {"d": {"type": "date", "timeZone": "America/New_York"}}).error
    )


def test_a_child_run_does_not_take_the_order_of_the_run_before(project):
    for name, clear in (("1", "25/03/2024\n"), ("2", "03/25/2024\n"), ("3", "")):
        project.write(f"in/{name}.csv", f"d\n{clear}03/04/2024\n")
    components = {
        "read": {"type": "FlatFileReader", "fileURL": "dict:path"},
        "write": {"type": "FlatFileWriter", "fileURL": "out.csv", "append": True, "header": False},
    }
    child = {
        "kind": "graph",
        "components": components,
        "edges": [{"from": "read", "to": "write", "record": "R"}],
    }
    project.job({"each": {"type": "ProcessFiles", "incomingURL": "in", "job": child}}, records={"R": DATE})
    assert "3.csv" in project.fail()
    assert [line[5:10] for line in project.lines("out.csv")] == ["03-25", "04-03", "03-25", "03-04"]


@sizes
@pytest.mark.parametrize("form", [None, "yyyy-MM-dd", "joda:yyyy-MM-dd", "iso-8601:date", "dd.MM.yyyy"])
def test_a_day_without_a_midnight_is_its_first_moment(project, size, form):
    field = {"type": "date", "timeZone": "America/Sao_Paulo"} | ({"format": form} if form else {})
    outcome = read(project, "d\n" + "2017-10-15\n" * size, {"d": field})
    assert outcome.values == [(datetime(2017, 10, 15, 3, tzinfo=UTC),)] * size


@pytest.mark.parametrize(
    ("zone", "text", "cause"),
    [
        ("America/Sao_Paulo", "2017-10-15 00:00", "skip that time"),
        ("Pacific/Apia", "2011-12-30", "skip that day"),
    ],
)
def test_a_written_midnight_or_a_whole_day_that_is_skipped_is_bad(project, zone, text, cause):
    assert cause in read(project, f"d\n{text}\n", {"d": {"type": "date", "timeZone": zone}}).error
