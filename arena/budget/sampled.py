"""The second estimate: a budget for a baseline that cannot be traced, from reruns alone."""

import warnings

import numpy as np

from ..dtypes import FORMATS, FloatFormat, is_float
from . import sampled_noise
from .sampled_exact import exact_outputs
from .sampled_runs import Runs
from .units import Units

# An approximate tanh is good to 2^-11, and approximate sines and logarithms to 2^-21 absolutely.
_FAST_ROUNDOFF, _FAST_ABSOLUTE = 2.0**-13, 2.0**-21


def estimate(runs: Runs, units: Units, library: str) -> list[np.ndarray]:
    """A bound on the rounding error of each output element; infinite where there is none."""
    steps, sums = units.step, units.accumulator
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        exact = exact_outputs(runs)
        bound = np.zeros_like(runs.reference)
        if not exact.all():
            bound = _rounding(runs, steps, sums, units.fast_math)
            bound += _range(runs, steps, sums)
            # Only these are sure to take float32: compiled code may read any buffer as doubles.
            if library in ("torch", "jax") and steps.name != "float64":
                bound += _in_float32(runs)
            bound[np.isnan(bound)] = np.inf
            bound[exact] = 0
        _judge_nans(runs, bound)
    pairs = zip(runs.outputs, runs.spans, strict=True)
    return [bound[span].reshape(output.shape) for output, span in pairs]


def _rounding(runs: Runs, steps: FloatFormat, sums: FloatFormat, fast_math: bool) -> np.ndarray:
    is_narrow = steps.digits < FORMATS["float32"].digits
    functions = max(steps.roundoff, _FAST_ROUNDOFF * fast_math)
    noise = sampled_noise.measure(runs, functions)
    own = FORMATS["float32" if noise.is_single else "float64"].roundoff
    step, add = max(steps.roundoff, own), max(sums.roundoff, own)

    pairs = 12 if is_narrow else 3 if runs.reference.size <= 64 else 6
    spread, jump = _jiggle(runs, step * (4 if is_narrow else 32), pairs)
    size = np.where(np.isfinite(runs.reference), np.abs(runs.reference), 0)

    # Few functions are evaluated as well as one product, but a narrow format rounds their result
    # only once.
    bound = step * (2 * spread + 2 * size) + (1 if is_narrow else 4) * noise.error
    # Noise that neither the result nor the inputs explain comes from a cancellation, perhaps of a
    # library function's result, which may be several roundings off.
    if not is_narrow:
        bound += 28 * np.maximum(noise.error - max(functions, own) * (spread + size), 0)
    bound += max(functions if fast_math else 0, own, min(step, 2.0**-24)) * 8 * (spread + size)

    # Sums, as the trace bounds them: unlike signs let roundings cancel, and like signs do not.
    terms, alike = _longest_sum(runs), _likeness(runs)
    random = min(terms - 1, 3 * terms**0.5)
    bound += add * (spread * (random + alike * (terms - 1) / 2) + size * (random + (terms - 1) / 2))
    bound += noise.error * (add / functions) * random / 3
    # One output may collect far more than its share, as under repeated indices.
    most = max((x.size for x in runs.floats), default=1)
    collected = np.fmin((noise.slope / spread) ** 2, most - 1)
    bound += add * np.fmin(np.abs(noise.slope), size) * collected / 2

    if own >= min(step, add):
        bound *= 2  # the reference is no better than the kernel
    bound += _FAST_ABSOLUTE * fast_math + step * sampled_noise.cancelled(runs)
    return np.where(runs.is_integer, 0, bound) + jump


def _jiggle(runs: Runs, amplitude: float, pairs: int) -> tuple[np.ndarray, np.ndarray]:
    """Each output's RMS change per random relative change of the inputs, and its largest jump.

    Opposite changes cancel in a smooth function. What they leave is a threshold within reach of
    rounding, where either side is right.
    """
    spread, jump = np.zeros_like(runs.reference), np.zeros_like(runs.reference)
    for _ in range(pairs):
        # Never near zero, so that a threshold on a single input is always crossed.
        draws = (runs.rng.uniform(-0.6, 0.6, x.shape) for x in runs.floats)
        direction = [draw + np.copysign(0.7, draw) for draw in draws]
        results = [runs(runs.scaled(direction, step)) for step in (amplitude, -amplitude)]
        if results[0] is None or results[1] is None:
            # At the edge of the baseline's domain, only the way towards zero is open.
            up = runs.change(runs.scaled([np.minimum(d, 0) for d in direction], 2 * amplitude))
            down = np.where(runs.is_integer, 0, -up)
        else:
            up, down = runs.distance(results[0]), runs.distance(results[1])
        spread = np.hypot(spread, (up - down) / 2)
        jump = np.maximum(jump, np.where(runs.is_integer, np.hypot(up, down), np.abs(up + down)))
    return spread / (amplitude * pairs**0.5), jump


def _longest_sum(runs: Runs) -> int:
    """How many elements of one input reach an output, going by how many outputs one reaches."""
    # Indices and masks are not summed; quantised values are.
    integers = [x for x in runs.inputs if not is_float(x.dtype)]
    summed = [x for x in integers if x.dtype.kind != "b" and x.itemsize <= 2]
    terms = max([1.0, *(max(x.shape, default=1) for x in (summed if runs.floats else integers))])
    for x in runs.floats:
        if x.size <= max(terms, 2):
            terms = max(terms, x.size)
            continue
        marks = [np.zeros(other.shape, bool) for other in runs.floats]
        mark = next(m for m, other in zip(marks, runs.floats, strict=True) if other is x)
        # The first element reaches all of a scan; the middle one, whole windows.
        shares = []
        for index in ((0,) * x.ndim, tuple(length // 2 for length in x.shape)):
            mark[index] = True
            reached = runs.reach(marks)
            mark[index] = False
            if reached is None:
                shares.append(max(max(x.shape) / x.size, 1 / max(runs.reference.size, 1)))
            else:
                shares += [reached[span].mean() for span in runs.spans if span.stop > span.start]
        terms = max(terms, x.size * max(shares, default=0))
    return round(terms)


def _likeness(runs: Runs) -> float:
    """1 if some line of an input is constant, down to about 0 if all have a mean of zero."""
    likeness = 0.0
    for x in runs.floats:
        finite = np.where(np.isfinite(x), x, 0)
        longest = max(x.shape, default=0)
        for axis in (axis for axis, n in enumerate(x.shape) if x.size and n >= min(longest, 32)):
            ratio = finite.mean(axis) ** 2 / (finite * finite).mean(axis)
            likeness = np.fmax.reduce(ratio, axis=None, initial=likeness)
    return float(likeness)


def _range(runs: Runs, steps: FloatFormat, sums: FloatFormat) -> np.ndarray:
    """Allow for a product of two inputs that overflows or underflows."""
    smallest = max(steps.smallest_normal, sums.smallest_normal)
    bound = 4 * smallest * np.maximum(runs.input_size, 1) * ~runs.is_integer
    tiny = [(np.abs(x) < smallest**0.5) & (x != 0) for x in runs.floats]
    if any(mark.any() for mark in tiny):
        flushed = [np.where(mark, 0, x) for x, mark in zip(runs.floats, tiny, strict=True)]
        bound += np.abs(runs.change(flushed))
    limits = [min(steps.largest, sums.largest / max([1, *x.shape])) for x in runs.floats]
    huge = [np.isfinite(x) & (4 * x * x > top) for x, top in zip(runs.floats, limits, strict=True)]
    if any(mark.any() for mark in huge):
        reached = runs.reach(huge)
        bound[slice(None) if reached is None else reached | runs.is_integer] = np.inf
    return bound


def _in_float32(runs: Runs) -> np.ndarray | float:
    """The error of the baseline's own formula in float32, which shows where that overflows."""
    result = runs(runs.floats, np.float32)
    return 0.0 if result is None else np.abs(runs.distance(result))


def _judge_nans(runs: Runs, bound: np.ndarray) -> None:
    """A NaN from the input must arrive. One that the baseline makes itself is unjudged."""
    is_nan = np.isnan(runs.reference)
    bound[is_nan] = np.inf
    if not (is_nan.any() and any(np.isnan(x).any() for x in runs.floats)):
        return
    beyond = 1 + 2 * max(np.abs(x[np.isfinite(x)]).max(initial=0) for x in runs.floats)
    high, low = (
        runs([np.where(np.isnan(x), v, x) for x in runs.floats]) for v in (beyond, -beyond)
    )
    if high is not None and low is not None:
        # Where the value in the NaN's place makes no difference, it came through `0 * NaN`.
        bound[is_nan & (high != low) & ~(np.isnan(high) & np.isnan(low))] = 0
