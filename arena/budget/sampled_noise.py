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

# Uneven, or the roundings of a linear function would repeat from point to point.
_POINTS = np.array([0.1373, 0.2531, 0.3967, 0.4909, 0.6343, 0.7591, 0.8647, 1.0])
_BASIS = np.linalg.qr(np.vander(_POINTS, 3), mode="complete").Q
_RESIDUAL = _BASIS[:, 3:].T
_FINE, _COARSE = 2.0**-28, 2.0**-10
_DOUBLE = FORMATS["float64"].roundoff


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

    slope = (fine[-1] - fine[0]) / (_FINE * (1 - _POINTS[0]))
    far_slope = runs.change(runs.scaled(direction, _COARSE)) / _COARSE
    frozen = (slope == 0) & (np.abs(far_slope) > 0) & ~runs.is_integer
    is_single = bool((frozen & (size > 2.0**-20) & (np.abs(far_slope) > size / 64)).any())

    # A rounding that swallows the whole of so short a line leaves no noise, but a wrong slope.
    swallowed = (np.abs(far_slope - slope) > np.abs(far_slope) / 4) & ~runs.is_integer
    if not is_single:
        swallowed &= size < 2.0**-20 * np.maximum(inputs, 1)
    if swallowed.any():
        hidden = _noise(_line(runs, direction, _COARSE))
        hidden *= max(1, roundoff / FORMATS["float32"].roundoff) if is_single else gain
        if not is_single:
            hidden = np.maximum(hidden, size)
        limit = max(roundoff, FORMATS["float32"].roundoff * is_single) * np.maximum(inputs, 1)
        error += np.where(swallowed, np.fmin(hidden, limit), 0)

    # What is left of a cancellation that not even float64 resolves.
    lost = 2.0**-47 * np.where(far_slope == 0, np.maximum(inputs, 1), inputs)
    error += np.where(size < lost, lost, 0)
    return Noise(error, np.where(is_single | (error == 0), far_slope, slope), is_single)


def _line(runs: Runs, direction: list[np.ndarray], length: float) -> np.ndarray:
    return np.array([runs.change(runs.scaled(direction, length * point)) for point in _POINTS])


def _noise(line: np.ndarray) -> np.ndarray:
    return np.hypot.reduce(_RESIDUAL @ line) / np.sqrt(len(_RESIDUAL))
