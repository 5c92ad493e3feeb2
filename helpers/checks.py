"""The exercises' checks. checks.toml holds each right result, and hints for the usual wrong ones.

It holds results and no code, so a check cannot show how an exercise is solved.
"""

import re
import tomllib
from pathlib import Path
from typing import Any

import numpy as np

from .errors import require

ANSWERS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


class NotYet(AssertionError):
    """An exercise is unanswered or wrong. It is an error so that nbgrader gives no points."""

    def _render_traceback_(self) -> list[str]:
        # Jupyter shows this in place of a traceback, which would bury the hint.
        return [str(self)]


def check(exercise: str, result: Any) -> None:
    """Say that the result is right, or stop with a hint."""
    require(exercise in ANSWERS, f"There is no exercise {exercise!r}. Names look like '02.3'.")
    if result is None:
        raise NotYet(
            f"Exercise {exercise} has no answer yet. Write yours in the cell above, run that cell, "
            "and then run this one again. (A function needs a `return`.)"
        )
    if hasattr(result, "count_params"):
        result = outline(result)
    answer = ANSWERS[exercise]
    if not matches(result, answer["right"]):
        hint = hint_for(result, answer)
        raise NotYet(f"Exercise {exercise} is not right yet. {hint}\nYour result:\n{result}")
    print(f"Exercise {exercise} is right. {answer['why']}")


def outline(model: Any) -> str:
    """What a Keras model takes and gives, so that it can be checked without training."""
    if not model.built:
        return "a model with no input shape"
    dense = [layer for layer in model.layers if type(layer).__name__ == "Dense"]
    ending = dense[-1].activation.__name__ if dense else "no Dense"
    shapes = f"input {model.input_shape}, output {model.output_shape}"
    # A recurrent layer that is given a first state has a list of inputs.
    inputs = [getattr(layer, "input", None) for layer in model.layers if hasattr(layer, "cell")]
    state = ", a state handed over" if any(isinstance(given, list) for given in inputs) else ""
    return f"{shapes}, {model.count_params()} weights, {ending} output layer{state}"


def as_numbers(result: Any) -> np.ndarray | None:
    """A number, list, array or table as floats; None for anything else."""
    try:
        return np.asarray(result, dtype=float)
    except (TypeError, ValueError):
        return None


def matches(result: Any, expected: Any) -> bool:
    """Text matches whatever its case and punctuation, and numbers to three decimals."""
    if isinstance(expected, str):
        given, wanted = (re.sub(r"[\W_]", "", str(text)).lower() for text in (result, expected))
        return given == wanted
    numbers = as_numbers(result)
    if numbers is None or numbers.shape != np.shape(expected):
        return False
    return bool(np.allclose(numbers, expected, rtol=0, atol=1e-3, equal_nan=True))


def hint_for(result: Any, answer: dict[str, Any]) -> str:
    """The hint for a known mistake, or else the most that can be said about the result's form."""
    for mistake in answer.get("mistakes", []):
        if matches(result, mistake["result"]):
            return mistake["hint"]
    if isinstance(answer["right"], str):
        return answer["hint"]
    numbers, shape = as_numbers(result), np.shape(answer["right"])
    wanted = f"numbers in the shape {shape}" if shape else "one number"
    if numbers is None:
        return f"The result should be {wanted}. {answer['hint']}"
    if numbers.shape != shape:
        swapped = " Are two axes swapped?" if sorted(numbers.shape) == sorted(shape) else ""
        found = f"The result should be {wanted}, but has the shape {numbers.shape}."
        return f"{found}{swapped} {answer['hint']}"
    return answer["hint"]
