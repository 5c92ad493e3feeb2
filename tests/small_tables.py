"""Small tables for the tests of the shared helpers."""

import numpy as np
import pandas as pd
from hypothesis import settings
from hypothesis import strategies as st

quick = settings(derandomize=True, deadline=None, max_examples=40)


def hours(count):
    return pd.date_range("2020-01-01", periods=count, freq="h", name="time")


def panel_of(**series):
    """A table with one column, `x`, from each series' values."""
    tables = {
        name: pd.DataFrame({"x": values}, index=hours(len(values)), dtype=float)
        for name, values in series.items()
    }
    return pd.concat(tables, names=["series"])


@st.composite
def tables(draw, shortest=1):
    """One series or several, of unequal length and scale, with gaps in `x` and in `label`.

    The first `x` of each series is always observed.
    """
    lengths = draw(st.lists(st.integers(shortest, 40), min_size=1, max_size=3))
    gaps = draw(st.sampled_from([0.0, 0.2, 0.6]))
    random = np.random.default_rng(draw(st.integers(0, 1000)))
    table = panel_of(
        **{f"s{i}": random.normal(100 * i, 10**i, length) for i, length in enumerate(lengths)}
    )
    is_first = table.index.get_level_values("time") == hours(1)[0]
    table["x"] = table["x"].mask((random.random(len(table)) < gaps) & ~is_first)
    table["label"] = random.choice(["a", "b", "c"], len(table))
    table["label"] = table["label"].mask(random.random(len(table)) < gaps)
    table["other"] = random.normal(1000, 5, len(table))
    return table.droplevel("series") if len(lengths) == 1 else table


def names_of(table):
    """The name of each row's series, worked out without the helpers."""
    return [key[0] if isinstance(key, tuple) else "" for key in table.index]
