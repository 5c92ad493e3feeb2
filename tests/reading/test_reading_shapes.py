"""The shapes that tables come in: periods, ranges, languages, wide tables, workbooks and frames."""

import json
from dataclasses import FrozenInstanceError
from datetime import datetime, time, timedelta, timezone
from pathlib import Path

from helpers.errors import InputError
from lstm_forecast.reading import format_times, read_again, read_data, recipe_from_json

import dateutil.tz
import numpy as np
import openpyxl
import pandas as pd
import pytest
from babel.dates import format_date
from data_files import DAYS, assert_holds, read, said, sales, stored, write

MONTHS = pd.date_range("2018-10", periods=39, freq="MS")
QUARTERS = pd.date_range("2010", periods=20, freq="QS")
DECADES = pd.date_range("1968-10", "2005-01", freq="QS")
WEEKS = pd.date_range("2019-06-03", periods=120, freq="7D")
YEARS = pd.date_range("1990", periods=30, freq="YS")
HOURS = pd.date_range("2021-01-01", periods=96, freq="h")
HALVES = pd.date_range("2010", periods=12, freq="6MS")
NEXT = HOURS + pd.Timedelta("1h")
FIXTURES = Path(__file__).parents[1] / "fixtures"


def check(folder, content, expected, **parameters):
    """The file gives the expected table, and so does its stored recipe."""
    path = write(folder, content)
    reading = read_data(path, **parameters)
    assert_holds(reading.table, expected)
    assert_holds(read_again(path, stored(reading.recipe)).table, expected)
    return reading


SPELLINGS = {
    "2010-1 for a quarter": (QUARTERS, {"period": [f"{t.year}-{t.quarter}" for t in QUARTERS]}),
    "2010T1": (QUARTERS, {"period": [f"{t.year}T{t.quarter}" for t in QUARTERS]}),
    "Q1-10": (QUARTERS, {"period": [f"Q{t.quarter}-{t:%y}" for t in QUARTERS]}),
    "Q4 '68 to Q1 '05": (DECADES, {"when": [f"Q{t.quarter} '{t:%y}" for t in DECADES]}),
    "half-years": (HALVES, {"period": [f"{t.year}-H{1 + t.month // 7}" for t in HALVES]}),
    "201923": (WEEKS, {"week": WEEKS.strftime("%G%V")}),
    "201923, as a period": (WEEKS, {"period": WEEKS.strftime("%G%V")}),
    "2019-23": (WEEKS, {"period": WEEKS.strftime("%G-%V")}),
    "KW 23 2019": (WEEKS, {"when": WEEKS.strftime("KW %V %G")}),
    "a week 0": (WEEKS[30:70], {"week": ["2020-00", *WEEKS[31:70].strftime("%Y-%W")]}),
    "year and week": (WEEKS, {"year": WEEKS.strftime("%G"), "week": WEEKS.strftime("%V")}),
    "year and its day": (DAYS, {"YEAR": DAYS.year, "DOY": DAYS.day_of_year}),
    "2021-032": (DAYS, {"date": DAYS.strftime("%Y-%j")}),
    "2021032": (DAYS, {"date": DAYS.strftime("%Y%j")}),
    "financial years": (YEARS, {"fy": [f"{y}/{(y + 1) % 100:02}" for y in YEARS.year]}),
    "a.m.": (HOURS, {"at": [f"{t:%d/%m/%Y %I:%M} {'ap'[t.hour // 12]}.m." for t in HOURS]}),
    "range of times": (
        HOURS,
        {"at": HOURS.strftime("%d.%m.%Y %H:%M - ") + NEXT.strftime("%d.%m.%Y %H:%M")},
    ),
    "range of clocks": (
        HOURS,
        {"day": HOURS.date, "at": HOURS.strftime("%H:%M-") + NEXT.strftime("%H:%M")},
    ),
    "range of days": (WEEKS, {"at": WEEKS.to_period("W")}),
    "end and start": (HOURS, {"End": NEXT, "Start": HOURS}),
    "two times a step apart": (HOURS, {"b": NEXT, "a": HOURS}),
    "from and to": (HOURS, {"day": HOURS.date, "to": NEXT.time, "from": HOURS.time}),
    "one date twice": (DAYS, {"a": DAYS, "b": DAYS.strftime("%d %b %Y")}),
    "Jahr and Monat": (
        MONTHS,
        {"Jahr": MONTHS.year, "Monat": [format_date(t, "MMMM", "de") for t in MONTHS]},
    ),
}


@pytest.mark.parametrize(("times", "columns"), SPELLINGS.values(), ids=SPELLINGS)
def test_periods_and_ranges(tmp_path, times, columns):
    check(tmp_path, sales(times).drop(columns="date").assign(**columns), sales(times))


def test_short_quarters_are_the_time_only_where_nothing_else_is(tmp_path):
    labels = [f"Q{t.quarter}-{t:%y}" for t in QUARTERS]
    frame = sales(QUARTERS)
    check(tmp_path, pd.DataFrame([frame["sales"].tolist()], columns=labels), frame, target="sales")
    ends = sales(QUARTERS + pd.offsets.QuarterEnd())
    check(tmp_path, ends.assign(quarter=labels), ends, features="none")
    survey = sales(**{"Q1-01": 1.0, "Q1-02": 2.0, "Q1-03": 3.0}).drop(columns="sales")
    with pytest.raises(InputError, match="Set `target` to the column to forecast: 'Q1-01'"):
        read(tmp_path, survey)


@pytest.mark.parametrize("words", [(False, True), ("FALSE", "TRUE")])
def test_a_target_of_true_and_false_is_ones_and_zeros(tmp_path, words):
    ones = np.arange(60) % 3 // 2
    frame = sales(sales=[words[one] for one in ones], open=["True", "False"] * 30)
    expected = frame.assign(sales=ones.astype(float))
    assert_holds(read_data(frame, target="sales").table, expected)
    frame = frame.astype({"sales": object})
    frame.loc[5, "sales"], expected.loc[5, "sales"] = None, np.nan
    assert "Read True as 1" in said(check(tmp_path, frame, expected, target="sales"))
    with pytest.raises(InputError, match="True and False, set `target`"):
        read(tmp_path, frame)


def test_a_false_among_numbers_is_a_gap(tmp_path):
    frame, expected = sales().astype({"sales": object}), sales()
    frame.loc[5, "sales"], expected.loc[5, "sales"] = False, np.nan
    check(tmp_path, frame, expected, target="sales")


@pytest.mark.parametrize("language", ["de", "fr", "es", "nl", "sv", "fi", "pl", "tr", "cs"])
@pytest.mark.parametrize(
    ("times", "pattern"), [(MONTHS, "LLLL y"), (MONTHS, "LLL-yy"), (WEEKS, "EEEE, d. MMMM y")]
)
def test_month_names_in_other_languages(tmp_path, language, times, pattern):
    written = [format_date(day, pattern, language) for day in times]
    check(tmp_path, sales(times).assign(date=written), sales(times))


@pytest.mark.parametrize("pattern", ["d 'de' MMMM 'de' y", "d-MMM-yy"])
@pytest.mark.parametrize("language", ["es", "de", "nl"])
def test_newer_rows_may_all_be_in_one_foreign_month(language, pattern):
    days = pd.date_range("2021-01-01", "2021-03-31")
    frame = sales(days).assign(date=[format_date(day, pattern, language) for day in days])
    recipe = read_data(frame).recipe
    assert read_again(frame[-3:], recipe).table.index.tolist() == days[-3:].tolist()


@pytest.mark.parametrize("word", ["Junction", "Market", "Set"])
def test_a_word_that_begins_like_a_month_is_no_date(word):
    frame = sales(place=[f"{word} {1 + row % 3}" for row in range(60)])
    assert_holds(read_data(frame).table, frame)


def test_quarters_that_may_be_months_are_asked_about(tmp_path):
    frame = sales(QUARTERS).assign(date=[f"{t.year}-0{t.quarter}" for t in QUARTERS])
    with pytest.raises(InputError, match="`date_format` to '%Y-%q' for quarters"):
        read(tmp_path, frame)
    check(tmp_path, frame, sales(QUARTERS), date_format="%Y-%q")


def test_a_calendar_year_beside_an_iso_week_is_refused_until_it_is_corrected(tmp_path):
    mondays = pd.date_range("2019-06-03", periods=60, freq="7D")
    frame = mondays.isocalendar()[["year", "week"]].assign(sales=range(100, 160))
    with pytest.raises(InputError, match="row 32 lies a year from"):
        read(tmp_path, frame.assign(year=mondays.year))
    assert read(tmp_path, frame).table.index.tolist() == list(mondays)


def test_a_53rd_week_in_every_year_is_left_out(tmp_path):
    frame = pd.DataFrame({"year": np.repeat([2018, 2019], 53), "week": [*range(1, 54)] * 2})
    reading = read(tmp_path, frame.assign(sales=frame["week"] * 10))
    assert reading.table.index.tolist() == pd.date_range("2018", periods=104, freq="7D").tolist()
    assert reading.table["sales"].tolist() == [*range(10, 530, 10)] * 2
    assert "week 53, as it is less than a week: rows 54, 107" in said(reading)


@pytest.mark.parametrize(("frequency", "times"), [("", MONTHS), ("Q", QUARTERS), ("year", YEARS)])
def test_one_kind_of_stacked_periods_is_read(tmp_path, frequency, times):
    frame = pd.concat(
        [
            sales(YEARS).assign(date=YEARS.year),
            sales(QUARTERS).assign(date=[f"{t.year} Q{t.quarter}" for t in QUARTERS]),
            sales(MONTHS).assign(date=MONTHS.strftime("%Y %b").str.upper()),
        ]
    )
    check(tmp_path, frame, sales(times), frequency=frequency)


@pytest.mark.parametrize("decimal", [".", ","])
def test_columns_lined_up_by_spaces(tmp_path, decimal):
    frame = sales(**{"air heat": np.cos(np.arange(60)).round(2), "sky": ["no rain", "sun"] * 30})
    frame.loc[5, "sales"] = np.nan
    lines = [f"{'date':12}{'sales':>9}{'air heat':>11}  sky"]
    for day, value, heat, sky in frame.itertuples(index=False):
        lines.append(f"{day:%Y-%m-%d}  {value:9.2f}{heat:11.2f}  {sky}".replace("nan", "   "))
    text = "Sales of one shop\n" + "\n".join(lines).replace(".", decimal)
    check(tmp_path, text, frame, target="sales")


def test_columns_parted_by_single_spaces(tmp_path):
    check(tmp_path, sales().to_csv(index=False, sep=" "), sales())
    lines = [f"{at} {value}" for at, value in sales(HOURS).itertuples(index=False)]
    check(tmp_path, "\n".join(["# date sales", *lines]), sales(HOURS))


def test_a_day_of_the_year_of_any_name(tmp_path):
    frame = sales().drop(columns="date").assign(y=2021, n=DAYS.day_of_year)
    check(tmp_path, frame, sales(), time="y,n")


@pytest.mark.parametrize(
    ("times", "header"),
    [(MONTHS, "%Y-%m"), (MONTHS, "%Y%m"), (YEARS, "%Y"), (YEARS, "%Y [YR%Y]"), (DAYS, "%m/%d/%y")],
)
def test_periods_across_the_columns(tmp_path, times, header):
    values = np.arange(3.0 * len(times)).reshape(3, -1)
    wide = pd.DataFrame(values, columns=times.strftime(header)).assign(Total=values.sum(axis=1))
    wide.insert(0, "Country", ["a", "b", "c"])
    wide.insert(0, "Indicator", "GDP")
    path = write(tmp_path, "Source,World Bank\n\n" + wide.to_csv(index=False))
    reading = read_data(path, target="gdp")
    assert reading.table.index.tolist() == [(name, day) for name in "abc" for day in times]
    assert reading.table.to_dict("list") == {"gdp": values.ravel().tolist()}
    assert read_again(wide, stored(reading.recipe)).table.equals(reading.table)
    assert read_data(path, target="b").table["b"].tolist() == values[1].tolist()


@pytest.mark.parametrize(
    ("times", "down", "across"),
    [(MONTHS, "%Y", "%b"), (MONTHS, "%B", "%Y"), (HOURS, "%Y-%m-%d", "%H:%M")],
)
def test_a_time_split_between_rows_and_columns(tmp_path, times, down, across):
    frame = sales(times).assign(when=times.strftime(down), column=times.strftime(across))
    wide = frame.pivot(index="when", columns="column", values="sales")
    table = read(tmp_path, wide.assign(Mean=wide.mean(axis=1)).to_csv(), target="sales").table
    assert_holds(table.dropna(), sales(times))


def test_a_financial_year_across_the_columns_is_not_taken_for_a_calendar_year():
    wide = pd.DataFrame(np.ones((3, 12)), [2019, 2020, 2021], MONTHS[:12].strftime("%b"))
    for table in (wide, wide.T):
        with pytest.raises(InputError, match=r"start with 'Oct'.*two calendar years"):
            read_data(table)


def workbook(path, sheets, hidden="", epoch=None):
    book = openpyxl.Workbook()
    book.epoch = epoch or book.epoch
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == hidden else "visible"
        for row in [list(rows), *rows.itertuples(index=False)]:
            sheet.append(row)
    book.save(path)
    return path


def test_the_sheet_is_the_longest_visible_one_or_the_named_one(tmp_path):
    sheets = {"old": sales(), "north": sales()[:40], "2021": sales()[:30]}
    path = workbook(tmp_path / "data.xlsx", sheets, hidden="old")
    assert len(read_data(path).table) == 40
    reading = read_data(path, sheet=2021)
    assert len(reading.table) == len(read_again(path, stored(reading.recipe)).table) == 30
    with pytest.raises(InputError, match=r"no sheet 'nort'.*'north'"):
        read_data(path, sheet="nort")


def test_day_numbers_of_a_1904_workbook(tmp_path):
    rows = sales().assign(date=(DAYS - pd.Timestamp("1904-01-01")).days)
    path = workbook(tmp_path / "data.xlsx", {"a": rows}, epoch=datetime(1904, 1, 1))
    assert_holds(read_data(path).table, sales())


@pytest.mark.parametrize("midnight", [timedelta(days=1), datetime(1900, 1, 1)])
def test_a_spreadsheets_cell_for_24_00(tmp_path, midnight):
    clock = [*map(time, range(1, 24)), midnight] * 4
    rows = sales(HOURS.normalize(), time=pd.Series(clock, dtype=object))
    assert_holds(read_data(workbook(tmp_path / "data.xlsx", {"a": rows})).table, sales(NEXT))


def test_a_parquet_folder(tmp_path):
    frame = pd.concat([sales(shop="a"), sales(shop="b")])
    frame.to_parquet(tmp_path / "sales", partition_cols=["shop"], index=False)
    assert_holds(read_data(tmp_path / "sales", series="shop").table.loc["b"], sales())


FRAMES = {
    "a column": sales(),
    "text": sales().astype(str),
    "dates": sales().assign(date=DAYS.date),
    "an index": sales().set_index("date"),
    "both": sales().set_index("date", drop=False),
    "shuffled": sales().sample(frac=1, random_state=0),
    "a Series": sales().set_index("date")["sales"],
    "nameless": pd.Series(sales()["sales"].to_numpy(), DAYS),
    "periods": sales().set_index("date").to_period("D"),
    "pyarrow": sales().convert_dtypes(dtype_backend="pyarrow"),
    "nanoseconds": sales(DAYS.as_unit("ns")),
    "an index of dates": pd.Series(sales()["sales"].to_numpy(), DAYS.date),
    "another date": sales(paid=DAYS[::-1]).set_index("date"),
}


@pytest.mark.parametrize("data", FRAMES.values(), ids=FRAMES)
def test_frames_and_series_are_read_and_left_alone(tmp_path, data):
    before = data.copy()
    reading = read_data(data, target="sales")
    assert_holds(reading.table, sales())
    reading.table.iloc[0] = 0
    assert data.equals(before) and data.index.names == before.index.names
    assert_holds(read_again(data, read(tmp_path, sales()).recipe).table, sales())


def test_an_index_of_weeks_years_or_series():
    values = sales(WEEKS)["sales"].to_numpy()
    assert read_data(pd.Series(values, WEEKS.to_period("W"))).table.index.tolist() == list(WEEKS)
    assert read_data(pd.Series(values[:30], YEARS.year)).table.index.tolist() == list(YEARS)
    index = pd.MultiIndex.from_product([DAYS, [7, 8]])
    table = read_data(pd.DataFrame({0: values, 1: -values}, index), target=0).table
    assert table.loc["8"].to_dict("list") == {"0": list(values[1::2]), "1": list(-values[1::2])}


def test_an_index_of_dates_takes_its_hour_from_a_level_or_a_column():
    frame = sales(HOURS).assign(date=HOURS.normalize(), hour=HOURS.hour)
    for index in (["date"], ["date", "hour"]):
        assert_holds(read_data(frame.set_index(index)).table, sales(HOURS))


@pytest.mark.parametrize(
    "zone",
    [
        timezone(timedelta(minutes=330)),
        dateutil.tz.tzoffset(None, 19_800),
        dateutil.tz.gettz("Europe/Berlin"),
    ],
)
def test_zones_of_any_library(tmp_path, zone):
    frame = sales(pd.date_range("2021-03-27", periods=96, freq="h", tz=zone))
    table = read_again(frame, stored(read_data(frame).recipe)).table
    assert [at.isoformat() for at in table.index] == [at.isoformat() for at in frame["date"]]


@pytest.mark.parametrize(
    ("name", "file"), [("format_1", "shop.csv"), ("format_1_panel", "shops.csv.gz")]
)
def test_a_recipe_of_the_first_release_reads_its_file(name, file):
    saved = json.loads((FIXTURES / name / "model" / "model.json").read_text())["extra"]["recipe"]
    recipe = recipe_from_json(saved)
    assert (recipe.frequency, recipe.series) == (saved["frequency"], saved["series"])
    assert stored(recipe) == recipe
    values = read_again(FIXTURES / name / file, recipe).table["sales"].dropna()
    assert sorted(values) == pytest.approx(
        sorted(pd.read_csv(FIXTURES / name / file)["sales"].dropna())
    )
    with pytest.raises(FrozenInstanceError):
        recipe.absent = "zero"


def test_a_midnight_keeps_its_clock_among_other_times():
    assert format_times(DAYS[:2].tz_localize("Asia/Tokyo")) == ["2021-01-01", "2021-01-02"]
    assert format_times(HOURS[:2]) == ["2021-01-01 00:00:00", "2021-01-01 01:00:00"]
