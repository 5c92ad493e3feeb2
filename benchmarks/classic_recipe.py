"""Time the classic recipe in plain Keras and on the course's tuned path.

    python benchmarks/classic_recipe.py [--epochs 50] [--lags 1 3]

Both start from the same weights, train on the same batches, score the test rows after every
epoch and then predict them. The times include building and compiling the model. They leave out
importing TensorFlow and its one-off warm-up, which both would pay alike.

The two RMSEs can differ a little. Compiled code rounds differently, and MAE's gradient is the
sign of each error, so one error within rounding of 0 is enough to part the two runs.
"""

import argparse
import time

from helpers.classic import classic_samples
from helpers.samples import Samples
from helpers.scaling import unscale
from helpers.scores import rmse
from helpers.training import fit_fast, predict_fast

import keras
import numpy as np
import pandas as pd

BATCH_SIZE = 72


def build(train: Samples, *, unroll: bool) -> keras.Model:
    keras.utils.set_random_seed(0)
    layers = [keras.layers.LSTM(50, unroll=unroll), keras.layers.Dense(1)]
    model = keras.Sequential([keras.Input(train.X.shape[1:]), *layers])
    model.compile(loss="mae", optimizer="adam")
    return model


def plain(train: Samples, test: Samples, epochs: int) -> np.ndarray:
    model = build(train, unroll=False)
    model.fit(
        train.X,
        train.y,
        epochs=epochs,
        batch_size=BATCH_SIZE,
        validation_data=(test.X, test.y),
        shuffle=False,
        verbose=0,
    )
    return model.predict(test.X, verbose=0)


def tuned(train: Samples, test: Samples, epochs: int) -> np.ndarray:
    model = build(train, unroll=True)
    fit_fast(
        model,
        train.X,
        train.y,
        epochs=epochs,
        batch_size=BATCH_SIZE,
        validation_data=(test.X, test.y),
        shuffle=False,
        label=None,
    )
    return predict_fast(model, test.X)


def warm_up() -> None:
    """Run both paths on one batch, so that neither pays for what TensorFlow loads on first use."""
    batch = Samples(*(field[:BATCH_SIZE] for field in classic_samples(1)[0]))
    for recipe in (plain, tuned):
        recipe(batch, batch, 1)


def compare(lags: int, epochs: int) -> dict[str, float]:
    """One row of the table."""
    train, test, scaling = classic_samples(lags)
    seconds, scores = {}, {}
    for recipe in (plain, tuned):
        started = time.perf_counter()
        forecast = recipe(train, test, epochs)
        seconds[f"{recipe.__name__} s"] = time.perf_counter() - started
        scores[f"{recipe.__name__} RMSE"] = rmse(
            test.actual, unscale(forecast, scaling, "pollution")
        )
    return {
        **seconds,
        "speed-up": seconds["plain s"] / seconds["tuned s"],
        **scores,
        "persistence RMSE": rmse(test.actual, test.persistence),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--epochs", type=int, default=50, help="the recipe has 50")
    parser.add_argument("--lags", type=int, nargs="+", default=[1, 3], help="hours in a window")
    arguments = parser.parse_args()
    if min(arguments.epochs, *arguments.lags) < 1:
        parser.error("--epochs and --lags must be at least 1")
    warm_up()
    table = pd.DataFrame({lags: compare(lags, arguments.epochs) for lags in arguments.lags}).T
    decimals = {column: 3 if "RMSE" in column else 1 for column in table}
    print(table.round(decimals).rename_axis("lags").reset_index().to_string(index=False))


if __name__ == "__main__":
    main()
