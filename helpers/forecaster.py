"""The seam: `fit_before` learns from the rows before a time, `forecast_from` forecasts from origins.

docs/model.md describes the model. Each target has its own, with the other targets as inputs.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from .batches import X, Batch, cut_batch, cut_batches, error_of, mean_observed, same_phase, target_at
from .blend import MODELS, Intervals, choose_weights, fit_intervals, interval_offsets
from .errors import require
from .features import Encoding, Rows, add_series, encode, fit_encoding, remember_days
from .linear import PENALTIES, fit_ridges, predict_ridge
from .panel import fill_from_past, series_of, times_of
from .plan import Plan
from .splits import Date, as_time

if TYPE_CHECKING:
    from .ensemble import Ensemble


class Learned(NamedTuple):
    """What has been learned about one target."""

    encoding: Encoding
    never_negative: bool
    lstms: "Ensemble | None"  # None if there was nothing to learn from
    useful_steps: int
    penalty: float
    coefficients: np.ndarray
    weights: np.ndarray
    validation: np.ndarray
    intervals: Intervals
    short_series: list[str]


class Forecaster(NamedTuple):
    plan: Plan
    columns: list[str]
    learned: dict[str, Learned]

    @property
    def weights(self) -> pd.DataFrame:
        """Each model's share of the forecast, for each target."""
        return pd.DataFrame({name: one.weights for name, one in self.learned.items()}, MODELS).T

    @property
    def validation(self) -> pd.DataFrame:
        """Each model's RMSE on validation, as a share of persistence's."""
        scores = {name: one.validation for name, one in self.learned.items()}
        return pd.DataFrame(scores, [*MODELS, "forecast"]).T

    @property
    def short_series(self) -> list[str]:
        """The series that were too short or too constant to learn from."""
        return sorted({name for one in self.learned.values() for name in one.short_series})


def fit_before(
    table: pd.DataFrame,
    plan: Plan,
    time: Date | None,
    *,
    warm_start: Forecaster | None = None,
    log: Callable[[str], object] = lambda message: None,
) -> Forecaster:
    """Learn from the rows before `time`, or from all rows if it is None.

    The models first train on the rows before `plan.validation_start`. Their errors on the later
    rows settle the blend and the intervals, and then they learn from those rows too. A
    `warm_start` keeps its choices and only does that last part; it is left as it was.
    """
    if time is not None:
        table = table[times_of(table) < as_time(time, times_of(table))]
    require(
        (times_of(table) >= plan.validation_start).any(),
        f"There are no rows to validate on between {plan.validation_start} and {time}.",
    )
    learned = {}
    for target in plan.targets:
        if warm_start:
            start = warm_start.learned[target]
        else:
            log(f"{target}: training on the rows before {plan.validation_start}")
            start = _train_and_choose(table, target, plan)
        log(f"{target}: learning from the rows up to {times_of(table[target].dropna()).max()}")
        learned[target] = _catch_up(start, table, target, plan, X("W3", 0.15) if warm_start else X("W2", 0.4))
    return Forecaster(plan, list(table.columns), learned)


def forecast_from(model: Forecaster, table: pd.DataFrame, origins: np.ndarray) -> pd.DataFrame:
    """One row for each target, origin and step that lies inside the table, in real units.

    A forecast reads nothing after its origin but the calendar and the `known_future` columns.
    """
    plan, table, origins = model.plan, table[model.columns], np.asarray(origins)
    numbers, names = series_of(table)
    times = times_of(table)
    # A series that the model has not seen is scaled by its rows up to its earliest origin.
    earliest = np.full(len(names), len(table))
    np.minimum.at(earliest, numbers[origins], origins)
    seen = table[np.arange(len(table)) <= earliest[numbers]]

    frames = []
    for target, learned in model.learned.items():
        rows = encode(table, target, plan, add_series(learned.encoding, seen, target))
        at = origins[~np.isnan(rows.filled[origins])]
        forecasts = _each_model(learned, rows, at, plan)
        blend = forecasts @ learned.weights
        bounds = blend[..., None] + interval_offsets(learned.intervals, _signs(rows, at, plan, blend))
        values = np.concatenate([blend[..., None], bounds, forecasts[..., :2]], axis=2)
        values = rows.centre[at, None, None] + rows.spread[at, None, None] * values
        if learned.never_negative:
            values = np.where(rows.never_negative[at, None, None], values.clip(0), values)

        sample, step = np.nonzero(at[:, None] + np.arange(plan.horizon) < rows.last[at, None])
        origin, values = at[sample], values[sample, step]
        actual = table[target].to_numpy(float)
        naive = _naive(fill_from_past(table[target]).to_numpy(float), rows, at, plan)[sample, step]
        columns = {"series": names[numbers[origin]]} if table.index.nlevels > 1 else {}
        columns |= {"target": target, "origin": times[origin], "time": times[origin + step + 1]}
        columns |= {"step": step + 1, **dict(zip(["forecast", "lower", "upper"], values.T[:3]))}
        columns |= {"actual": actual[origin + step + 1]}
        columns |= dict(zip(MODELS, [*values.T[3:], *naive.T], strict=True))
        frame = pd.DataFrame(columns)
        if learned.weights.max() == 1:  # exactly that model's values, with no rounding on the way
            frame["forecast"] = frame[MODELS[learned.weights.argmax()]]
            frame["lower"] = frame[["lower", "forecast"]].min(axis=1)
            frame["upper"] = frame[["upper", "forecast"]].max(axis=1)
        frames.append(frame)
    return pd.concat(frames, ignore_index=True)


def _train_and_choose(table: pd.DataFrame, target: str, plan: Plan) -> Learned:
    is_train = times_of(table) < plan.validation_start
    encoding = fit_encoding(table[is_train], target)
    rows = encode(table, target, plan, encoding)
    train_rows = rows._replace(target=np.where(is_train, rows.target, np.nan))
    later_rows = rows._replace(target=np.where(is_train, np.nan, rows.target))
    train = _origins(train_rows, plan)
    check = _origins(later_rows, plan)
    check = _at_most(check[~is_train[check + 1]], min(6000, 150_000 // plan.horizon), plan)
    nothing = np.zeros(0)
    learned = Learned(
        encoding, True, None, 0, PENALTIES[0], nothing, np.eye(4)[3], np.ones(5),
        Intervals(np.eye(6)[2], np.sqrt(np.arange(1, plan.horizon + 1)), np.array([-1.6, 1.6])), [],
    )
    if not len(train) or not len(check):
        return learned
    from . import ensemble  # TensorFlow starts here

    sample = cut_batch(rows, _at_most(check, min(3000, 30_000 // plan.horizon), plan), plan)
    ridges = fit_ridges(cut_batches(train_rows, _at_most(train, X("LN", 20000), plan), plan), PENALTIES)
    errors = [error_of(predict_ridge(ridge, sample), sample) for ridge in ridges]
    lstms = ensemble.new_ensemble(cut_batch(train_rows, _at_most(train, min(8000, 200_000 // plan.horizon), plan), plan))
    steps = min(_budget(plan), max(X("MINS", 200), round(X("EP", 20.0) * len(train) / ensemble.BATCH)))
    starts = [(ensemble.fresh_weights(lstms, plan.seed, i), steps, X("LR", 0.012)) for i in range(X("M", 2))]
    lstms, useful = ensemble.train(lstms, starts, train_rows, train, plan, check=sample)
    best = int(np.argmin(errors))
    if X("V", 0): print("    ridge", np.sqrt(errors).round(4))
    learned = learned._replace(lstms=lstms, useful_steps=useful, penalty=PENALTIES[best], coefficients=ridges[best])

    forecasts = _each_model(learned, rows, check, plan)
    actual = target_at(rows, check, np.arange(1, plan.horizon + 1))
    times = times_of(table)[check]
    # Each series counts alike, whatever its errors' size on the training scale.
    numbers = series_of(table)[0][check]
    naive_error = mean_observed(((forecasts[..., 2:] - actual[..., None]) ** 2).mean(axis=2))
    size = np.sqrt(pd.Series(naive_error).groupby(numbers).transform("mean").to_numpy() + 0.01)[:, None]
    block = max(1, times.nunique() // 12)
    weights = choose_weights(actual / size, forecasts / size[..., None], times, block)
    blend = forecasts @ weights
    scores = np.sqrt(np.nanmean(((np.dstack([forecasts, blend]) - actual[..., None]) / size[..., None]) ** 2, axis=(0, 1)))
    return learned._replace(
        weights=weights,
        validation=(scores + 1e-12) / (scores[3] + 1e-12),
        intervals=fit_intervals(actual - blend, _signs(rows, check, plan, blend), plan.coverage, times.nunique() / plan.horizon),
    )


def _catch_up(learned: Learned, table: pd.DataFrame, target: str, plan: Plan, share: float) -> Learned:
    encoding = remember_days(add_series(learned.encoding, table, target), table, target)
    short = series_of(table)[1].difference(encoding.scaling.centre.index).tolist()
    learned = learned._replace(encoding=encoding, short_series=short, never_negative=learned.never_negative and not (table[target] < 0).any())
    if not learned.lstms:
        return learned
    from . import ensemble

    rows = encode(table, target, plan, encoding)
    origins = _origins(rows, plan)
    times = times_of(table)[origins]
    newest = origins[times >= times.sort_values()[len(times) * 3 // 4]]
    steps = max(2, round(share * learned.useful_steps))
    starts = [(member, steps, X("LR2", 0.006)) for member in learned.lstms.members]
    if share > 0.2:
        steps = round(X("FR", 1.3) * learned.useful_steps)
        count = min(X("MF", 4), X("M", 2) * (_budget(plan) * 2 // 3 // steps))
        starts += [(ensemble.fresh_weights(learned.lstms, plan.seed, len(starts) + i), steps, X("LR", 0.012)) for i in range(count)]
    lstms, _ = ensemble.train(learned.lstms, starts, rows, np.concatenate([origins, *[newest] * X("NEW", 1)]), plan)
    ridges = fit_ridges(cut_batches(rows, _at_most(origins, X("LN", 20000), plan), plan), [learned.penalty])
    return learned._replace(lstms=lstms, coefficients=ridges[0])


def _budget(plan: Plan) -> int:
    return max(10, round(plan.effort * X("MAXS", 1200)))


def _origins(rows: Rows, plan: Plan) -> np.ndarray:
    """Origins to learn from: some history behind them, and an observed target ahead."""
    positions = np.arange(len(rows.target))
    observed = np.concatenate([[0], np.cumsum(~np.isnan(rows.target))])
    ahead = observed[np.minimum(positions + plan.horizon, rows.last) + 1] - observed[positions + 1]
    history = positions - rows.first + 1 >= min(plan.season, plan.lookback // 2)
    return positions[rows.scaled & history & (ahead > 0) & ~np.isnan(rows.filled)]


def _at_most(origins: np.ndarray, count: int, plan: Plan) -> np.ndarray:
    if len(origins) <= count:
        return origins
    return np.sort(np.random.default_rng(plan.seed).choice(origins, count, replace=False))


def _naive(filled: np.ndarray, rows: Rows, origins: np.ndarray, plan: Plan) -> np.ndarray:
    """[samples, horizon, 2]: seasonal naive and persistence. With no last season, they agree."""
    then = origins[:, None] + same_phase(plan.horizon, plan.season)
    last = np.repeat(filled[origins, None], plan.horizon, axis=1)
    seasonal = filled.take(then, mode="clip")
    return np.dstack([np.where((then < rows.first[origins, None]) | np.isnan(seasonal), last, seasonal), last])


def _each_model(learned: Learned, rows: Rows, origins: np.ndarray, plan: Plan) -> np.ndarray:
    """Scaled forecasts, [samples, horizon, MODELS]."""
    naive = _naive(rows.filled, rows, origins, plan)
    last = rows.filled[origins, None]
    fallback = mean_observed(target_at(rows, origins, -np.arange(plan.season)), last[:, 0])
    modelled = np.tile(fallback[:, None, None], (1, plan.horizon, 2))
    usable = rows.scaled[origins]
    if learned.lstms and usable.any():
        from .ensemble import predict_change

        changes = [
            np.dstack([predict_change(learned.lstms, batch), predict_ridge(learned.coefficients, batch)]) * batch.unit[..., None]
            for batch in cut_batches(rows, origins[usable], plan)
        ]
        modelled[usable] = last[usable, None] + np.concatenate(changes)
    if learned.never_negative:
        zero = np.where(rows.never_negative, -rows.centre / rows.spread, -np.inf)
        modelled = np.maximum(modelled, zero[origins, None, None])
    return np.dstack([modelled, naive])


def _signs(rows: Rows, origins: np.ndarray, plan: Plan, forecast: np.ndarray) -> np.ndarray:
    """Signs that an error will be large, [samples, horizon, signs]."""
    window = target_at(rows, origins, -np.arange(min(plan.lookback, max(200, 3 * plan.season))))
    swings = np.abs(np.diff(window, axis=1))
    last = rows.filled[origins, None]
    lowest = np.fmin(np.fmin.reduce(window, axis=1, keepdims=True), last)
    signs = [
        rows.scaled[origins, None],
        mean_observed(swings[:, :6])[:, None],
        mean_observed(swings)[:, None],
        (forecast - lowest).clip(0),
        np.abs(forecast - last),
        mean_observed(np.abs(window[:, plan.season :] - window[:, : -plan.season])[:, : max(12, 2 * plan.season)])[:, None],
    ]
    return np.dstack(np.broadcast_arrays(*signs))
