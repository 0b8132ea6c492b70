"""The radius of a continuous function's result: how far it moves, plus its own rounding.

Each rule takes the units, the result, the operands and their radii, all in float64.
"""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import numpy as np

from .notes import any_of, lost_among, plus
from .units import Units

DIVISION = 4  # roundings for a division or a square root
LIBRARY = 8  # and for any other function
_ARGUMENT = 2  # on the argument of `exp`, which GPUs scale for `exp2`
_MANTISSA = 2**52 - 1

# Absolute and relative radii of the hardware's approximate functions.
_FAST = {
    **dict.fromkeys(["sin", "cos", "tan"], (2.0**-19, 0.0)),
    **dict.fromkeys(["log", "log2", "log10", "log1p", "expm1", "logaddexp"], (2.0**-20, 0.0)),
    "tanh": (2.0**-20, 2.0**-10),
    "expit": (2.0**-11, 0.0),
}
# Arguments are kept inside these ranges: a sum of squares is never negative, whatever its radius.
_DOMAINS = {
    **dict.fromkeys(["arcsin", "arccos"], (-1.0, 1.0)),
    **dict.fromkeys(["entr", "xlogy", "rel_entr"], (0.0, np.inf)),
    "arccosh": (1.0, np.inf),
}
# These hold an exponential of their argument, or of its square.
_EXPONENTIAL = frozenset(["expm1", "sinh", "cosh", "expit", "log_expit", "erfc", "ndtr", "exp10"])
_POLES = {"log1p": -1.0, "arctanh": 1.0, "logit": 1.0, "erfinv": 1.0, "ndtri": 1.0, "xlog1py": -1.0}


def _rounded(units: Units, result: Any, spread: Any, roundings: float = 1) -> Any:
    reach = abs(result)
    if spread is not None:
        reach += spread
    radius = np.minimum(reach, units.tiny) if type(reach) is np.ndarray else min(reach, units.tiny)
    reach *= roundings * units.rounding
    radius += reach
    if spread is not None:
        radius += spread
    return radius


def _of_exact(units: Units, result: Any, operands: Sequence[Any]) -> Any:
    """IEEE arithmetic returns a result as it is, if the format holds it."""
    radius = units.of_storing(result)
    if units.step.digits > 26:  # the reference may have been rounded to a short number
        radius += (
            units.rounding
            * abs(result)
            * (units.is_long(operands[0]) | units.is_long(operands[-1]))
        )
    return radius


def _add(units: Units, result: Any, operands: Any, radii: Any) -> Any:
    spread = plus(*radii)
    return _of_exact(units, result, operands) if spread is None else _rounded(units, result, spread)


def _multiply(units: Units, result: Any, operands: Any, radii: Any) -> Any:
    (a, b), (of_a, of_b) = operands, radii
    if of_a is None:
        if of_b is None:
            return _of_exact(units, result, operands)
        return _rounded(units, result, abs(a) * of_b)
    if of_b is None:
        return _rounded(units, result, abs(b) * of_a)
    return _rounded(units, result, abs(a) * of_b + (abs(b) + of_b) * of_a)


def _square(units: Units, result: Any, operands: Any, radii: Any) -> Any:
    if radii[0] is None:
        return _of_exact(units, result, operands)
    return _rounded(units, result, (2 * abs(operands[0]) + radii[0]) * radii[0])


def _divide(units: Units, result: Any, operands: Any, radii: Any) -> Any:
    (a, b), (of_a, of_b) = operands, radii
    if of_b is not None:
        spread = abs(result) * of_b
        if of_a is not None:
            spread += of_a
        least = np.maximum(abs(b) - of_b, 0.0)
        spread /= least
        radius = _rounded(units, result, spread, DIVISION)
    elif of_a is not None:
        radius = _rounded(units, result, of_a / abs(b), DIVISION)
    else:
        radius = _rounded(units, result, None, DIVISION)
        if any_of(scales := b.view(np.int64) & _MANTISSA == 0):  # powers of two divide exactly
            radius = np.where(scales, _of_exact(units, result, operands), radius)[()]
    if not units.fits(b):  # a kernel may multiply by the reciprocal, and that may be flushed
        radius = radius + np.where(abs(b) * units.tiny > 1, abs(result), 0.0)
    return radius


def _reciprocal(units: Units, result: Any, operands: Any, radii: Any) -> Any:
    return _divide(units, result, (np.float64(1), *operands), (None, *radii))


def _sqrt(units: Units, result: Any, operands: Any, radii: Any) -> Any:
    [x], [radius] = operands, radii
    if radius is None:
        return _rounded(units, result, None, DIVISION)
    # Written so that nothing cancels; fmin settles 0 / 0.
    spread = np.fmin(radius / (result + np.sqrt(np.maximum(x - radius, 0.0))), np.sqrt(radius))
    return _rounded(units, result, spread, DIVISION)


def _exponential(function: np.ufunc) -> Callable[..., Any]:
    def rule(units: Units, result: Any, operands: Any, radii: Any) -> Any:
        [x], [radius] = operands, radii
        top = abs(x)
        top *= _ARGUMENT * units.rounding
        top += x if radius is None else x + radius
        top = function(top)
        top *= 1 + LIBRARY * units.rounding
        top -= result
        top += 2 * units.tiny
        return top

    return rule


def _wave(units: Units, result: Any, operands: Any, radii: Any) -> Any:
    [x], [radius] = operands, radii
    if units.fast_math:  # the hardware reduces its argument in one multiplication
        radius = plus(radius, _ARGUMENT * units.rounding * abs(x))
    spread = None
    if radius is not None:
        slope = np.sqrt(1 - result * result) + 1e-7
        spread = np.minimum(radius * np.minimum(slope + radius, 1.0), 2.0)
    return _rounded(units, result, spread, LIBRARY) + units.tiny


def _remainder(units: Units, result: Any, operands: Any, radii: Any) -> Any:
    (a, b), (of_a, of_b) = operands, radii
    if of_a is None and of_b is None:
        integers = (np.rint(a) == a) & (np.rint(b) == b) & (abs(a) < 2.0**units.step.digits)
        spread = np.where(integers, 0.0, DIVISION * units.rounding * abs(a))
    else:
        spread = plus(of_a, None if of_b is None else (abs(a / b) + 1) * of_b)
        spread = spread + DIVISION * units.rounding * abs(a)
    wraps = (abs(result) < spread) | (abs(b) - abs(result) < spread)
    return spread + units.of_storing(result) + np.where(wraps, abs(b), 0.0)


def _ldexp(units: Units, result: Any, operands: Any, radii: Any) -> Any:
    scale = np.exp2(operands[1])
    of_scale = None if radii[1] is None else scale * (np.exp2(radii[1]) - 1)
    return _multiply(units, result, (operands[0], scale), (radii[0], of_scale))


def _copysign(units: Units, result: Any, operands: Any, radii: Any) -> Any:
    (a, b), (of_a, of_b) = operands, radii
    flips = False if of_b is None else (of_b > 0) & (of_b >= abs(b))
    return plus(of_a, np.where(flips, 2 * abs(a), 0.0))


def _library(function: Any, units: Units, result: Any, operands: Any, radii: Any) -> Any:
    """Any function at all, by its values where the operands reach their limits."""
    name, radii = function.__name__, list(radii)
    if name in _EXPONENTIAL or (units.fast_math and name == "tan"):
        radii[0] = plus(radii[0], _ARGUMENT * units.rounding * abs(operands[0]))
    limits = [
        (x,) if r is None else _limits(name, x, r) for x, r in zip(operands, radii, strict=True)
    ]
    if name in ("power", "float_power") and radii[0] is not None:
        x = operands[0]  # a fractional power has no negative base, and a negative one a pole
        limits[0] = tuple(np.where(end * x <= 0, 0.0, end) for end in limits[0])
        limits[0] += (
            np.where(np.rint(operands[1]) == operands[1], x - np.copysign(radii[0], x), x),
        )
    spread = None
    if any(radius is not None for radius in radii):
        for corner in product(*limits):
            move = abs(function(*corner) - result)
            spread = move if spread is None else np.maximum(spread, move)
        if name == "tan":
            spread = np.where(radii[0] * np.hypot(1, result) < 1, spread, np.inf)
    radius = _rounded(units, result, spread, LIBRARY) + units.tiny
    if name in ("logaddexp", "logaddexp2"):  # the larger operand plus a logarithm, which may cancel
        radius += (
            LIBRARY
            * units.rounding
            * abs(result - np.maximum(*operands))
            * (1 + np.minimum(abs(operands[0] - operands[1]), 1e3) / 2)
        )
    elif name in ("gammaln", "lgamma", "psi", "digamma", "j0", "j1", "y0", "y1"):
        radius += LIBRARY * units.rounding  # no library is accurate relative to their zeros
    elif name == "power" and units.fast_math:
        radius += (
            abs(result)
            * np.fmax(abs(operands[1]) * 2.0**-20, 0)
            * (1 + abs(np.log(abs(operands[0]) + units.tiny)))
        )
    return radius


def _limits(name: str, x: Any, radius: Any) -> tuple[Any, ...]:
    radius = np.where(np.isinf(x), 0.0, radius)
    if name in _DOMAINS:
        return np.clip(x - radius, *_DOMAINS[name]), np.clip(x + radius, *_DOMAINS[name])
    return x - radius, x + radius


_RULES: dict[Any, Callable[..., Any]] = {
    np.add: _add,
    np.subtract: _add,
    np.multiply: _multiply,
    np.square: _square,
    np.divide: _divide,
    np.reciprocal: _reciprocal,
    np.sqrt: _sqrt,
    np.exp: _exponential(np.exp),
    np.exp2: _exponential(np.exp2),
    np.sin: _wave,
    np.cos: _wave,
    np.remainder: _remainder,
    np.fmod: _remainder,
    np.ldexp: _ldexp,
    np.copysign: _copysign,
}


def radius_of(function: Any, units: Units, result: Any, operands: Any, radii: Any) -> Any:
    rule = _RULES.get(function)
    if rule is None:
        radius = _library(function, units, result, operands, radii)
    else:
        radius = rule(units, result, operands, radii)
    if units.fast_math and function.__name__ in _FAST:
        absolute, relative = _FAST[function.__name__]
        slope = 1 + result * result if function is np.tan else 1
        radius = radius + absolute * slope + relative * abs(result)
    if units.fits(result) and units.fits(radius):
        return radius
    return _beyond_range(function, units, result, operands, radii, radius)


def _beyond_range(
    function: Any, units: Units, result: Any, operands: Any, radii: Any, radius: Any
) -> Any:
    """Settles the elements that are infinite, NaN or too large, or that come from such."""
    given_nan = given_infinity = at_pole = near_zero = np.False_
    pole = _POLES.get(function.__name__, 0.0)
    for x, r in zip(operands, radii, strict=True):
        given_nan = given_nan | np.isnan(x)
        given_infinity = given_infinity | np.isinf(x)
        at_pole = at_pole | (((x == 0) | (abs(x) == abs(pole))) & (True if r is None else r == 0))
        near_zero = near_zero | (abs(x) <= (0 if r is None else r))
    of_limit = LIBRARY * units.rounding * abs(result) + 2 * units.tiny  # as of exp(-inf)
    radius = np.where((given_infinity | given_nan) & np.isnan(radius), of_limit, radius)
    radius = np.where(abs(result) + radius <= units.step.largest, radius, np.inf)
    certain = np.where(np.isnan(result), given_nan, np.isinf(result) & (given_infinity | at_pole))
    if function is np.multiply:
        certain &= ~near_zero
    elif function in (np.divide, np.reciprocal):
        # The sign of an infinite quotient is that of the divisor, and 0 / 0 is anything.
        for x, r in zip(operands, radii, strict=True):
            if r is not None:
                certain &= np.isnan(result) | (r == 0) | (abs(x) > r)
    radius = np.where(certain, 0.0, radius)
    lost = lost_among(radii)
    return (radius if lost is None else np.where(lost, np.inf, radius))[()]
