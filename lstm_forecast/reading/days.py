"""Reading dates, without their time of day, in the one format that fits them all."""

import re

from helpers.errors import InputError, require

import numpy as np
import pandas as pd

from .grid import DAY
from .periods import is_numbered, read_numbered
from .spellings import latest_year, tidy_days, tidy_format

ISO = "%Y-%m-%d"
# Every run of punctuation in a date becomes "-" before these are tried.
FORMATS = [
    *(ISO, "%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y", "%m-%d-%y", "%y-%m-%d"),
    *("%d-%b-%Y", "%b-%d-%Y", "%Y-%b-%d", "%d-%b-%y", "%b-%d-%y", "%d%b%Y"),
    *("%Y-%m", "%m-%Y", "%Y-%b", "%b-%Y", "%b-%y", "%y-%b", "%y-%m", "%m-%y"),
]
# How most dates look if they are only digits, and the formats that they may then have.
FORMATS_OF_DIGITS = {
    r"\d{4}": ["%Y"],
    r"\d{6}": ["%Y%m", "%y%m%d"],
    r"\d{7}": ["%Y%j"],
    r"\d{4}-\d{3}": ["%Y-%j"],
    r"\d{8}": ["%Y%m%d"],
    r"(19|20)\d\d[01]\d[0-3]\d[012]\d": ["%Y%m%d%H"],
    r"[12]\d{11}": ["%Y%m%d%H%M"],
    r"[12]\d{13}": ["%Y%m%d%H%M%S"],
    r"-?\d{9,}(\.\d+)?": ["unix"],
}
COUNTS = ("unix", "excel")  # of seconds and of days
OR = " or "  # joins formats, of which each date takes the first that fits


def read_days(
    written: pd.Series, given: str, where: str, intraday: bool = False
) -> tuple[pd.DatetimeIndex, str]:
    """Distinct dates in the file's order, and their format. If none fits all, misfits are NaT."""
    if is_numbered(given):
        return read_numbered(written, given), given
    formats = _forms_of(given) if given else _likely_formats(written, where)
    text = written if formats[0] in COUNTS else tidy_days(written)
    readings = {name: parse(text, name) for name in formats}
    best = max(readings, key=lambda name: readings[name].notna().sum())
    if readings[best].hasnans:
        if not given:
            _refuse_two_formats(written, readings, best, where)
        return readings[best], best
    if not given:
        fits = {name: dates for name, dates in readings.items() if not dates.hasnans}
        # Rows through the day go on the next day, not on the same day of the next month.
        running = {name: it for name, it in fits.items() if intraday and _steps(it).max() == DAY}
        best = _most_even(written, running or fits, where)
        _require_year(written.iloc[0], fits[best], best, where)
    refuse_swapped_days(readings[best], _as_written(best, written.iloc[0]), where, bool(given))
    return readings[best], best


def _forms_of(given: str) -> list[str]:
    """The user's format without its time of day, then whole, then ISO, which anyone may write."""
    require(
        given in COUNTS or re.search("%[Yyc]", given),
        f"`date_format` must be like '%d/%m/%Y', or 'unix' or 'excel', not {given!r}. If the "
        "dates have no year, put the first row's in front, as in '2024 %d/%m'.",
    )
    whole = [tidy_format(one) for one in given.split(OR)]
    days = [re.sub(r"[-T_:]+%[HI].*", "", one).strip("-") for one in whole]
    return [OR.join(days), OR.join(whole), ISO]


def _likely_formats(written: pd.Series, where: str) -> list[str]:
    for pattern, formats in FORMATS_OF_DIGITS.items():
        if written.str.fullmatch(pattern).mean() > 0.5:
            return formats
    if written.str.fullmatch(r"-?\d+(\.\d+)?").mean() <= 0.5:
        return FORMATS
    require(
        written.str.match(r"\d{5}\b").all() and re.search("date|datum|fecha", where.lower()),
        f"{where} holds numbers such as {written.iloc[0]}, not dates. Check `time`, or set "
        "`date_format` to 'excel' for a spreadsheet's day numbers, to 'unix' for seconds, or to "
        "a pattern such as '%Y.%m'.",
    )
    return ["excel"]


def parse(text: pd.Series, date_format: str) -> pd.DatetimeIndex:
    """The dates in a format, or NaT."""
    if OR in date_format:
        first, rest = (parse(text, one) for one in date_format.split(OR, 1))
        return first.where(first.notna(), rest)
    if date_format in COUNTS:
        numbers = pd.to_numeric(text, errors="coerce").astype(float)
        if date_format == "excel":
            seconds = ((numbers - 25_569) * 86_400).round()  # its day 25,569 is 1 January 1970
        else:  # in seconds, or thousandths of them, and so on
            seconds = numbers / 1000 ** sum(numbers.median() > size for size in (1e11, 1e14, 1e17))
        micro = (seconds.where(seconds.abs() < 9e9) * 1e6).round()
        return pd.DatetimeIndex(pd.to_datetime(micro, unit="us")).as_unit("us")
    try:
        dates = pd.DatetimeIndex(pd.to_datetime(text, format=date_format, errors="coerce"))
    except (ValueError, re.error) as error:
        raise InputError(f"`date_format` should look like '%d/%m/%Y': {error}.") from None
    if "%y" in date_format and dates.notna().any():
        dates = dates.where(~(dates.year > latest_year()), dates - pd.DateOffset(years=100))
    if "%j" in date_format:  # day 366 of a common year would pass for the next 1 January
        dates = dates.where(~(text.str.endswith("366").to_numpy() & (dates.day_of_year == 1)))
    return dates.where(dates.year >= 1000).as_unit("us")


def _steps(dates: pd.DatetimeIndex) -> np.ndarray:
    return np.diff(np.unique(dates.asi8)) if dates.nunique() > 1 else np.ones(1)


def _unevenness(dates: pd.DatetimeIndex) -> float:
    return float(_steps(dates).mean() / np.median(_steps(dates)))


def _in_order(dates: pd.DatetimeIndex) -> bool:
    return dates.is_monotonic_increasing or dates.is_monotonic_decreasing


def _as_written(date_format: str, example: str) -> str:
    """A format with the file's own punctuation, for a message."""
    return date_format.replace("-", re.sub(r"^\w+([-/. ]?).*", r"\1", example) or "-")


def _swapped(date_format: str) -> str:
    return re.sub("%[dm]", lambda found: "%m" if found[0] == "%d" else "%d", date_format)


def _most_even(written: pd.Series, fits: dict[str, pd.DatetimeIndex], where: str) -> str:
    """Read the wrong way round, 01/02/2024 and its neighbours come in bursts far apart."""
    unevenness = {name: _unevenness(dates) for name, dates in fits.items()}
    best = min(unevenness, key=unevenness.__getitem__)
    for name, dates in fits.items():
        differ = dates != fits[best]
        if differ.any() and unevenness[name] < 3 * unevenness[best]:
            row = differ.argmax()
            example = written.iloc[row]
            raise InputError(
                f"The dates in {where} are ambiguous: {example!r} may be "
                f"{fits[best][row]:%d %B %Y} or {dates[row]:%d %B %Y}. Set `date_format` to "
                f"{_as_written(best, example)!r} for the first or "
                f"{_as_written(name, example)!r} for the second."
            )
    return best


def _require_year(example: str, dates: pd.DatetimeIndex, best: str, where: str) -> None:
    """Jan 02 is January 2002 only if such dates run on, month by month."""
    if "%y" not in best or "%d" in best or (_in_order(dates) and _steps(dates).min() < 300 * DAY):
        return
    as_days = f"{pd.Timestamp.now().year} {_as_written(best, example).replace('%y', '%d')}"
    raise InputError(
        f"The dates in {where}, such as {example!r}, seem to have no year. Set `date_format` to "
        f"{as_days!r}, with the year of the first row in front, or, if {example!r} is "
        f"{dates[0]:%B %Y}, to {_as_written(best, example)!r}."
    )


def refuse_swapped_days(
    dates: pd.DatetimeIndex, date_format: str, where: str, is_settled: bool
) -> None:
    """A spreadsheet of another country swaps day and month wherever it can, and leaves the rest."""
    if not ("%d" in date_format and "%m" in date_format and dates.day.max() > 12):
        return
    swapped = parse(pd.Series(dates.strftime(_swapped(ISO))), ISO)
    repaired = swapped.where(swapped.notna(), dates)
    restores_order = _in_order(repaired) and not _in_order(dates)
    if OR in date_format:  # they have been swapped once, so the file's order may be the wrong one
        restores_order &= _unevenness(repaired) <= _unevenness(dates)
    # Sorted since then, the swapped days trail off in ones and twos beyond the true dates.
    closes_up = np.ptp(repaired.asi8) < np.ptp(dates.asi8) - 20 * DAY
    closes_up &= 3 * _steps(repaired).max() < _steps(dates).max()
    if restores_order or (closes_up and not is_settled):
        row = (repaired != dates).argmax()
        first, *rest = date_format.split(OR)
        back = OR.join(dict.fromkeys([_swapped(first), *(rest or [first])]))
        raise InputError(
            f"Day and month seem to be swapped in {where} wherever the day is 12 or less, as a "
            f"spreadsheet does it: {dates[row]:%d %B %Y} fits in as {repaired[row]:%d %B %Y}. Set "
            f"`date_format` to {back!r} to swap them back"
            + ("." if restores_order else f", or to {date_format!r} to keep them.")
        )


def _refuse_two_formats(
    written: pd.Series, readings: dict[str, pd.DatetimeIndex], best: str, where: str
) -> None:
    """Name the pair of formats that reads every date, if there is one."""
    text, commonest = tidy_days(written), readings[best].notna()
    others = [name for name, dates in readings.items() if dates[~commonest].notna().all()]
    pairs = [OR.join(pair) for name in others for pair in [(best, name), (name, best)]]
    # ISO dates may be those that a spreadsheet has converted, perhaps wrongly.
    pairs += [pair.replace(ISO, _swapped(ISO)) for pair in pairs]
    if fits := {pair: dates for pair in pairs if not (dates := parse(text, pair)).hasnans}:
        pair = min(fits, key=lambda pair: (not _in_order(fits[pair]), _unevenness(fits[pair])))
        one, other = commonest.argmax(), np.flatnonzero(~commonest)[-1]
        raise InputError(
            f"The dates in {where} are written in two ways. Write them alike or, if "
            f"{written.iloc[one]!r} is {fits[pair][one]:%d %B %Y} and {written.iloc[other]!r} is "
            f"{fits[pair][other]:%d %B %Y}, set `date_format` to {pair!r}."
        )
