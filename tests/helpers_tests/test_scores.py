from helpers.errors import InputError
from helpers.scores import finding, mae, paired_interval, rmse, rmse_by_step, score_table

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal
from sklearn.metrics import mean_absolute_error, root_mean_squared_error
from small_tables import hours, panel_of, quick

NAN = np.nan
numbers = st.floats(-1e6, 1e6)


@quick
@given(st.lists(st.tuples(numbers, numbers), min_size=1), st.lists(numbers))
def test_scores_agree_with_scikit_learn_and_skip_unobserved_targets(pairs, unscored):
    actual, forecast = np.array(pairs).T
    with_gaps = np.r_[[NAN] * len(unscored), actual], np.r_[unscored, forecast]
    assert rmse(*with_gaps) == pytest.approx(root_mean_squared_error(actual, forecast))
    assert mae(*with_gaps) == pytest.approx(mean_absolute_error(actual, forecast))


def test_a_column_is_not_broadcast_against_a_row():
    assert rmse([1, 2, 3], [[1], [2], [3]]) == 0


@pytest.mark.parametrize("forecast", [np.ones((3, 2)), np.ones(3), np.ones(6), 1.0])
def test_another_shape_is_refused(forecast):
    with pytest.raises(ValueError, match="shape"):
        rmse(np.ones((2, 3)), forecast)


def test_a_forecast_cannot_skip_a_hard_row():
    with pytest.raises(ValueError, match="NaN for an observed target"):
        mae([1, 900], [1, NAN])


def test_rmse_by_step():
    scores = rmse_by_step([[0, 0], [0, NAN]], [[1, 3], [7, 100]])
    assert scores.to_dict() == {1: 5, 2: 3}


def test_score_table_worked_out_by_hand():
    forecasts = {"persistence": [2, -14], "model": [1, 7]}
    table = score_table([0, 0], forecasts, train=pd.Series([0, 1, NAN, 50, 47]))
    assert table.to_dict("index") == {
        "persistence": {"RMSE": 10, "MAE": 8, "MASE": 4, "skill": 0},
        "model": {"RMSE": 5, "MAE": 4, "MASE": 2, "skill": 0.5},
    }
    assert score_table([0, 0], forecasts, reference="model")["skill"].tolist() == [-1, 0]


def test_mase_counts_no_change_from_one_series_to_the_next():
    train = panel_of(a=[0, 2], b=[1000, 1002])["x"]
    assert score_table([0], {"persistence": [4]}, train=train)["MASE"].item() == 2


def errors_with_memory(random, shape, memory=0.9):
    """Errors of variance 1, each correlated by `memory` with the one before."""
    noise = random.normal(size=(*shape[:-1], shape[-1] + 100))
    return signal.lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise)[..., 100:]


def coverage(rows, **options):
    """How often the interval holds the true difference in RMSE, which is 0.9 - 1."""
    shared, own, other = errors_with_memory(np.random.default_rng(0), (3, 600, rows))
    forecasts, references = 0.9 * (0.8 * shared + 0.6 * own), 0.8 * shared + 0.6 * other
    intervals = [
        paired_interval(np.zeros(rows), forecast, reference, **options)
        for forecast, reference in zip(forecasts, references, strict=True)
    ]
    return np.mean([low <= -0.1 <= high for low, high in intervals])


@pytest.mark.parametrize(("rows", "confidence"), [(4000, 0.95), (345, 0.95), (2000, 0.8)])
def test_the_interval_covers_as_often_as_it_says_on_correlated_errors(rows, confidence):
    three_standard_errors = 3 * np.sqrt(confidence * (1 - confidence) / 600)
    assert coverage(rows, confidence=confidence) == pytest.approx(
        confidence, abs=three_standard_errors
    )


def test_with_only_five_blocks_the_interval_still_covers_nine_times_in_ten():
    assert coverage(900) > 0.9


def test_counting_each_row_as_evidence_would_not_cover():
    assert coverage(900, block=1) < 0.6


@pytest.fixture
def pair():
    forecast, reference = errors_with_memory(np.random.default_rng(1), (2, 1000))
    return np.zeros(1000), 0.5 * forecast, reference


def test_the_interval_is_centred_on_the_difference_and_below_zero_for_a_better_forecast(pair):
    actual, forecast, reference = pair
    low, high = paired_interval(*pair, block=50)
    assert low < high < 0
    assert (low + high) / 2 == pytest.approx(
        np.mean(forecast**2) ** 0.5 - np.mean(reference**2) ** 0.5
    )
    assert paired_interval(actual, reference, forecast, block=50) == pytest.approx((-high, -low))
    assert paired_interval(actual, forecast, forecast) == (0, 0)


def test_copies_of_a_series_or_of_a_step_are_no_new_evidence(pair):
    expected = pytest.approx(paired_interval(*pair))
    assert paired_interval(*(np.c_[values, values] for values in pair)) == expected
    order = np.random.default_rng(2).permutation(np.tile(np.arange(1000), 3))
    for times in (hours(1000)[order], order.tolist()):
        assert paired_interval(*(values[order] for values in pair), times=times) == expected


def test_a_block_without_readings_is_no_evidence(pair):
    actual, forecast, reference = (np.r_[np.full(100, NAN), values] for values in pair)
    expected = paired_interval(*pair, block=100)
    assert paired_interval(actual, forecast, reference, block=100) == pytest.approx(expected)


def test_one_block_proves_nothing(pair):
    for block in (990, 1000, 5000):
        assert paired_interval(*pair, block=block) == (-np.inf, np.inf)


def test_a_finding_says_yes_or_no(capsys):
    finding("Wins", np.True_)
    finding("Loses", False)
    assert capsys.readouterr().out == "Wins: yes\nLoses: no\n"


def test_seasonal_mase_scales_by_the_change_over_one_season():
    train = pd.Series([0, 10, 2, 14, 5, 17.0])  # two steps apart, it changes by 2, 4, 3 and 3
    table = score_table([20, 8], {"persistence": [17, 17]}, train=train, season=2)
    assert table.loc["persistence", "MASE"] == pytest.approx(6 / 3)


def test_a_table_without_its_reference_says_what_to_add():
    with pytest.raises(InputError, match="against 'persistence'"):
        score_table([1, 2], {"LSTM": [1, 3]})
