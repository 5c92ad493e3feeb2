"""Choices made on validation errors: which forecasts to blend, and how wide the intervals are."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from .batches import X
from .scores import paired_interval

MODELS = ["lstm", "linear", "seasonal_naive", "persistence"]


class Intervals(NamedTuple):
    """bound = forecast + (signs of trouble @ weights) * step size * quantile"""

    weights: np.ndarray
    step_sizes: np.ndarray
    quantiles: np.ndarray  # for the lower and the upper bound


def choose_weights(
    actual: np.ndarray, forecasts: np.ndarray, times: np.ndarray, block: int
) -> np.ndarray:
    """A weight for each of MODELS, from forecasts shaped [samples, horizon, models].

    The weights are non-negative and sum to 1. The better naive forecast gets them all unless
    the blend clearly beats it.
    """
    seen = ~np.isnan(actual)
    errors = forecasts[seen] - actual[seen, None]
    products = errors.T @ errors / len(errors)
    naive = 3 if products[3, 3] <= products[2, 2] * (1 + 1e-9) else 2
    only_naive = np.eye(len(MODELS))[naive]
    if products[naive, naive] == 0:
        return only_naive
    # Least squares with weights that sum to 1; a little ridge shares them among near-equals.
    products = products / products.diagonal().min().clip(1e-12)
    root = np.linalg.cholesky(products + X("BR", 0.02) * np.diag(products.diagonal() + 1e-9)).T
    weights = nnls(np.vstack([root, np.ones(len(MODELS))]), np.r_[np.zeros(len(MODELS)), 1])[0]
    weights = np.where(weights < 0.03 * weights.sum(), 0, weights)
    weights /= weights.sum()
    _, upper = paired_interval(
        actual, forecasts @ weights, forecasts[..., naive], block=block, times=times, confidence=0.9
    )
    gain = 1 - np.sqrt(weights @ products @ weights / products[naive, naive])
    return weights if (upper < 0 and gain > 0.01) or gain > 0.15 else only_naive


def fit_intervals(errors: np.ndarray, signs: np.ndarray, coverage: float, stretches: float) -> Intervals:
    """Conformal intervals from errors (actual minus forecast, [samples, horizon]).

    `signs` ([samples, horizon, signs]) are non-negative signs of trouble, such as recent swings.
    They predict each error's size; the quantiles of error over size then give the bounds.
    """
    seen = ~np.isnan(errors)
    size = np.abs(np.nan_to_num(errors))
    # Three samples' worth of the overall mean steadies each step's mean on a short validation.
    step_sizes = (size.sum(axis=0) + 3 * size[seen].mean()) / (seen.sum(axis=0) + 3) + 1e-12
    relative, signs = (errors / step_sizes)[seen], signs[seen]
    # No error is expected to be 0: a tenth of the mean size goes with the first sign, a constant.
    floor = 0.1 * np.eye(signs.shape[1])[0]
    varying = signs * (floor == 0)
    weights = floor + nnls(varying, np.abs(relative))[0]
    expected = (signs @ weights).clip(1e-12)  # again, so that the large errors do not rule the fit
    weights = floor + nnls(varying / expected[:, None], np.abs(relative) / expected)[0]
    scores = relative / (signs @ weights).clip(1e-12)
    tail = (1 - coverage) / 2
    lower, upper = np.quantile(scores, [tail, 1 - tail], method="weibull")
    return Intervals(weights, step_sizes, np.array([min(lower, -0.3 * upper), max(upper, -0.3 * lower)]) * (1 + 1 / max(stretches, 1)))


def interval_offsets(intervals: Intervals, signs: np.ndarray) -> np.ndarray:
    """What to add to the forecast for the lower and the upper bound, [samples, horizon, 2]."""
    return ((signs @ intervals.weights) * intervals.step_sizes)[..., None] * intervals.quantiles
