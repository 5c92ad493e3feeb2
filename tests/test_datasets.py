import gzip
import hashlib

from helpers.datasets import BEIJING_FILE, UNITS, load_beijing, load_shampoo

import pandas as pd
import pytest


@pytest.fixture(scope="module")
def beijing():
    return load_beijing()


def test_beijing_is_the_published_file_byte_for_byte():
    digest = hashlib.sha256(gzip.decompress(BEIJING_FILE.read_bytes())).hexdigest()
    assert digest == "4127f868775e31b3956522adc0ec75af8937dde6a3896e8beed3a376c6d27f1c"


def test_beijing_has_every_hour_of_five_years(beijing):
    assert beijing.index.equals(pd.date_range("2010-01-01", "2014-12-31 23:00", freq="h"))
    assert beijing.index.name == "time"


def test_beijing_keeps_its_gaps(beijing):
    missing = beijing.isna().sum()
    assert missing[missing > 0].to_dict() == {"pollution": 2067}


def test_beijing_columns_have_the_right_names(beijing):
    # The file's line: 28,2010,1,2,3,181,-7,-5,1022,SE,5.36,1,0
    assert beijing.loc["2010-01-02 03:00"].to_dict() == {
        "pollution": 181,
        "dew_point": -7,
        "temperature": -5,
        "pressure": 1022,
        "wind_direction": "SE",
        "wind_speed": 5.36,
        "snow": 1,
        "rain": 0,
    }
    assert list(UNITS) == list(beijing.select_dtypes("number"))


def test_shampoo_gives_the_published_persistence_score():
    sales = load_shampoo()
    assert sales.index.equals(pd.date_range("2001-01", periods=36, freq="MS"))
    assert (sales.iloc[0], sales.iloc[-1]) == (266.0, 646.9)
    assert (sales.diff().iloc[-12:] ** 2).mean() ** 0.5 == pytest.approx(136.761, abs=5e-4)
