"""The rounding errors inside a baseline, read off its own float64 results.

Along a short straight line through the inputs the true result is a parabola, so what a fitted
parabola leaves over is rounding noise. In a narrower format the same formula is noisier by the
ratio of the unit roundoffs. This shows cancellation that no change of the inputs does, as in
`1 + tanh(x)`, and never hands float32 buffers to compiled code that expects doubles.
"""

from dataclasses import dataclass

import numpy as np

from ..dtypes import FORMATS
from .sampled_runs import Runs

# No common measure, or the roundings of a linear function could repeat from point to point.
_POINTS = np.sort(np.sqrt([2, 3, 5, 7, 11, 13, 17, 19, 23]) % 1)
_BASIS = np.linalg.qr(np.vander(_POINTS, 3), mode="complete").Q
_RESIDUAL = _BASIS[:, 3:].T
_FINE, _COARSE = 2.0**-27, 2.0**-9
_MAGNIFIED = 2.0**11  # 1 / sqrt(1e-6), for the smallest usual epsilon, and two roundings
_SINGLE, _DOUBLE = FORMATS["float32"].roundoff, FORMATS["float64"].roundoff


@dataclass(frozen=True)
class Noise:
    error: np.ndarray  # the typical rounding error of each output, at the roundoff asked for
    slope: np.ndarray  # its change when all inputs change alike, per relative change
    is_single: bool  # the baseline itself computes in float32, as after `.float()`


def measure(runs: Runs, roundoff: float) -> Noise:
    # Towards zero, which stays inside most domains, and to one side, which avoids a kink here.
    direction = [runs.rng.uniform(-1.25, -0.75, x.shape) for x in runs.floats]
    size, inputs = np.abs(runs.reference), runs.input_size
    gain = roundoff / _DOUBLE

    fine = _line(runs, direction, _FINE)
    noise = _noise(fine)
    # Anything this large is a step or a float32 rounding, and will not grow in the kernel.
    error = np.where(noise < 2.0**-34 * np.maximum(size, inputs), noise * gain, 0)

    slope = _slope(fine, _FINE)
    far_slope = runs.change(runs.scaled(direction, _COARSE)) / _COARSE
    is_single = _is_single(runs)

    if is_single:
        roundoff = max(roundoff, _SINGLE)
        coarse = _line(runs, direction, _COARSE)
        hidden = _noise(coarse) * (roundoff / _SINGLE)
        # Where a rounding swallows the whole line, the slope fails to foretell what lies beyond.
        foretold = 16 * size * np.exp(np.abs(_slope(coarse, _COARSE) / np.where(size, size, 1)))
        hidden[np.abs(runs.change(runs.scaled(direction, 0.5))) > foretold] = np.inf
        error += np.fmin(hidden, roundoff * np.maximum(inputs, size) / 2)
    else:
        # A rounding that swallows the whole of so short a line leaves no noise, but a wrong slope.
        swallowed = np.abs(far_slope - slope) > np.abs(far_slope) / 4
        swallowed &= size < 2.0**-20 * np.maximum(inputs, 1)
        if swallowed.any():
            hidden = np.maximum(_noise(_line(runs, direction, _COARSE)) * gain, size)
            error += np.where(swallowed, np.fmin(hidden, roundoff * np.maximum(inputs, 1) / 2), 0)

    # What is left of a cancellation that not even float64 resolves.
    lost = np.where(far_slope == 0, 2.0**-41 * np.maximum(inputs, 1), 2.0**-47 * inputs)
    error += np.where(size < lost, lost, 0)
    return Noise(error, np.where(is_single | (error == 0), far_slope, slope), is_single)


def _is_single(runs: Runs) -> bool:
    """Whether, on ordinary data, a change too small for float32 is lost and a larger one is not."""
    plain = [runs.rng.uniform(0.25, 1, x.shape).astype(np.float32) for x in runs.floats]
    wide = [x.astype(np.float64) for x in plain]
    if (result := runs(wide)) is None:
        return False
    for position, x in enumerate(wide):
        direction = runs.rng.uniform(0.25, 1, x.shape)
        changed = []
        for step in (2.0**-32, 2.0**-16):
            other = runs([*wide[:position], x * (1 - step * direction), *wide[position + 1 :]])
            changed.append(0 if other is None else np.sum(np.abs(other - result) > 0))
        if changed[0] < changed[1] / 4:
            return True
    return False


def cancelled(runs: Runs) -> np.ndarray:
    """The size, in unit roundoffs, of what an input that cancels out entirely may leave behind.

    The layer norm of one value is its bias, whatever the value. A kernel that scales before it
    subtracts is left with a rounding error, magnified by a factor that no rerun can show.
    """
    left = np.zeros_like(runs.reference)
    for position, x in enumerate(runs.floats):
        if not x.size or _matters(runs, runs.floats, runs.reference, position):
            continue
        # A saturated function ignores its input too, but not on ordinary data.
        plain = [runs.rng.uniform(0.25, 1, other.shape) for other in runs.floats]
        if (result := runs(plain)) is None or _matters(runs, plain, result, position):
            continue
        reached = runs.reach([np.full(other.shape, other is x) for other in runs.floats])
        sizes = [np.abs(other[np.isfinite(other)]).max(initial=0) for other in runs.floats]
        magnified = _MAGNIFIED * sizes.pop(position) * max([1, *sizes])
        left += np.where(True if reached is None else reached, magnified, 0)
    return left


def _matters(runs: Runs, floats: list[np.ndarray], result: np.ndarray, position: int) -> bool:
    changed = list(floats)
    changed[position] = floats[position] * runs.rng.uniform(0.5, 1, floats[position].shape)
    other = runs(changed)
    return other is None or bool((np.abs(other - result) > 2.0**-36 * (1 + np.abs(result))).any())


def _line(runs: Runs, direction: list[np.ndarray], length: float) -> np.ndarray:
    return np.array([runs.change(runs.scaled(direction, length * point)) for point in _POINTS])


def _slope(line: np.ndarray, length: float) -> np.ndarray:
    return (line[-1] - line[0]) / (length * (_POINTS[-1] - _POINTS[0]))


def _noise(line: np.ndarray) -> np.ndarray:
    return np.hypot.reduce(_RESIDUAL @ line) / np.sqrt(len(_RESIDUAL))
