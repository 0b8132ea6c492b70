"""Gradients by central differences, each with an estimate of its own error."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..dtypes import FloatFormat, narrow

# From a flat input to all outputs end to end. NaN where the input is outside the domain.
Function = Callable[[np.ndarray], np.ndarray]

_FRACTIONS = (1, -1, 0.5, -0.5)  # of the step
_ROUNDINGS = 4  # that the function's values may be off by


class Slopes(NamedTuple):
    gradient: np.ndarray
    error: np.ndarray  # infinite where the step is too long or too short to say anything
    terms: np.ndarray  # the sum of the sizes of all that adds up to the gradient


def slopes(
    function: Function, x: np.ndarray, upstream: np.ndarray, step: float, form: FloatFormat
) -> Slopes:
    """The gradient of `upstream @ function(x)`, where both `x` and the result have this format."""
    shape, x = x.shape, x.ravel()
    points = [narrow(x + step * f, np.dtype(form.name)).astype(np.float64) for f in _FRACTIONS]
    steps, base = [point - x for point in points], function(x)
    # A value's rounding error is not always relative to itself: `1 + tanh(x)` cancels.
    noise = _ROUNDINGS * form.roundoff * (np.abs(base) + _typical(base) + min(_typical(x), 1))
    noise = noise * np.abs(upstream)

    if _is_elementwise(function, x, points[0], base):
        changes = [function(point) - base for point in points]
        parts = np.array(_parts(changes, steps, upstream, noise))
    else:
        parts = np.empty((5, x.size))
        for i in range(x.size):
            changes = [function(_with(x, i, point[i])) - base for point in points]
            *sums, noises = _parts(changes, [step[i] for step in steps], upstream, noise)
            # An output that did not move may have swallowed its change.
            moved = noises[changes[0] != changes[1]]
            noisy = 2 * np.sqrt(moved @ moved) + noises.max(initial=0)
            parts[:, i] = *(part.sum() for part in sums), noisy

    gradient, terms, kink, bend, noise = parts
    error = kink + 2 * bend + noise
    is_resolved = (bend <= terms / 8 + 4 * noise) & (error < np.inf)
    error = np.where(is_resolved, error, np.inf)
    return Slopes(*(part.reshape(shape) for part in (gradient, error, terms)))


def _parts(
    changes: Sequence[np.ndarray], steps: Sequence[np.ndarray], g: np.ndarray, noise: np.ndarray
) -> tuple[np.ndarray, ...]:
    central = g * (changes[0] - changes[1]) / (steps[0] - steps[1])
    shorter = g * (changes[2] - changes[3]) / (steps[2] - steps[3])
    # With a kink inside the step, any slope from the left one to the right one is right.
    kink = np.abs(g * (changes[0] / steps[0] - changes[1] / steps[1])) / 2
    return central, np.abs(central), kink, np.abs(central - shorter), noise / np.abs(steps[0])


def _is_elementwise(function: Function, x: np.ndarray, moved: np.ndarray, base: np.ndarray) -> bool:
    """Whether all elements may be moved at once. Any two differ in some bit of their positions."""
    if base.size != x.size:
        return False
    together = function(moved)
    for bit in range((x.size - 1).bit_length()):
        mask = np.arange(x.size) >> bit & 1 == 1
        found, expected = function(np.where(mask, moved, x)), np.where(mask, together, base)
        if not np.array_equal(found, expected, equal_nan=True):
            return False
    return bool((together != base).any())


def _with(x: np.ndarray, index: int, value: float) -> np.ndarray:
    changed = x.copy()
    changed[index] = value
    return changed


def _typical(values: np.ndarray) -> float:
    finite = values[np.isfinite(values)]
    return float(np.sqrt(finite @ finite / max(finite.size, 1)))
