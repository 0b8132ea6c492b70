"""The radius of a library function's result, such as `exp` or `erf`."""

from functools import reduce
from itertools import product
from typing import Any

import numpy as np

from .notes import plus
from .units import LIBRARY, Units

_ARGUMENT = 2  # roundings on the argument of `exp`, which GPUs scale for `exp2`
_SMALL_ANGLE = 16.0
_HOLDING_EXP = frozenset(["expm1", "sinh", "cosh", "expit", "log_expit", "erfc", "ndtr", "exp10"])
# These start from `1 - x * x` or `pi * x`, whose rounding counts beside a pole.
_ROUNDING_FIRST = frozenset(["erfinv", "psi"])
# No library is accurate relative to the zeros of these. Lanczos's formula cancels terms near 8.
_ABSOLUTE = {
    **dict.fromkeys(["j0", "j1", "y0", "y1"], LIBRARY),
    **dict.fromkeys(["gammaln", "lgamma", "psi"], 6 * LIBRARY),
}
# Absolute and relative radii of the hardware's approximate functions.
_FAST = {
    **dict.fromkeys(["sin", "cos", "tan"], (2.0**-19, 0.0)),
    **dict.fromkeys(["log", "log2", "log10", "log1p", "expm1", "logaddexp"], (2.0**-20, 0.0)),
    "tanh": (2.0**-20, 2.0**-10),
    "expit": (2.0**-11, 0.0),
}
# Arguments are kept inside these ranges: a probability is never negative, whatever its radius.
_DOMAINS = {
    **dict.fromkeys(["arcsin", "arccos"], (-1.0, 1.0)),
    **dict.fromkeys(["entr", "rel_entr"], (0.0, np.inf)),
    "arccosh": (1.0, np.inf),
}


def radius_of(function: Any, units: Units, result: Any, operands: Any, radii: Any) -> Any:
    if function is np.exp or function is np.exp2:
        return _of_exponential(function, units, result, operands[0], radii[0])
    name, radii = function.__name__, list(radii)
    # The hardware reduces an angle in one multiplication.
    is_fast_angle = units.fast_math and name in ("sin", "cos", "tan")
    if name in _HOLDING_EXP or name in _ROUNDING_FIRST or is_fast_angle:
        radii[0] = plus(radii[0], _ARGUMENT * units.rounding * abs(operands[0]))
    spread = None
    if (total := reduce(plus, radii)) is not None:
        # A bounded function must not hide that its operand may be anything, NaN included.
        spread = _spread(function, result, operands, radii) + 0 * total
    radius = units.rounded(result, spread, LIBRARY)
    radius += units.tiny + _peculiar(name, units, result, operands)
    if units.fast_math and name in _FAST:
        absolute, relative = _FAST[name]
        radius += absolute * (1 + result * result if name == "tan" else 1) + relative * abs(result)
    return radius


def _of_exponential(function: Any, units: Units, result: Any, x: Any, radius: Any) -> Any:
    top = abs(x)
    top *= _ARGUMENT * units.rounding
    top += x if radius is None else x + radius
    top = function(top)
    top *= 1 + LIBRARY * units.rounding
    top -= result
    top += 2 * units.tiny
    return top


def _spread(function: Any, result: Any, operands: Any, radii: Any) -> Any:
    """How far the function moves when its operands do."""
    name, radius = function.__name__, radii[0]
    if name in ("sin", "cos"):
        slope = np.sqrt(1 - result * result) + 1e-7
        return np.minimum(radius * np.minimum(slope + radius, 1.0), 2.0)
    if name == "tanh":  # steepest towards zero, which spares an evaluation
        return abs(result) - np.tanh(abs(operands[0]) - radius)
    limits = [_limits(name, x, r) for x, r in zip(operands, radii, strict=True)]
    if name in ("power", "float_power") and radius is not None:
        # A fractional power has no negative base, and a negative power has a pole at zero.
        x, exponent = operands
        beyond = np.where(np.rint(exponent) == exponent, x - np.copysign(radius, x), x)
        limits[0] = (*(np.where(np.sign(end) * x <= 0, 0.0, end) for end in limits[0]), beyond)
    spread = reduce(np.maximum, [abs(function(*corner) - result) for corner in product(*limits)])
    if name == "tan":
        return np.where(radius * np.hypot(1, result) < 1, spread, np.inf)
    return np.where(spread > 1, np.inf, spread) if name == "arctan2" else spread


def _limits(name: str, x: Any, radius: Any) -> tuple[Any, ...]:
    if radius is None:
        return (x,)
    radius = np.where(np.isinf(x), 0.0, radius)
    if name in _DOMAINS:
        return np.clip(x - radius, *_DOMAINS[name]), np.clip(x + radius, *_DOMAINS[name])
    return x - radius, x + radius


def _peculiar(name: str, units: Units, result: Any, operands: Any) -> Any:
    """What the usual way to compute this function adds."""
    if name in ("gammaln", "lgamma"):  # `x * log(x)` overflows before `x` is subtracted
        overflows = abs(result) > units.step.largest / 1.02
        return np.where(overflows, np.inf, _ABSOLUTE[name] * units.rounding)
    if name in _ABSOLUTE:
        return _ABSOLUTE[name] * units.rounding
    if name in ("sin", "cos") and units.step.digits == 53:
        # No wider format holds pi, and vector libraries reduce small angles without one.
        return units.rounding * np.minimum(abs(operands[0]), _SMALL_ANGLE)
    if name in ("sinh", "cosh"):  # exp overflows before it is halved
        return np.where(abs(result) > units.step.largest / 2.001, np.inf, 0.0)
    if name in ("i0", "i1"):  # and before it is divided by a root
        return np.where(abs(operands[0]) > np.log(units.step.largest) - 1e-3, np.inf, 0.0)
    if name in ("logaddexp", "logaddexp2"):  # the larger operand plus a logarithm, which may cancel
        gap = np.minimum(abs(operands[0] - operands[1]), 1e3)
        return LIBRARY * units.rounding * abs(result - np.maximum(*operands)) * (1 + gap / 2)
    if name == "power" and units.fast_math:  # as exp2(y * log2(x))
        logarithm = 1 + abs(np.log(abs(operands[0]) + units.tiny))
        return _FAST["log"][0] * abs(result * operands[1]) * logarithm
    return 0.0
