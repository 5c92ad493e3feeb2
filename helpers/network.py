"""The forecaster's LSTM: an encoder-decoder, trained as a small ensemble on threads."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

from . import training
from .batches import X, Batch, cut_batch, cut_batches
from .features import LIMIT, Rows
from .plan import Plan

MEMBERS = X("M", 2)
UNITS = X("U", 48)
BATCH = X("B", 128)
DECODER_STEPS = X("DS", 24)
ROUNDS = 10


class Member(NamedTuple):
    """One network of the ensemble.

    A warm start shares the `network` and its compiled `step` with the model that it came from,
    because compiling takes seconds. So `weights` is the truth, and is loaded before each use.
    """

    network: keras.Model
    weights: list[np.ndarray]
    step: Callable[..., Any] | None = None


def build_network(example: Batch, step_sizes: np.ndarray, seed: int) -> keras.Model:
    """The encoder reads the past. For each step ahead, the decoder weighs the guides and adds
    a correction of its own. It starts out as persistence."""
    keras.utils.set_random_seed(seed)
    inputs = [keras.Input(part.shape[1:]) for part in example[:4]]
    past, context, ahead, guides = inputs
    horizon, guide_count = example.guides.shape[1:]

    past = layers.GaussianNoise(X("NP", 0.0))(past)
    context = layers.GaussianNoise(X("NC", 0.0))(context)
    _, *state = layers.LSTM(UNITS, return_state=True)(past)
    # What the encoder ends on, the newest rows and the window as a whole, in one summary.
    newest = layers.Flatten()(past[:, -3:])
    summary = layers.Dense(UNITS, activation="gelu")(ops.concatenate([state[0], newest, context], -1))
    summary = layers.Dropout(X("DO", 0.1))(summary)

    # A long horizon is decoded several steps at a time.
    patch = math.ceil(horizon / DECODER_STEPS)
    length = math.ceil(horizon / patch)
    future = ops.concatenate([ahead, ops.clip(guides, -LIMIT, LIMIT)], -1)
    patches = layers.ZeroPadding1D((0, length * patch - horizon))(future)
    patches = layers.Reshape((length, -1))(patches)
    start = [layers.Dense(UNITS, activation="tanh")(summary), layers.Add()([state[1], layers.Dense(UNITS)(summary)])]
    decoded = layers.LSTM(UNITS, return_sequences=True)(patches, initial_state=start)
    decoded = layers.Reshape((length * patch, UNITS))(layers.Dense(patch * UNITS)(decoded))
    hidden = decoded[:, :horizon] + layers.Dense(UNITS)(future) + ops.expand_dims(layers.Dense(UNITS)(summary), 1)
    hidden = layers.Activation("relu")(hidden)

    shares = layers.Dense(guide_count, kernel_initializer="zeros")(hidden)
    own = layers.Dense(1, kernel_initializer="zeros")(hidden)[:, :, 0]
    change = ops.sum(shares * guides, axis=-1) * X("G", 0.3) + own
    return keras.Model(inputs, layers.Rescaling(step_sizes.tolist())(change))


def compile_step(network: keras.Model, step_sizes: np.ndarray) -> Callable[..., Any]:
    """One training step under XLA. The loss is Huber's, in real units, and skips gaps."""
    optimizer = keras.optimizers.AdamW(weight_decay=X("WD", 0.1), global_clipnorm=1.0, beta_2=0.99)
    optimizer.build(network.trainable_variables)
    bend = X("HD", 2.0) * step_sizes

    @tf.function(jit_compile=True, autograph=False)
    def step(batch: Batch, learning_rate: tf.Tensor) -> None:
        with tf.GradientTape() as tape:
            error = ops.abs(training.observed_errors(batch.change, network(list(batch[:4]), training=True)))
            near = ops.minimum(error, bend)
            huber = near * (error - near / 2) / step_sizes ** X("SP", 1.0)
            loss = ops.mean(huber * ops.minimum(batch.unit, 3.0) ** X("UP", 1.0))
        optimizer.learning_rate.assign(learning_rate)
        optimizer.apply(tape.gradient(loss, network.trainable_variables))

    return step


def new_members(sample: Batch, seed: int) -> list[Member]:
    """Untrained networks. Each step's output is sized by how far the target moves by then."""
    sizes = np.sqrt(np.nanmean(np.vstack([sample.change**2, np.ones_like(sample.change[:1])]), 0))
    networks = [build_network(sample, sizes, (seed * MEMBERS + i) % 2**32) for i in range(MEMBERS)]
    return [Member(network, network.get_weights(), compile_step(network, sizes)) for network in networks]


def train_members(
    members: list[Member],
    rows: Rows,
    origins: np.ndarray,
    plan: Plan,
    *,
    steps: int,
    peak_rate: float,
    check: Batch | None = None,
) -> tuple[list[Member], int]:
    """Train each member on random origins. Returns them, and the number of steps that was useful.

    The weights kept are an average over the recent steps, which is steadier than the last step's.
    Given a `check` batch from validation, each member keeps its best round and stops when stale.
    """

    def train(index: int) -> tuple[Member, int]:
        member = members[index]
        network = member.network
        network.set_weights(member.weights)
        batches = _random_batches(rows, origins, plan, np.random.default_rng([plan.seed, index]))
        best, best_error, best_steps = member.weights, np.inf, steps
        average = member.weights
        trace = []
        every = max(1, steps // 100)
        for done in range(1, steps + 1):
            warm_up = min(1.0, done / 20)
            member.step(next(batches), tf.constant(peak_rate * warm_up * (1 - X("DEC", 0.7) * done / steps)))
            if done % every == 0:
                share = min(1.0, every / (X("EMA", 0.15) * done))
                average = [a + share * (w - a) for a, w in zip(average, network.get_weights())]
            if check is not None and (done % math.ceil(steps / ROUNDS) == 0 or done == steps):
                current = network.get_weights()
                network.set_weights(average)
                change = network.predict_on_batch(list(check[:4]))
                network.set_weights(current)
                error = np.nanmean(((change - check.change) * check.unit.clip(max=3)) ** 2)
                trace.append(round(float(error) ** .5, 4))
                if error < best_error * X("TOL", 1.0):
                    best, best_steps = average, done
                best_error = min(best_error, error)
                if done - best_steps >= 0.3 * steps:
                    break
        if X("V", 0) and trace: print("   ", steps, *trace)
        return member._replace(weights=average if check is None else best), best_steps

    # XLA runs a network this small on one core, so members train side by side.
    with ThreadPoolExecutor() as pool:
        trained, useful = zip(*pool.map(train, range(len(members))), strict=True)
    return list(trained), int(np.mean(useful))


def predict_change(members: list[Member], batch: Batch) -> np.ndarray:
    """The ensemble's mean forecast of the change, [samples, horizon]."""

    def predict(member: Member) -> np.ndarray:
        member.network.set_weights(member.weights)
        return training.predict_fast(member.network, list(batch[:4]))

    return np.mean([predict(member) for member in members], axis=0)


def _random_batches(
    rows: Rows, origins: np.ndarray, plan: Plan, random: np.random.Generator
) -> Iterator[Batch]:
    """Shuffled passes over the origins, cut sixteen batches at a time to spread NumPy's overhead."""
    waiting = origins[:0]
    while True:
        while len(waiting) < 16 * BATCH:
            waiting = np.concatenate([waiting, random.permutation(origins)])
        several, waiting = cut_batch(rows, waiting[: 16 * BATCH], plan), waiting[16 * BATCH :]
        for start in range(0, 16 * BATCH, BATCH):
            yield Batch(*(part[start : start + BATCH] for part in several))


def load_member(path: Any) -> Member:
    network = keras.saving.load_model(path, compile=False, safe_mode=True)
    return Member(network, network.get_weights())
