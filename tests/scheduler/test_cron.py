from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise
from zoneinfo import ZoneInfo

import pytest

from jobflow.model.cron import Cron

CHICAGO = ZoneInfo("America/Chicago")


def moments(expression, start, count, zone=CHICAGO):
    return list(islice(Cron(expression, zone).after(datetime.fromisoformat(start)), count))


def shown(found, zone=CHICAGO):
    return [f"{each.astimezone(zone):%d %H:%M%z}" for each in found]


@pytest.mark.parametrize("seconds", ["", "0 "])
def test_a_skipped_time_runs_once_when_the_clock_jumps(seconds):
    found = moments(f"{seconds}30 2 * * *", "2024-03-09T00:00-06:00", 3)
    assert shown(found) == ["09 02:30-0600", "10 03:00-0500", "11 02:30-0500"]


def test_several_skipped_times_are_one_run():
    assert shown(moments("0,30 2,3 * * *", "2024-03-10T00:00-06:00", 3)) == [
        "10 03:00-0500",
        "10 03:30-0500",
        "11 02:00-0500",
    ]


@pytest.mark.parametrize("seconds", ["", "0 "])
def test_a_repeated_time_runs_once(seconds):
    found = moments(f"{seconds}30 1 * * *", "2024-11-02T00:00-05:00", 3)
    assert shown(found) == ["02 01:30-0500", "03 01:30-0500", "04 01:30-0600"]


def test_a_start_within_the_repeated_hour_does_not_repeat_the_time():
    assert shown(moments("30 1 * * *", "2024-11-03T01:10-06:00", 1)) == ["04 01:30-0600"]


@pytest.mark.parametrize(
    ("expression", "minutes"),
    [("*/15 * * * *", 15), ("0 * * * *", 60), ("0,30 0-23 * * *", 30), ("0-59/20 0-9 * * *", 20)],
)
@pytest.mark.parametrize("start", ["2024-03-10T00:00-06:00", "2024-11-03T00:00-05:00"])
def test_intervals_keep_their_rhythm(expression, minutes, start):
    found = moments(expression, start, 300 // minutes)
    assert {later - earlier for earlier, later in pairwise(found)} == {timedelta(minutes=minutes)}


@pytest.mark.parametrize("zone", ["America/Santiago", "Australia/Lord_Howe", "Europe/Prague", "Africa/Cairo"])
@pytest.mark.parametrize("expression", ["0 0 * * *", "15 2 * * *", "30 23 * * *", "45 1 * * *"])
def test_a_daily_time_fires_on_each_day_of_a_year_wherever_the_search_starts(zone, expression):
    cron = Cron(expression, ZoneInfo(zone))
    found = list(islice(cron.after(datetime(2024, 1, 1, tzinfo=UTC)), 366))
    assert len({each.astimezone(cron.zone).date() for each in found}) == 366
    assert (found[-1] - found[0]).days == 365
    for earlier, later in pairwise(found):
        assert next(cron.after(earlier)) == next(cron.after(later - timedelta(seconds=1))) == later


def test_the_latest_of_years_of_seconds_are_found_without_counting_them():
    end = datetime(2024, 1, 1, tzinfo=UTC)
    assert Cron("* * * * * *", CHICAGO).latest(datetime(1990, 1, 1, tzinfo=UTC), end, 2) == [
        end - timedelta(seconds=1),
        end,
    ]
    assert Cron("@yearly", UTC).latest(end, end + timedelta(days=300), 5) == []
