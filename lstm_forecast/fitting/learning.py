"""The two stages of learning a target: train and choose, then catch up with the newer rows."""

from helpers.errors import require
from helpers.panel import series_of, times_of
from helpers.windows import find_origins

import numpy as np
import pandas as pd

from ..inputs.effects import fit_effects, with_effects
from ..inputs.encoding import fit_encoding, update_encoding
from ..inputs.plan import Plan
from ..inputs.rows import Rows, encode, mean_observed, sample_origins, targets_of
from ..models import CANDIDATES, NAIVE
from ..models.candidate import Examples
from ..models.pretrained import is_often_zero
from ..pretrained import LEVELS
from .blend import DEFAULT, choose_weights, series_scale, size_of
from .correlation import Correlations, fit_correlations
from .intervals import (
    bounds_for,
    deviation_of,
    fit_intervals,
    fit_stretch,
    signs_of_trouble,
    uncalibrated,
)
from .learned import Forecasts, Learned, blend, departure, quantiles_around, run_candidates
from .limits import as_counts

MOST_CHECKS, MOST_CHECKED_VALUES = 6000, 80_000
LONG_SERIES, MANY_EXAMPLES = 500, 1000  # rows, and windows
PROMISING = 0.95  # of the default's error
LEASH = 1.5  # times the blend's furthest departure from the default on validation
# So many horizons of validation count as much as the pretrained model's own quantiles.
PRIOR_HORIZONS = 16


def train_and_choose(table: pd.DataFrame, target: str, plan: Plan) -> Learned:
    """Train on the rows before `plan.validation_start`, and make every choice on the rest."""
    is_train = times_of(table) < plan.validation_start
    encoding = fit_encoding(table[is_train], target, plan)
    rows = encode(table, target, plan, encoding)
    effects = fit_effects(_only(rows, is_train), plan)
    if events := [name for name in rows.events if name in effects.names and "unusual" not in name]:
        encoding = encoding._replace(events=events)
        rows = encode(table, target, plan, encoding)
    rows = with_effects(rows, effects)
    train = Examples(_only(rows, is_train), _origins(table, rows, is_train, plan))
    checks = _origins(table, rows, ~is_train, plan)
    validation = Examples(rows, sample_origins(checks, MOST_CHECKS, MOST_CHECKED_VALUES, plan))

    learned = Learned(
        encoding,
        effects,
        never_negative=True,
        short_series=[],
        states={},
        weights={plan.model or DEFAULT: 1.0},
        leash=0.0,
        validation={},
        intervals=uncalibrated(plan),
        correlations=Correlations(),
    )
    quick = [name for name, candidate in CANDIDATES.items() if not candidate.slow]
    learned = _fit_candidates(learned, quick, train, validation, plan)
    if len(checks):
        forecasts = run_candidates(learned, learned.states, *validation, plan)
        if plan.model or _may_teach_more(table, train, _errors(forecasts, rows, plan)):
            slow = [name for name in CANDIDATES if name not in quick]
            learned = _fit_candidates(learned, slow, train, validation, plan)
            more = run_candidates(learned, learned.states.keys() - quick, *validation, plan)
            forecasts.points.update(more.points)
    require(
        not plan.model or plan.model in learned.states,
        f"Too few rows of {target!r} to train the model {plan.model!r}. Leave `model` out.",
    )
    if not len(checks):
        return learned
    return _choose(learned, forecasts, rows, train, times_of(table)[forecasts.origins].asi8, plan)


def catch_up(
    learned: Learned, table: pd.DataFrame, target: str, plan: Plan, *, briefly: bool
) -> Learned:
    """Learn from every row of the table, keeping the choices made on validation."""
    encoding = update_encoding(learned.encoding, table, target, plan)
    rows = encode(table, target, plan, encoding)
    effects = fit_effects(rows, plan)
    rows = with_effects(rows, effects)
    seen = Examples(rows, _origins(table, rows, np.ones(len(table), bool), plan))
    return learned._replace(
        encoding=encoding,
        effects=effects,
        short_series=series_of(table)[1].difference(encoding.scaling.centre.index).tolist(),
        never_negative=bool(rows.never_negative.all()),
        states={
            name: CANDIDATES[name].update(state, seen, plan, briefly)
            for name, state in learned.states.items()
        },
    )


def _fit_candidates(
    learned: Learned, names: list[str], train: Examples, validation: Examples, plan: Plan
) -> Learned:
    """Those that need no examples are always fitted, and of the others only a forced one."""
    examples = len(train.origins) if len(validation.origins) else 0
    states = dict(learned.states)
    for name in names:
        candidate = CANDIDATES[name]
        if plan.model:
            wanted = name == plan.model and examples > 0
        else:
            wanted = examples >= candidate.fewest_examples and candidate.can_run()
        if wanted or not candidate.fewest_examples:
            states[name] = candidate.fit(train, validation, plan)
    return learned._replace(states=states)


def _may_teach_more(table: pd.DataFrame, train: Examples, errors: dict[str, np.ndarray]) -> bool:
    """Whether a slow model may add to the default.

    With few examples, or one column of short and steady series, a quick model must first have
    beaten it.
    """
    is_long = len(table) >= LONG_SERIES * len(series_of(table)[1])
    has_more = table.shape[1] > 1 or is_often_zero(train) or is_long
    if has_more and len(train.origins) >= MANY_EXAMPLES:
        return True
    sizes = {name: size_of(found) for name, found in errors.items() if name not in NAIVE}
    to_beat = sizes.pop(DEFAULT)
    return any(size < PROMISING * to_beat for size in sizes.values())


def _errors(forecasts: Forecasts, rows: Rows, plan: Plan) -> dict[str, np.ndarray]:
    """Each candidate's errors, on a scale in which the series count alike."""
    origins = forecasts.origins
    actual = targets_of(rows.trusted, rows, origins, plan.horizon)
    errors = {name: point - actual for name, point in forecasts.points.items()}
    # Over all candidates, so that a series which one of them finds easy cannot rule the choice.
    squared = mean_observed(np.mean([found**2 for found in errors.values()], axis=0))
    scale = series_scale(squared, rows.first[origins])[:, None]
    return {name: found / scale for name, found in errors.items()}


def _choose(
    learned: Learned,
    forecasts: Forecasts,
    rows: Rows,
    train: Examples,
    times: np.ndarray,
    plan: Plan,
) -> Learned:
    """Settle the blend, the intervals and their sums on the errors from validation origins."""
    origins, errors = forecasts.origins, _errors(forecasts, rows, plan)
    horizons = len(np.unique(times)) / plan.horizon
    # Series share surprises, so each further one adds less evidence than the first.
    evidence = horizons * len(np.unique(rows.first[origins])) ** 0.5
    if not plan.model:
        windows_each = len(train.origins) / max(len(np.unique(rows.first[train.origins])), 1)
        learned = learned._replace(weights=choose_weights(errors, windows_each, horizons, evidence))
    errors["forecast"] = np.sum([w * errors[name] for name, w in learned.weights.items()], axis=0)
    sizes = {name: size_of(found) for name, found in errors.items()}
    if sizes["persistence"] > 0:
        ratios = {name: size / sizes["persistence"] for name, size in sizes.items()}
        learned = learned._replace(validation=ratios)

    point = blend(learned, forecasts, rows, plan)
    if DEFAULT in learned.weights:
        furthest = departure(point, forecasts, rows, plan).max()
        learned = learned._replace(leash=LEASH * float(furthest))
    actual = targets_of(rows.trusted, rows, origins, plan.horizon)
    signs = signs_of_trouble(rows, origins, plan, point, forecasts.expected)
    share = evidence / (evidence + PRIOR_HORIZONS) * (1 - learned.weights.get(DEFAULT, 0))
    intervals = fit_intervals((actual - point) / rows.spread[origins, None], signs, share)
    learned = learned._replace(intervals=intervals)

    lower, upper = bounds_for(plan.coverage)
    bounds = quantiles_around(point, learned, forecasts, rows, plan, np.array([lower, 0.5, upper]))
    # A calm or a rough period widens all series alike, so more of them are no more evidence.
    trust = horizons / (horizons + PRIOR_HORIZONS)
    stretch = fit_stretch(actual, as_counts(forecasts.limits.counts, bounds), plan.coverage, trust)
    learned = learned._replace(intervals=intervals._replace(stretch=stretch))
    deviations = deviation_of(quantiles_around(point, learned, forecasts, rows, plan, LEVELS))
    return learned._replace(
        correlations=fit_correlations(actual - point, deviations, times, horizons)
    )


def _only(rows: Rows, kept: np.ndarray) -> Rows:
    """With no target outside the rows `kept`."""
    return rows._replace(
        target=np.where(kept, rows.target, np.nan), trusted=np.where(kept, rows.trusted, np.nan)
    )


def _origins(table: pd.DataFrame, rows: Rows, within: np.ndarray, plan: Plan) -> np.ndarray:
    """Origins to learn from: some history behind them, and an observed target ahead."""
    history = max(1, min(plan.season, plan.lookback // 2))
    trusted = pd.Series(rows.trusted, table.index)
    origins = find_origins(trusted, within, history, plan.horizon, partial=True)
    return origins[rows.scaled[origins]]
