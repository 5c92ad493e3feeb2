"""Daily sales of 300 products from Online Retail II. data/README.md describes and credits them."""

import pandas as pd

from .datasets import DATA

RETAIL_FILE = DATA / "retail_daily.csv.gz"
# The products were chosen on the rows before VALIDATION_START, so a split must not be earlier.
VALIDATION_START, TEST_START = "2011-06-01", "2011-09-01"


def load_retail() -> pd.DataFrame:
    """`units` by (`series`, `time`), from each product's first sale. Closed days are 0."""
    raw = pd.read_csv(RETAIL_FILE, dtype={"product": str, "units": float}, parse_dates=["date"])
    return raw.set_index(["product", "date"]).rename_axis(["series", "time"]).sort_index()
