"""Starting Keras on TensorFlow, without depending on the caller's settings or changing them."""

import os
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock

from helpers.errors import require

_settings = RLock()  # they belong to the whole process, so threads take turns, also to import it


def can_run() -> bool:
    """False if the caller has already started Keras on another backend, which cannot be undone."""
    return "keras" not in sys.modules or sys.modules["keras"].backend.backend() == "tensorflow"


@contextmanager
def plain_keras() -> Iterator[None]:
    """Keras on TensorFlow in float32. The caller's own settings come back afterwards."""
    with _settings:
        require(
            can_run(),
            "This model's LSTMs need Keras on TensorFlow, and Keras has started on another "
            "backend. Restart Python with KERAS_BACKEND=tensorflow.",
        )
        random_state = random.getstate()  # even importing Keras draws from it
        backend, os.environ["KERAS_BACKEND"] = os.environ.get("KERAS_BACKEND"), "tensorflow"
        try:
            from keras import config
        finally:
            del os.environ["KERAS_BACKEND"]
            os.environ.update({"KERAS_BACKEND": backend} if backend else {})
        floatx, policy = config.floatx(), config.dtype_policy()
        config.set_floatx("float32")
        config.set_dtype_policy("float32")
        try:
            yield
        finally:
            config.set_floatx(floatx)
            config.set_dtype_policy(policy)
            random.setstate(random_state)  # Keras seeds its layers from it
