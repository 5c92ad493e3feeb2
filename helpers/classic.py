"""The data of the classic recipe, from Jason Brownlee's multivariate LSTM tutorial.

Its shortcuts are kept on purpose, so that the lessons can reproduce and measure them.
For work of your own, use `make_samples`.
"""

import numpy as np
import pandas as pd

from .datasets import load_beijing
from .panel import ONLY_SERIES
from .samples import Samples
from .scaling import Scaling, scale
from .windows import cut_targets, cut_windows

TRAINING_WINDOWS = 365 * 24


def classic_table() -> pd.DataFrame:
    """Beijing without its first day, with 0 for each gap and an integer for each wind direction."""
    table = load_beijing().iloc[24:]
    codes = pd.factorize(table["wind_direction"], sort=True)[0]
    return table.assign(wind_direction=codes).fillna(0).astype(float)


def min_max_scaling(table: pd.DataFrame) -> Scaling:
    """The scaling that takes each column's minimum to 0 and its maximum to 1."""
    low, high = (row.to_frame(ONLY_SERIES).T for row in (table.min(), table.max()))
    return Scaling(centre=low, spread=high - low)


def classic_samples(
    lookback: int, test_rows: int | None = None
) -> tuple[Samples, Samples, Scaling]:
    """The first year's windows for training, all the rest for testing, and their scaling.

    Given `test_rows`, that many last rows are the test's targets, and the rest are for training.
    """
    table = classic_table()
    scaling = min_max_scaling(table)  # on all rows, the test's too
    inputs = scale(table, scaling)

    def samples_at(origins: np.ndarray) -> Samples:
        return Samples(
            X=cut_windows(inputs, origins, lookback),
            y=cut_targets(inputs["pollution"], origins),
            actual=cut_targets(table["pollution"], origins),
            persistence=cut_targets(table["pollution"], origins, lead=0),
            origins=origins,
            times=pd.DatetimeIndex(table.index[origins + 1]),
        )

    origins = np.arange(lookback - 1, len(table) - 1)
    train, test = np.split(origins, [-test_rows if test_rows else TRAINING_WINDOWS])
    return samples_at(train), samples_at(test), scaling
