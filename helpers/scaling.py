"""Encoding and scaling, fitted on training rows and undone by column name."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from .errors import require
from .panel import series_of


class Scaling(NamedTuple):
    """Each column's mean and standard deviation, with one row for each series."""

    centre: pd.DataFrame
    spread: pd.DataFrame


def find_categories(train: pd.DataFrame) -> dict[str, list[str]]:
    """The labels that each text column takes in the training rows."""
    text = train.select_dtypes(exclude=["number", "bool"])
    return {name: sorted(map(str, text[name].dropna().unique())) for name in text}


def one_hot(table: pd.DataFrame, categories: dict[str, list[str]]) -> pd.DataFrame:
    """Replace each text column by a 0/1 column for each label. A new label gives all zeros."""
    columns = {name: table[name] for name in table if name not in categories}
    for name in (name for name in table if name in categories):
        text = table[name].astype("str")  # the labels are text, even those of numbered categories
        columns |= {f"{name}={label}": text == label for label in categories[name]}
    return pd.DataFrame(columns, index=table.index, dtype=float)


def fit_scaling(train: pd.DataFrame) -> Scaling:
    """Measure the training rows. A constant column gets a spread of 1, so it scales to 0."""
    numbers, names = series_of(train)
    groups = train.groupby(numbers)
    centre, spread = groups.mean().set_axis(names), groups.std(ddof=0).set_axis(names)
    varies = spread > 1e-12 * centre.abs()  # below that it is rounding error
    return Scaling(centre, spread.where(varies, 1.0))


def scale(table: pd.DataFrame, scaling: Scaling) -> pd.DataFrame:
    """Standardise each column of each series, as float32. Gaps stay NaN."""
    numbers, names = series_of(table)
    unknown = names.difference(scaling.centre.index)
    require(unknown.empty, f"The series {list(unknown[:5])} have no training rows to scale by.")
    centre, spread = (part.loc[names, table.columns].to_numpy()[numbers] for part in scaling)
    return ((table - centre) / spread).astype(np.float32)


def unscale(
    values: np.ndarray, scaling: Scaling, column: str, series: np.ndarray | None = None
) -> np.ndarray:
    """Bring one column's values, in any shape, back to real units.

    With many series, `series` names the series of each sample (the first axis).
    """
    values = np.asarray(values, dtype=float)
    if series is None:
        require(len(scaling.centre) == 1, "With many series, pass the series of each sample.")
        return values * scaling.spread[column].item() + scaling.centre[column].item()
    centre, spread = (part.loc[series, column].to_numpy() for part in scaling)
    return (values.T * spread + centre).T
