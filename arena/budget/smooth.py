"""The radius of a continuous function's result: how far it moves, plus its own rounding.

Each rule takes the units, the result, the operands and their radii, all in float64.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from . import library
from .notes import any_of, lost_among, plus
from .units import DIVISION, LIBRARY, Units

_CLOSE = 2.0**-16
MASK = -1e9  # adding this or less masks a score, and a kernel may skip what is masked
_POLES = {"log1p": 1.0, "arctanh": 1.0, "logit": 1.0, "erfinv": 1.0, "ndtri": 1.0, "xlog1py": 1.0}


def _add(units: Units, result: Any, operands: Any, radii: Any) -> Any:
    return units.rounded(result, plus(*radii))


def _multiply(units: Units, result: Any, operands: Any, radii: Any) -> Any:
    (a, b), (of_a, of_b) = operands, radii
    spread = None if of_b is None else abs(a) * of_b
    if of_a is not None:
        spread = plus(spread, plus(abs(b), of_b) * of_a)
    return units.rounded(result, spread)


def _square(units: Units, result: Any, operands: Any, radii: Any) -> Any:
    [x], [radius] = operands, radii
    if radius is None:
        return units.rounded(result, None)
    spread = abs(x)
    spread *= 2
    spread += radius
    spread *= radius
    return units.rounded(result, spread)


def _divide(units: Units, result: Any, operands: Any, radii: Any) -> Any:
    b, (of_a, of_b) = operands[1], radii
    if of_b is None:
        spread = None if of_a is None else of_a / abs(b)
    else:
        spread = abs(result)
        spread *= of_b
        if of_a is not None:
            spread += of_a
        spread /= np.maximum(abs(b) - of_b, 0.0)
    radius = units.rounded(result, spread, DIVISION)
    if not units.fits(b):  # a kernel may multiply by the reciprocal, and that may be flushed
        radius = radius + np.where(abs(b) * units.tiny > 1, abs(result), 0.0)
    return radius


def _reciprocal(units: Units, result: Any, operands: Any, radii: Any) -> Any:
    return _divide(units, result, (np.float64(1), *operands), (None, *radii))


def _sqrt(units: Units, result: Any, operands: Any, radii: Any) -> Any:
    [x], [radius] = operands, radii
    if radius is None:
        return units.rounded(result, None, DIVISION)
    # Written so that nothing cancels; fmin settles 0 / 0.
    spread = np.fmin(radius / (result + np.sqrt(np.maximum(x - radius, 0.0))), np.sqrt(radius))
    return units.rounded(result, spread, DIVISION)


def _remainder(units: Units, result: Any, operands: Any, radii: Any) -> Any:
    (a, b), (of_a, of_b) = operands, radii
    spread = DIVISION * units.rounding * abs(a) + units.tiny  # as of a - b * floor(a / b)
    if of_a is None and of_b is None:
        if not (units.fast_math or units.is_narrow):  # fmod is exact; a change of sign rounds once
            may_be_flushed = (np.minimum(abs(a), abs(b)) < units.tiny) & (a != 0)
            return units.rounded(result, None) + np.where(may_be_flushed, np.inf, 0.0)
        integers = (np.rint(a) == a) & (np.rint(b) == b) & (abs(a) < 2.0**units.step.digits)
        spread = np.where(integers, 0.0, spread)
    spread = plus(spread, of_a)
    if of_b is not None:
        spread = np.where(abs(b) > of_b, spread + (abs(a / b) + 1) * of_b, np.inf)
    wraps = (abs(result) < spread) | (abs(b) - abs(result) < spread)
    return spread + units.of_storing(result) + np.where(wraps, abs(b), 0.0)


def _ldexp(units: Units, result: Any, operands: Any, radii: Any) -> Any:
    scale = np.exp2(operands[1])
    of_scale = None if radii[1] is None else scale * (np.exp2(radii[1]) - 1)
    return _multiply(units, result, (operands[0], scale), (radii[0], of_scale))


def _copysign(units: Units, result: Any, operands: Any, radii: Any) -> Any:
    (a, b), (of_a, of_b) = operands, radii
    flips = False if of_b is None else (of_b > 0) & (of_b >= abs(b))
    return plus(of_a, np.where(flips, 2 * abs(a), np.zeros_like(result)))


_RULES: dict[Any, Callable[..., Any]] = {
    np.add: _add,
    np.subtract: _add,
    np.multiply: _multiply,
    np.square: _square,
    np.divide: _divide,
    np.reciprocal: _reciprocal,
    np.sqrt: _sqrt,
    np.remainder: _remainder,
    np.fmod: _remainder,
    np.ldexp: _ldexp,
    np.copysign: _copysign,
}


def radius_of(
    result: Any, function: Any, units: Units, operands: Any, radii: Any, fits: bool
) -> Any:
    """`fits` says that the result is known to be far from overflow."""
    rule = _RULES.get(function)
    if rule is None:
        radius = library.radius_of(function, units, result, operands, radii)
    else:
        radius = rule(units, result, operands, radii)
    if (fits or units.fits(result)) and units.fits(radius):
        return radius
    return _beyond_range(function, units, result, operands, radii, radius)


def radius_of_overflow(
    result: Any, function: Any, units: Units, operands: Any, radii: Any, radius: Any
) -> Any:
    """`radius`, but finite where this very step overflows for sure. None if that is nowhere."""
    overflows = (abs(result) > units.step.largest) & (radius == np.inf)
    for x, r in zip(operands, radii, strict=True):
        overflows = overflows & np.isfinite(x) & (r is None or r <= _CLOSE * abs(x))
        overflows = overflows & ((x != 0) | np.isfinite(result))  # a pole is no overflow
    if not any_of(overflows):
        return None
    unlimited = replace(units, step=replace(units.step, largest=np.inf))
    within = np.where(
        np.isinf(result), 0.0, radius_of(result, function, unlimited, operands, radii, False)
    )
    return np.where(overflows, within, radius)


def is_masked_nan(result: Any, a: Any, b: Any) -> Any:
    """Where the sum of `a` and `b` is NaN although one of them is a mask."""
    return np.isnan(result) & (np.fmin(a, b) <= MASK)


def _beyond_range(
    function: Any, units: Units, result: Any, operands: Any, radii: Any, radius: Any
) -> Any:
    """Settles the elements that are infinite, NaN or too large, or that come from such."""
    given_nan = given_infinity = at_pole = near_zero = np.False_
    pole = _POLES.get(function.__name__, 0.0)
    for x, r in zip(operands, radii, strict=True):
        given_nan = given_nan | np.isnan(x)
        given_infinity = given_infinity | np.isinf(x)
        at_pole = at_pole | (((x == 0) | (abs(x) == pole)) & (True if r is None else r == 0))
        near_zero = near_zero | (abs(x) <= (0 if r is None else r))
    of_limit = LIBRARY * units.rounding * abs(result) + 2 * units.tiny  # as of exp(-inf)
    radius = np.where((given_infinity | given_nan) & np.isnan(radius), of_limit, radius)
    radius = np.where(abs(result) + radius <= units.step.largest, radius, np.inf)
    certain = np.where(np.isnan(result), given_nan, np.isinf(result) & (given_infinity | at_pole))
    if function is np.multiply:
        certain &= ~near_zero
    elif function is np.add:
        certain &= ~is_masked_nan(result, *operands)
    elif function is np.power and radii[1] is not None:  # anything to the power of 0 is 1
        certain &= ~(abs(operands[1]) <= radii[1])
    elif function.__name__ == "gammaln":  # at -inf SciPy gives -inf, and C gives inf
        certain &= result != -np.inf
    elif function.__name__ == "psi":  # its pole has both signs
        certain &= operands[0] != 0
    elif function in (np.divide, np.reciprocal):
        # The sign of an infinite quotient is that of the divisor, and 0 / 0 is anything.
        for x, r in zip(operands, radii, strict=True):
            if r is not None:
                certain &= np.isnan(result) | (r == 0) | (abs(x) > r)
    radius = np.where(certain, 0.0, radius)
    lost = lost_among(radii)
    return (radius if lost is None else np.where(lost, np.inf, radius))[()]
