"""Finding the time among a file's columns, and joining several into one text."""

import re
from contextlib import suppress

from helpers.errors import InputError, require

import pandas as pd

from .dates import read_times
from .names import plain, quoted
from .recipe import Recipe
from .spellings import IS_CLOCK, SHORT_QUARTER, YEAR, holds_dates, in_english, mostly

HOUR_AND_MINUTE = r"\d{3,4}$"  # 930 for half past nine
TIME_NAME = (
    r"(?:.*[ _])?(?:date|datum|fecha|time|datetime|timestamp|ts|ds|dt|epoch|unix|period"
    r"|(?:year|iso)?(?:quarter|month|week)|day|year)"
)
PARTS = {
    "year": "year|yr|yyyy|jahr|année|año|ano|anno|jaar|år",
    "quarter": "quarter|qtr|quartal|trimestre",
    "month": "month|mo|mon|mnth|mm|monat|mois|mes|mês|mese|maand|månad",
    "week": "week(?:[ _]?(?:no|num|number|of[ _]year))?|wk|woche|kw|semaine|semana|vecka",
    "day": "day|dy|dd|tag|jour|día|dia|dag",
    "day of year": "doy|[yj]day|day[ _]?of[ _]?(?:the[ _])?year|julian(?:[ _]?day)?",
    "hour": "hours?|hr|hh|he|time|hour[ _]?(?:ending|of[ _]day)",
    "minute": "minute|min",
    "second": "second|sec",
}
OF_THE_CLOCK = ["hour", "minute", "second"]
WITHIN_YEAR = [["month", "day"], ["day of year"], ["week"], ["month"], ["quarter"]]


def part_of_time(name: str) -> str:
    return next((part for part, names in PARTS.items() if re.fullmatch(names, plain(name))), "")


def find_time_columns(cells: pd.DataFrame, ids: pd.Series, shown: tuple[str, ...]) -> list[str]:
    """The columns that hold the time, if there is one sensible reading. An index is `shown`."""
    parts = {
        part_of_time(name): name
        for name in reversed(cells.columns)
        if name not in shown
        and (plain(name) != "mm" or mostly(cells[name], r"(?:0?[1-9]|1[0-2])$"))  # not millimetres
    }
    dates = [name for name in shown if name in cells] or _find_dates(cells, parts)
    keys = pd.MultiIndex.from_arrays([ids, *(cells[name] for name in dates)])
    if keys.duplicated().mean() < 0.3 or mostly(cells[dates[0]], r".*[ T](?:0?[1-9]|[12]\d):\d\d"):
        return dates
    # The dates repeat, so the time of day may stand beside them.
    clocks = [name for name, it in cells.items() if mostly(it, IS_CLOCK) and not holds_dates(it)]
    if len(clocks := _without_ends(clocks)) > 1:
        raise InputError(
            f"Several columns hold a time of day: {quoted(clocks)}. "
            f"Set `time`, for example to {','.join([*dates, clocks[0]])!r}."
        )
    by_name = [parts[part] for part in OF_THE_CLOCK if part in parts]
    return dates + (clocks or (by_name if "hour" in parts else []))


def _find_dates(cells: pd.DataFrame, parts: dict[str, str]) -> list[str]:
    """A column of dates, or else the year with its parts, or else numbers that count the time."""
    if dates := _without_ends([name for name in cells if holds_dates(cells[name])]):
        return dates if len(dates) == 1 else [_one_of(cells[dates])]
    if "year" in parts:
        finer = next((names for names in [*WITHIN_YEAR, ["day"]] if {*names} <= {*parts}), [])
        return [parts[part] for part in ["year", *finer]]
    dates = [
        name
        for name, column in cells.items()
        if re.fullmatch(TIME_NAME, plain(name))
        and mostly(column, r"[1-9]\d{3}")
        and not (part_of_time(name) == "hour" and mostly(column, HOUR_AND_MINUTE))
    ] or [name for name in cells.columns[:1] if _counts_time(cells[name])]
    dates = dates or [name for name in cells if mostly(cells[name], SHORT_QUARTER)]
    require(
        len(dates) == 1,
        f"Cannot tell which column holds the time. Set `time` to one or more of {quoted(cells)}.",
    )
    return dates


def _counts_time(column: pd.Series) -> bool:
    """Whether a column of any name holds rising years, 202401s, 20240131s or Unix times."""
    rising = pd.to_numeric(column.head(500), errors="coerce").diff().dropna()
    even = len(rising) > 1 and (rising == rising.median()).mean() > 0.6 and rising.median() != 0
    return even and mostly(column, rf"{YEAR}(?:\d{{2,4}})?$|1\d{{9}}(?:\d{{3}})?$")


def _without_ends(names: list[str]) -> list[str]:
    """A period that has a column for its start and one for its end is named by its start."""
    words = {name: set(re.findall("[A-Z]?[a-zé]+|[A-Z]+", name)) for name in names}
    words = {name: set(map(str.lower, found)) for name, found in words.items()}
    if not any(found & {"start", "from", "begin", "von", "début"} for found in words.values()):
        return names
    ends = {"end", "to", "until", "stop", "bis", "fin"}
    return [name for name in names if not words[name] & ends] or names


def _one_of(dates: pd.DataFrame) -> str:
    """The column of dates that makes the others needless."""
    distinct = dates.nunique()
    finest = distinct.idxmax()
    if len(dates.drop_duplicates()) == distinct[finest]:
        # A date or a month beside the full time says nothing new.
        dates = dates.loc[:, distinct > distinct[finest] / 2].drop_duplicates()
        if dates.shape[1] == 1:
            return finest
        # Nor does the same date again, or the end of the step.
        with suppress(InputError, TypeError):  # unreadable, or only some have a zone
            times = {name: read_times(dates[name], name, Recipe(), [])[0] for name in dates}
            first = min(times, key=lambda name: times[name].min())
            step = times[first].sort_values().diff().median()
            later = [(times[name] - times[first]).dropna() for name in times]
            if all(((lag >= 0 * step) & (lag <= 1.1 * step)).all() for lag in later):
                return first
    raise InputError(
        f"Several columns hold dates: {quoted(distinct.index)}. Set `time` to {finest!r} or to "
        "another of them."
    )


def join_time_columns(cells: pd.DataFrame) -> pd.Series:
    """Several columns as one text such as "2010-1-31 18:00", by name or else by position."""
    if cells.shape[1] == 1 and cells.dtypes.iloc[0].kind == "M":
        return cells.iloc[:, 0]
    text = cells.astype("str").fillna("")
    text = text.apply(lambda column: column.str.replace(r"^(\d+)[.,]0+$", r"\1", regex=True))
    if text.shape[1] == 1:
        return text.iloc[:, 0]
    parts: dict[str, pd.Series] = {}
    for name, column in text.items():
        if holds_dates(column) or mostly(column, r"\d{5}"):
            part = "date"
        elif mostly(column, IS_CLOCK):
            part = "clock"
        elif part_of_time(name) == "hour" and mostly(column, HOUR_AND_MINUTE):
            part, column = "clock", column.str.zfill(4).str.replace(r"(..)$", r":\1", regex=True)
        else:
            unused = OF_THE_CLOCK if "date" in parts else ["year", "month", "day", *OF_THE_CLOCK]
            part = part_of_time(name) or next(
                (part for part in unused if part not in parts), "second"
            )
        if part == "month" and (pd.to_numeric(column, errors="coerce") > 53).any():
            part = "day of year"
        parts[part] = column
    if "month" in parts:
        parts["month"] = in_english(parts["month"])
    elif set(parts) & {"year", "week", "quarter", "day"} == {"year", "day"}:
        parts["day of year"] = parts.pop("day")
    if "day of year" in parts:
        parts["day of year"] = parts["day of year"].str.zfill(3)
    by_day = [part for part in ["date", *PARTS] if part in parts and part not in OF_THE_CLOCK]
    require(
        len(parts) == text.shape[1]
        and by_day in [["date"], *(["year", *finer] for finer in WITHIN_YEAR)],
        f"Cannot make one time of {quoted(cells)}. Set `time` to a date and a time of day, "
        "a date and an hour, or the year, month, day and hour.",
    )
    joined = parts[by_day[0]].str.replace(r"[ T]00:00(?::00)?$", "", regex=True)
    for part in by_day[1:]:
        letter = {"quarter": "Q", "week": "W"}.get(part, "")
        joined = joined + "-" + letter + parts[part].str.lstrip(letter + letter.lower())
    if "clock" in parts:
        joined = joined + " " + parts["clock"]
    elif "hour" in parts:
        hour = parts["hour"].str.replace(r"^(\d+)\s*[-–]\s*\d+$", r"\1", regex=True)  # 06 - 07
        minute = parts["minute"].str.zfill(2) if "minute" in parts else "00"
        second = ":" + parts["second"].str.zfill(2) if "second" in parts else ""
        joined = joined + " " + hour + ":" + minute + second
    return joined.where(parts[by_day[0]].str.contains(r"\d"), parts[by_day[0]])
