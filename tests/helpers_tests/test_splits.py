from helpers.datasets import load_beijing
from helpers.errors import InputError
from helpers.splits import as_time, split_by_time

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_tables import hours, quick, tables


def test_the_default_split_is_the_course_protocol():
    parts = split_by_time(load_beijing())
    sizes = {"train": (365 + 365 + 366) * 24, "validation": 365 * 24, "test": 365 * 24}
    assert parts.value_counts().to_dict() == sizes
    assert parts["2012-12-31 23:00":"2013-01-01 00:00"].tolist() == ["train", "validation"]
    assert parts["2013-12-31 23:00":"2014-01-01 00:00"].tolist() == ["validation", "test"]


@quick
@given(tables(), st.integers(0, 40), st.integers(1, 20))
def test_every_series_is_cut_at_the_same_times(table, start, length):
    validation, test = hours(61)[[start, start + length]]
    expected = [
        "train" if time < validation else "validation" if time < test else "test"
        for time in table.index.get_level_values("time")
    ]
    parts = split_by_time(table, validation, test)
    assert parts.tolist() == expected
    assert parts.index.equals(table.index)


@pytest.mark.parametrize(
    ("date", "zone", "expected"),
    [
        (2013, None, "2013-01-01 00:00:00"),
        ("2013-06", None, "2013-06-01 00:00:00"),
        ("2013-06-30 12:00", "Asia/Shanghai", "2013-06-30 12:00:00+08:00"),
        ("2013-06-30T12:00Z", "Asia/Shanghai", "2013-06-30 20:00:00+08:00"),
        ("2021-03-28 02:30", "Europe/Berlin", "2021-03-28 03:00:00+02:00"),  # a skipped hour
        ("2021-10-31 02:30", "Europe/Berlin", "2021-10-31 02:30:00+02:00"),  # a repeated hour
    ],
)
def test_dates_are_read_in_the_tables_zone(date, zone, expected):
    assert str(as_time(date, pd.DatetimeIndex([], tz=zone))) == expected


@pytest.mark.parametrize("date", ["soon", "01/02/2013", "2013-02-30", "", "NaT"])
def test_an_unclear_date_is_refused(date):
    with pytest.raises(InputError, match="is not a date"):
        as_time(date, hours(1))


@pytest.mark.parametrize("test_start", [2012, 2013])
def test_validation_must_come_before_the_test(test_start):
    with pytest.raises(InputError, match="must start before the test"):
        split_by_time(pd.Series(0, hours(3)), 2013, test_start)


def test_row_numbers_are_not_taken_for_times():
    table = pd.DataFrame({"date": pd.date_range("2012-12-30", periods=4), "sales": 1.0})
    with pytest.raises(InputError, match="set_index"):
        split_by_time(table)
    assert split_by_time(table.set_index("date")).tolist() == ["train"] * 2 + ["validation"] * 2
