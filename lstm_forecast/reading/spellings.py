"""How dates and times are written, and bringing the many ways down to a few."""

import re
import unicodedata
from collections import Counter
from functools import cache

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from babel.dates import get_month_names

MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
MONTH_NAME = rf"(?:{MONTH})(?:t|uary|ruary|ch|il|e|y|ust|t?ember|ober)?"
WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+"
YEAR = r"(?:1[6-9]|20)\d\d"
WEEK, QUARTER, HALF = "w|wk|week|kw", "q|qtr|t|k", "h|s"  # as in 2024-W13, 2024T2 and 2024-S1
UNIT = f"{WEEK}|{QUARTER}|{HALF}"
DATE = (  # how a date begins
    rf"(?i)(?:{WEEKDAY})?(?:\d{{1,4}}[-/]\d\d?[-/]|\d{{4}}年|\d{{8}}[T ]\d"
    r"|(?:\d{4}|\d\d?)[-/](?:0?[1-9]|1[0-2])$|(?:0?[1-9]|1[0-2])[-/](?:\d\d|\d{4})$"
    r"|(?:\d{4}\. ?\d\d?\. ?\d\d?|\d\d?\. ?\d\d?\. ?(?:\d\d|\d{4}))(?:$|[^\d.,]|, |\.$)"
    rf"|{YEAR}[-/–]\d{{2,4}}$|\d\d/{YEAR}$|\d\d?\.\d\d?\.$"
    rf"|\d{{4}}[- ]?(?:M|{UNIT}) ?\d|(?:{UNIT}) ?\d\d?[-/, ]*\d{{4}}"
    rf"|{MONTH_NAME}[-/., ]*\d|\d{{1,4}}(?:st|nd|rd|th)?[-/. ]*(?:{MONTH}))"
)
# Q1-24 could be a label too, so it is no DATE: it is the time only where nothing else is.
SHORT_QUARTER = r"(?P<quarter>[Qq][1-4])[-/ '’]+(?P<year>\d\d)$"
IS_CLOCK = r"(?i)\d\d?(?::\d\d|\.\d\d\.\d\d|\s*[AP]\.? ?M)"
# No two of these give one name to different months, so they share one table.
LANGUAGES = [
    *("en", "de", "fr", "es", "nl", "sv", "it", "pt", "da", "nb"),
    *("fi", "pl", "cs", "tr", "ru", "uk", "hu", "ro", "id", "el"),
]


def extract(text: pd.Series, pattern: str) -> pd.DataFrame:
    """Like `str.extract` on whole cells, without its Python loop."""
    found = pc.extract_regex(pa.chunked_array(pa.array(text)), f"(?i)^{pattern}$")
    table = pa.table(found.flatten(), names=[field.name for field in found.type])
    return table.to_pandas().set_axis(text.index)


def sample_of(column: pd.Series) -> pd.Series:
    """A few hundred of a column's cells as text, without the blank ones."""
    sample = column.iloc[:: len(column) // 500 + 1].dropna().astype("str")
    return sample[sample != ""]


def mostly(column: pd.Series, pattern: str) -> bool:
    """Whether most cells of a column begin with the pattern."""
    return bool(sample_of(column).str.match(pattern).mean() > 0.5)


def holds_dates(column: pd.Series) -> bool:
    """Whether most cells of a column look like dates."""
    if column.dtype != "str":
        return column.dtype.kind == "M"
    sample = sample_of(column)
    # Some language has a month called "Set" or "Pro", so labels such as "Set 12" would pass.
    is_label = sample.str.replace(r"\b\d{1,3}$", "", regex=True).nunique() == 1
    if not mostly(sample if is_label else in_english(sample), DATE):
        return False
    # 18.10.00 may be a date or a time of day, but no month is numbered 00.
    return not (mostly(sample, r"\d\d?\.") and column.str.match(r"\d\d?\.00\.").any())


def in_english(text: pd.Series) -> pd.Series:
    """Dates, or names alone, with the month in English."""
    if not text.str.contains(r"[^-\d/.,:+ ]{3}").any():
        return text
    found = extract(
        text,
        r"(?:\pL+\.?,?\s+)??(?:(?P<before>\d{1,4})(?:er)?[-/., ]*(?:de )?)?(?P<word>\pL{3,})"
        r"[-/., ]*(?:de )?(?P<after>\d[-+\d/.,: ]*)?",
    )
    months = {word: _months().get(_folded(word)) for word in found["word"].dropna().unique()}
    english = " ".join(get_month_names(locale="en").values())
    if all(word.title() in english for word, month in months.items() if month):
        return text
    month = found["word"].map(months).astype("str").str.title()
    return (found["before"] + " " + month + " " + found["after"]).str.strip().fillna(text)


@cache
def _months() -> dict[str, str]:
    """Each name for a month, whole or cut short, and its English abbreviation."""
    names = {
        _folded(name): MONTH.split("|")[number - 1]
        for language in LANGUAGES
        for width in ("wide", "abbreviated")
        for context in ("format", "stand-alone")
        for number, name in get_month_names(width, context, language).items()
    }
    cut = {(name[:length], month) for name, month in names.items() for length in (3, 4)}
    meanings = Counter(word for word, _ in cut)
    clear = {word: month for word, month in cut if meanings[word] == 1}
    return clear | names | {"mrz": "mar"}  # Excel's März


def _folded(word: str) -> str:
    """A word without its case, accents or full stop."""
    return "".join(filter(str.isalpha, unicodedata.normalize("NFKD", word))).casefold()


def latest_year() -> int:
    """The last year that two digits can mean. Python would take 55 for 2055."""
    return pd.Timestamp.now().year + 10


def with_centuries(text: pd.Series) -> pd.Series:
    """Q1-24 as Q1 2024, and any other text as it is."""
    if not text.str.match(SHORT_QUARTER).any():
        return text
    found = extract(text, SHORT_QUARTER)
    years = latest_year() - (latest_year() - found["year"].astype("Int64")) % 100
    return (found["quarter"] + " " + years.astype("str")).fillna(text)


def tidy_times(text: pd.Series) -> pd.Series:
    """Times with "p.m." as "pm", a quarter's year in full, and a range as its start."""
    if sample_of(text).str.contains(r"(?i)[^ -~]|\d ?[ap]\.? ?m").any():
        text = text.str.normalize("NFKC")
        text = text.str.replace(r"(?i)(\d ?[ap])\. ?m\.?", r"\1m", regex=True)
    return _starts_of_ranges(with_centuries(text))


def _starts_of_ranges(text: pd.Series) -> pd.Series:
    day, clock = r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}", r"\d\d?:\d\d(?::\d\d)?"
    dash = "(?: - | ?– ?| to | bis )"
    sample = sample_of(text)
    for pattern in [
        rf"^(.*{clock}.*?){dash}.*{clock}.*$",
        rf"^({day}(?:[T ]{clock}.*?)?)(?:{dash}|[-/]){day}(?:[T ]{clock}.*)?$",
        rf"^([^:]{{3,}}\d{{4}}){dash}[^:]*\d{{4}}$",
    ]:
        if sample.str.match(pattern).any():
            return text.str.replace(pattern, r"\1", regex=True)
    # 06:00-07:00 may hold an offset from UTC, but ranges link up: an end is another's start.
    if mostly(sample, rf".*{clock}-{clock}$"):
        ranges = extract(text, rf"(?:.*\D)?(?P<start>{clock})-(?P<end>{clock})").dropna()
        starts = ranges["start"].drop_duplicates()
        if len(starts) > 1 and starts.isin(ranges["end"]).mean() >= 0.5:
            return text.str.replace(rf"-{clock}$", "", regex=True)
    if mostly(sample, rf"{YEAR}[-/–]\d\d(?:\d\d)?$"):  # financial years, such as 2019/20
        years = extract(text, rf"(?P<start>{YEAR})[-/–](?:\d\d)?(?P<end>\d\d)")
        length = (years["end"].astype(float) - years["start"].astype(float)).dropna() % 100
        if len(length) > 1 and (length == 1).all():
            return years["start"].fillna(text)
    return text


def tidy_days(text: pd.Series) -> pd.Series:
    """One spelling for dates: "Monday, 1st March 2024" is 01-Mar-2024 and "Q2 2024" is 2024-4."""
    for pattern, replacement in [
        (f"^{WEEKDAY}", ""),
        (r"(\d)(?:st|nd|rd|th)\b", r"\1"),
        (f"({MONTH})[a-z]*", r"\1"),
        ("[-/., 年月日]+", "-"),
        ("-$", ""),
        (r"^Q(\d)-?(\d{4})$", r"\2Q\1"),
        *((rf"^(\d{{4}})-?Q{quarter}$", rf"\1-{3 * quarter - 2}") for quarter in range(1, 5)),
        (r"^(\d{4})-?M(\d+)$", r"\1-\2"),
        (r"^(\d-)", r"0\1"),
    ]:
        text = text.str.replace("(?i)" + pattern, replacement, regex=True)
    return text


def tidy_format(date_format: str) -> str:
    """A user's `date_format`, spelt as `tidy_days` spells dates."""
    tidy = re.sub(r"%[aA]\W*", "", date_format).replace("%-", "%").replace("%B", "%b")
    return re.sub(r"[-/., 年月日]+", "-", tidy)
