"""From a user's file to the one data shape. docs/input-files.md says what is read, and how.

`read_data` makes each decision once and writes it into a recipe; `read_again` only follows one.
"""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..datasets import BEIJING_FILE
from ..errors import InputError, require
from ..panel import series_of, times_of
from ..parameters import as_list
from ..splits import Date, as_time
from . import placing
from .columns import find_columns, is_row_number, likely_series, quoted, why_unusable
from .dates import find_time_columns, read_times
from .files import read_cells
from .grid import (
    DAY,
    Grid,
    find_grid,
    grid_for,
    open_slots,
    slots_of,
    steps_between,
    times_at,
    without_closed_times,
)
from .numbers import (
    find_decimals,
    find_gap_marks,
    is_numeric,
    numeric_marks,
    require_decimal,
    to_numbers,
)

Recipe = dict[str, Any]
NO_LABEL = "(blank)"


class Reading(NamedTuple):
    """A file in the one data shape, with what was done to it in words and as a recipe."""

    table: pd.DataFrame
    targets: list[str]
    known_future: list[str]
    notes: list[str]
    recipe: Recipe


class Rows(NamedTuple):
    """The file's dated rows, sorted by series and time. `cells` keeps the file's row numbers."""

    cells: pd.DataFrame
    times: pd.DatetimeIndex
    series: np.ndarray
    names: pd.Index


def read_data(
    data: object,
    *,
    target: object = "",
    time: object = "",
    series: object = "",
    features: object = "",
    known_future: object = "",
    frequency: object = "",
    aggregate: object = "",
    absent: object = "",
    date_format: object = "",
    decimal: object = "",
    encoding: object = "",
    missing_values: object = "",
    train_before: Date | None = None,
) -> Reading:
    """Read a file, or the bundled Beijing one. The parameters are those of forecast.ipynb.

    Gap marks and usable columns are judged on the rows before `train_before`, or else on the
    first 60% of the span.
    """
    if not _text(data) and not _text(target):
        target = "pm2.5"
    recipe: Recipe = {
        "encoding": _text(encoding),
        "date_format": _text(date_format),
        "decimal": _choice("decimal", decimal, [".", ","]),
        "aggregate": _choice("aggregate", aggregate, placing.AGGREGATES),
        "absent": _choice("absent", absent, ["gap", "zero"]),
        "missing_values": as_list(missing_values),
    }
    no_features = _text(features).lower() == "none"
    given = {"target": target, "time": time, "series": series, "known_future": known_future}
    given["features"] = "" if no_features else features
    notes: list[str] = []
    expected = [name for value in given.values() for name in as_list(value)]
    cells, separator = read_cells(_path(data), recipe["encoding"], expected, notes)
    require(len(cells), "The file has a header but no rows.")
    named = {role: find_columns(value, cells, f"`{role}`") for role, value in given.items()}
    for name in named["target"] + named["series"]:
        roles = [role for role in named if name in named[role] and role != "features"]
        require(len(roles) == 1, f"{name!r} cannot be both `{roles[0]}` and `{roles[-1]}`.")

    ids = _ids(cells, named["series"])
    others = cells.drop(columns=named["target"] + named["series"])
    recipe["time"] = named["time"] or find_time_columns(others, ids)
    recipe["series_columns"] = named["series"]
    recipe["series"] = "/".join(named["series"]) or None
    rows = _date_rows(cells, ids, recipe, notes)
    # Parts of the time may also serve as inputs, but only when asked for.
    asked = named["target"] + named["features"] + named["known_future"]
    spare = [name for name in cells if name not in recipe["time"] + named["series"] + asked]
    wanted = not (no_features or named["features"])
    in_play = list(dict.fromkeys(asked + spare * (wanted or not named["target"])))
    values = _choose_columns(rows, in_play, named, wanted, separator, train_before, recipe, notes)
    _choose_grid(rows, values, _text(frequency), recipe)
    return _build(rows, values, recipe, notes)


def read_again(data: object, recipe: Recipe) -> Reading:
    """Read newer rows just as the file that gave the recipe was read."""
    notes: list[str] = []
    needed = [*recipe["time"], *recipe["series_columns"], *recipe["columns"]]
    needed = list(dict.fromkeys(needed))
    cells, separator = read_cells(_path(data), recipe["encoding"], needed, notes)
    require(len(cells), "The file has a header but no rows.")
    spelt = [find_columns([name], cells, "the model needs it")[0] for name in needed]
    cells = cells[spelt].set_axis(needed, axis=1)
    rows = _date_rows(cells, _ids(cells, recipe["series_columns"]), dict(recipe), notes)

    columns = {}
    for name, how in recipe["columns"].items():
        column = rows.cells[name]
        if how["kind"] == "text":
            columns[name] = _labels(column, how["blank"], recipe["missing_values"])
            continue
        # The first file may have had whole numbers only.
        decimal = how["decimal"] or find_decimals(rows.cells[[name]], separator)[name]
        require_decimal(column, decimal)
        numbers, unreadable = to_numbers(column, decimal or ".", recipe["missing_values"])
        columns[name] = _without_gap_marks(name, numbers, unreadable, how["gap_marks"], notes)
    values = pd.DataFrame(columns)
    _require_targets(values, recipe["targets"])
    _require_same_step(rows, recipe)
    return _build(rows, values, recipe | {"absent": recipe["absent"] or "gap"}, notes)


def extend(reading: Reading, horizon: int) -> tuple[pd.DataFrame, np.ndarray]:
    """The table up to `horizon` rows past each series' last target, and those targets' rows."""
    grid = Grid(**reading.recipe["grid"])
    series, names = series_of(reading.table)
    rows = placing.by_slot(reading.table, series, slots_of(times_of(reading.table), grid))
    origins = placing.observed_span(rows, reading.targets)["max"].to_numpy()
    # At least one day in seven is open.
    reach = 7 * (horizon + DAY // grid.step + 1) if grid.weekdays else horizon
    calendar = open_slots(origins.min(), origins.max() + reach, grid)
    last = calendar[np.searchsorted(calendar, origins) + horizon]
    rows = placing.spread(rows, grid, last)
    positions = np.cumsum(np.bincount(placing.keys_of(rows)[0])) - 1 - horizon

    ahead = positions[:, None] + np.arange(1, horizon + 1)
    for name in reading.known_future:
        present = rows[name].notna().to_numpy()[ahead].sum(axis=1)
        # A series that ended long ago has no future to know, and must not stop the others.
        if (lacking := (present < horizon) & (last > origins.max())).any():
            which = lacking.argmax()
            where = f" of series {names[which]!r}" if reading.recipe["series"] else ""
            raise InputError(
                f"The known_future column {name!r} needs values in the {horizon} rows after the "
                f"last target{where} ({times_at(origins, grid)[which]}), and has {present[which]}. "
                "Add those rows with a blank target, shorten `horizon`, or take the column out "
                "of `known_future`."
            )
    return _as_table(rows, names, grid, reading.recipe), positions


def _text(value: object) -> str:
    return "" if value is None else str(value).strip()


def _path(data: object) -> Path:
    return Path(_text(data)).expanduser() if _text(data) else BEIJING_FILE


def _choice(name: str, value: object, choices: list[str]) -> str:
    choice = _text(value).lower()
    require(choice in ["", *choices], f"{name} must be one of {quoted(choices)}, not {value!r}.")
    return choice


def _labels(column: pd.Series, blank: str | None, marks: list[str]) -> pd.Series:
    codes, distinct = pd.factorize(column.astype("str").fillna(""))
    labels = pd.Series(distinct).str.normalize("NFC")  # é can be written in two ways
    labels = labels.mask(labels == "", blank).mask(labels.isin(marks))
    return labels.take(codes).set_axis(column.index)


def _ids(cells: pd.DataFrame, columns: list[str]) -> pd.Series:
    """Each row's series, as written; NaN where a cell is blank."""
    if not columns:
        return pd.Series("", index=cells.index)
    ids, *more = (_labels(cells[name], None, []) for name in columns)
    for part in more:
        ids = ids + "/" + part
    return ids


def _date_rows(cells: pd.DataFrame, ids: pd.Series, recipe: Recipe, notes: list[str]) -> Rows:
    """Read the times, set aside totals and footnotes, and sort."""
    times, recipe["date_format"] = read_times(cells[recipe["time"]], recipe["date_format"], notes)
    if "grid" in recipe:
        zone = recipe["grid"]["zone"]
        if zone and times.tz:
            times = times.tz_convert(zone)
        else:
            times = times.tz_localize(zone, ambiguous=True, nonexistent="shift_forward")
    dated = np.flatnonzero(times.notna())
    require(len(dated), f"{quoted(recipe['time'])} holds no dates. Check `time`.")
    if len(dated) < len(cells):
        undated = cells.index[times.isna()]
        among = undated[(undated > cells.index[dated[0]]) & (undated < cells.index[dated[-1]])]
        if len(among) > max(2, 0.1 * len(dated)):
            raise InputError(
                f"{len(among):,} rows have no date in {quoted(recipe['time'])}, the first being "
                f"row {among[0]}. Give every row its date, or check `time`."
            )
        notes.append(f"Left out {len(undated):,} row(s) with no date, from row {undated[0]}.")
    if (nameless := ids.iloc[dated].isna()).any():
        raise InputError(f"Row {nameless.idxmax()} has no {recipe['series']!r}. Fill it in.")
    series, names = pd.factorize(ids.iloc[dated], sort=True)
    order = np.lexsort((times.asi8[dated], series))
    if (np.diff(order)[np.diff(series[order]) == 0] < 0).any():
        notes.append("Sorted the rows by time.")
    rows = Rows(cells.iloc[dated[order]], times[dated[order]], series[order], names)
    _refuse_stray_dates(rows)
    return rows


def _refuse_stray_dates(rows: Rows) -> None:
    """A mistyped year would move the split, or the start of the forecast."""
    ticks = np.unique(rows.times.asi8)
    if len(ticks) < 20:
        return
    widest = np.diff(ticks).argmax()
    gap, before = ticks[widest + 1] - ticks[widest], widest + 1
    if gap > 0.7 * np.ptp(ticks) and min(before, len(ticks) - before) <= max(1, len(ticks) / 500):
        row = (rows.times.asi8 == ticks[widest + (before > len(ticks) / 2)]).argmax()
        raise InputError(
            f"The time {rows.times[row]} in row {rows.cells.index[row]} lies "
            f"{gap / DAY:,.1f} days from the bulk of the rows. Correct or delete that row."
        )


def _choose_columns(
    rows: Rows,
    in_play: list[str],
    named: dict[str, list[str]],
    wanted: bool,
    separator: str,
    train_before: Date | None,
    recipe: Recipe,
    notes: list[str],
) -> pd.DataFrame:
    """Settle the targets and features, and how each is read. Returns their values."""
    cells, marks = rows.cells[in_play], recipe["missing_values"]
    cells = cells.astype({name: "str" for name in cells if cells[name].dtype.kind == "M"})
    given = dict.fromkeys(cells, recipe["decimal"])
    decimals = given if recipe["decimal"] else find_decimals(cells, separator)
    read = {
        name: to_numbers(cells[name], decimals[name].strip("?") or ".", marks) for name in cells
    }
    targets = named["target"] or _only_numeric_column(read, named)
    _require_targets(pd.DataFrame({name: read[name][0] for name in targets}), targets, read)

    seen = rows.times[np.any([read[name][0].notna() for name in targets], axis=0)]
    end = seen.min() + 0.6 * (seen.max() - seen.min())
    if _text(train_before) and (asked := as_time(str(train_before), seen)) > seen.min():
        end = asked - pd.Timedelta(1, "us")
    in_train = np.asarray(rows.times <= end)

    columns, left_out = {}, []
    recipe |= {"targets": targets, "known_future": named["known_future"], "columns": {}}
    for name in dict.fromkeys(targets + in_play):
        is_asked = name in targets + named["features"] + named["known_future"]
        if not (is_asked or wanted):
            continue
        numbers, unreadable = read[name]
        said: list[str] = []
        how: dict[str, Any]
        if name in targets or is_numeric(numbers, unreadable):
            require_decimal(cells[name], decimals[name])
            found = [] if marks == ["none"] else find_gap_marks(numbers.to_numpy(), in_train)
            gap_marks = sorted({*found, *numeric_marks(marks)})
            how = {"kind": "number", "decimal": decimals[name], "gap_marks": gap_marks}
            column = _without_gap_marks(name, numbers, unreadable, gap_marks, said)
        else:
            # In a column that is mostly blank, such as a holiday's name, a blank means "none".
            blank = NO_LABEL if (cells[name][in_train] == "").mean() > 0.5 else None
            how = {"kind": "text", "blank": blank}
            column = _labels(cells[name], blank, marks)
        reason = "" if name in targets else why_unusable(column[in_train])
        if reason == "free text" and len(unreadable) < numbers.count():
            reason = f"numbers mixed with text such as {unreadable.iloc[0]!r}"
        if is_asked:
            require(
                reason.split(" ")[0] not in ("empty", "numbers")
                and (reason != "free text" or column.nunique() <= 500),
                f"{name!r} cannot be an input, as it is {reason}. Leave it out, or if some of "
                "its cells stand for a gap, list them in `missing_values`.",
            )
        elif reason:
            left_out.append(f"{name!r} ({reason})")
            continue
        columns[name], recipe["columns"][name] = column, how
        notes += said
    if any(how.get("decimal") == "," for how in recipe["columns"].values()):
        notes.append("Numbers have a decimal comma.")
    if left_out:
        notes.append(f"Left out {', '.join(left_out)}.")
    values = pd.DataFrame(columns)
    _require_targets(values, targets)
    return values


def _only_numeric_column(
    read: dict[str, tuple[pd.Series, pd.Series]], named: dict[str, list[str]]
) -> list[str]:
    inputs = named["features"] + named["known_future"]
    numeric = [n for n in read if n not in inputs and read[n][0].count() > len(read[n][1])]
    numeric = [name for name in numeric if not is_row_number(read[name][0])] or numeric
    require(numeric, f"The file has no column of numbers to forecast among {quoted(read)}.")
    require(len(numeric) == 1, f"Set `target` to the column to forecast: {quoted(numeric)}.")
    return numeric


def _require_targets(
    values: pd.DataFrame,
    targets: list[str],
    read: dict[str, tuple[pd.Series, pd.Series]] | None = None,
) -> None:
    for name in targets:
        if read:
            _require_numbers(name, *read[name])
        require(values[name].count(), f"The target {name!r} has no values.")


def _require_numbers(name: str, numbers: pd.Series, unreadable: pd.Series) -> None:
    if not is_numeric(numbers, unreadable):
        row = unreadable.index.min()
        raise InputError(
            f"{name!r} must hold numbers, but {len(unreadable):,} cell(s) do not, such as "
            f"{unreadable[row]!r} in row {row}. Correct them, check `decimal`, or list them in "
            "`missing_values` if they stand for a gap."
        )


def _without_gap_marks(
    name: str, numbers: pd.Series, unreadable: pd.Series, marks: list[float], notes: list[str]
) -> pd.Series:
    _require_numbers(name, numbers, unreadable)
    if len(unreadable):
        row = unreadable.index.min()
        notes.append(
            f"{len(unreadable):,} cell(s) of {name!r} are not numbers, such as "
            f"{unreadable[row]!r} in row {row}, and are gaps."
        )
    marked = numbers.isin(marks)
    for mark, count in numbers[marked].value_counts().items():
        notes.append(f"{mark:g} marks a gap in {name!r}, {count:,} time(s).")
    return numbers.mask(marked)


def _choose_grid(rows: Rows, values: pd.DataFrame, frequency: str, recipe: Recipe) -> None:
    """Settle the table's "grid" and, to resample, the file's own ("source") or "event_hours"."""
    targets, aggregate = values[recipe["targets"]], recipe["aggregate"]
    seen = targets.notna().any(axis=1).to_numpy()
    own = find_grid(rows.times[seen], rows.series[seen])
    slots = slots_of(rows.times, own)
    many_a_step = placing.many_disagree(placing.by_slot(targets, rows.series, slots))
    many_a_time = placing.many_disagree(placing.by_slot(targets, rows.series, rows.times.asi8))
    if not aggregate and (many_a_time or (many_a_step and not frequency)):
        raise _repeats_error(rows, slots, recipe)
    uneven = (
        np.mean(steps_between(slots[seen], rows.series[seen]) == 1) < 0.6
        or (many_a_step and own.step < DAY)
        or _drifts(rows.times, slots, own)
    )
    recipe |= {"source": None, "event_hours": None, "repeats": aggregate or "mean"}
    grid = grid_for(frequency, rows.times) if frequency else own
    require(
        grid.step >= own.step or uneven or (many_a_step and not many_a_time),
        f"frequency {frequency!r} is finer than the file's own step of {own.describe()}. "
        "Leave it out, or choose a longer step.",
    )
    if frequency and (grid.step < own.step or (uneven and not _is_on(rows.times, own, grid))):
        recipe["event_hours"] = placing.usual_hours(rows.times[seen], grid)
        slots = slots_of(rows.times, grid, floor=True)
    elif grid.step > own.step:
        recipe["source"] = without_closed_times(own, slots[seen], hours_too=True)._asdict()
        if not many_a_step and (targets.nunique() > 1).all():
            recipe["repeats"] = "mean"  # a row that was written twice must not count twice
        slots = slots_of(rows.times, grid, floor=True)
    else:
        grid = own
        require(
            not _drifts(rows.times, slots, own),
            f"The times are uneven: many are off a step of {own.describe()}. "
            "Set `frequency`, for example to week or month, and `aggregate`.",
        )
    grid = without_closed_times(grid, slots[seen])
    recipe |= {"grid": grid._asdict(), "frequency": grid.describe()}


def _is_on(times: pd.DatetimeIndex, own: Grid, grid: Grid) -> bool:
    """Whether the user asks for the very step that the times keep."""
    return own.step == grid.step and bool((times_at(slots_of(times, own), own) == times).all())


def _drifts(times: pd.DatetimeIndex, slots: np.ndarray, grid: Grid) -> bool:
    """Whether many rows would move by days, as the 1st and 15th would on a step of two weeks."""
    moved = np.abs(times.asi8 - times_at(slots, grid).asi8)
    return bool(np.mean(moved >= (20 * DAY if grid.day else 1.5 * DAY)) > 0.25)


def _repeats_error(rows: Rows, slots: np.ndarray, recipe: Recipe) -> InputError:
    row = pd.MultiIndex.from_arrays([rows.series, slots]).duplicated().argmax()
    taken = {*recipe["time"], *recipe["targets"], *recipe["series_columns"]}
    others = rows.cells[[name for name in rows.cells if name not in taken]]
    likely = likely_series(others, [rows.series, rows.times.asi8])
    if pd.MultiIndex.from_arrays([rows.series, rows.times]).duplicated().mean() < 0.02:
        likely = likely_series(others, [rows.series, slots])
    names = ",".join(recipe["series_columns"] + likely)
    advice = f"set `series` to {names!r}" if likely else "name its column in `series`"
    return InputError(
        f"Many rows share a time step but differ in the target, as at {rows.times[row]} (row "
        f"{rows.cells.index[row]}). If the file holds several series, {advice}. To combine such "
        "rows, set `aggregate` to 'sum' or 'mean', and `frequency` to the step that you want."
    )


def _require_same_step(rows: Rows, recipe: Recipe) -> None:
    """Stop if new rows come at another step than the model's did. A few gaps are no change."""
    steps = steps_between(rows.times.asi8, rows.series)
    if recipe["event_hours"] or not len(steps):
        return
    was = Grid(**(recipe["source"] or recipe["grid"]))
    finer = np.median(steps) < 0.7 * was.step and recipe["repeats"] == "mean"
    coarser = steps.min() > 1.5 * was.step and len(steps) > (
        10 if recipe["absent"] == "zero" else 1
    )
    if finer or coarser:
        raise InputError(
            f"The frequency has changed: the model's data had a step of {was.describe()}, but "
            f"this file has {find_grid(rows.times, rows.series).describe()}. Give rows at the "
            "old step, or train again."
        )
    slots = slots_of(rows.times, was)
    require(
        not _drifts(rows.times, slots, was),
        f"The frequency has changed: the model's steps fall on dates such as "
        f"{times_at(slots, was)[-1]}, not {rows.times[-1]}. Give such rows, or train again.",
    )


def _build(rows: Rows, values: pd.DataFrame, recipe: Recipe, notes: list[str]) -> Reading:
    """Put the values on the recipe's grid."""
    targets, absent, rule = recipe["targets"], recipe["absent"], recipe["aggregate"] or "mean"
    grid = Grid(**recipe["grid"])
    if recipe["event_hours"]:
        table = placing.by_slot(values, rows.series, rows.times.asi8)
        hours = recipe["event_hours"]
        table = placing.gather_events(table, rows.times, grid, hours, targets, rule, notes)
        table = placing.fill_grid(table, grid, targets, absent, notes)
    else:
        own = Grid(**(recipe["source"] or recipe["grid"]))
        slots = slots_of(rows.times, own)
        if moved := (times_at(slots, own) != rows.times).sum():
            notes.append(f"Moved {moved:,} time(s) to the nearest step of {own.describe()}.")
        table = placing.by_slot(values, rows.series, slots)
        if not recipe["aggregate"] and placing.many_disagree(table[targets]):
            raise _repeats_error(rows, slots, recipe)
        table = placing.merge(table, targets, recipe["repeats"])
        if merged := len(values) - len(table):
            notes.append(
                f"Merged {merged:,} row(s) that repeat a time, by the {recipe['repeats']}."
            )
        table = placing.fill_grid(table, own, targets, absent, notes)
        if recipe["source"]:
            table = placing.resample(table, own, grid, targets, rule, notes)
            table = placing.fill_grid(table, grid, targets, "gap", [])
    if recipe["event_hours"] or recipe["source"]:
        notes.append(f"Resampled to a step of {grid.describe()}, by the {rule} of the target.")

    ends = placing.observed_span(table, targets)["max"]
    if len(empty := rows.names.delete(ends.index)):
        notes.append(f"Left out {len(empty):,} series with no target: {quoted(empty)}.")
        table = table[np.isin(placing.keys_of(table)[0], ends.index)]
    if len(early := rows.names[ends.index[ends < ends.max()]]):
        notes.append(
            f"{len(early):,} series end before the others, and are forecast from their own last "
            f"value: {quoted(early)}."
        )
    table = _as_table(table, rows.names, grid, recipe)
    times = times_of(table)
    many = f" of {len(ends):,} series" if recipe["series"] else ""
    notes.insert(
        0,
        f"Read {len(values):,} rows{many}: {len(table):,} steps of {grid.describe()} from "
        f"{times.min()} to {times.max()}.",
    )
    for name in targets:
        if gaps := table[name].isna().sum():
            notes.append(f"{name!r} has no value at {gaps:,} of the {len(table):,} steps.")
    return Reading(table, list(targets), list(recipe["known_future"]), notes, recipe)


def _as_table(rows: pd.DataFrame, names: pd.Index, grid: Grid, recipe: Recipe) -> pd.DataFrame:
    series, slots = placing.keys_of(rows)
    if not recipe["series"]:
        return rows.set_axis(times_at(slots, grid))
    codes, distinct = pd.factorize(slots, sort=True)
    levels = [names, times_at(distinct, grid)]
    index = pd.MultiIndex(levels, [series, codes], names=["series", "time"])
    return rows.set_axis(index.remove_unused_levels())
