"""Splitting by time."""

from typing import TypeAlias

import numpy as np
import pandas as pd

from .errors import require
from .panel import times_of

Date: TypeAlias = str | int | pd.Timestamp


def as_time(date: Date, like: pd.DatetimeIndex) -> pd.Timestamp:
    """A date as a time in the zone of `like`. The number 2013 is a year."""
    time = pd.to_datetime(str(date), format="ISO8601", errors="coerce")
    require(pd.notna(time), f"{date!r} is not a date. Write it as 2013 or 2013-06-30.")
    if time.tz is None:
        return time.tz_localize(like.tz, ambiguous=True, nonexistent="shift_forward")
    return time.tz_convert(like.tz) if like.tz else time.tz_localize(None)


def split_by_time(
    table: pd.DataFrame | pd.Series, validation_start: Date = "2013", test_start: Date = "2014"
) -> pd.Series:
    """Label each row "train", "validation" or "test". The defaults suit the Beijing data."""
    require(  # pandas would take row numbers for moments in 1970
        table.index.get_level_values(-1).dtype.kind not in "iuf",
        "The table's index holds numbers, not times. Use `set_index` on the column of times.",
    )
    times = times_of(table)
    validation, test = as_time(validation_start, times), as_time(test_start, times)
    require(validation < test, f"Validation ({validation}) must start before the test ({test}).")
    part = (times >= validation).astype(np.int8) + (times >= test)
    labels = pd.Categorical.from_codes(part, ["train", "validation", "test"])
    return pd.Series(labels, index=table.index, name="part")
