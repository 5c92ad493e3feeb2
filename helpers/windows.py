"""Windows as integer origins into one matrix.

An origin is the position of the last row that a forecast may see: t in the lessons. The window
is the `lookback` rows up to t, and the targets are the `horizon` rows from t + `lead` on.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .errors import require
from .panel import bounds_of, fill_from_past


def find_origins(
    target: pd.Series, within: ArrayLike, lookback: int, horizon: int = 1, lead: int = 1
) -> np.ndarray:
    """The origins whose target rows all lie `within` (True or False for each row).

    A window may reach back beyond those rows, but never into another series. At least one
    target must be observed, and one reading must have come by the origin.
    """
    # With a lead of 0 the window would hold its own target.
    require(min(lookback, horizon, lead) >= 1, "lookback, horizon and lead must be at least 1.")
    first, last = bounds_of(target)
    rows = np.arange(len(target))
    fits = (rows - lookback + 1 >= first) & (rows + lead + horizon - 1 <= last)
    origins = rows[fits & fill_from_past(target).notna().to_numpy()]

    def count_among_targets(flags: ArrayLike) -> np.ndarray:
        running = np.concatenate([[0], np.cumsum(np.asarray(flags, dtype=bool))])
        return running[origins + lead + horizon] - running[origins + lead]

    inside = count_among_targets(within) == horizon
    return origins[inside & (count_among_targets(target.notna()) > 0)]


def cut_windows(
    values: ArrayLike, origins: np.ndarray, lookback: int, stride: int = 1
) -> np.ndarray:
    """[samples, time steps, features]: every `stride`th of `lookback` rows up to an origin."""
    require(min(lookback, stride) >= 1, "lookback and stride must be at least 1.")
    return _rows_around(values, origins, -np.arange(0, lookback, stride)[::-1])


def cut_targets(
    values: ArrayLike, origins: np.ndarray, horizon: int = 1, lead: int = 1
) -> np.ndarray:
    """[samples, horizon] for one column, or [samples, horizon, columns] for a table."""
    return _rows_around(values, origins, lead + np.arange(horizon))


def _rows_around(values: ArrayLike, origins: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    rows = np.asarray(origins)[:, None] + offsets
    if rows.size and rows.min() < 0:  # NumPy would wrap round, and read the future
        raise IndexError("A window starts before the first row.")
    return np.take(np.asarray(values), rows, axis=0)
