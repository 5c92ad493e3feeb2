"""What the forecaster's models see at each origin, cut a batch at a time.

The target is read as its distance from the last reading, in units of its own recent swings, so
one model serves any level: a trend past the training range, or another series.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .features import LIMIT, Rows
from .plan import Plan
import os
X = lambda k, d: type(d)(os.environ.get(k, d))

PAST_STEPS = X("PS", 12)
CELLS_AT_ONCE = 2_000_000


class Batch(NamedTuple):
    past: np.ndarray  # [samples, past steps, features]: single rows last, ever longer means before
    context: np.ndarray  # [samples, features]: the window as a whole
    ahead: np.ndarray  # [samples, horizon, features]: the calendar and the known future
    guides: np.ndarray  # [samples, horizon, guides]: simple forecasts of the change
    change: np.ndarray  # [samples, horizon]: what happened; NaN if not observed
    relative: np.ndarray
    unit: np.ndarray  # [samples, 1]: scaled forecast = last reading + unit * change

    @property
    def inputs(self) -> list[np.ndarray]:
        return [self.past, self.context, self.ahead, self.guides]

    @property
    def weight(self) -> np.ndarray:
        """Volatile windows count for more, as they do in the score, but never for everything."""
        return self.relative ** X("UP", 1.0)


def error_of(change: np.ndarray, batch: Batch) -> float:
    """The weighted mean squared error of a forecast of the change."""
    return float(np.nanmean(((change - batch.change) * batch.unit.clip(max=3)) ** 2))


def cut_batches(rows: Rows, origins: np.ndarray, plan: Plan) -> Iterator[Batch]:
    """The origins in order, in batches small enough to keep memory flat."""
    size = max(1, CELLS_AT_ONCE // (plan.lookback + 20 * plan.horizon))
    for start in range(0, len(origins), size):
        yield cut_batch(rows, origins[start : start + size], plan)


def cut_batch(rows: Rows, origins: np.ndarray, plan: Plan) -> Batch:
    last = rows.filled[origins, None]
    # Newest first. What lies before a series' first row counts as a gap.
    window = (target_at(rows, origins, -np.arange(plan.lookback)) - last).astype(np.float32)
    mean = mean_observed(window)[:, None]
    unit = np.sqrt(mean_observed((window - mean) ** 2)[:, None] + rows.least_unit[origins, None] ** 2).astype(np.float32)
    if X('CU', 0.0): unit = unit ** (1 - X('CU', 0.0))
    window /= unit
    level = rows.level[origins, None]

    guides, summaries = _guides(window, (-level / unit).clip(-LIMIT, LIMIT), plan)
    steps = np.arange(1, plan.horizon + 1)
    future = np.minimum(origins[:, None] + steps, rows.last[origins, None])
    ahead = [rows.calendar[future], rows.ahead[future]]
    start = np.maximum(origins + 1 - max(plan.lookback - 1, 1), rows.first[origins])
    usual = ((rows.past_totals[origins + 1] - rows.past_totals[start]) / (origins + 1 - start)[:, None]).astype(np.float32)
    k = rows.ahead.shape[1]
    if k and X('KL', 0) == 2: ahead[1] = ahead[1] - usual[:, None, -k:]
    if k and X('KL', 0) == 3: ahead.append(ahead[1] - usual[:, None, -k:])
    if k and X('KL', 0) == 4: ahead.append(ahead[1] - rows.ahead[origins, None])
    if X('KL', 0) == 1 and plan.known_future and plan.season <= plan.lookback:
        # What the known columns were a season ago explains the target's value then.
        then = origins[:, None] + same_phase(plan.horizon, plan.season)
        ahead.append(rows.ahead[np.maximum(then, rows.first[origins, None])])
    past = _past(rows, origins, window[:, : max(X("REACH", 48), 2 * plan.horizon)])
    if X('AN', 0): past[..., 2:] -= usual[:, None]
    return Batch(
        past=past,
        context=np.hstack([level, np.log(unit.clip(0.1, 3)) * (level != 0), summaries], dtype=np.float32),
        ahead=np.concatenate(ahead, axis=2),
        guides=guides,
        change=((target_at(rows, origins, steps) - last) / unit).astype(np.float32),
        relative=unit.clip(X("RL", 0.1), 3),
        unit=unit,
    )


def target_at(rows: Rows, origins: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """[samples, offsets]: the scaled target, NaN in gaps and outside the origin's series."""
    wanted = origins[:, None] + offsets
    values = rows.target.take(wanted, mode="clip")
    values[(wanted < rows.first[origins, None]) | (wanted > rows.last[origins, None])] = np.nan
    return values


def same_phase(horizon: int, season: int) -> np.ndarray:
    """For each step, the offset from the origin of the newest row a whole number of seasons back."""
    return np.arange(horizon) % season - season + 1


def mean_observed(values: np.ndarray, otherwise: np.ndarray | float = 0.0) -> np.ndarray:
    """The mean along axis 1, skipping gaps."""
    seen = ~np.isnan(values)
    count = seen.sum(axis=1, dtype=values.dtype)
    return np.where(count > 0, np.where(seen, values, 0).sum(axis=1) / count.clip(1), otherwise)


def _past(rows: Rows, origins: np.ndarray, window: np.ndarray) -> np.ndarray:
    """A few steps for the whole window, so that a long look-back costs the LSTM nothing more."""
    lookback = window.shape[1]
    steps = min(PAST_STEPS, lookback)
    edges = np.arange(steps + 1) + (lookback - steps) * np.linspace(0, 1, steps + 1) ** X("POW", 4.5)
    edges = edges.astype(int)
    seen = ~np.isnan(window)
    count = np.add.reduceat(seen, edges[:-1], axis=1, dtype=np.float32)
    target = np.add.reduceat(np.where(seen, window, 0), edges[:-1], axis=1) / count.clip(1)
    # The oldest row's change would reach past the window, so the inputs stop a row short of it.
    back = np.minimum(edges, max(lookback - 1, 1))
    ends = np.maximum(origins[:, None] + 1 - back, rows.first[origins, None])
    totals = rows.past_totals[ends]
    inputs = (totals[:, :-1] - totals[:, 1:]) / (ends[:, :-1] - ends[:, 1:]).clip(1)[..., None]
    own = np.stack([target.clip(-LIMIT, LIMIT), 1 - count / np.diff(edges)], axis=2)
    return np.concatenate([own, inputs], axis=2, dtype=np.float32)[:, ::-1]


def _guides(window: np.ndarray, centre: np.ndarray, plan: Plan) -> tuple[np.ndarray, np.ndarray]:
    """Simple forecasts for the models to weigh, and how the present compares with past cycles."""
    count, lookback = window.shape
    mean = mean_observed(window)[:, None]
    recent = mean_observed(window[:, : max(plan.season, 4)])[:, None]
    latest = np.nan_to_num(window[:, 1:2]) if lookback > 1 else mean
    guides, summaries = [centre, mean, recent, latest], []
    steps = np.arange(1, plan.horizon + 1)
    for season in (season for season in plan.seasons if season < lookback):
        # cycles[:, k, j] is the value k seasons and j rows before the origin.
        cycles = np.pad(window, ((0, 0), (0, -lookback % season)), constant_values=np.nan)
        cycles = cycles.reshape(count, -1, season)
        phase = -steps % season
        usual = mean
        for depth in sorted({cycles.shape[1], min(cycles.shape[1], 4), 1}, reverse=True):
            usual = mean_observed(cycles[:, :depth, phase], usual)
            at_origin = mean_observed(cycles[:, 1 : depth + 1, :1], recent)
            guides += [usual, usual - at_origin]
        # The last cycle, moved by how far the level has shifted since then.
        near = min(plan.season, lookback - season)
        shift = mean_observed(window[:, :near] - window[:, season : season + near])[:, None]
        guides.append(usual + shift)
        summaries += [at_origin, shift]
    stacked = np.stack(np.broadcast_arrays(*guides, steps)[:-1], axis=2, dtype=np.float32)
    return stacked, np.hstack([mean, *summaries]).clip(-LIMIT, LIMIT)
