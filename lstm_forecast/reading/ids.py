"""The ids that tell series apart."""

from collections.abc import Collection

import pandas as pd

from .frames import to_labels

# A whole number as a float, alone or as a part of shop/item.
AS_FLOAT = r"(?<![^/])(-?\d+)\.0+(?![^/])"


def ids_of(cells: pd.DataFrame, columns: tuple[str, ...]) -> pd.Series:
    """Each row's series, as written; NaN where a cell is blank."""
    if not columns:
        return pd.Series("", index=cells.index)
    ids, *more = (to_labels(cells[name]) for name in columns)
    for part in more:
        ids = ids + "/" + part
    return ids


def in_one_spelling(
    ids: pd.Series, times: pd.DatetimeIndex, known: Collection[str], notes: list[str]
) -> pd.Series:
    """The ids with 1 and 1.0 as one series, since one blank cell makes pandas write all as floats.

    The spelling is that of a model's `known` series, or else the file's first. Two spellings stay
    apart if both are known, or if they have rows for the same time.
    """
    spellings = pd.Series(list(dict.fromkeys([*known, *ids.unique()])), dtype="str")
    first = spellings.groupby(spellings.str.replace(AS_FLOAT, r"\1", regex=True)).transform("first")
    meant = first.set_axis(spellings)[((first != spellings) & ~spellings.isin(known)).to_numpy()]
    if meant.empty:
        return ids
    rows = pd.DataFrame({"id": ids, "meant": ids.map(meant).fillna(ids), "time": times})
    rows = rows.drop_duplicates()
    meant = meant[~meant.isin(rows["meant"][rows.duplicated(["meant", "time"])])]
    if meant.empty:
        return ids
    more = f", and {len(meant) - 1:,} more like it" * (len(meant) > 1)
    notes.append(f"Read the series {meant.index[0]!r} as {meant.iloc[0]!r}{more}.")
    return ids.map(meant).fillna(ids)
