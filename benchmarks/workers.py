"""Keras trials through `run_trials`: one worker against two, and memory over 100 trials.

Usage: python benchmarks/workers.py speed [--scheduler ADDRESS]
       python benchmarks/workers.py memory
"""

import argparse
import time
from functools import partial

from helpers.datasets import load_beijing
from helpers.samples import make_samples
from helpers.scaling import unscale
from helpers.scores import rmse
from helpers.trials import run_trials

import pandas as pd
import psutil


def train_lstm(
    table: pd.DataFrame, lookback: int, units: int, steps: int, seed: int
) -> dict[str, float]:
    """Build, compile, train and score a new network, as each trial of a search does."""
    from helpers.training import fit_fast, predict_fast

    import keras

    train, validation, _, scaling = make_samples(table, "pollution", lookback)
    keras.utils.set_random_seed(seed)
    lstm = keras.layers.LSTM(units, unroll=lookback <= 3)
    model = keras.Sequential([keras.Input(train.X.shape[1:]), lstm, keras.layers.Dense(1)])
    model.compile(keras.optimizers.Adam(3e-3), "mse")
    fit_fast(model, train.X, train.y, epochs=1, steps_per_epoch=steps, batch_size=128, label=None)
    forecast = unscale(predict_fast(model, validation.X), scaling, "pollution")
    memory = psutil.Process().memory_info().rss / 1e6
    return {"RMSE": rmse(validation.actual, forecast), "MB": memory}


def run_seeds(
    count: int, size: dict[str, int], workers: int = 1, scheduler: str = ""
) -> pd.DataFrame:
    settings = [{**size, "seed": seed} for seed in range(count)]
    trial = partial(train_lstm, load_beijing())
    table = run_trials(trial, settings, workers=workers, scheduler=scheduler)
    if (table["error"] != "").any():
        raise SystemExit("A trial failed, so there is nothing to report.")
    return table


def measure_speed(count: int, scheduler: str) -> None:
    places = {"1 worker": (1, ""), "2 workers": (2, "")}
    if scheduler:
        places["cluster"] = (-1, scheduler)
    seconds, scores = {}, {}
    for name, place in places.items():
        started = time.perf_counter()
        scores[name] = run_seeds(count, {"lookback": 24, "units": 32, "steps": 800}, *place)["RMSE"]
        seconds[name] = time.perf_counter() - started
    for name in places:
        print(
            f"{name}: {seconds[name]:.1f} s, {seconds['1 worker'] / seconds[name]:.2f} times as "
            f"fast, largest difference in RMSE {(scores[name] - scores['1 worker']).abs().max():g}"
        )


def measure_memory(count: int) -> None:
    memory = run_seeds(count, {"lookback": 1, "units": 2, "steps": 5})["MB"]
    print("Memory of the trials' process in MB, by tens of trials:")
    by_tens = memory.groupby(memory.index // 10 * 10 + 1).agg(["min", "max"])
    print(by_tens.round().astype(int).rename_axis("from trial").T.to_string())
    print(f"The caller ends at {psutil.Process().memory_info().rss / 1e6:.0f} MB.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Time and memory of Keras trials.")
    parser.add_argument("measure", choices=["speed", "memory"])
    parser.add_argument("--trials", type=int, help="default: 12 for speed, 100 for memory")
    parser.add_argument("--scheduler", default="", help="also time this Dask cluster")
    arguments = parser.parse_args()
    if arguments.measure == "speed":
        measure_speed(arguments.trials or 12, arguments.scheduler)
    else:
        measure_memory(arguments.trials or 100)
