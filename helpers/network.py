"""The forecaster's LSTM: an encoder-decoder that weighs simple forecasts and corrects them."""

import math

import keras
import numpy as np
from keras import layers, ops

from .batches import X, Batch
from .features import LIMIT
from .linear import fit_guides

DECODER_STEPS = 24


def build_network(example: Batch) -> keras.Model:
    """From a batch's inputs to the change at each step. Untrained, it forecasts persistence."""
    UNITS = X("U", 32)
    shares, step_sizes = fit_guides(example)
    inputs = [keras.Input(part.shape[1:]) for part in example.inputs]
    past, context, ahead, guides = inputs
    horizon, guide_count = example.guides.shape[1:]

    past = layers.GaussianNoise(X("NP", 0.0))(past)
    _, output, memory = layers.LSTM(UNITS, return_state=True)(past)
    newest = layers.Flatten()(past[:, -3:])
    summary = layers.Dense(UNITS, "relu")(ops.concatenate([output, newest, context], -1))
    summary = layers.Dropout(X("DO", 0.1))(summary)

    future = ops.concatenate([ahead, ops.clip(guides, -LIMIT, LIMIT) * X('GI', 1.0)], -1)
    future = layers.SpatialDropout1D(X('DF', 0.0))(future)
    hidden = layers.Dense(2 * UNITS)(future) + layers.Dense(2 * UNITS)(summary)[:, None]
    if horizon > 1:
        # A long horizon is decoded several steps at a time.
        patch = math.ceil(horizon / X("DS", DECODER_STEPS))
        length = math.ceil(horizon / patch)
        patches = layers.ZeroPadding1D((0, length * patch - horizon))(layers.Dense(X("PJ", 24))(future))
        patches = layers.Reshape((length, -1))(patches)
        state = [layers.Dense(UNITS, "tanh")(summary), memory + layers.Dense(UNITS)(summary)]
        decoded = layers.LSTM(UNITS, return_sequences=True)(patches, initial_state=state)
        decoded = layers.Dense(patch * 2 * UNITS)(decoded)
        hidden = hidden + layers.Reshape((length * patch, -1))(decoded)[:, :horizon]

    outputs = layers.Dense(guide_count + 1, kernel_initializer="zeros")(layers.ReLU()(hidden))
    change = X("G", 0.3) * ops.sum(outputs[:, :, 1:] * guides, axis=-1) + outputs[:, :, 0] * X("OWN", 1.0)
    start = ops.sum(layers.Rescaling(shares.tolist())(guides), axis=-1)
    return keras.Model(inputs, start + layers.Rescaling(step_sizes.tolist(), name="sizes")(change))
