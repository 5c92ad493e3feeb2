"""Scores in real units. A target that was not observed (NaN) is never scored."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from .errors import require
from .panel import series_of


def errors_of(actual: ArrayLike, forecast: ArrayLike) -> np.ndarray:
    """Forecast minus actual, NaN where nothing was observed."""
    truth, guess = np.asarray(actual, dtype=float), np.asarray(forecast, dtype=float)
    # (n,) minus (n, 1) would broadcast to (n, n) and give a wrong score in silence.
    if np.squeeze(truth).shape != np.squeeze(guess).shape:
        raise ValueError(f"The actual values have shape {truth.shape}, the forecast {guess.shape}.")
    guess = guess.reshape(truth.shape)
    if (np.isnan(guess) & ~np.isnan(truth)).any():
        raise ValueError("The forecast is NaN for an observed target, so its score would mislead.")
    return guess - truth


def rmse(actual: ArrayLike, forecast: ArrayLike) -> float:
    """Root mean squared error."""
    return float(np.sqrt(np.nanmean(errors_of(actual, forecast) ** 2)))


def mae(actual: ArrayLike, forecast: ArrayLike) -> float:
    """Mean absolute error."""
    return float(np.nanmean(np.abs(errors_of(actual, forecast))))


def rmse_by_step(actual: ArrayLike, forecast: ArrayLike) -> pd.Series:
    """RMSE for each step of forecasts shaped [samples, horizon]."""
    by_step = np.sqrt(np.nanmean(errors_of(actual, forecast) ** 2, axis=0))
    return pd.Series(by_step, index=pd.RangeIndex(1, len(by_step) + 1, name="step"))


def score_table(
    actual: ArrayLike,
    forecasts: Mapping[str, ArrayLike],
    *,
    reference: str = "persistence",
    train: pd.Series | None = None,
    season: int = 1,
) -> pd.DataFrame:
    """RMSE, MAE and skill (the share of the reference's RMSE removed) for each forecast.

    Given the target's training rows, it adds MASE: MAE over their mean absolute change in
    `season` steps. The literature's seasonal MASE has 24 for hours, or 12 for months.
    """
    require(
        reference in forecasts,
        f"Skill is measured against {reference!r}. Add that forecast, or set `reference`.",
    )
    table = pd.DataFrame(
        {name: {"RMSE": rmse(actual, f), "MAE": mae(actual, f)} for name, f in forecasts.items()}
    ).T
    if train is not None:
        changes = train.groupby(series_of(train)[0]).diff(season)
        table["MASE"] = table["MAE"] / changes.abs().mean()
    table["skill"] = 1 - table["RMSE"] / table.loc[reference, "RMSE"]
    return table


def paired_interval(
    actual: ArrayLike,
    forecast: ArrayLike,
    reference: ArrayLike,
    *,
    block: int = 168,
    times: ArrayLike | None = None,
    confidence: float = 0.95,
) -> tuple[float, float]:
    """An interval for RMSE(forecast) - RMSE(reference). Wholly below 0, the forecast is better.

    Errors that are close in time are alike, so the evidence is counted in blocks of `block`
    consecutive origins (a week of hours by default), not in rows. The standard error comes from
    leaving out each block in turn. Samples run along the first axis; where several share an
    origin, `times` gives the origin of each.
    """
    squared = [errors_of(actual, f) ** 2 for f in (forecast, reference)]
    squared = [errors.reshape(len(errors), -1) for errors in squared]
    order = pd.Index(range(len(squared[0])) if times is None else times).factorize(sort=True)[0]
    # A few origins left over are no new piece of evidence, so they join the last block.
    blocks = np.minimum(order // block, max(int((order.max() + 1) / block + 0.5) - 1, 0))
    counts = np.bincount(blocks, np.isfinite(squared[0]).sum(axis=1))
    sums = np.array([np.bincount(blocks, np.nansum(errors, axis=1)) for errors in squared])
    sums, counts = sums[:, counts > 0], counts[counts > 0]
    n = len(counts)
    if n < 2:
        return -np.inf, np.inf
    totals = sums.sum(axis=1)
    difference = np.subtract(*np.sqrt(totals / counts.sum()))
    without_each = np.subtract(*np.sqrt((totals[:, None] - sums).clip(0) / (counts.sum() - counts)))
    margin = special.stdtrit(n - 1, (1 + confidence) / 2) * np.sqrt((n - 1) * without_each.var())
    return float(difference - margin), float(difference + margin)


def finding(claim: str, holds: object) -> None:
    """Print whether a claim holds in this run. Trained scores vary by machine; findings do not."""
    print(f"{claim}: {'yes' if holds else 'no'}")
